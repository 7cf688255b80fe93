"""What a scenario's `server_config` and `client_config` mean for the checks.

Settings that show in what a node registers (`reserved`, `meta`, `node_class`, `host_volume`) or in
the server's answer to a write (`reject_job_registration`, `job_max_priority`) need no word here.
"""

from collections.abc import Callable
from typing import Any, TypeVar, get_args

from simoom.durations import parse_duration
from simoom.history.policy import Drain, JobType
from simoom.history.records import AgentSettings
from simoom.targets.nomad import hcl

T = TypeVar("T")

_JOB_TYPES: tuple[JobType, ...] = get_args(JobType)
_SCHEDULER = "server.default_scheduler_config"
_DRAIN = "client.drain_on_shutdown"
_DRAIN_DEADLINE_SECONDS = 3600.0
_DISK_LIMITS = ("client.reserved.disk", "client.disk_free_mb", "client.disk_total_mb")
_USUAL = AgentSettings()


def agent_settings(server_config: str, client_config: str) -> AgentSettings:
    """The texts have passed `check_agent_config`."""
    # Of a server's own settings, only its `server` block changes what is right.
    server = [item for item in hcl.read(server_config).items if _path(item).startswith("server")]
    return Given(hcl.Block((*server, *hcl.read(client_config).items))).as_agent_settings()


def setting_names(config: str) -> list[str]:
    """Such as `leave_on_terminate` and `client.reserved`. Never a value, which may be a secret."""
    paths = (_path(item).split(".") for item in hcl.walk(hcl.read(config)))
    names = (".".join(path[: 2 if path[0] in ("server", "client") else 1]) for path in paths)
    no_news = ("server", "client", "server.enabled", "client.enabled")
    return [name for name in dict.fromkeys(names) if name not in no_news]


class Given:
    """Settings by their dotted paths. As in Nomad, case does not matter and the last one wins."""

    def __init__(self, block: hcl.Block) -> None:
        self._items = {_path(item): item for item in hcl.walk(block)}

    def as_agent_settings(self) -> AgentSettings:
        """Raises `HclError` for a value that makes no sense."""
        thresholds: dict[str, Any] = {
            name: self._get(f"server.{name}", _duration, getattr(_USUAL, name))
            for name in AgentSettings.__struct_fields__
            if name.endswith("_gc_threshold")
        }
        rate = self._get("server.max_heartbeats_per_second", _number, 0.0)
        priority = int(self._get("server.job_default_priority", _number, 0.0))
        return AgentSettings(
            drain_on_shutdown=self._drain(),
            max_kill_timeout=self._get(
                "client.max_kill_timeout", _duration, _USUAL.max_kill_timeout
            ),
            heartbeats_per_second=rate or _USUAL.heartbeats_per_second,
            unscheduled=self._unscheduled(),
            preempting=tuple(filter(self._preempts, _JOB_TYPES)),
            default_priority=priority or _USUAL.default_priority,
            cordons_on_rejections=self._is_on("server.plan_rejection_tracker.enabled"),
            max_allocs_per_node=int(self._get("client.node_max_allocs", _number, 0.0)) or None,
            limits_disk=any(self._get(path, _number, 0.0) for path in _DISK_LIMITS),
            **thresholds,
        )

    def log_level(self) -> str:
        return self._get("log_level", str, "").casefold()

    def _drain(self) -> Drain | None:
        deadline = self._get(f"{_DRAIN}.deadline", _duration, _DRAIN_DEADLINE_SECONDS)
        drain = Drain(
            deadline=0.0 if self._is_on(f"{_DRAIN}.force") or deadline < 0 else deadline or None,
            ignore_system=self._is_on(f"{_DRAIN}.ignore_system_jobs"),
        )
        # `stop_agent` sends SIGTERM, so `leave_on_interrupt` never comes into play.
        return drain if _DRAIN in self._items and self._is_on("leave_on_terminate") else None

    def _unscheduled(self) -> tuple[JobType, ...]:
        workers = self._get("server.num_schedulers", _number, 1.0)
        if not workers or self._is_on(f"{_SCHEDULER}.pause_eval_broker"):
            return _JOB_TYPES
        enabled = self._get("server.enabled_schedulers", _words, None) or _JOB_TYPES
        return tuple(kind for kind in _JOB_TYPES if kind not in enabled)

    def _preempts(self, kind: JobType) -> bool:
        path = f"{_SCHEDULER}.preemption_config.{kind}_scheduler_enabled"
        return self._get(path, _flag, kind in _USUAL.preempting)

    def _is_on(self, path: str) -> bool:
        return self._get(path, _flag, False)

    def _get(self, path: str, read: Callable[[hcl.Value], T], default: T) -> T:
        item = self._items.get(path)
        if item is None or item.value == "":
            return default
        try:
            return read(item.value)
        except ValueError as error:
            raise hcl.HclError(item.line, f"{path} must be {error}") from None


def _path(item: hcl.Item) -> str:
    return ".".join(key.casefold().strip() for key in item.keys)


def _duration(value: hcl.Value) -> float:
    try:
        return parse_duration(str(value))
    except ValueError:
        raise ValueError('a duration, such as "30s"') from None


def _number(value: hcl.Value) -> float:
    """HCL 1 takes a number or a truth value in quotes too."""
    if not str(value).removeprefix("-").replace(".", "", 1).isdecimal():
        raise ValueError("a number")
    return float(str(value))


def _flag(value: hcl.Value) -> bool:
    if (word := str(value).lower()) not in ("true", "1", "false", "0"):
        raise ValueError("true or false")
    return word in ("true", "1")


def _words(value: hcl.Value) -> tuple[str, ...]:
    if not isinstance(value, tuple):
        raise ValueError('a list, such as ["service"]')
    return tuple(map(str, value))
