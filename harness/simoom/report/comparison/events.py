"""A run as events that another run of its scenario would share, on any release.

IDs, evaluations, the choice of a node or a leader, and states that last only a moment, such as
`pending`, differ from run to run. They are left out.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from simoom.checks.findings import Judgement
from simoom.history import records as r
from simoom.history.children import name_as_submitted, submitted_as
from simoom.history.history import History
from simoom.report.violations import job_of

STEPS = "steps"
VIOLATIONS = "violations"

_INDEX = re.compile(r"\[[0-9]+\]$")
_READY = "is marked ready"
_ELIGIBLE = "is eligible"


class Subject(NamedTuple):
    """What events happen to. Those of one kind may swap roles between two runs."""

    kind: str
    name: str


@dataclass(frozen=True, eq=False)
class Event:
    at: float
    step: int  # How many steps had started by then.
    subject: Subject
    aspect: str  # The events of one aspect of a subject have an order that matters.
    meaning: str  # Equal for the same event in two runs.
    text: str  # For the reader, with this run's names and IDs.
    job: str | None = None


class _Fact(NamedTuple):
    subject: Subject
    aspect: str
    meaning: str
    text: str
    job: str | None = None
    usual: str | None = None  # The state that needs no mention at the start.


def events_of(history: History, judgement: Judgement) -> list[Event]:
    reader = _Reader(history)
    events, step = [], 0
    states: dict[tuple[Subject, str], str] = {}
    for record in history.records:
        step += isinstance(record, r.StepStarted)
        for subject, aspect, meaning, text, job, usual in reader.facts(record):
            if subject.kind == STEPS or states.get((subject, aspect), usual) != meaning:
                states[subject, aspect] = meaning
                events.append(Event(record.at, step, subject, aspect, meaning, text, job))
    for found in judgement.violations:
        check, finding = found.check, found.finding
        step = sum(one.started.at <= finding.at for one in history.steps)
        text, job = f"Violation of {check}: {finding.message}", job_of(finding, history)
        events.append(Event(finding.at, step, Subject(VIOLATIONS, ""), check, check, text, job))
    return events


class _Reader:
    def __init__(self, history: History) -> None:
        self._history = history
        self._servers = history.header.cluster.server_names
        self._runs = {run.id: run for run in history.runs}
        self._steps = {step.started.step: step.started for step in history.steps}
        self._per_node = {job.id for job in history.jobs if job.per_node}
        self._places: dict[str, tuple[Subject, int]] = {}
        self._allocs_of: Counter[Subject] = Counter()

    def facts(self, record: r.AnyRecord) -> Iterator[_Fact]:
        match record:
            case r.StepStarted() | r.StepEnded():
                yield from self._step(record)
            case r.PowerChanged() | r.AgentChanged() | r.NodeChanged():
                yield from self._machine(record)
            case r.JobChanged() | r.DeploymentChanged():
                yield from self._job(record)
            case r.AllocChanged():
                yield from self._alloc(record)
            case r.RunStarted() | r.RunEnded() if record.run in self._runs:
                yield self._process(record)
            case r.Removed(kind="alloc") if record.id in self._history.allocs:
                alloc = self._history.allocs[record.id].first
                yield self._of_alloc(alloc, "existence", "was garbage collected")

    def _step(self, record: r.StepStarted | r.StepEnded) -> Iterator[_Fact]:
        steps = Subject(STEPS, "")
        if isinstance(record, r.StepStarted):
            text = f"Step {record.step}: {record.text}{' (closing)' if record.closing else ''}"
            yield _Fact(steps, "start", record.keyword, text)
        elif record.outcome != "done" and (started := self._steps.get(record.step)):
            text = f"Step {record.step} ended as {record.outcome}: {record.message or started.text}"
            yield _Fact(steps, "outcome", f"{started.keyword} {record.outcome}", text)

    def _machine(self, record: r.PowerChanged | r.AgentChanged | r.NodeChanged) -> Iterator[_Fact]:
        if isinstance(record, r.PowerChanged):
            state = "has power" if record.on else "lost power"
            yield self._of_machine(record.node, "power", state, "has power")
        elif isinstance(record, r.AgentChanged):
            state = "agent crashed" if record.crashed else f"agent is {record.state}"
            yield self._of_machine(record.node, "agent", state, "agent is up")
        elif record.status != "initializing":
            yield self._of_machine(record.node, "status", f"is marked {record.status}", _READY)
            state = "is draining" if record.draining else "is ineligible"
            state = _ELIGIBLE if record.eligible and not record.draining else state
            yield self._of_machine(record.node, "eligibility", state, _ELIGIBLE)

    def _of_machine(self, name: str, aspect: str, state: str, usual: str) -> _Fact:
        subject = Subject("servers" if name in self._servers else "clients", name)
        return _Fact(
            subject, aspect, state, f"{name}{':' if aspect == 'agent' else ''} {state}", usual=usual
        )

    def _job(self, record: r.JobChanged | r.DeploymentChanged) -> Iterator[_Fact]:
        id = record.id if isinstance(record, r.JobChanged) else record.job
        job = submitted_as(id)
        subject = Subject(f"job {job}" if id == job else f"children of {job}", id)
        if isinstance(record, r.DeploymentChanged):
            if record.status not in ("pending", "initializing"):
                state = f"deployment of version {record.version} is {record.status}"
                yield _Fact(subject, f"deployment {record.version}", state, f"{id}: {state}", job)
            return
        state = f"version {record.version}{', stopped' if record.stopped else ''}"
        yield _Fact(subject, "version", state, f"Job {id} is at {state}", job)
        state = "is dead" if record.status == "dead" else "is not dead"
        yield _Fact(subject, "status", state, f"Job {id} {state}", job, usual="is not dead")

    def _alloc(self, alloc: r.AllocChanged) -> Iterator[_Fact]:
        is_first = alloc.version == self._history.allocs[alloc.id].first.version
        state = f"{'was placed at' if is_first else 'was updated to'} version {alloc.version}"
        yield self._of_alloc(alloc, "version", state)
        why = f' ("{alloc.description}")' if alloc.description else ""
        state = f"is told to {alloc.desired}"
        yield self._of_alloc(alloc, "desired", state, why)._replace(usual="is told to run")
        if alloc.status != "pending":
            # A short task may end before it is ever reported as running.
            fact = self._of_alloc(alloc, "status", f"is marked {alloc.status}")
            yield fact._replace(usual="is marked running")
        if alloc.healthy is False:
            yield self._of_alloc(alloc, "health", "is marked unhealthy")

    def _process(self, record: r.RunStarted | r.RunEnded) -> _Fact:
        started = self._runs[record.run].started
        if isinstance(record, r.RunStarted):
            what = "started"
        elif record.cause == "exited":
            what = f"exited with {record.exit_code}"
        else:
            what = "lost power" if record.cause == "power" else f"was {record.cause}"
        return self._of_alloc(started, f"task {started.task}", f"task {started.task} {what}")

    def _of_alloc(
        self, work: r.AllocChanged | r.RunStarted, aspect: str, state: str, more: str = ""
    ) -> _Fact:
        """An alloc is known by its turn among those of its name: the first, the second, ..."""
        id = work.id if isinstance(work, r.AllocChanged) else work.alloc
        if id not in self._places:
            kind = _INDEX.sub("", name_as_submitted(work.name, work.job))
            node = work.node if work.job in self._per_node else ""
            subject = Subject(f"allocs of {kind}", f"{work.name} {node}")
            self._allocs_of[subject] += 1
            self._places[id] = subject, self._allocs_of[subject]
        subject, turn = self._places[id]
        alloc = f"{work.name} #{turn} ({id[:8]}) on {work.node}"
        text = f"{alloc}{':' if aspect.startswith('task') else ''} {state}{more}"
        return _Fact(subject, f"{turn} {aspect}", state, text, submitted_as(work.job))
