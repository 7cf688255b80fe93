"""A user's job, as it is drilled on one target."""

import math
import re
from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any

from simoom.drill.node_needs import node_needs_of
from simoom.drill.node_rules import drop_node_rules, pin, take_pins
from simoom.drill.pace import Pace
from simoom.drill.shortening import shorten
from simoom.durations import format_duration
from simoom.history.policy import GroupPolicy, JobPolicy, JobType, TaskPolicy
from simoom.history.records import ClientShape
from simoom.jobspec import ApiJob, Masks, Override, TaskScript, adapt, unobeyed, with_defaults
from simoom.jobspec.defaults import BATCH_TYPES, SECOND, SYSTEM_TYPES, count_of
from simoom.jobspec.placement import describe_rule
from simoom.jobspec.spelling import without_legacy_keys
from simoom.losses.needs import with_node_rules
from simoom.recorder.policies import policy_as_sent
from simoom.scenario.model import ScenarioJob
from simoom.targets.names import capabilities_of

_Block = dict[str, Any]

_PLAIN_LABEL = re.compile(r"[A-Za-z][\w-]{0,39}", re.ASCII)
_TIME_TO_BE_PLACED = 10 * SECOND


@dataclass(frozen=True, kw_only=True)
class DrilledJob:
    label: str
    entry: ScenarioJob
    policy: JobPolicy  # As the target obeys it.
    is_launched: bool  # It is periodic or parameterized, and one launch is drilled.
    pinned_nodes: int  # How many of the drill's own clients stand for a node that it names.
    changes: tuple[str, ...]  # What was scaled or shortened.
    ignored: tuple[str, ...]  # Disconnect settings that do nothing.
    node_needs: tuple[
        str, ...
    ]  # What the real job needs of another node, and the drilled one does not.
    remarks: tuple[str, ...]
    set_aside: tuple[str, ...]

    @property
    def kind(self) -> JobType:
        return self.policy.kind

    @property
    def groups(self) -> tuple[GroupPolicy, ...]:
        return self.policy.groups

    @property
    def is_batch(self) -> bool:
        return self.kind in BATCH_TYPES

    @property
    def per_node(self) -> bool:
        return self.kind in SYSTEM_TYPES


def main_task(group: GroupPolicy) -> TaskPolicy:
    """The task whose process stands for a copy of the group."""
    mains = [task for task in group.tasks if task.hook is None]
    return next((task for task in mains if task.leader), mains[0])


def subject_of(
    original: ApiJob, target: str, pace: Pace, clients: Sequence[ClientShape], start_time: float
) -> DrilledJob:
    """Adapts the job for a drill. `clients` are the user's own; with none, the drill makes some."""
    job = deepcopy(original)
    changes = [*_scale(job, pace), *_give_main_tasks(job), *_await_checks(job, start_time)]
    lasting = _lasting_tasks(job)
    changes += _rename_namesakes(job, lasting)
    script = TaskScript(by_task=dict.fromkeys(lasting, Override(runs_for=math.inf)))
    pins = {} if clients else take_pins(job)
    job = with_node_rules(job, clients) if clients else job
    adapted = adapt(job, script, Masks(), described=clients)
    job = adapted.job
    set_aside = (*adapted.set_aside, *(() if clients else drop_node_rules(job)))
    pinned_nodes = pin(job, pins)
    is_launched = "Periodic" in original or "ParameterizedJob" in original

    stands_in = capabilities_of(target).scheduler == "reference"
    who = "current Nomad" if stands_in else "the target"
    ignored = unobeyed(job, pace.spellings, who)
    if stands_in:
        job = without_legacy_keys(job)
    changes += shorten(job, pace)
    node_needs = node_needs_of(original, clients)
    if clients and any(count_of(group) > pace.most_copies for group in original["TaskGroups"]):
        node_needs += ("room at its full count",)
    return DrilledJob(
        label=job["ID"] if _PLAIN_LABEL.fullmatch(job["ID"]) else "job",
        entry=ScenarioJob(job, (*changes, *ignored, *set_aside), translate=False),
        policy=policy_as_sent(job, pace.spellings),
        is_launched=is_launched,
        pinned_nodes=pinned_nodes,
        changes=tuple(changes),
        ignored=tuple(ignored),
        node_needs=node_needs,
        remarks=tuple(_remarks(pins, is_launched=is_launched)),
        set_aside=set_aside,
    )


