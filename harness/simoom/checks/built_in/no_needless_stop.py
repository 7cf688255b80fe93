"""Every stop of a healthy process needs a cause that the history itself shows.

A process is ended by a fault, by its agent, or by its agent on the server's order. The order is
no cause in itself: it needs one too.
"""

from collections.abc import Callable, Iterator
from functools import cache
from math import inf

from simoom.checks import stories
from simoom.checks.acts import DAMAGE, Acts
from simoom.checks.causes import Census, stop_has_cause
from simoom.checks.findings import Finding, Held, Violated
from simoom.checks.gaps import Gaps, doubt
from simoom.checks.graces import GRACE, Graces
from simoom.checks.stopping import is_poststop, stop_seconds
from simoom.checks.updates import updates_spare
from simoom.history.history import History
from simoom.history.objects import AWAY, CLIENT_TERMINAL, Alloc, Job
from simoom.history.records import SERVER, AllocChanged, Record
from simoom.history.runs import Run
from simoom.history.spans import Span, Spans

_PROMISE = "A healthy process that its job wants is left alone."
# After a break that the server did not notice, nothing shows when a heartbeat next got through.
# Nomad's agent took up to 11.6s.
_REDIAL_SECONDS = 12.0
_WRITE_SECONDS = 1.0


def no_needless_stop(history: History) -> Iterator[Finding]:
    """No healthy, wanted process is stopped without a cause."""
    for run in history.runs:
        alloc = history.allocs.get(run.alloc)
        if alloc is None or alloc.job is None:
            continue
        blow: Record | None = run.signalled
        if blow is None and run.ended and run.ended.cause in ("stopped", "killed"):
            blow = run.ended
        if blow is None or _has_cause(history, alloc.job, alloc, run, blow):
            yield Held(run.id)
        else:
            yield _needless(history, alloc, run, blow)
    yield from history.view(Gaps).in_either()


def _has_cause(history: History, job: Job, alloc: Alloc, run: Run, blow: Record) -> bool:
    stop = alloc.stopped
    ordered = stop if stop and stop.earliest <= blow.at else None
    if ordered and (
        _order_has_cause(history, job, alloc, ordered)
        or _was_one_too_many(history, job, alloc, ordered)
    ):
        return True
    return (
        _was_unhealthy(history, alloc, blow)
        or is_poststop(alloc, run)
        or _was_forgotten(history, job, alloc, blow)
        or _hit_by_fault(history, run, blow)
        or _sibling_ended(history, alloc, run, blow)
        or _out_of_contact(history, alloc, run, blow)
    )


def _order_has_cause(history: History, job: Job, alloc: Alloc, stop: AllocChanged) -> bool:
    if stop_has_cause(history, alloc, job_changes=False):
        return True
    return stop_has_cause(history, alloc) and (
        not updates_spare(history, job, alloc, stop)
        or history.view(Census).is_surplus(alloc, stop.index)
    )


def _was_forgotten(history: History, job: Job, alloc: Alloc, blow: Record) -> bool:
    """By a purge, or with the server's disk. Collection must leave a wanted alloc alone."""
    if job.removed and job.removed.earliest <= blow.at:
        return True
    gone = alloc.removed is not None and alloc.removed.earliest <= blow.at
    return gone and bool(history.view(Acts).on(SERVER, *DAMAGE, end=blow.at))


def _was_unhealthy(history: History, alloc: Alloc, blow: Record) -> bool:
    # Only what was said before the blow: the blow itself is reported as a failure too.
    ailing_at, lost_at = history.view(_bad_news)(alloc)
    return ailing_at < blow.earliest or lost_at <= blow.at


def _bad_news(history: History) -> Callable[[Alloc], tuple[float, float]]:
    """Kept for each alloc, since one may have any number of runs."""

    @cache
    def first_moments(alloc: Alloc) -> tuple[float, float]:
        ailing = alloc.when(lambda state: state.status in CLIENT_TERMINAL or state.healthy is False)
        lost = (state.earliest for state in alloc.changes if state.status == "lost")
        return ailing.at if ailing else inf, min(lost, default=inf)

    return first_moments


def _was_one_too_many(history: History, job: Job, alloc: Alloc, stop: AllocChanged) -> bool:
    """It lost a reconnect, which `reconnect-choice` judges, or a rollout left it over."""
    if not job.per_node and Spans(_returns(history, alloc)).touches(stop.earliest, stop.at):
        return True
    unsettled = history.view(_Unsettled).of(job, alloc.group)
    return unsettled.touches(stop.earliest, stop.at) and history.view(Census).is_surplus(
        alloc, stop.index
    )


def _returns(history: History, alloc: Alloc) -> Iterator[Span]:
    """While the server may be making up its mind about an alloc that had been away."""
    if alloc.statuses.isdisjoint(("unknown", "lost")):
        return
    graces, node = history.view(Graces), history.nodes.get(alloc.node_id)
    seconds = GRACE + graces.longest_ttl
    for mark, report in alloc.stretches(lambda state: state.status in ("unknown", "lost")):
        later = node.after(mark.index) if node else ()
        seen_back = next((n for n in later if n.status not in AWAY), None)
        start = min(word.earliest if word else inf for word in (report, seen_back))
        yield start, graces.due(alloc.node, report.at, seconds) if report else inf
        restarts = {run.task: run for run in reversed(alloc.runs) if run.start > mark.earliest}
        for run in restarts.values():
            yield run.start, graces.due(alloc.node, run.start, seconds)


