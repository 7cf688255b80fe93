"""The settings of a job, by their names in HCL and in Nomad's API.

Both readers and the writer work from this table. A field is `strict` when scheduling depends on
it, so that it must have a valid value. The others are read as far as they can be.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

Kind = Literal["text", "texts", "integer", "flag", "duration", "map", "config", "any"]


@dataclass(frozen=True)
class Field:
    hcl: str
    api: str
    kind: "Kind | Shape"
    strict: bool
    form: Literal["one", "list", "by-label"] = "one"


@dataclass(frozen=True, eq=False)
class Shape:
    """A block's fields. An `open` one takes others too, and guesses their names in the API."""

    fields: tuple[Field, ...] = ()
    label: str | None = None
    open: bool = False

    @cached_property
    def by_hcl(self) -> dict[str, Field]:
        return {field.hcl: field for field in self.fields}

    @cached_property
    def by_api(self) -> dict[str, Field]:
        """Keyed in lower case, since Go reads JSON keys in any case."""
        return {field.api.lower(): field for field in self.fields}


def api_name(hcl: str) -> str:
    return "".join(
        word.upper() if word in ("id", "ip", "cpu", "dns", "csi", "ui", "ttl") else word.title()
        for word in hcl.split("_")
    )


def strict(hcl: str, kind: "Kind | Shape", api: str = "") -> Field:
    return Field(hcl, api or api_name(hcl), kind, strict=True)


def loose(hcl: str, kind: "Kind | Shape" = "any", api: str = "") -> Field:
    return Field(hcl, api or api_name(hcl), kind, strict=False)


def _many(hcl: str, shape: Shape, *, strict: bool = False, api: str = "") -> Field:
    return Field(hcl, api or f"{api_name(hcl)}s", shape, strict, "list")


def _open(*fields: Field, label: str | None = None) -> Shape:
    return Shape(fields, label, open=True)


OTHER = _open(label="Name")
UNLISTED = _open(label="Name")  # A block within an open one.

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
SPREAD = Shape(
    (
        strict("attribute", "text"),
        strict("weight", "integer"),
        _many("target", _open(loose("percent", "integer"), label="Value"), api="SpreadTarget"),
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

_PORT = _open(loose("static", "integer", "Value"), loose("to", "integer"), label="Label")
NETWORK = _open(
    loose("mbits", "integer", "MBits"),
    _many("port", _PORT, api="DynamicPorts"),
    _many("reserved_port", _PORT),  # Where the ports with a static number go.
)
_CHECK = _open(
    loose("port", "text", "PortLabel"), loose("interval", "duration"), loose("timeout", "duration")
)
_SERVICE = _open(loose("port", "text", "PortLabel"), loose("meta", "map"), _many("check", _CHECK))
_TEMPLATE = _open(
    loose("data", "text", "EmbeddedTmpl"),
    loose("source", "text", "SourcePath"),
    loose("destination", "text", "DestPath"),
    loose("env", "flag", "Envvars"),
    loose("left_delimiter", "text", "LeftDelim"),
    loose("right_delimiter", "text", "RightDelim"),
    loose("splay", "duration"),
)
_ARTIFACT = _open(
    loose("source", "text", "GetterSource"),
    loose("destination", "text", "RelativeDest"),
    loose("mode", "text", "GetterMode"),
    loose("options", "map", "GetterOptions"),
    loose("headers", "map", "GetterHeaders"),
)
_SCALING = _open(loose("min", "integer"), loose("max", "integer"), loose("policy", "config"))
_PERIODIC = _open(loose("cron", "text", "Spec"), loose("crons", "texts", "Specs"))
_DISK = _open(loose("size", "integer", "SizeMB"), loose("sticky", "flag"), loose("migrate", "flag"))
_LOGS = _open(loose("max_files", "integer"), loose("max_file_size", "integer", "MaxFileSizeMB"))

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
        _many("network", NETWORK),
        _many("device", OTHER),
    )
)
_AT_EVERY_LEVEL = (
    _many("constraint", CONSTRAINT, strict=True),
    _many("affinity", AFFINITY, strict=True, api="Affinities"),
    loose("meta", "map"),
    loose("vault", OTHER),
    _many("secret", OTHER),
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
        loose("logs", _LOGS, "LogConfig"),
        loose("consul", OTHER),
        loose("dispatch_payload", OTHER),
        loose("csi_plugin", OTHER, "CSIPluginConfig"),
        loose("schedule", OTHER),
        _many("service", _SERVICE),
        _many("template", _TEMPLATE),
        _many("artifact", _ARTIFACT),
        _many("volume_mount", OTHER),
        _many("action", OTHER),
        _many("identity", OTHER, api="Identities"),
        _many("scaling", OTHER, api="ScalingPolicies"),
    ),
    label="Name",
)
_JOB_OR_GROUP = (
    strict("update", UPDATE),
    strict("migrate", MIGRATE),
    _many("spread", SPREAD, strict=True),
    *_AT_EVERY_LEVEL,
)
GROUP = Shape(
    (
        strict("count", "integer"),
        strict("shutdown_delay", "duration"),
        strict("max_client_disconnect", "duration"),
        strict("stop_after_client_disconnect", "duration"),
        strict("prevent_reschedule_on_lost", "flag"),
        strict("disconnect", DISCONNECT),
        strict("restart", RESTART, "RestartPolicy"),
        strict("reschedule", RESCHEDULE, "ReschedulePolicy"),
        *_JOB_OR_GROUP,
        _many("task", TASK, strict=True),
        loose("ephemeral_disk", _DISK),
        loose("scaling", _SCALING),
        loose("consul", OTHER),
        _many("network", NETWORK),
        _many("service", _SERVICE),
        Field("volume", "Volumes", OTHER, strict=False, form="by-label"),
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
        _many("group", GROUP, strict=True, api="TaskGroups"),
        _many("task", TASK, strict=True),  # Each becomes a group of its own.
        loose("region", "text"),
        loose("namespace", "text"),
        loose("node_pool", "text"),
        loose("consul_token", "text"),
        loose("vault_token", "text"),
        loose("periodic", _PERIODIC),
        loose("parameterized", OTHER, "ParameterizedJob"),
        loose("multiregion", OTHER),
        loose("ui", OTHER),
    ),
    label="ID",
)