def with_auto_promote(subject: DrilledJob) -> ScenarioJob:
    """Returns the job with `auto_promote`, since no operator promotes a drill's canaries."""
    job = deepcopy(subject.entry.job)
    for group, policy in zip(job["TaskGroups"], subject.groups, strict=True):
        if policy.update and policy.update.canary:
            group.setdefault("Update", {}).update(Canary=policy.update.canary, AutoPromote=True)
    return replace(subject.entry, job=job)


def _remarks(pins: dict[str, _Block], *, is_launched: bool) -> Iterator[str]:
    for name, rule in pins.items():
        yield (
            f"group {name}: its constraint {describe_rule(rule)} pins it to one node, "
            "so the real job stays down while that node is away"
        )
    if is_launched:
        yield (
            "the drill follows one launch. A launch that is missed, or that starts beside "
            "another, counts neither as an outage nor as running twice"
        )


def _await_checks(job: ApiJob, start_time: float) -> Iterator[str]:
    """Adds the start time to `min_healthy_time` where health checks would wait for it."""
    if not start_time or job.get("Type", "service") != "service":
        return
    for group, filled in zip(job["TaskGroups"], with_defaults(job)["TaskGroups"], strict=True):
        services = (
            each for block in (group, *group["Tasks"]) for each in block.get("Services", ())
        )
        for key in ("Update", "Migrate") if any(each.get("Checks") for each in services) else ():
            rule = filled.get(key) or {}
            if rule.get("HealthCheck", "checks") != "checks" or "MinHealthyTime" not in rule:
                continue
            healthy = rule["MinHealthyTime"] + round(start_time * SECOND)
            if healthy + _TIME_TO_BE_PLACED <= rule["HealthyDeadline"]:
                group.setdefault(key, {})["MinHealthyTime"] = healthy
                yield (
                    f"group {group['Name']}: {key.lower()}'s min_healthy_time is "
                    f"{format_duration(healthy / SECOND)}, since its checks wait for its start"
                )


def _scale(job: ApiJob, pace: Pace) -> Iterator[str]:
    for group in job["TaskGroups"]:
        count = count_of(group)
        group["Count"] = min(max(count, 1), pace.most_copies)
        if group["Count"] != count:
            yield f"group {group['Name']}: count is {count}, and is drilled at {group['Count']}"


def _lasting_tasks(job: ApiJob) -> list[str]:
    """Names the main tasks. They run for ever, batch work too, so that the fault finds them."""
    return [task["Name"] for group in job["TaskGroups"] for task in _mains(group)]


def _mains(group: _Block) -> list[_Block]:
    return [task for task in group["Tasks"] if "Lifecycle" not in task]


def _give_main_tasks(job: ApiJob) -> Iterator[str]:
    """Gives a group of lifecycle tasks a main task, or it would end before the fault."""
    for group in job["TaskGroups"]:
        if not _mains(group):
            task = group["Tasks"][0]
            del task["Lifecycle"]
            yield f"group {group['Name']}: it has no main task, so {task['Name']} is drilled as one"


def _rename_namesakes(job: ApiJob, lasting: list[str]) -> Iterator[str]:
    """Renames a lifecycle task that has a main task's name, or it too would run for ever."""
    taken = {task["Name"] for group in job["TaskGroups"] for task in group["Tasks"]}
    for group in job["TaskGroups"]:
        for task in group["Tasks"]:
            if (name := task["Name"]) in lasting and "Lifecycle" in task:
                while task["Name"] in taken:
                    task["Name"] += "-hook"
                taken.add(task["Name"])
                yield f"group {group['Name']}: task {name} is drilled as {task['Name']}"
