"""A user's job, as it is drilled on one target."""

import math
import re
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

from simoom.drill.pace import Pace
from simoom.drill.shortening import shorten
from simoom.history.policy import GroupPolicy, JobType, TaskPolicy
from simoom.jobspec import ApiJob, Masks, Override, TaskScript, adapt, unobeyed
from simoom.jobspec.defaults import BATCH_TYPES, SYSTEM_TYPES, count_of
from simoom.jobspec.placement import describe_rule
from simoom.jobspec.preferences import levels
from simoom.jobspec.spelling import without_legacy_keys
from simoom.recorder.policies import policy_as_sent
from simoom.scenario.model import ScenarioJob
from simoom.targets.names import capabilities_of

_Block = dict[str, Any]

_PLAIN_LABEL = re.compile(r"[A-Za-z][\w-]{0,39}", re.ASCII)
_NAMES_ONE_NODE = re.compile(r"\$\{(node|attr|meta)\.unique\.[\w.-]+\}")


@dataclass(frozen=True, kw_only=True)
class Subject:
    label: str
    entry: ScenarioJob
    kind: JobType
    groups: tuple[GroupPolicy, ...]  # As the target obeys them.
    changes: tuple[str, ...]  # What was scaled or shortened.
    ignored: tuple[str, ...]  # Disconnect settings that do nothing.
    ties: tuple[str, ...]  # What keeps the real job from moving as the drilled one does.
    set_aside: tuple[str, ...]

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


def subject_of(original: ApiJob, target: str, pace: Pace) -> Subject:
    job = deepcopy(original)
    changes = [*_scale(job, pace), *_give_main_tasks(job)]
    lasting = _lasting_tasks(job)
    changes += _rename_namesakes(job, lasting)
    script = TaskScript(by_task=dict.fromkeys(lasting, Override(runs_for=math.inf)))
    adapted = adapt(job, script, Masks())
    job = adapted.job
    dropped = _drop_node_rules(job)
    set_aside = (*adapted.set_aside, *dropped)

    stands_in = capabilities_of(target).scheduler == "reference"
    who = "current Nomad" if stands_in else "the target"
    ignored = unobeyed(job, pace.spellings, who)
    if stands_in:
        job = without_legacy_keys(job)
    changes += shorten(job, pace)
    return Subject(
        label=job["ID"] if _PLAIN_LABEL.fullmatch(job["ID"]) else "job",
        entry=ScenarioJob(job, (*changes, *ignored, *set_aside), translate=False),
        kind=job["Type"],
        groups=policy_as_sent(job, pace.spellings).groups,
        changes=tuple(changes),
        ignored=tuple(ignored),
        ties=tuple(_ties(original)),
        set_aside=set_aside,
    )


def _scale(job: ApiJob, pace: Pace) -> Iterator[str]:
    for group in job["TaskGroups"]:
        count = count_of(group)
        group["Count"] = min(max(count, 1), pace.most_copies)
        if group["Count"] != count:
            yield f"group {group['Name']}: count is {count}, and is drilled at {group['Count']}"


def _lasting_tasks(job: ApiJob) -> list[str]:
    """Batch work runs on too, so that the fault finds it running however long the drill takes."""
    return [task["Name"] for group in job["TaskGroups"] for task in _mains(group)]


def _mains(group: _Block) -> list[_Block]:
    return [task for task in group["Tasks"] if "Lifecycle" not in task]


def _give_main_tasks(job: ApiJob) -> Iterator[str]:
    """A group of lifecycle tasks alone ends at once, which leaves nothing to strike."""
    for group in job["TaskGroups"]:
        if not _mains(group):
            task = group["Tasks"][0]
            del task["Lifecycle"]
            yield f"group {group['Name']}: it has no main task, so {task['Name']} is drilled as one"


def _rename_namesakes(job: ApiJob, lasting: list[str]) -> Iterator[str]:
    """Scripts go by a task's name, and a prestart task that ran on would hold up its group."""
    taken = {task["Name"] for group in job["TaskGroups"] for task in group["Tasks"]}
    for group in job["TaskGroups"]:
        for task in group["Tasks"]:
            if (name := task["Name"]) in lasting and "Lifecycle" in task:
                while task["Name"] in taken:
                    task["Name"] += "-hook"
                taken.add(task["Name"])
                yield f"group {group['Name']}: task {name} is drilled as {task['Name']}"


def _drop_node_rules(job: ApiJob) -> list[str]:
    """Such a rule speaks of the home cluster's nodes, even if ours happen to meet it."""
    dropped = []
    for owner, block in levels(job):
        for key, word in (("Constraints", "constraint"), ("Affinities", "affinity")):
            for rule in block.pop(key, ()):
                on_one_node = _NAMES_ONE_NODE.fullmatch(rule.get("LTarget", ""))
                if rule["Operand"] in ("=", "distinct_hosts") and not on_one_node:
                    block.setdefault(key, []).append(rule)
                else:
                    dropped.append(f"{owner}: the {word} {describe_rule(rule)}")
    return dropped


def _ties(job: ApiJob) -> Iterator[str]:
    if job.get("Type") in SYSTEM_TYPES:
        return
    for owner, block in levels(job):
        for rule in block.get("Constraints", ()):
            if rule["Operand"] in ("=", "==", "is") and _NAMES_ONE_NODE.fullmatch(
                rule.get("LTarget", "")
            ):
                yield (
                    f"{owner}: its constraint {describe_rule(rule)} pins it to one node. The "
                    "drill lets it move, but the real job stays down while that node is away"
                )
        if block.get("Volumes"):
            yield f"{owner}: the real job moves only to a node that can mount its volumes"
