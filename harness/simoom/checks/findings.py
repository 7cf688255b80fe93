"""What a check returns, one finding for each thing that it judged, and what they add up to."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Literal

from simoom.history.history import History

Verdict = Literal["pass", "violation", "inconclusive", "unsupported", "error"]

# In place of a check's name: `--compare` found that a job's outcome on Nomad is not that on `sim`.
SAME_AS_SIM = "same-as-sim"


@dataclass(frozen=True)
class Held:
    subject: str


@dataclass(frozen=True)
class Violated:
    at: float
    message: str  # One line.
    story: tuple[tuple[float, str], ...] = ()  # What happened, and when.
    promise: str = ""  # The guarantee that was broken.
    allocs: tuple[str, ...] = ()  # The IDs of those involved.
    job: str | None = None  # The ID of the job that it is about, which may have no alloc involved.
    node: str | None = None  # Likewise, the machine.


@dataclass(frozen=True)
class Undecided:
    """The record has a gap that the check needs, or ends while a grace is open."""

    reason: str
    until: float | None = None  # Recording up to then would decide it.
    # Of a violation that a gap puts in doubt: its time, and the allocs that lack a permit.
    suspected_at: float | None = field(default=None, compare=False)
    suspects: tuple[str, ...] = field(default=(), compare=False)


Finding = Held | Violated | Undecided
Check = Callable[[History], Iterable[Finding]]


@dataclass(frozen=True)
class Violation:
    check: str
    finding: Violated


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    reason: str | None = None  # Why there is no pass or violation.
    violations: tuple[Violation, ...] = ()  # Oldest first.
    judged: dict[str, int] = field(default_factory=dict)
    known: bool = False  # A `known` entry applies, and names a violated check.
    outage_seconds: float = 0.0
    overlap_seconds: float = 0.0
    cluster_seconds: float = 0.0
    errors: tuple[str, ...] = ()  # Of checks or the harness. A violation outranks but keeps them.
    left_out: tuple[str, ...] = ()  # The user's checks that judged the run once, and not now.
    set_aside: tuple[str, ...] = ()
    steps_ended_early: str | None = None  # Why.
    outage_ends: bool = True  # False if it still stood when the record ended.
    overlap_ends: bool = True
    record_until: float | None = None  # The last open grace runs out then.
    # The verdict and reason that the run would have without its violations, unless that is a pass.
    obstacle: tuple[Verdict, str] | None = None
