"""The agent runs what it is given, and the server comes to know what runs."""

from collections.abc import Iterator
from math import inf

from simoom.checks import stories
from simoom.checks.built_in.converges.standing import fence_wait
from simoom.checks.findings import Finding, Held, Undecided, Violated
from simoom.checks.graces import GRACE, Graces
from simoom.checks.stopping import is_wanted, stop_seconds
from simoom.history.history import History
from simoom.history.objects import CLIENT_TERMINAL, Alloc, Job
from simoom.history.policy import GroupPolicy, TaskPolicy
from simoom.history.runs import Run
from simoom.history.spans import ALWAYS, INSTANT, Span, Spans

_RUN_PROMISE = "A reachable node runs the tasks of every alloc that the server wants there."
_VIEW_PROMISE = "Once the cluster has settled, the server's view matches what runs."
_RESTART_JITTER = 1.25


def judge_processes(history: History, job: Job) -> Iterator[Finding]:
    for alloc in job.allocs:
        if alloc.last.status in CLIENT_TERMINAL and alloc.last.at - alloc.first.at <= GRACE:
            yield Held(str(alloc))  # It was over before any grace could be.
        elif group := alloc.policy():
            findings = [*_idle(history, job, alloc, group), *_misreported(history, job, alloc)]
            violations = [finding for finding in findings if isinstance(finding, Violated)]
            yield from violations[:1] or findings or [Held(str(alloc))]


def _tenure(history: History, alloc: Alloc) -> Spans:
    """A machine that has joined as a new node is no longer given the old node's allocs."""
    return history.machine(alloc.node).tenures.get(alloc.node_id, ALWAYS)


def _idle(history: History, job: Job, alloc: Alloc, group: GroupPolicy) -> Iterator[Finding]:
    graces = history.view(Graces)
    wanted = alloc.surely(is_wanted)
    if not graces.lasting(wanted):
        return
    runs: dict[str, list[Run]] = {task.name: [] for task in group.tasks}
    for run in alloc.runs:
        runs.get(run.task, []).append(run)
    busy = {task.name: _busy(history, job, alloc, task, runs[task.name]) for task in group.tasks}
    for task in group.tasks:
        if task.hook == "poststop" or (task.hook and not task.sidecar):
            continue
        idle = wanted - busy[task.name]
        if task.hook:  # A sidecar is owed while the main tasks run.
            for main in (other for other in group.tasks if other.hook is None):
                idle &= Spans((run.start, run.end) for run in runs[main.name])
        if not graces.lasting(idle):
            continue
        idle = (idle & _tenure(history, alloc)) - _turn_of_others(
            job, alloc, group, task, runs, busy
        )
        seconds = GRACE + (stop_seconds(alloc) if len(group.tasks) > 1 else 0.0)
        claim = f"{alloc.name} is wanted on {alloc.node}, but its task {task.name} does not run"
        overdue = graces.overdue(alloc.node, idle, seconds, claim, job=job.id)
        if isinstance(overdue, Undecided):
            yield overdue
        elif overdue:
            last = [run for run in runs[task.name] if run.start <= overdue.due][-1:]
            status = (alloc.at(overdue.due) or alloc.first).status
            story = stories.story(
                (alloc.first.at, f"{alloc} was placed on {alloc.node}"),
                *map(stories.ended, last),
                (overdue.due, f"the task had no process, and the server called the alloc {status}"),
            )
            yield Violated(overdue.due, claim, story, _RUN_PROMISE, (alloc.id,))


def _is_done(job: Job, task: TaskPolicy, run: Run) -> bool:
    return run.succeeded and not task.sidecar and (job.is_batch or task.hook is not None)


def _busy(history: History, job: Job, alloc: Alloc, task: TaskPolicy, runs: list[Run]) -> Spans:
    """When the task may have been running, or waiting out a restart delay."""
    spans = []
    for exits, run in enumerate(runs, 1):
        until = run.gone_by + INSTANT
        if run.ended and run.ended.cause != "power" and not _is_done(job, task, run):
            policies = [t.restart for g in alloc.policies() for t in g.tasks if t.name == task.name]
            delay = _RESTART_JITTER * max(
                policy.interval
                if policy.mode == "delay" and exits > policy.attempts
                else policy.delay
                for policy in policies
            )
            # The delay begins when the agent sees the exit, and may begin again with the agent.
            working = history.machine(alloc.node).working.between(until, inf)
            until = next((start + delay for start, end in working if start + delay <= end), inf)
        if exits < len(runs):
            until = min(until, runs[exits].start)
        spans.append((run.started.earliest, max(until, run.gone_by + INSTANT)))
    return Spans(spans)


def _turn_of_others(
    job: Job,
    alloc: Alloc,
    group: GroupPolicy,
    task: TaskPolicy,
    runs: dict[str, list[Run]],
    busy: dict[str, Spans],
) -> Spans:
    """When the task was rightly waiting for another task or alloc, or was done before them."""
    spans: list[Span] = []
    done_at = min((run.end for run in runs[task.name] if _is_done(job, task, run)), default=inf)
    for other in group.tasks:
        waited_for = busy[other.name]
        if other.hook == "prestart" and other.sidecar:
            waited_for -= Spans((run.start, run.end) for run in runs[other.name])
        if other.hook in ("prestart", "poststop"):
            spans += waited_for
        if not other.sidecar:
            spans += busy[other.name].between(done_at, inf)
    if (previous := alloc.replaces) and alloc.first.previous:
        first_start = alloc.runs[0].start if alloc.runs else inf
        holding_on = previous.possibly(lambda state: state.status in ("pending", "running"))
        holding_on |= Spans(fence_wait(job, previous))
        spans += holding_on.between(-inf, first_start)
    return Spans(spans)


def _settled_moments(history: History) -> Spans:
    moments = [history.ends_at]
    for step in history.steps:
        if step.started.keyword == "settle" and step.ended and step.ended.outcome == "done":
            moments.append(step.ended.at)
    return Spans((moment, moment + INSTANT) for moment in moments)


def _misreported(history: History, job: Job, alloc: Alloc) -> Iterator[Finding]:
    graces = history.view(Graces)
    for status in ("running", "pending", "unknown"):
        if status not in alloc.statuses:
            continue
        wrong = alloc.surely(lambda state: state.status == status)  # noqa: B023
        if not graces.lasting(wrong):
            continue
        if status == "running":
            wrong -= Spans((run.started.earliest, run.gone_by + INSTANT) for run in alloc.runs)
            truth = "it has no process"
        elif status == "pending":
            wrong &= Spans((run.start, run.end) for run in alloc.runs)
            truth = "its process runs"
        else:
            truth = "its node is reachable"
        if not graces.lasting(wrong):
            continue
        settled = history.view(_settled_moments)
        spans = [span for span in wrong & _tenure(history, alloc) if settled.touches(*span)]
        claim = f"the server calls {alloc.name} {status}, but {truth}"
        overdue = graces.overdue(alloc.node, spans, GRACE + graces.longest_ttl, claim, job=job.id)
        if isinstance(overdue, Undecided):
            yield overdue
        elif overdue:
            last = [run for run in alloc.runs if run.start <= overdue.due][-1:]
            story = stories.story(
                *map(stories.started, last),
                *map(stories.ended, last),
                (overdue.due, f"{alloc} on {alloc.node} was still {status}"),
            )
            yield Violated(overdue.due, claim, story, _VIEW_PROMISE, (alloc.id,))
