"""Cutting a job's waits down to what a drill can sit through."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from simoom.drill.pace import Pace
from simoom.durations import format_duration
from simoom.jobspec import ApiJob, with_defaults
from simoom.jobspec.defaults import SECOND
from simoom.jobspec.spelling import DURATIONS

_Block = dict[str, Any]


@dataclass(frozen=True)
class _Wait:
    name: str
    owner: _Block  # A group or a task, as it is sent.
    block: str | None
    key: str
    nanoseconds: int  # As it applies, which may be by default or from an outer block.
    most: int


def shorten(job: ApiJob, pace: Pace) -> list[str]:
    """Shortens the job's waits in place, and returns a line for each change."""
    changes: dict[str, dict[str, None]] = {}
    for group, filled in zip(job["TaskGroups"], with_defaults(job)["TaskGroups"], strict=True):
        for wait in _waits(group, filled, pace):
            if wait.nanoseconds > wait.most:
                holder = wait.owner.setdefault(wait.block, {}) if wait.block else wait.owner
                holder[wait.key] = wait.most
                was, now = (format_duration(ns / SECOND) for ns in (wait.nanoseconds, wait.most))
                change = f"{wait.name} is shortened from {was} to {now}"
                changes.setdefault(change, {})[f"group {group['Name']}"] = None
    return [f"{', '.join(owners)}: {change}" for change, owners in changes.items()]


def _waits(group: _Block, filled: _Block, pace: Pace) -> Iterator[_Wait]:
    limit = round(pace.max_wait * SECOND)

    def of(
        name: str, block: str | None, key: str, most: int = limit, task: int | None = None
    ) -> _Wait:
        sent, applies = (b if task is None else b["Tasks"][task] for b in (group, filled))
        values = applies.get(block, {}) if block else applies
        return _Wait(name, sent, block, key, values.get(key) or 0, most)

    away = [of(s.hcl, "Disconnect", s.api) for s in DURATIONS if "block" in pace.spellings]
    away += [
        of(setting.legacy_hcl, None, setting.legacy_api)
        for setting in DURATIONS
        if setting.legacy_spelling in pace.spellings
    ]
    yield from away

    reschedule = filled.get("ReschedulePolicy", {})
    if reschedule.get("Unlimited") or reschedule.get("Attempts"):
        # A replacement that came well before the end of lost_after still has to.
        lost_after = max((wait.nanoseconds for wait in away if _is_lost_after(wait)), default=0)
        sooner = lost_after > max(limit, reschedule["Delay"])
        most = max(limit // 4, round(pace.least_wait * SECOND)) if sooner else limit
        yield of("the reschedule delay", "ReschedulePolicy", "Delay", most)

    yield of("update's min_healthy_time", "Update", "MinHealthyTime")
    yield of("migrate's min_healthy_time", "Migrate", "MinHealthyTime")
    yield of("shutdown_delay", None, "ShutdownDelay")
    for index, task in enumerate(filled["Tasks"]):
        restart = task["RestartPolicy"]
        yield of("shutdown_delay", None, "ShutdownDelay", task=index)
        if restart["Attempts"] > 0:
            yield of("the restart delay", "RestartPolicy", "Delay", task=index)
        elif restart["Mode"] == "delay":
            yield of("the restart interval", "RestartPolicy", "Interval", task=index)


def _is_lost_after(wait: _Wait) -> bool:
    return wait.key in ("LostAfter", "MaxClientDisconnect")
