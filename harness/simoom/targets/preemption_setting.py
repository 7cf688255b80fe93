"""The one agent setting that the reference server obeys too: which types of job may evict."""

from typing import get_args

from simoom.history.policy import JobType
from simoom.history.records import AgentSettings

_PATH = ("server", "default_scheduler_config", "preemption_config")
_OBEYED = {
    *(_PATH[:depth] for depth in (1, 2, 3)),
    *((*_PATH, f"{kind}_scheduler_enabled") for kind in get_args(JobType)),
    ("server", "enabled"),
}


def only_sets_preemption(server_config: str) -> bool:
    from simoom.targets.nomad import hcl  # Slow to load, and seldom needed.

    items = hcl.walk(hcl.read(server_config))
    return all(tuple(key.casefold().strip() for key in item.keys) in _OBEYED for item in items)


def preempting_types(server_config: str) -> tuple[JobType, ...]:
    if not server_config:
        return AgentSettings().preempting
    from simoom.targets.nomad.settings import agent_settings

    return agent_settings(server_config, "").preempting
