"""The settings of a job, by their names in HCL and in Nomad's API.

Both readers and the writer work from this table.
"""

from simoom.jobspec import home_schema as home
from simoom.jobspec.shapes import NAMED, OTHER, Field, Shape, loose, many, open_shape, strict

# `regexp = "x"` is short for that operator with that value.
OPERATOR_KEYS = (
    "version",
    "semver",
    "regexp",
    "set_contains",
    "set_contains_all",
    "set_contains_any",
    "distinct_hosts",
    "distinct_property",
)
_RULE = (
    strict("attribute", "text", "LTarget"),
    strict("operator", "text", "Operand"),
    strict("value", "text", "RTarget"),
    *(strict(key, "text", key) for key in OPERATOR_KEYS),
)
CONSTRAINT = Shape(_RULE)
AFFINITY = Shape((*_RULE, strict("weight", "integer")))
SPREAD_TARGET = open_shape(loose("value", "text"), loose("percent", "integer"), label="Value")
SPREAD = Shape(
    (
        strict("attribute", "text"),
        strict("weight", "integer"),
        many("target", SPREAD_TARGET, api="SpreadTarget"),
    )
)
RESTART = Shape(
    (
        strict("attempts", "integer"),
        strict("interval", "duration"),
        strict("delay", "duration"),
        strict("mode", "text"),
        loose("render_templates", "flag"),
    )
)
RESCHEDULE = Shape(
    (
        strict("attempts", "integer"),
        strict("interval", "duration"),
        strict("delay", "duration"),
        strict("delay_function", "text"),
        strict("max_delay", "duration"),
        strict("unlimited", "flag"),
    )
)
MIGRATE = Shape(
    (
        strict("max_parallel", "integer"),
        strict("health_check", "text"),
        strict("min_healthy_time", "duration"),
        strict("healthy_deadline", "duration"),
    )
)
UPDATE = Shape(
    (
        *MIGRATE.fields,
        strict("progress_deadline", "duration"),
        strict("stagger", "duration"),
        strict("canary", "integer"),
        strict("auto_promote", "flag"),
        strict("auto_revert", "flag"),
    )
)
DISCONNECT = Shape(
    (
        strict("lost_after", "duration"),
        strict("replace", "flag"),
        strict("reconcile", "text"),
        strict("stop_on_client_after", "duration"),
    )
)
LIFECYCLE = Shape((strict("hook", "text"), strict("sidecar", "flag")))

_DEVICE_RULE = open_shape(*(loose(field.hcl, field.kind, field.api) for field in _RULE))
_DEVICE = open_shape(
    many("constraint", _DEVICE_RULE), many("affinity", _DEVICE_RULE, api="Affinities"), label="Name"
)
RESOURCES = Shape(
    (
        strict("cpu", "integer"),
        strict("cores", "integer"),
        strict("memory", "integer", "MemoryMB"),
        loose("memory_max", "integer", "MemoryMaxMB"),
        loose("disk", "integer", "DiskMB"),
        loose("secrets", "integer", "SecretsMB"),
        loose("iops", "integer", "IOPS"),
        loose("numa", OTHER, "NUMA"),
        many("network", home.NETWORK),
        many("device", _DEVICE),
    )
)
_AT_EVERY_LEVEL = (
    many("constraint", CONSTRAINT, strict=True),
    many("affinity", AFFINITY, strict=True, api="Affinities"),
    loose("meta", "map"),
    loose("vault", OTHER),
    many("secret", home.SECRET),
)
TASK = Shape(
    (
        loose("driver", "text"),
        loose("config", "config"),
        strict("leader", "flag"),
        strict("kill_timeout", "duration"),
        strict("shutdown_delay", "duration"),
        strict("lifecycle", LIFECYCLE),
        strict("restart", RESTART, "RestartPolicy"),
        strict("resources", RESOURCES),
        *_AT_EVERY_LEVEL,
        loose("env", "map"),
        loose("user", "text"),
        loose("kill_signal", "text"),
        loose("kind", "text"),
        loose("logs", home.LOGS, "LogConfig"),
        loose("consul", OTHER),
        loose("dispatch_payload", OTHER),
        loose("csi_plugin", home.CSI_PLUGIN, "CSIPluginConfig"),
        loose("schedule", OTHER),
        many("service", home.SERVICE),
        many("template", home.TEMPLATE),
        many("artifact", home.ARTIFACT),
        many("volume_mount", home.VOLUME_MOUNT),
        many("action", NAMED),
        many("identity", home.IDENTITY, api="Identities"),
        many("scaling", home.TASK_SCALING, api="ScalingPolicies"),
    ),
    label="Name",
)
_JOB_OR_GROUP = (
    strict("update", UPDATE),
    strict("migrate", MIGRATE),
    many("spread", SPREAD, strict=True),
    *_AT_EVERY_LEVEL,
)
GROUP = Shape(
    (
        strict("count", "integer"),
        strict("shutdown_delay", "duration"),
        strict("max_run_duration", "duration"),  # Since Nomad 2.0.
        strict("max_client_disconnect", "duration"),
        strict("stop_after_client_disconnect", "duration"),
        strict("prevent_reschedule_on_lost", "flag"),
        strict("disconnect", DISCONNECT),
        strict("restart", RESTART, "RestartPolicy"),
        strict("reschedule", RESCHEDULE, "ReschedulePolicy"),
        *_JOB_OR_GROUP,
        many("task", TASK, strict=True),
        loose("ephemeral_disk", home.DISK),
        loose("scaling", home.SCALING),
        loose("consul", OTHER),
        many("network", home.NETWORK),
        many("service", home.SERVICE),
        Field("volume", "Volumes", home.VOLUME, strict=False, form="by-label"),
    ),
    label="Name",
)
JOB = Shape(
    (
        strict("id", "text"),
        strict("name", "text"),
        strict("type", "text"),
        strict("priority", "integer"),
        strict("all_at_once", "flag"),
        loose("datacenters", "texts"),
        strict("reschedule", RESCHEDULE),
        *_JOB_OR_GROUP,
        many("group", GROUP, strict=True, api="TaskGroups"),
        many("task", TASK, strict=True),  # Each becomes a group of its own.
        loose("region", "text"),
        loose("namespace", "text"),
        loose("node_pool", "text"),
        loose("consul_token", "text"),
        loose("vault_token", "text"),
        loose("periodic", home.PERIODIC),
        loose("parameterized", home.PARAMETERIZED, "ParameterizedJob"),
        loose("multiregion", home.MULTIREGION),
        loose("ui", home.UI),
    ),
    label="ID",
)
