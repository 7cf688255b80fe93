"""What a drill's runs say about the job, in plain words."""

from collections.abc import Iterator, Sequence

from simoom.checks.requirement import REQUIREMENT
from simoom.drill import faults
from simoom.drill.plan import Drill
from simoom.drill.results import Result
from simoom.drill.subject import DrilledJob, main_task
from simoom.drill.survivors import Survivor
from simoom.drill.timing import reschedules
from simoom.durations import format_duration
from simoom.history.policy import GroupPolicy


def _shows_the_policy(result: Result) -> bool:
    return set(result.violated) <= {REQUIREMENT}


class _Runs:
    """The runs of one group. One that violated a check shows a bug, and not the job's policy."""

    def __init__(self, results: Sequence[Result], group: GroupPolicy) -> None:
        self._passed = {r.trial.fault.key: r for r in results if _shows_the_policy(r)}
        self._group = group.name

    def left(self, fault: faults.Fault, survivor: Survivor) -> bool:
        result = self._passed.get(fault.name)
        return result is not None and survivor in result.survivors.get(self._group, ())

    def overlapped(self, fault: faults.Fault) -> bool:
        return fault.name in self._passed and self._passed[fault.name].overlap > 0

    def interrupted(self, fault: faults.Fault) -> bool:
        return fault.name in self._passed and self._passed[fault.name].outage > 0


def remarks(drill: Drill, results: Sequence[Result]) -> list[str]:
    subject = drill.setting.subject
    first_column = [result for result in results if result.trial.column == drill.columns[0]]
    owners: dict[str, list[str]] = {}
    for group in subject.groups:
        runs = _Runs(first_column, group)
        for tell in (_on_cut_off_nodes, _on_lost_nodes, _on_crashes, _on_drains):
            for remark in tell(subject, group, runs):
                owners.setdefault(remark, []).append(f"group {group.name}")
    about_groups = [f"{', '.join(names)}: {remark}" for remark, names in owners.items()]
    about_the_job = [*subject.ignored, *subject.remarks, *drill.setting.layout.remarks]
    return [*about_the_job, *about_groups, *dict.fromkeys(_on_bugs(results))]


def _on_cut_off_nodes(subject: DrilledJob, group: GroupPolicy, runs: _Runs) -> Iterator[str]:
    policy = group.disconnect
    replaced = runs.left(faults.LONG_PARTITION, "replacement")
    if subject.kind == "sysbatch" and runs.left(faults.LONG_PARTITION, "neither"):
        yield (
            "once its node has been given up, unfinished work is stopped and not run again there. "
            "Nomad 1.11 differs: it leaves sysbatch work alone when a node goes down"
        )
    if not policy.replace and not policy.lost_after:
        yield (
            "replace = false has no lost_after, and without one Nomad may replace the copy anyway"
        )
    elif policy.stop_on_client_after:
        if replaced:
            yield (
                "stop_on_client_after stops a cut-off copy before its replacement starts, "
                "so it is down in between. A server outage that long stops every copy"
            )
        if runs.overlapped(faults.DEAD_AGENT):
            yield (
                "it is the agent that obeys stop_on_client_after, so under a dead or frozen agent "
                "the copy runs on beside its replacement. Only a lock of its own prevents that"
            )
    elif policy.lost_after is None:
        if runs.left(faults.SHORT_GLITCH, "replacement"):
            yield (
                "it has no disconnect policy, so any glitch that the server notices costs the "
                "running copy. lost_after would keep it"
            )
    elif runs.left(faults.SHORT_GLITCH, "replacement") and policy.reconcile != "keep_replacement":
        yield (
            "despite lost_after, a short glitch cost an original its place. It stays if "
            'lost_after outlasts the glitch and reconcile is "keep_original"'
        )

    may_overlap = not policy.stop_on_client_after and not subject.per_node
    if replaced and may_overlap and runs.overlapped(faults.LONG_PARTITION):
        yield (
            "a cut-off copy runs on beside its replacement until its node returns. "
            "To stop it first, use stop_on_client_after"
            + " in place of lost_after"
            * bool(policy.lost_after)
        )


def _on_lost_nodes(subject: DrilledJob, group: GroupPolicy, runs: _Runs) -> Iterator[str]:
    policy = group.disconnect
    if runs.left(faults.NODE_LOST, "neither"):
        why = ", since a job that runs on every node does not move" if subject.per_node else ""
        yield f"the copy on a lost node is never replaced{why}"
    elif policy.lost_after and runs.left(faults.NODE_LOST, "replacement"):
        if not policy.replace:
            yield "with replace = false, a dead node's copy stays down until lost_after has run out"
        elif not reschedules(group):
            yield "with no reschedule attempts, a dead node's copy stays down for all of lost_after"


def _on_crashes(subject: DrilledJob, group: GroupPolicy, runs: _Runs) -> Iterator[str]:
    restart, reschedule = main_task(group).restart, group.reschedule
    if runs.left(faults.TASK_CRASH, "neither"):
        yield "one crash leaves it failed: it has neither restart nor reschedule attempts"
        return
    if runs.left(faults.TASK_CRASH, "replacement") and restart.attempts <= 0:
        yield "it has no restart attempts, so one crash fails the alloc"
    if restart.mode == "fail" and not reschedule.unlimited:
        attempts = f"{_times(restart.attempts, 'restart')} in {format_duration(restart.interval)}"
        if reschedules(group):
            within = format_duration(reschedule.interval)
            attempts += (
                f" for each alloc, and {_times(reschedule.attempts, 'reschedule')} in {within}"
            )
        yield f"if it keeps crashing, its attempts run out ({attempts}) and it stays failed"


def _on_drains(subject: DrilledJob, group: GroupPolicy, runs: _Runs) -> Iterator[str]:
    if subject.kind == "batch" and runs.left(faults.DRAIN, "neither"):
        yield "work that is still running at a drain's deadline is stopped and not run again"
    moved = runs.left(faults.DRAIN, "replacement") and runs.interrupted(faults.DRAIN)
    if subject.kind == "service" and group.count == 1 and moved:
        yield "a drain stops its only copy before the replacement starts"


def _on_bugs(results: Sequence[Result]) -> Iterator[str]:
    for result in results:
        for check in result.violated:
            if told := result.trial.bugs.get(check):
                yield f"{result.trial.fault.title}, known bug: {told}"


def _times(count: int, noun: str) -> str:
    return f"{max(count, 0)} {noun}{'s' * (count != 1)}"
