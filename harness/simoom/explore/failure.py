"""What makes two failures the same one."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from simoom.bugs import diagnose
from simoom.checks.expect import EXPECT
from simoom.checks.findings import Judgement, Violation
from simoom.checks.known import on_nomad
from simoom.engine.result import RunResult
from simoom.history.history import History
from simoom.scenario.model import Scenario

_PARTICULARS = re.compile(r"\b[0-9a-f]{8}(-[0-9a-f-]+)?\b|\d[\d.]*(ms|[hms])?")


class Kind(NamedTuple):
    """A check keeps several promises, and different bugs tend to break different ones."""

    check: str
    promise: str


def in_general(text: str) -> str:
    """Returns the text without its IDs, numbers and durations."""
    return re.sub(r"#+", "#", _PARTICULARS.sub("#", text))


def kind_of(violation: Violation) -> Kind:
    finding = violation.finding
    if violation.check == EXPECT:  # Each claim is a promise of its own.
        return Kind(EXPECT, in_general(finding.message.partition(";")[0]))
    return Kind(violation.check, in_general(finding.promise))


def shows(judgement: Judgement, kind: Kind) -> bool:
    return any(kind_of(violation) == kind for violation in judgement.violations)


@dataclass(frozen=True)
class Symptom:
    """What every candidate of a shrink must still show.

    Nomad has several bugs that break one promise, so there the diagnosis must stay the same too.
    On the reference system, the defects that are switched on say which bug it is.
    """

    kind: Kind
    diagnosis: str | None = None

    @classmethod
    def of(cls, history: History, violation: Violation) -> "Symptom":
        if not on_nomad(history.header):
            return cls(kind_of(violation))
        [diagnosis] = diagnose(history, [violation])
        return cls(kind_of(violation), diagnosis.kind)

    def violation_in(self, result: RunResult) -> Violation | None:
        return self.violation_among(result.history, result.judgement.violations)

    def violation_among(self, history: History, found: Sequence[Violation]) -> Violation | None:
        alike = (violation for violation in found if kind_of(violation) == self.kind)
        return next((each for each in alike if Symptom.of(history, each) == self), None)


def scenario_of(result: RunResult) -> Scenario:
    assert result.scenario is not None
    return result.scenario
