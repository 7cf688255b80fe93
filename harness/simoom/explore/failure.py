"""What makes two failures the same one."""

import re
from typing import NamedTuple

from simoom.checks.expect import EXPECT
from simoom.checks.findings import Judgement, Violation

_PARTICULARS = re.compile(r"\b[0-9a-f]{8}(-[0-9a-f-]+)?\b|\d[\d.]*(ms|[hms])?")


class Kind(NamedTuple):
    """A check keeps several promises, and different bugs tend to break different ones."""

    check: str
    promise: str


def in_general(text: str) -> str:
    """Without its IDs, numbers and durations."""
    return re.sub(r"#+", "#", _PARTICULARS.sub("#", text))


def kind_of(violation: Violation) -> Kind:
    finding = violation.finding
    if violation.check == EXPECT:  # Each claim is a promise of its own.
        return Kind(EXPECT, in_general(finding.message.partition(";")[0]))
    return Kind(violation.check, in_general(finding.promise))


def shows(judgement: Judgement, kind: Kind) -> bool:
    return any(kind_of(violation) == kind for violation in judgement.violations)
