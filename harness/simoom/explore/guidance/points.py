"""The coverage points of a history: each thing that happened, paired with what stood at the time.

A scheduler's rules are conditions on a policy and a state, and its bugs sit where two of them meet:
an alloc that fails on a node that is disconnected, a leader lost while a canary waits. So a point
is an event with one circumstance. Whole states would make nearly every run look new, and events
alone are all seen within a hundred runs. Names, IDs, counts and times are left out.
"""

import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import Any

from simoom.history.history import History
from simoom.history.policy import GroupPolicy, TaskPolicy
from simoom.history.records import (
    AgentChanged,
    AllocChanged,
    Asked,
    ClockShifted,
    DeploymentChanged,
    DiskChanged,
    EvalChanged,
    FaultLanded,
    JobChanged,
    LeaderChanged,
    LinkChanged,
    NodeChanged,
    PowerChanged,
    Removed,
    RunEnded,
    RunStarted,
    TaskReport,
)

Point = tuple[str, str]  # The event, and the circumstance.
Points = frozenset[int]  # Each as a checksum, which is the same in every process.


def points_of(history: History) -> Points:
    return frozenset(map(_checksum, described_points(history)))


def described_points(history: History) -> set[Point]:
    walk = _Walk(history.header.cluster.server_names)
    for record in history.records:
        if (visit := _VISITS.get(type(record))) is not None:
            visit(walk, record)
    return walk.points


@lru_cache(maxsize=2**16)
def _checksum(point: Point) -> int:
    return zlib.crc32(" while ".join(point).encode())


