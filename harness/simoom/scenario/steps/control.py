"""The steps that steer a scenario and make its claims. `engine.step_runner` carries them out."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, ClassVar

from simoom.history.records.steps import Query
from simoom_faults.step import Role, Seconds, Step

if TYPE_CHECKING:
    pass


@dataclass(frozen=True)
class Sleep(Step):
    """Let time pass."""

    keyword: ClassVar[str] = "sleep"
    duration: Seconds


@dataclass(frozen=True)
class Settle(Step):
    """Wait until nothing changes and nothing is about to."""

    keyword: ClassVar[str] = "settle"
    quiet: Seconds = 5.0
    horizon: Seconds = 60.0
    within: Seconds = 300.0


@dataclass(frozen=True)
class Together(Step):
    """Run steps at the same time; a list inside runs in order."""

    keyword: ClassVar[str] = "together"
    steps: tuple[tuple[Step, ...], ...]


@dataclass(frozen=True)
class Repeat(Step):
    """Run steps several times over."""

    keyword: ClassVar[str] = "repeat"
    times: int
    steps: tuple[Step, ...]


@dataclass(frozen=True)
class Watch(Step):
    """In a file the query's keys stand beside `within`, `for` (`hold`) and `as` (`label`)."""

    query: Query
    within: Seconds = 60.0
    hold: Seconds = 0.0
    label: Annotated[str, Role.NEW_LABEL] | None = None


@dataclass(frozen=True)
class Wait(Watch):
    """Wait for a precondition; if it fails, the run is inconclusive."""

    keyword: ClassVar[str] = "wait"


@dataclass(frozen=True)
class Expect(Watch):
    """Claim that a query comes true; if it does not, that is a violation."""

    keyword: ClassVar[str] = "expect"


@dataclass(frozen=True)
class Never(Step):
    """Claim that a query holds at no moment from here on (with `for`, never for that long)."""

    keyword: ClassVar[str] = "never"
    query: Query
    hold: Seconds = 0.0


CONTROL_STEPS: tuple[type[Step], ...] = (Sleep, Settle, Together, Repeat, Wait, Expect, Never)
