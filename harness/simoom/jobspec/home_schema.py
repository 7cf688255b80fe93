"""The blocks that tie a job to its home cluster. A run sets most aside; `inspect` shows them.

The blocks that a scenario can `keep` are listed whole. Of the others, only those settings are
listed whose name or value in the API differs from the usual.
"""

from simoom.jobspec.shapes import OTHER, Field, Kind, loose, many, open_shape


def _each(kind: Kind, *names: str) -> list[Field]:
    return [loose(name, kind) for name in names]


PORT = open_shape(loose("static", "integer", "Value"), loose("to", "integer"), label="Label")
NETWORK = open_shape(
    loose("mbits", "integer", "MBits"),
    many("port", PORT, api="DynamicPorts"),
    many("reserved_port", PORT),  # Where the ports with a static number go.
)
IDENTITY = open_shape(
    loose("aud", "texts", "Audience"),
    loose("ttl", "duration"),
    *_each("text", "name", "change_mode", "change_signal", "filepath", "service_name"),
    *_each("flag", "env", "file"),
)

_RESTART = open_shape(
    loose("limit", "integer"), loose("grace", "duration"), loose("ignore_warnings", "flag")
)
_CHECK_RESTART = loose("check_restart", _RESTART)
_CHECK = open_shape(
    loose("port", "text", "PortLabel"),
    loose("task", "text", "TaskName"),
    loose("interval", "duration"),
    loose("timeout", "duration"),
    loose("header", "config"),
    loose("args", "texts"),
    *_each("text", "name", "type", "command", "path", "protocol", "method", "body", "notes"),
    *_each("text", "address_mode", "advertise", "initial_status", "on_update"),
    *_each("text", "grpc_service", "tls_server_name"),
    *_each("flag", "expose", "grpc_use_tls", "tls_skip_verify"),
    *_each("integer", "success_before_passing"),
    *_each("integer", "failures_before_warning", "failures_before_critical"),
    _CHECK_RESTART,
)
_PROXY = open_shape(
    loose("config", "config"),
    loose("expose", open_shape(many("path", OTHER))),
    many("upstreams", open_shape(loose("config", "config")), api="Upstreams"),
)
_SIDECAR_TASK = open_shape(
    loose("config", "config"),
    loose("env", "map"),
    loose("meta", "map"),
    loose("resources", open_shape(loose("cpu", "integer"), loose("memory", "integer", "MemoryMB"))),
    *_each("duration", "kill_timeout", "shutdown_delay"),
)
_CONNECT = open_shape(
    loose("sidecar_service", open_shape(loose("proxy", _PROXY), loose("meta", "map"))),
    loose("sidecar_task", _SIDECAR_TASK),
)
SERVICE = open_shape(
    loose("port", "text", "PortLabel"),
    loose("task", "text", "TaskName"),
    *_each("text", "name", "provider", "address", "address_mode", "on_update", "cluster", "kind"),
    *_each("texts", "tags", "canary_tags"),
    loose("enable_tag_override", "flag"),
    loose("weights", open_shape(*_each("integer", "passing", "warning"))),
    loose("meta", "map"),
    loose("canary_meta", "map"),
    loose("tagged_addresses", "map"),
    loose("identity", IDENTITY),
    loose("connect", _CONNECT),
    many("check", _CHECK),
    _CHECK_RESTART,
)

TEMPLATE = open_shape(
    loose("data", "text", "EmbeddedTmpl"),
    loose("source", "text", "SourcePath"),
    loose("destination", "text", "DestPath"),
    loose("env", "flag", "Envvars"),
    loose("left_delimiter", "text", "LeftDelim"),
    loose("right_delimiter", "text", "RightDelim"),
    loose("error_on_missing_key", "flag", "ErrMissingKey"),
    loose("uid", "integer", "Uid"),
    loose("splay", "duration"),
    loose("wait", open_shape(loose("min", "duration"), loose("max", "duration"))),
    loose("change_script", open_shape(loose("timeout", "duration"))),
)
ARTIFACT = open_shape(
    loose("source", "text", "GetterSource"),
    loose("destination", "text", "RelativeDest"),
    loose("mode", "text", "GetterMode"),
    loose("options", "map", "GetterOptions"),
    loose("headers", "map", "GetterHeaders"),
    loose("insecure", "flag", "GetterInsecure"),
)
SECRET = open_shape(loose("config", "config"), loose("env", "map"), label="Name")
LOGS = open_shape(
    loose("max_files", "integer"),
    loose("max_file_size", "integer", "MaxFileSizeMB"),
    loose("disabled", "flag"),
)

DISK = open_shape(
    loose("size", "integer", "SizeMB"), loose("sticky", "flag"), loose("migrate", "flag")
)
VOLUME = open_shape(
    loose("type", "text"), loose("source", "text"), loose("read_only", "flag"), label="Name"
)
VOLUME_MOUNT = open_shape(loose("selinux_label", "text", "SELinuxLabel"))
CSI_PLUGIN = open_shape(loose("health_timeout", "duration"))

SCALING = open_shape(
    *_each("integer", "min", "max"),
    loose("enabled", "flag"),
    loose("type", "text"),
    loose("policy", "config"),
)
TASK_SCALING = open_shape(*SCALING.fields, label="Type")
PERIODIC = open_shape(
    loose("cron", "text", "Spec"),
    loose("crons", "texts", "Specs"),
    loose("time_zone", "text"),
    *_each("flag", "enabled", "prohibit_overlap"),
)
PARAMETERIZED = open_shape(
    loose("payload", "text"), *_each("texts", "meta_required", "meta_optional")
)
MULTIREGION = open_shape(
    many("region", open_shape(loose("count", "integer"), loose("meta", "map"), label="Name"))
)
UI = open_shape(many("link", OTHER))