class _Walk:
    """The state of the cluster so far, and the points that its changes have given."""

    def __init__(self, servers: Iterable[str]) -> None:
        self.points: set[Point] = set()
        self._servers = frozenset(servers)
        self._faults: dict[str, dict[str, str]] = defaultdict(dict)  # Standing, by machine.
        self._last_fault: dict[str, str] = {}
        self._nodes: dict[str, str] = {}  # The state of each, by ID.
        self._machine_of: dict[str, str] = {}
        self._jobs: dict[str, JobChanged] = {}
        self._policies: dict[tuple[str, int, str], tuple[GroupPolicy, tuple[str, ...]]] = {}
        self._allocs: dict[str, AllocChanged] = {}
        self._states: dict[str, str] = {}  # Of allocs and deployments, by ID.
        self._by_job: dict[str, dict[str, str]] = defaultdict(dict)
        self._by_machine: dict[str, dict[str, str]] = defaultdict(dict)
        self._deployments: dict[str, str] = {}  # The newest one's state, by job.
        self._open_evals: dict[str, str] = {}
        self._last_write: dict[str, str] = {}  # By job.
        self._runs: dict[str, RunStarted] = {}

    def _add(self, event: str, circumstances: Iterable[str]) -> None:
        self.points.add((event, ""))
        self.points.update([(event, each) for each in circumstances])

    def _kind(self, job: str) -> str:
        known = self._jobs.get(job)
        return "unknown" if known is None else known.kind

    def _policy(self, alloc: AllocChanged) -> tuple[GroupPolicy | None, tuple[str, ...]]:
        return self._policies.get((alloc.job, alloc.version, alloc.group), (None, ()))

    def _of_machine(self, machine: str) -> list[str]:
        last = self._last_fault.get(machine)
        return [*self._faults[machine].values(), *([f"after {last}"] if last else [])]

    def _of_job(self, job: str) -> list[str]:
        return [self._deployments.get(job, ""), self._last_write.get(job, "")]

    def _all_that_is_pending(self) -> set[str]:
        allocs = (state for states in self._by_job.values() for state in states.values())
        others = (self._nodes, self._deployments, self._open_evals)
        return {*allocs, *(state for states in others for state in states.values())}

    def _stand(self, machine: str, part: str, fault: str | None) -> None:
        if fault is None:
            self._faults[machine].pop(part, None)
        else:
            self._faults[machine][part] = fault

    def power(self, record: PowerChanged) -> None:
        self._stand(record.node, "power", None if record.on else "power off")

    def agent(self, record: AgentChanged) -> None:
        was_away = "agent" in self._faults[record.node]
        self._stand(record.node, "agent", None if record.state == "up" else f"agent {record.state}")
        if was_away and record.state == "up":
            self._on_machine(f"agent is back from {self._last_fault.get(record.node)}", record.node)

    def link(self, record: LinkChanged) -> None:
        fault = "cut" if record.cut else "slow" if record.delay or record.rate_kb_per_s else None
        self._stand(record.node, f"{record.server} {record.channel}", fault)

    def clock(self, record: ClockShifted) -> None:
        fault = "clock ahead" if record.offset > 0 else "clock behind" if record.offset else None
        self._stand(record.node, "clock", fault)

    def disk(self, record: DiskChanged) -> None:
        self._stand(record.node, "disk", "disk full" if record.full else None)

    def fault(self, record: FaultLanded) -> None:
        options = record.options
        how = " ".join(str(options[key]) for key in ("how", "at") if options.get(key))
        fault = f"{record.keyword} {how}".strip()
        if isinstance(machine := options.get("node"), str):
            self._on_machine(fault, machine)
            if record.keyword not in ("heal", "start_agent", "power_on"):
                self._last_fault[machine] = fault

    def _on_machine(self, event: str, machine: str) -> None:
        if machine in self._servers:
            self._add(f"server: {event}", self._all_that_is_pending())
        else:
            nodes = (self._nodes[id] for id, name in self._machine_of.items() if name == machine)
            self._add(event, [*self._by_machine[machine].values(), *nodes])

    def leader(self, record: LeaderChanged) -> None:
        if record.leader is not None:
            self._add("a leader is elected", self._all_that_is_pending())

    def asked(self, record: Asked) -> None:
        verb, subject = record.verb, record.subject
        if subject in self._nodes:
            on_node = self._by_machine[self._machine_of[subject]].values()
            self._add(verb, [self._nodes[subject], *on_node])
        elif alloc := self._allocs.get(subject):
            self._add(verb, [self._states[subject], self._nodes.get(alloc.node_id, "")])
            self._last_write[alloc.job] = f"after {verb}"
        elif subject in self._jobs:
            self._add(verb, [*self._by_job[subject].values(), *self._of_job(subject)])
            self._last_write[subject] = f"after {verb}"
        elif not subject:
            self._add(verb, self._all_that_is_pending())

    def node(self, record: NodeChanged) -> None:
        closed = " draining" if record.draining else "" if record.eligible else " ineligible"
        before, state = self._nodes.get(record.id, "new node"), f"node {record.status}{closed}"
        self._nodes[record.id], self._machine_of[record.id] = state, record.node
        if state != before:
            on_node = self._by_machine[record.node].values()
            self._add(f"{before} > {state}", [*self._of_machine(record.node), *on_node])

    def job(self, record: JobChanged) -> None:
        before = self._jobs.get(record.id)
        self._jobs[record.id] = record
        for group in record.groups:
            key = record.id, record.version, group.name
            if key not in self._policies or before is None or before.created != record.created:
                self._policies[key] = group, tuple(_traits(record, group))
        was, state = _job_state(before) if before else "new", _job_state(record)
        if state != was:
            allocs = self._by_job[record.id].values()
            self._add(f"{record.kind} job {was} > {state}", [*allocs, *self._of_job(record.id)])

    def alloc(self, record: AllocChanged) -> None:
        before = self._allocs.get(record.id)
        self._allocs[record.id] = record
        kind, (group, traits) = self._kind(record.job), self._policy(record)
        was, state = self._states.get(record.id, f"new {kind}"), f"{kind} {_alloc_state(record)}"
        in_place = before is not None and before.version != record.version
        if state != was or in_place:
            siblings, neighbours = self._by_job[record.job], self._by_machine[record.node]
            siblings.pop(record.id, None)
            around = [*traits, *self._of_job(record.job), *self._of_machine(record.node)]
            around.append(self._nodes.get(record.node_id, ""))
            for link, other in (("replaces", record.previous), ("replaced by", record.next)):
                if other in self._states:
                    around.append(f"{link} {self._states[other]}")
            self._add(f"{was} > {state}{' in place' * in_place}", around)
            self._states[record.id] = siblings[record.id] = neighbours[record.id] = state
        for task in group.tasks if group else ():
            report, earlier = record.tasks.get(task.name), before and before.tasks.get(task.name)
            if report is not None and report != earlier:
                around = [state, *_task_traits(task), *self._of_machine(record.node)]
                self._add(f"task {_task_state(report)}", around)

    def run_started(self, record: RunStarted) -> None:
        self._runs[record.run] = record
        self._of_process("a process starts", record)

    def run_ended(self, record: RunEnded) -> None:
        if started := self._runs.pop(record.run, None):
            self._of_process(f"a process ends as {record.cause}", started)

    def _of_process(self, event: str, run: RunStarted) -> None:
        if alloc := self._allocs.get(run.alloc):
            group, _ = self._policy(alloc)
            tasks = (task for task in (group.tasks if group else ()) if task.name == run.task)
            traits = (trait for task in tasks for trait in _task_traits(task))
            self._add(event, [self._states[run.alloc], *traits, *self._of_machine(run.node)])

    def eval(self, record: EvalChanged) -> None:
        marks = " delayed" * bool(record.wait_until) + " unplaced" * bool(record.unplaced_groups)
        state = f"{self._kind(record.job)} eval {record.triggered_by} {record.status}{marks}"
        if record.status in ("pending", "blocked"):
            self._open_evals[record.id] = state
        else:
            self._open_evals.pop(record.id, None)
        if record.status != "pending" or marks:
            self._add(state, [*self._by_job[record.job].values(), *self._of_job(record.job)])

    def deployment(self, record: DeploymentChanged) -> None:
        was, state = self._states.get(record.id, "new"), _deployment_state(record)
        self._states[record.id] = self._deployments[record.job] = state
        if state != was:
            keys = ((record.job, record.version, group) for group in record.groups)
            traits = (trait for key in keys for trait in self._policies.get(key, (None, ()))[1])
            around = [*traits, *self._by_job[record.job].values()]
            self._add(f"{was} > {state}", [*around, self._last_write.get(record.job, "")])

    def removed(self, record: Removed) -> None:
        state = self._states.get(record.id) or self._nodes.pop(record.id, "")
        self._open_evals.pop(record.id, None)
        self._machine_of.pop(record.id, None)
        if alloc := self._allocs.pop(record.id, None):
            self._by_job[alloc.job].pop(record.id, None)
            self._by_machine[alloc.node].pop(record.id, None)
        if record.kind == "job" and (job := self._jobs.get(record.id)):
            state = f"{job.kind} job {_job_state(job)}"
            self._deployments.pop(record.id, None)
        self._add(f"{record.kind} removed", [state])


