"""Who may survive a reconnect.

Each fact that the choice rests on is a set of the values that it may have had, so that a fact
which changed near the decision, or which the server could not know, allows both outcomes.
"""

from itertools import product, takewhile
from math import inf
from typing import Literal, NamedTuple

from simoom.checks.built_in.reconnect_choice.reconnects import Reconnect
from simoom.checks.facts.clocks import Clocks
from simoom.checks.facts.contact import Contact
from simoom.checks.facts.faults import Faults
from simoom.checks.permits.marks import expires_from
from simoom.checks.wanted.reconnects import main_runs
from simoom.history.history import History
from simoom.history.objects import Alloc
from simoom.history.records import AllocChanged
from simoom.history.runs import Run
from simoom.history.spans import INSTANT

Side = Literal["original", "replacement"]

_EITHER = frozenset((True, False))
# An agent holds back a change for up to a second, to send it with others.
_REPORT_SECONDS = 1.5


class Ruling(NamedTuple):
    survivors: frozenset[Side]
    promise: str = ""


_EITHER_SURVIVES = Ruling(frozenset(("original", "replacement")))


def _only(side: Side, promise: str) -> Ruling:
    return Ruling(frozenset((side,)), promise)


def who_may_survive(history: History, case: Reconnect, decision: AllocChanged) -> Ruling:
    """Returns which of the original and its replacement may survive, and the promise."""
    if outright := _whatever_reconcile_says(history, case, decision):
        return outright
    if not (rivals := case.rivals_at(decision)):
        return _only("original", "An original with no replacement carries on.")
    rulings = [
        _by_reconcile(history, case, rival, decision, lived=lived, running=running)
        for rival in rivals
        for lived, running in product(
            sorted(lived_through(history, case, decision)),
            sorted(_is_running(history, case, rival, decision)),
        )
    ]
    return rulings[0] if len({ruling.survivors for ruling in rulings}) == 1 else _EITHER_SURVIVES


def has_finished(case: Reconnect) -> bool:
    """Whether the original is batch work that succeeded while it was away."""
    last_runs = {run.task: run for run in main_runs(case.original, case.group)}.values()
    complete = case.job.is_batch and case.back.status == "complete"
    return complete and bool(last_runs) and all(run.finished for run in last_runs)


def _whatever_reconcile_says(
    history: History, case: Reconnect, decision: AllocChanged
) -> Ruling | None:
    back, job = case.back, case.job.as_of(case.back.index)
    if job is None or job.version != back.version:
        return _only("replacement", "An original of an outdated version loses.")
    if (case.job.as_of(decision.index) or job).version != back.version:
        return _EITHER_SURVIVES  # It was outdated before the server came to choose.
    if back.migrate:
        return _only("replacement", "An original that is marked for migration loses.")
    if back.status == "failed":
        return _only("replacement", "An original that failed loses.")
    if has_finished(case):
        return _only("original", "A batch original that finished ends its replacement.")
    expiry = expires_from(history, case.mark.earliest, case.group.disconnect.lost_after or inf)
    since = case.original.as_of(decision.index) or back
    if decision.at >= expiry or since.status in ("complete", "failed", "lost") or since.migrate:
        return _EITHER_SURVIVES
    return None


def _by_reconcile(
    history: History,
    case: Reconnect,
    rival: Alloc,
    decision: AllocChanged,
    *,
    lived: bool,
    running: bool,
) -> Ruling:
    reconcile = case.group.disconnect.reconcile
    states = _states(rival, case, decision)
    statuses = {state.status for state in states}
    # Towards an older alloc the roles are the other way round, and that was its own reconnect.
    if rival.turn < case.original.turn or "complete" in statuses or _is_outdated(case, states):
        return _EITHER_SURVIVES
    if "unknown" in statuses and (len(statuses) > 1 or reconcile == "keep_replacement"):
        return _EITHER_SURVIVES
    under = f"Under {reconcile}, "
    if reconcile == "keep_replacement":
        return _only("replacement", under + "the replacement stays.")
    if not running:
        promise = "A replacement that is not running never beats a live original."
        return _only("original", promise) if lived else _EITHER_SURVIVES
    if lived:
        return _when_both_run(history, case, rival, decision)
    if reconcile != "keep_original":
        return _only("replacement", under + "a live replacement beats a dead original.")
    restarted = any(run.start > case.left_at for run in main_runs(case.original, case.group))
    if restarted:
        return _only("original", under + "an original that starts again stays.")
    if case.original.stopped is decision:
        return _only("original", under + "a dead original is given the time to start again.")
    if case.is_ended_by_another_cause(history):
        return _EITHER_SURVIVES  # The choice could not foresee that it would get no time to start.
    return _only("replacement", under + "a dead original stays only if it starts again.")


def _is_outdated(case: Reconnect, states: list[AllocChanged]) -> bool:
    return any(state.version != case.back.version or state.migrate for state in states)


