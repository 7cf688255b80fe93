"""Evals that keep creating evals end by overwhelming the leader.

https://github.com/hashicorp/nomad/issues/8098 began with a few spare follow-ups. This check looks
for that growth, so that it need not wait for the flood.
"""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from math import inf

from simoom.checks import stories
from simoom.checks.built_in.bounded_evals import rules
from simoom.checks.built_in.bounded_evals.blocked import left_blocked
from simoom.checks.findings import Finding, Held, Violated
from simoom.checks.gaps import Gaps
from simoom.checks.graces import BATCHING_SECONDS, GRACE
from simoom.history.history import History
from simoom.history.records import Claim, Claimed, EvalChanged, Remark, StepEnded, StepStarted

_MOST_FOLLOW_UPS = 2  # One, and one more if the plan had to be tried again.
_MOST_IDLE_EVALS = 4
_MOST_TOLD = 6
_NO_CHANGE = frozenset((EvalChanged, Claim, Claimed, Remark, StepStarted, StepEnded))
_IDLE_KEYWORDS = ("sleep", "settle", "wait", "expect", "never", "together", "repeat")


def bounded_evals(history: History) -> Iterator[Finding]:
    """Evaluations do not multiply, or keep coming while nothing changes."""
    by_job: dict[str, list[EvalChanged]] = {job.id: [] for job in history.jobs}
    for evaluation in history.evals.values():
        if evaluation.first.job in by_job:
            by_job[evaluation.first.job].append(evaluation.first)
    for job, evals in by_job.items():
        found = [
            violation
            for rule in (_too_many_follow_ups, _chained_delays, _evals_without_cause)
            for violation in _first_of_each_burst(rule(history, job, evals))
        ]
        if found:
            yield from found
        elif evals:
            yield Held(job)
    yield from filter(None, left_blocked(history))
    yield from history.view(Gaps).in_server()


def _first_of_each_burst(violations: Iterable[Violated]) -> Iterator[Violated]:
    """A storm of evals is one violation. One that follows after a pause may have another cause."""
    last = -inf
    for violation in sorted(violations, key=lambda each: each.at):
        if violation.at - last > GRACE:
            yield violation
        last = violation.at


def _line(evaluation: EvalChanged) -> stories.Line:
    due = "" if evaluation.wait_until is None else f", due at {evaluation.wait_until:.1f}s"
    return evaluation.at, f"eval {evaluation.id[:8]} was created ({evaluation.triggered_by}{due})"


def _too_many_follow_ups(
    history: History, job: str, evals: list[EvalChanged]
) -> Iterator[Violated]:
    by_parent: dict[tuple[str, str], list[EvalChanged]] = {}
    for evaluation in evals:
        if evaluation.previous:
            by_parent.setdefault((evaluation.previous, evaluation.triggered_by), []).append(
                evaluation
            )
    for (parent, trigger), follow_ups in by_parent.items():
        if len(follow_ups) <= _MOST_FOLLOW_UPS:
            continue
        most = _MOST_FOLLOW_UPS * max(1, len(history.view(_troubled_groups).get(job, ())))
        follow_ups.sort(key=lambda each: each.wait_until or each.at)
        for first, last in zip(follow_ups, follow_ups[most:], strict=False):
            if (last.wait_until or last.at) - (
                first.wait_until or first.earliest
            ) <= BATCHING_SECONDS:
                yield Violated(
                    max(first.at, last.at),
                    f"eval {parent[:8]} of {job} left {len(follow_ups)} {trigger} follow-ups",
                    stories.story(*map(_line, follow_ups[:_MOST_TOLD])),
                    rules.FEW_FOLLOW_UPS.promise,
                    job=job,
                )
                break


def _troubled_groups(history: History) -> dict[str, set[str]]:
    """Returns each job's groups with a failed, unknown or lost alloc. Each gets follow-ups."""
    groups: dict[str, set[str]] = {}
    for alloc in history.allocs.values():
        if not alloc.statuses.isdisjoint(("failed", "unknown", "lost")):
            groups.setdefault(alloc.first.job, set()).add(alloc.group)
    return groups


def _delayed_parent(history: History, evaluation: EvalChanged) -> EvalChanged | None:
    parent = history.evals.get(evaluation.previous or "")
    return parent.first if parent and parent.first.wait_until is not None else None


def _chained_delays(history: History, job: str, evals: list[EvalChanged]) -> Iterator[Violated]:
    """Finds a delayed eval that created another delayed eval."""
    for child in evals:
        if child.wait_until is None or not (parent := _delayed_parent(history, child)):
            continue
        excused = (
            child.status == "blocked"
            or child.triggered_by == "failed-follow-up"
            or parent.triggered_by == "max-disconnect-timeout"
        )
        if not excused:
            yield Violated(
                child.at,
                f"a delayed eval of {job} created another delayed eval",
                stories.story(_line(parent), _line(child)),
                rules.DELAYS_DO_NOT_CHAIN.promise,
                job=job,
            )


def _other_changes(history: History) -> list[float]:
    times = [record.at for record in history.records if type(record) not in _NO_CHANGE]
    for step in history.steps:
        if step.started.keyword not in _IDLE_KEYWORDS:
            times += [step.started.at, (step.ended or step.started).at]
    return sorted(times)


def _evals_without_cause(
    history: History, job: str, evals: list[EvalChanged]
) -> Iterator[Violated]:
    """Finds evals that keep coming while nothing else changes."""
    if len(evals) <= _MOST_IDLE_EVALS:
        return
    changes = history.view(_other_changes)
    quiet_periods: dict[int, list[EvalChanged]] = {}
    for evaluation in evals:
        period = bisect_right(changes, evaluation.at)
        if not period or evaluation.earliest - changes[period - 1] <= GRACE:
            continue
        if evaluation.status == "blocked" and _delayed_parent(history, evaluation):
            continue
        idle = quiet_periods.setdefault(period, [])
        idle.append(evaluation)
        if len(idle) == _MOST_IDLE_EVALS + 1:
            yield Violated(
                evaluation.at,
                f"evals of {job} keep coming while nothing else changes",
                stories.story((changes[period - 1], "the last other change"), *map(_line, idle)),
                rules.QUIET_MAKES_NO_EVALS.promise,
                job=job,
            )
