"""From a history to a verdict."""

import math
import traceback
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from types import MappingProxyType

from simoom.checks.availability import outage_and_overlap
from simoom.checks.expect import EXPECT, expect
from simoom.checks.findings import (
    Check,
    Held,
    Judgement,
    Undecided,
    Verdict,
    Violated,
    Violation,
)
from simoom.checks.gaps import Gaps
from simoom.checks.known import applicable, under_test
from simoom.checks.registry import CHECKS
from simoom.history.history import History
from simoom.history.records import Aborted, Header, StepEnded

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

    def run(self, name: str, check: Check, history: History) -> None:
        self.judged[name] = 0
        try:
            for finding in check(history):
                self._count(name, finding)
        except (Exception, SystemExit) as error:  # It must not hide what the others found.
            place = traceback.extract_tb(error.__traceback__)[-1]
            cause = f"{type(error).__name__}: {error} ({place.filename}:{place.lineno})"
            self.obstacles.append(("error", f"the check {name} failed: {cause}"))

    def _count(self, name: str, finding: object) -> None:
        if isinstance(finding, Held):
            self.judged[name] += 1
        elif isinstance(finding, Violated):
            violation = Violation(name, finding)
            # A user's check that gives no time fails here, under its own name.
            if float(finding.at) > self.broken_since:
                return
            self.judged[name] += 1
            self.violations.append(violation)
        elif isinstance(finding, Undecided):
            self.obstacles.append(("inconclusive", f"{name}: {finding.reason}"))
            if finding.until is not None:
                self.open_until.append(float(finding.until))
        else:
            raise TypeError(f"a check yields Held, Violated or Undecided, not {finding!r}")


def judge(history: History, extra: Mapping[str, Check] = _NO_CHECKS) -> Judgement:
    """Run every check that the scenario does not skip, and the user's own in `extra`."""
    header = history.header
    tally = _Tally(broken_since=_broken_since(history))
    for name, check in (*CHECKS.items(), (EXPECT, expect), *extra.items()):
        if name not in header.skip_checks:
            tally.run(name, check, history)

    obstacles = [*_obstacles(history), *tally.obstacles, *_vacuous(header, tally.judged)]
    verdict: Verdict = "violation" if tally.violations else "pass"
    reason = None
    if obstacles and not tally.violations:
        verdict, reason = min(obstacles, key=lambda obstacle: _WORST_FIRST.index(obstacle[0]))

    violated = {violation.check for violation in tally.violations}
    outage, overlap = outage_and_overlap(history)
    began = history.steps[0].started.at if history.steps else history.ends_at
    return Judgement(
        verdict=verdict,
        reason=reason,
        violations=tuple(sorted(tally.violations, key=lambda found: float(found.finding.at))),
        judged=tally.judged,
        known=any(not violated.isdisjoint(entry.violates) for entry in applicable(header)),
        outage_seconds=outage,
        overlap_seconds=overlap,
        cluster_seconds=max(0.0, history.ends_at - began),
        record_until=max(tally.open_until, default=None),
    )


def _broken_since(history: History) -> float:
    """Once the surroundings have broken, what happens or seems not to is no evidence."""
    errors = (aborted for aborted in history.of(Aborted) if aborted.outcome == "error")
    return min((error.earliest for error in errors), default=math.inf)


def _obstacles(history: History) -> Iterator[Obstacle]:
    for ended in history.of(StepEnded):
        if ended.outcome == "failed":  # A violation, which outranks this, unless it is skipped.
            yield "inconclusive", f"step {ended.step} failed, and so ended the steps early"
        elif ended.outcome != "done":
            yield ended.outcome, ended.message or f"step {ended.step} was {ended.outcome}"
    for aborted in history.of(Aborted):
        yield aborted.outcome, aborted.message
    if history.steps:
        for stall in history.view(Gaps).in_clock(history.steps[0].started.at):
            yield "inconclusive", stall.reason
    if history.end is None:
        yield "inconclusive", "the history has no end: the run was cut short"
    elif not history.end.settled:
        yield "inconclusive", "the cluster did not settle after the last step"


def _vacuous(header: Header, judged: Mapping[str, int]) -> Iterator[Obstacle]:
    """A pass that never met the situation of a known bug does not show that the bug is gone."""
    for entry in under_test(header):
        if not any(judged.get(name) for name in entry.violates):
            names = " or ".join(entry.violates)
            yield "inconclusive", f"{names} had nothing to judge, so the known bug was not tested"