def _when_both_run(
    history: History, case: Reconnect, rival: Alloc, decision: AllocChanged
) -> Ruling:
    reconcile, original = case.group.disconnect.reconcile, case.original
    if reconcile == "keep_original":
        return _only("original", "Under keep_original, a live original stays.")
    if reconcile == "longest_running":
        promise = "Under longest_running, whichever last started earlier stays."
        ours, theirs = (_live_runs(case, alloc, decision) for alloc in (original, rival))
        if _started_before(history, ours, theirs):
            return _only("original", promise)
        if _started_before(history, theirs, ours):
            return _only("replacement", promise)
        return _EITHER_SURVIVES
    scores = product(original.scores, rival.scores)
    higher = {None if old is None or new is None else new > old for old, new in scores}
    promise = "Under best_score, a live original stays unless its replacement scored higher."
    if higher == {True}:
        return _only("replacement", promise)
    return _only("original", promise) if higher == {False} else _EITHER_SURVIVES


def _live_runs(case: Reconnect, alloc: Alloc, decision: AllocChanged) -> list[Run]:
    """Returns the live runs of every task, since the server may go by the leader or the oldest."""
    return [r for r in alloc.runs if r.start <= decision.at and r.gone_by >= case.back.earliest]


def _started_before(history: History, runs: list[Run], others: list[Run]) -> bool:
    """Whether `runs` all started before `others`, in truth and by their agents' clocks."""

    def offsets(run: Run) -> list[float]:
        return history.view(Clocks).offsets(run.node, run.start - _REPORT_SECONDS, run.start)

    return bool(runs and others) and all(
        run.start + _REPORT_SECONDS + max(0, max(offsets(run)) - min(offsets(other))) < other.start
        for run, other in product(runs, others)
    )


def _states(rival: Alloc, case: Reconnect, decision: AllocChanged) -> list[AllocChanged]:
    """Returns each state that the server may have seen the rival in when it chose."""
    first = rival.as_of(case.back.index - 1) or rival.first
    return [
        first,
        *takewhile(lambda state: state.index <= decision.index, rival.after(first.index)),
    ]


def _is_running(
    history: History, case: Reconnect, rival: Alloc, decision: AllocChanged
) -> frozenset[bool]:
    known = {state.status == "running" for state in _states(rival, case, decision)}
    if True not in known:
        return frozenset((False,))
    since, node = case.back.earliest, history.nodes.get(rival.node_id)
    alive = {
        run.task for run in rival.runs if run.start <= case.back.at and run.end >= decision.earliest
    }
    sure = (
        False not in known
        and all(task.name in alive for task in case.group.tasks if task.hook is None)
        and node is not None
        and all(state.status == "ready" for state in node.during(since, decision.at))
    )
    return frozenset((True,)) if sure else _EITHER


def lived_through(history: History, case: Reconnect, decision: AllocChanged) -> frozenset[bool]:
    """Whether the original's processes lasted from its node's leaving to the decision."""
    slowness, original = history.view(Contact).slowness, case.original
    lag = _REPORT_SECONDS + slowness(original.node, case.back.earliest, decision.at)
    since = case.unsettled_since - lag - slowness(original.node, case.left_at, case.left_at)
    deaths = [
        run
        for run in original.runs
        if since <= run.gone_by and run.end < decision.earliest and not _did_its_job(case, run)
    ]
    mains = {task.name for task in case.group.tasks if task.hook is None}
    if not deaths:
        faults = history.view(Faults)
        hit = faults.on(original.node, "destroys-records", since, decision.at)
        hit += faults.on(original.id, "ends-executors", end=decision.at)
        firsts = {run.task: run for run in reversed(original.runs)}
        there = {
            run.task
            for run in original.runs
            # A task that was waiting to restart when its node left had no process to live through.
            if run.start <= (case.mark.earliest if run is firsts[run.task] else since)
            and run.end >= decision.earliest
        }
        return frozenset((True,)) if mains <= there and not hit else _EITHER
    surely_dead = {run.task for run in deaths if _died_while_away(history, case, run, lag)}
    return frozenset((False,)) if mains <= surely_dead else _EITHER


def _did_its_job(case: Reconnect, run: Run) -> bool:
    task = case.original.task(run.task)
    return run.succeeded and task is not None and task.hook is not None and not task.sidecar


def _died_while_away(history: History, case: Reconnect, run: Run, lag: float) -> bool:
    """Whether the run died unseen by the server, with no restart before the node was missed."""
    if run.ended is None or run.gone_by < case.left_at or (case.job.is_batch and run.succeeded):
        return False
    # A report from after a boot tells of the power cut, however soon it comes.
    reporter = history.machine(run.node).start_before(case.back.earliest - INSTANT)
    rebooted = run.ended.cause == "power" and reporter is not None and reporter.at >= run.end
    if run.gone_by > case.back.earliest - lag and not rebooted:
        return False
    return not any(
        other.task == run.task and run.start < other.started.earliest <= case.mark.at
        for other in case.original.runs
    )
