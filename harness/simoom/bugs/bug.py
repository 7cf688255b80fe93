"""What is known about one Nomad bug, besides the releases that its scenario lists."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from simoom.bugs.evidence import Evidence
from simoom.history.policy import GroupPolicy, JobType

Harm = Literal[
    "runs twice", "goes down", "runs again", "is left undone", "is out of date", "is misreported"
]
Recogniser = Callable[[Evidence], object]

_UPSTREAM = "https://github.com/hashicorp/nomad"


@dataclass(frozen=True)
class Report:
    """An issue or a pull request in Nomad's repository."""

    number: int
    kind: Literal["issues", "pull"] = "issues"
    is_only_alike: bool = False  # It describes a similar symptom, not this bug.

    @property
    def link(self) -> str:
        return f"{_UPSTREAM}/{self.kind}/{self.number}"


@dataclass(frozen=True)
class Risk:
    """Which jobs a bug can harm, and how. A drill lists it for those jobs."""

    harm: Harm
    when: str
    block: str = ""  # The job block whose documentation is cited if the bug has no report.
    kinds: tuple[JobType, ...] = ("service", "batch", "system", "sysbatch")
    needs: Callable[[GroupPolicy], object] = lambda group: True
    # The faults of a drill that can provoke it, and the check that it then violates.
    faults: tuple[str, ...] = ()
    check: str = ""
    defect: str | None = None  # The switch that puts it into the reference system.
    advice: str = ""


@dataclass(frozen=True)
class Bug:
    scenario: str  # In the catalogue. Its `known` entries say which releases have the bug.
    behaviour: str  # What Nomad does, in Markdown.
    report: Report | None = None
    # Whether the history shows this bug's cause behind a violation. It must be tight, since a new
    # bug that passes for this one is never looked at. None if only an `expect` can show the bug.
    explains: Recogniser | None = None
    risk: Risk | None = None  # None if it is fixed, or no policy of a job bears on it.
    also_in: tuple[str, ...] = ()  # Other scenarios that run into it.