_VISITS: dict[type, Callable[[_Walk, Any], None]] = {
    PowerChanged: _Walk.power,
    AgentChanged: _Walk.agent,
    LinkChanged: _Walk.link,
    ClockShifted: _Walk.clock,
    DiskChanged: _Walk.disk,
    FaultLanded: _Walk.fault,
    LeaderChanged: _Walk.leader,
    Asked: _Walk.asked,
    NodeChanged: _Walk.node,
    JobChanged: _Walk.job,
    AllocChanged: _Walk.alloc,
    RunStarted: _Walk.run_started,
    RunEnded: _Walk.run_ended,
    EvalChanged: _Walk.eval,
    DeploymentChanged: _Walk.deployment,
    Removed: _Walk.removed,
}


def _job_state(job: JobChanged) -> str:
    role = " child" * bool(job.parent) + " periodic" * bool(job.periodic)
    return f"{job.status}{' stopped' * job.stopped}{role}{' parameterized' * job.parameterized}"


def _alloc_state(alloc: AllocChanged) -> str:
    marks = " canary" * alloc.canary + " migrating" * alloc.migrate
    marks += " unhealthy" * (alloc.healthy is False) + " replaced" * bool(alloc.next)
    return f"{alloc.desired}/{alloc.status}{marks}"


def _task_state(report: TaskReport) -> str:
    events = ", ".join(event.type for event in report.events[-2:])
    return f"{report.state}{' failed' * report.failed} after {events}"


def _deployment_state(deployment: DeploymentChanged) -> str:
    groups = deployment.groups.values()
    marks = {
        "with canaries": any(group.desired_canaries and not group.promoted for group in groups),
        "promoted": any(group.promoted for group in groups),
        "unhealthy": any(group.unhealthy for group in groups),
    }
    return " ".join(["deployment", deployment.status, *(name for name in marks if marks[name])])


def _traits(job: JobChanged, group: GroupPolicy) -> Iterator[str]:
    """The parts of a group's policy that send the scheduler down another path."""
    disconnect, update, reschedule = group.disconnect, group.update, group.reschedule
    flags = {
        f"reconcile {disconnect.reconcile}": disconnect.lost_after is not None,
        "no replace": not disconnect.replace,
        "stop_on_client_after": disconnect.stop_on_client_after is not None,
        f"reschedule {reschedule.delay_function}": reschedule.unlimited,
        "few reschedules": reschedule.attempts and not reschedule.unlimited,
        "canaries": update and update.canary,
        "auto_promote": update and update.auto_promote,
        "auto_revert": update and update.auto_revert,
        "several at a time": update and update.max_parallel > 1,
        "several groups": len(job.groups) > 1,
        "several tasks": len(group.tasks) > 1,
        "child": job.parent,
        "affinity": group.affinities,
        "spread": group.spreads,
        "host volume": group.host_volumes,
        "static port": group.static_ports,
        "ephemeral disk": group.ephemeral_disk,
        "service": group.services,
        "shutdown_delay": group.shutdown_delay,
    }
    yield from (name for name, holds in flags.items() if holds)
    yield from (f"constraint {each.operator}" for each in group.constraints)


def _task_traits(task: TaskPolicy) -> list[str]:
    role = f"{task.hook or 'main'}{' sidecar' * task.sidecar}{' leader' * task.leader}"
    traits = [role, f"restart mode {task.restart.mode}"]
    traits += ["shutdown_delay"] * bool(task.shutdown_delay)
    return traits + ["ignores stop"] * task.script.usually.ignores_stop
