"""From a history to a verdict."""

import math
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from types import MappingProxyType

from simoom.checks.availability import outage_and_overlap
from simoom.checks.custom import describe_crash
from simoom.checks.expect import EXPECT, expect
from simoom.checks.findings import (
    Check,
    Finding,
    Held,
    Judgement,
    Verdict,
    Violated,
    Violation,
)
from simoom.checks.gaps import Gaps
from simoom.checks.known import is_known, under_test
from simoom.checks.registry import CHECKS
from simoom.checks.requirement import REQUIREMENT, requirement
from simoom.checks.skips import skipped_checks, skips
from simoom.checks.untested import nothing_tested, set_aside, skipped_steps, steps_ended_early
from simoom.checks.well_formed import IllFormed, well_formed
from simoom.history.history import History
from simoom.history.records import Aborted, Gap, StepEnded
from simoom.interrupts import raise_if_real

__all__ = ["Check", "judge"]

Obstacle = tuple[Verdict, str]

_WORST_FIRST: tuple[Verdict, ...] = ("error", "unsupported", "inconclusive")
_NO_CHECKS: Mapping[str, Check] = MappingProxyType({})


@dataclass
class _Tally:
    broken_since: float
    judged: dict[str, int] = field(default_factory=dict)
    violations: list[Violation] = field(default_factory=list)
    obstacles: list[Obstacle] = field(default_factory=list)
    open_until: list[float] = field(default_factory=list)

    def run(self, name: str, check: Check, history: History, *, is_own: bool) -> None:
        self.judged[name] = 0
        # The views hold lists, so a check that changed them would mislead whoever reads them next.
        given = History(history.header, history.records) if is_own else history
        failure = None
        try:
            findings = check(given)
            for skip in history.view(skips):
                findings = skip.filtered(findings) if name in skip.checks else findings
            for finding in findings:
                try:
                    self._count(name, well_formed(finding, history) if is_own else finding)
                except IllFormed as error:
                    failure = failure or str(error)
        except BaseException as error:  # Even `pytest.skip` must not hide what the others found.
            raise_if_real(error)
            failure = failure or describe_crash(error)
        if failure:
            self.obstacles.append(("error", f"the check {name} failed: {failure}"))

    def _count(self, name: str, finding: Finding) -> None:
        if isinstance(finding, Held):
            self.judged[name] += 1
        elif isinstance(finding, Violated):
            if finding.at <= self.broken_since:
                self.judged[name] += 1
                self.violations.append(Violation(name, finding))
        else:
            self.obstacles.append(("inconclusive", f"{name}: {finding.reason}"))
            if finding.until is not None:
                self.open_until.append(finding.until)


def judge(
    history: History,
    extra: Mapping[str, Check] = _NO_CHECKS,
    owed: Collection[str] | None = None,
) -> Judgement:
    """Run every check that the scenario does not skip, and the user's own in `extra`.

    There is no pass without the user's checks that are `owed`: by default, those of the header.
    """
    header = history.header
    hole = next((gap for gap in history.of(Gap) if gap.of == "file"), None)
    tally = _Tally(broken_since=_broken_since(history))
    required = {REQUIREMENT: requirement} if header.requirements.has_limits else {}
    for is_own, checks in ((False, {**CHECKS, EXPECT: expect, **required}), (True, extra)):
        for name, check in checks.items():
            if name in header.skip_checks:
                continue
            if hole:  # Any finding might rest on what is missing: a run's end, or an excuse.
                tally.judged[name] = 0
            else:
                tally.run(name, check, history, is_own=is_own)
    left_out = tuple(
        name
        for name in (header.own_checks if owed is None else owed)
        if name not in extra and name not in header.skip_checks
    )

    obstacles = [
        *_obstacles(history),
        *tally.obstacles,
        *_failed_steps(history),
        *_untested(history, tally.judged, left_out),
    ]
    if hole:
        obstacles = [("inconclusive", f"records are missing from the history: {hole.reason}")]
    verdict: Verdict = "violation" if tally.violations else "pass"
    reason = None
    worst = min(obstacles, key=lambda obstacle: _WORST_FIRST.index(obstacle[0]), default=None)
    if worst and not tally.violations:
        verdict, reason = worst

    availability = outage_and_overlap(History(header, ()) if hole else history)
    began = history.steps[0].started.at if history.steps else history.ends_at
    return Judgement(
        verdict=verdict,
        reason=reason,
        violations=tuple(sorted(tally.violations, key=lambda found: found.finding.at)),
        judged=tally.judged,
        known=is_known(header, {violation.check for violation in tally.violations}),
        errors=tuple(dict.fromkeys(why for kind, why in obstacles if kind == "error")),
        left_out=left_out,
        set_aside=(
            *set_aside(history),
            *skipped_steps(history),
            *dict.fromkeys(skipped_checks(history)),
        ),
        steps_ended_early=steps_ended_early(history),
        **availability._asdict(),
        cluster_seconds=max(0.0, history.ends_at - began),
        record_until=max(tally.open_until, default=None),
        obstacle=worst,
    )


def _broken_since(history: History) -> float:
    """Returns when the run was aborted. What is recorded after that is no evidence."""
    return min((aborted.earliest for aborted in history.of(Aborted)), default=math.inf)


def _obstacles(history: History) -> Iterator[Obstacle]:
    for record in history.records:  # In order, so that a cause comes before what it cut short.
        if type(record) is Aborted:
            yield record.outcome, record.message
        elif type(record) is StepEnded and record.outcome in _WORST_FIRST:
            yield record.outcome, record.message or f"step {record.step} was {record.outcome}"
    if history.steps:
        for stall in history.view(Gaps).in_clock(history.steps[0].started.at):
            yield "inconclusive", stall.reason
    if history.end is None:
        yield "inconclusive", "the history has no end: the run was cut short"
    elif not history.end.settled:
        yield "inconclusive", "the cluster did not settle after the last step"


def _failed_steps(history: History) -> Iterator[Obstacle]:
    """Yields an obstacle for each failed step, in case its claim is in doubt or was skipped."""
    for ended in history.of(StepEnded):
        if ended.outcome == "failed":
            yield "inconclusive", f"step {ended.step} failed, and so ended the steps early"


def _untested(
    history: History, judged: Mapping[str, int], left_out: Collection[str]
) -> Iterator[Obstacle]:
    """Yields an obstacle for each way in which a pass would have tested too little."""
    if left_out:
        names = ", ".join(left_out)
        yield "inconclusive", f"your own checks judged this run, and were left out now: {names}"
    # A pass that never met the situation of a known bug does not show that the bug is gone.
    for entry in under_test(history.header):
        if not any(judged.get(name) for name in entry.violates):
            names = " or ".join(entry.violates)
            yield "inconclusive", f"{names} had nothing to judge, so the known bug was not tested"
    if reason := nothing_tested(history, judged):
        yield "inconclusive", reason
