"""Bold candidates that the failing run's history suggests, with no further run.

What is cut out leaves a sleep of the time that it took, so the steps that stay keep their timing.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import count

from simoom.checks.findings import Violated
from simoom.engine.result import RunResult
from simoom.explore.references import (
    machines_meant,
    names_in,
    with_machines_renamed,
    without_dangling_references,
)
from simoom.explore.simpler_steps import steps_taken, with_sleeps_joined
from simoom.explore.subject import Subject
from simoom.history.history import History
from simoom.history.history import Step as StepTaken
from simoom.history.objects import Alloc
from simoom.scenario.model import Scenario
from simoom.scenario.steps import Query, Settle, Sleep, Wait, Watch
from simoom.scenario.walk import walk
from simoom_faults.step import Role, Step

_PAST_THE_VIOLATION_SECONDS = 3.0
_LEAST_SLEEP_SECONDS = 0.5  # A step that took less leaves none.


def up_to_the_violation(scenario: Scenario, result: RunResult, finding: Violated) -> Scenario:
    """Drops the steps that began after the violation, and those that were skipped."""
    steps = [step for step, _ in _timed_steps(scenario, result, finding)]
    return with_sleeps_joined(without_dangling_references(replace(scenario, steps=tuple(steps))))


def subject_alone(
    scenario: Scenario, result: RunResult, finding: Violated, subject: Subject
) -> Scenario:
    """Also drops the other jobs, and the faults on machines that the subject was never on."""
    history = result.history
    jobs = {label: job for label, job in scenario.jobs.items() if job.id in subject.jobs_kept}
    retargeting = _Retargeting(scenario, history, subject)
    steps: list[Step] = []
    for step, taken in _timed_steps(scenario, result, finding):
        is_foreign = any(role is Role.JOB and name not in jobs for role, name in names_in(step))
        if isinstance(step, Watch) and not is_foreign:
            is_foreign = not retargeting.keeps(step)
        if (
            is_foreign
            or isinstance(step, Settle)
            or not subject.is_touched_by(taken.started, history)
        ):
            steps += _time_of(taken)
        else:
            steps += retargeting.retargeted(step, taken.started.at)
    cut = without_dangling_references(replace(scenario, jobs=jobs, steps=tuple(steps)))
    return with_sleeps_joined(cut)


def _timed_steps(
    scenario: Scenario, result: RunResult, finding: Violated
) -> Iterator[tuple[Step, StepTaken]]:
    until = finding.at + _PAST_THE_VIOLATION_SECONDS
    for step, taken in zip(scenario.steps, steps_taken(result), strict=False):
        if taken.started.at > finding.at:
            # It had come by now, but a run that is a little slower would meet the closing repairs.
            yield Sleep(_PAST_THE_VIOLATION_SECONDS), taken
            return
        if isinstance(step, Sleep | Settle) and taken.ended and taken.ended.at > until:
            yield Sleep(float(math.ceil(until - taken.started.at))), taken
            return
        if taken.ended is None or taken.ended.outcome in ("done", "failed"):
            yield step, taken
        else:
            yield from ((sleep, taken) for sleep in _time_of(taken))


def _time_of(taken: StepTaken) -> list[Sleep]:
    seconds = taken.ended.at - taken.started.at if taken.ended else 0.0
    return [Sleep(round(seconds, 1))] if seconds >= _LEAST_SLEEP_SECONDS else []


class _Retargeting:
    """Names each client by the subject's alloc on it, since that lands elsewhere in each run.

    A step may have named it outright, or by the alloc of a job that goes.
    """

    def __init__(self, scenario: Scenario, history: History, subject: Subject) -> None:
        self._subject = subject
        self._labels_of_jobs = {job.id: label for label, job in [*scenario.jobs.items()][::-1]}
        self._own_labels: set[str] = set()
        self._references: dict[str, str] = {}  # By client.
        taken = {step.label for step in walk(scenario.steps) if isinstance(step, Watch)}
        self._new_labels = (name for n in count(1) if (name := f"alloc{n}") not in taken)
        meant = machines_meant(scenario, history).items()
        self._machines = {name: each for name, each in meant if each not in history.servers.names}

    def keeps(self, watch: Watch) -> bool:
        """Whether the `wait` works without the other jobs. If so, later steps may use its label."""
        filters = watch.query.filters
        jobs = {str(name).partition(".")[0].partition("/")[0] for name in filters.get("name", ())}
        labels = {name for role, name in names_in(watch) if role is Role.ALLOC}
        by_name = watch.query.subject != "services" and not jobs <= self._subject.jobs_kept
        if by_name or not labels <= self._own_labels:
            return False
        if watch.label:
            self._own_labels.add(watch.label)
        return True

    def retargeted(self, step: Step, moment: float) -> list[Step]:
        """The step, after any `wait` that binds a new label for it."""
        waits: list[Step] = []
        names = dict(self._references) if isinstance(step, Watch) else {}
        for reference in dict.fromkeys(getattr(each, "node", "") for each in walk([step])):
            if (client := self._machines.get(reference)) is None:
                continue
            if reference.removesuffix(".node") in self._own_labels:
                self._references.setdefault(client, reference)
                continue
            if client not in self._references and (query := self._query(client, moment)):
                label = next(self._new_labels)
                waits.append(Wait(query, label=label))
                self._references[client] = f"{label}.node"
            names[reference] = self._references.get(client, client)
        return [*waits, *with_machines_renamed([step], names)]

    def _query(self, client: str, moment: float) -> Query | None:
        """Returns the loosest query that finds an alloc on that client first, if there is one."""
        subject = self._subject
        if not subject.is_a_job:
            return None
        here = [each for each in subject.allocs if each.node == client and each.at(moment)]
        if not here or (job := here[-1].job) is None or job.per_node:
            return None
        alloc, parent = here[-1], job.parent or job
        if parent.id not in self._labels_of_jobs:
            return None
        rivals = [each for each in job.allocs if each.at(moment) and not each.is_gone_by(moment)]
        # A child's name differs from run to run.
        keys = ("name", "desired", "version", "status")[job.parent is not None :]
        for size in range(len(keys) + 1):
            filters = _filters(alloc, keys[:size], moment)
            alike = (each for each in rivals if _filters(each, keys[:size], moment) == filters)
            if next(alike, alloc).node == client:
                of_job = {} if "name" in filters else {"job": (self._labels_of_jobs[parent.id],)}
                return Query("allocs", of_job | filters)
        return None


def _filters(
    alloc: Alloc, keys: tuple[str, ...], moment: float
) -> dict[str, tuple[str | int | bool, ...]]:
    return {key: (getattr(alloc.at(moment), key),) for key in keys}