class _Unsettled:
    """When a group could have more allocs than it wants through no mistake of the scheduler's."""

    def __init__(self, history: History) -> None:
        self._history = history
        self._spans: dict[tuple[Job, str], Spans] = {}

    def of(self, job: Job, group: str) -> Spans:
        if (job, group) not in self._spans:
            graces = self._history.view(Graces)
            spans = [span for alloc in job.groups[group] for span in _returns(self._history, alloc)]
            for deployment in job.deployments:
                for start, end in deployment.possibly(lambda state: state.status == "running"):
                    spans.append((start, graces.due(SERVER, end)))
            self._spans[job, group] = Spans(spans)
        return self._spans[job, group]


def _hit_by_fault(history: History, run: Run, blow: Record) -> bool:
    acts, machine = history.view(Acts), history.machine(run.node)
    for kill in acts.on(run.alloc, "kill_task", start=blow.earliest, end=blow.at):
        if kill.options.get("task") in (None, run.task):
            return True
    if acts.on(run.alloc, "kill_executor", start=run.started.earliest, end=blow.at):
        return True
    for damage in reversed(acts.on(run.node, *DAMAGE, end=blow.at)):
        # An agent may start things from a damaged state before the server puts it right.
        if run.started.earliest <= history.view(Graces).due(run.node, damage.end):
            return True
    if machine.power.possibly(lambda power: not power.on).touches(
        blow.earliest, blow.at + _WRITE_SECONDS
    ):
        return True
    # An agent that died before it had written down a start does not know the process as its own.
    down = machine.agent.possibly(lambda agent: agent.state == "down")
    return down.touches(run.started.earliest, run.start + _WRITE_SECONDS) and _died_hard(
        history, run
    )


def _died_hard(history: History, run: Run) -> bool:
    return bool(history.view(Acts).on(run.node, "kill_agent", end=run.start + _WRITE_SECONDS))


def _sibling_ended(history: History, alloc: Alloc, run: Run, blow: Record) -> bool:
    """A leader finished, a sibling failed, or only sidecars were left."""
    group, own = alloc.policy(), alloc.task(run.task)
    if group is None or own is None or alloc.job is None or len(group.tasks) == 1:
        return False
    latest = {other.task: other for other in alloc.runs if other.started.earliest <= blow.at}
    others = [task for task in group.tasks if task.name != run.task and task.hook != "poststop"]
    finished = set()
    for task in others:
        other = latest.get(task.name)
        if other is None or other.ended is None or other.end > blow.at:
            continue
        if other.ended.cause != "exited" and not _hit_by_fault(history, other, other.ended):
            continue  # Two needless stops do not excuse each other.
        one_shot = not task.sidecar and (alloc.job.is_batch or task.hook is not None)
        if one_shot and other.succeeded:
            if task.leader:
                return True
            finished.add(task.name)
        elif other.ended.cause != "exited" or _may_have_failed(alloc, other):
            return True
    return own.sidecar and all(task.name in finished for task in others if not task.sidecar)


def _may_have_failed(alloc: Alloc, last: Run) -> bool:
    """A task with a restart to come has not."""
    # A launch that fails spends an attempt too, and leaves no run.
    if any((report := state.tasks.get(last.task)) and report.failed for state in alloc.changes):
        return True
    exits = sum(run.task == last.task and run.start <= last.start for run in alloc.runs)
    restarts = (t.restart for group in alloc.policies() for t in group.tasks if t.name == last.task)
    return any(restart.mode == "fail" and exits > restart.attempts for restart in restarts)


def _out_of_contact(history: History, alloc: Alloc, run: Run, blow: Record) -> bool:
    limits = [limit for g in alloc.policies() if (limit := g.disconnect.stop_on_client_after)]
    if not limits:
        return False
    graces, limit = history.view(Graces), min(limits)
    if limit <= graces.longest_ttl + graces.slowness(run.node, blow.earliest - limit, blow.at):
        return True  # Even a healthy link is silent for that long.
    silences = history.view(_silences)(run.node)
    return any(
        min(end, blow.at) - start >= limit
        and blow.earliest <= graces.due(run.node, end, GRACE + stop_seconds(alloc))
        for start, end in silences.overlapping(alloc.first.earliest, blow.at)
    )


def _silences(history: History) -> Callable[[str], Spans]:
    return cache(lambda node: _silences_of(history, node))


def _silences_of(history: History, node: str) -> Spans:
    """The longest that the agent may have gone without a good heartbeat."""
    graces, starts = history.view(Graces), history.machine(node).starts
    contact = []
    for turn, (start, end) in enumerate(graces.in_touch(node)):
        last_beat = end - graces.longest_ttl - graces.slowness(node, end, end)
        contact.append((start + (_REDIAL_SECONDS if turn else 0.0), last_beat))
    return Spans([(starts[0].earliest if starts else -inf, inf)]) - Spans(contact)


def _needless(history: History, alloc: Alloc, run: Run, blow: Record) -> Finding:
    stop = alloc.stopped if alloc.stopped and alloc.stopped.earliest <= blow.at else None
    who = "the server" if stop else f"the agent on {run.node}"
    claim = f"{who} stopped {run.name} for no cause"
    since = min(blow.earliest, stop.earliest if stop else inf) - GRACE
    if gap := history.view(Gaps).over(since, blow.at, run.job, [run.node]):
        return doubt(gap, claim)
    restart = history.machine(run.node).agent.at(blow.at)
    story = stories.story(
        stories.started(run),
        (restart.at, f"the agent on {run.node} started")
        if restart and restart.state == "up" and restart.at > run.start
        else None,
        stories.stopped(alloc) if stop else None,
        (blow.at, "the process was told to stop" if run.signalled else "the process was ended"),
    )
    return Violated(blow.at, claim, story, _PROMISE, (alloc.id,))
