"""What the harness did."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from simoom.history.records.base import Record

Subject = Literal["runs", "allocs", "nodes", "evals", "jobs", "deployments", "tasks", "services"]
StepOutcome = Literal["done", "skipped", "failed", "inconclusive", "unsupported", "error"]
# What a fault does that the machines' own records do not tell. `simoom_faults` has its own copy,
# since it and the checks may not import each other.
Effect = Literal[
    "ends-tasks",
    "ends-executors",
    "kills-agent",
    "stops-agent",
    "destroys-records",
    "removes-directories",
    "restores-old-records",
    "breaks-connections",
]


class StepStarted(Record, frozen=True, kw_only=True, tag="step-started"):
    step: int  # Counts from 1, in the order of starting.
    keyword: str
    text: str  # As the user would write it.
    options: dict[str, Any] = {}  # With machine names, alloc IDs and job IDs in place of labels.
    parent: int | None = None  # The `together` or `repeat` that holds it.
    closing: bool = False  # The harness's own healing and settling, after the last step.
    effects: tuple[Effect, ...] = ()  # Of a fault, on the machine or alloc that `options` names.


class StepEnded(Record, frozen=True, kw_only=True, tag="step-ended"):
    step: int
    outcome: StepOutcome  # Only an `expect` can be `failed`.
    message: str | None = None


class JobSubmitted(Record, frozen=True, kw_only=True, tag="job-submitted"):
    label: str
    job: dict[str, Any]  # As sent, with secrets masked.
    set_aside: tuple[str, ...] = ()


class FaultLanded(Record, frozen=True, kw_only=True, tag="fault"):
    """`slack` reaches back to the start of its step."""

    step: int
    keyword: str
    options: dict[str, Any] = {}  # As in StepStarted.


@dataclass(frozen=True)
class Query:
    """Holds when the number of matches is within the bounds. `count` sets both."""

    subject: Subject
    filters: Mapping[str, tuple[str | int | bool, ...]] = field(default_factory=dict)
    at_least: int = 1
    at_most: int | None = None


class Claimed(Record, frozen=True, kw_only=True, tag="claimed"):
    """What an `expect` or a `never` claims, from this place in the history on."""

    step: int
    query: Query  # With machine names, alloc IDs and job IDs in place of labels.
    wording: str  # The query in words, with the user's labels.
    within: float | None = None  # The time that an `expect` has. A `never` has none.
    hold: float = 0.0  # Its `for`.


class Claim(Record, frozen=True, kw_only=True, tag="claim"):
    """How an `expect` or a `never` stood when the harness went on.

    `held` and `message` are for the reader. Only format 1, which has no `Claimed`, goes by them.
    """

    step: int
    held: bool
    message: str
    heard_until: float | None = None  # All that had happened by then stands before this line.


class Remark(Record, frozen=True, kw_only=True, tag="remark"):
    """For the reader; it changes no verdict."""

    message: str


StepRecord = StepStarted | StepEnded | JobSubmitted | FaultLanded | Claimed | Claim | Remark
