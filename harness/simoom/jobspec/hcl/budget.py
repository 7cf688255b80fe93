"""Bounds the time and memory that one job file may take.

A few lines of HCL can ask for billions of values, through nested `for`s or locals that each use
the last one twice. So all work is paid for in steps, and every value is measured when it is made.
Measures are remembered, because a value that shares its parts is far larger than its memory.
"""

from fractions import Fraction
from typing import Any, NamedTuple

from simoom.jobspec.hcl.values import Unknown, known
from simoom.text_files import MAX_NESTING, MAX_VALUES

MAX_CHARACTERS = 4_000_000
_MAX_STEPS = 100_000
_CHARACTERS_PER_STEP = 200
_ITEMS_PER_STEP = 2
_STEPS_PER_FRACTION = 4


class Runaway(Exception):
    """A limit was passed. Unlike Unfit, this is refused wherever it occurs."""


class _Measure(NamedTuple):
    items: int
    characters: int
    depth: int
    unknown: Unknown | None


_NUMBER = _Measure(1, 0, 0, None)
_FRACTION = _Measure(1, _STEPS_PER_FRACTION * _CHARACTERS_PER_STEP, 0, None)


def check_size(*, items: int = 0, characters: int = 0) -> None:
    if items > MAX_VALUES:
        raise Runaway(f"the value would hold more than {MAX_VALUES:,} items")
    if characters > MAX_CHARACTERS:
        raise Runaway(f"the value would hold more than {MAX_CHARACTERS:,} characters")


class Budget:
    def __init__(self) -> None:
        self._steps_left: float = _MAX_STEPS
        # By id. The value is held too, so that its id is not used again.
        self._measured: dict[int, tuple[Any, _Measure]] = {}

    def charge(self, steps: float) -> None:
        """Like `spend`, but it leaves the refusal to the next step."""
        self._steps_left -= steps

    def spend(self, steps: float = 1) -> None:
        self._steps_left -= steps
        if self._steps_left < 0:
            raise Runaway(f"the file takes more than {_MAX_STEPS:,} steps to evaluate")

    def made(self, value: Any) -> Any:
        """Charges for a new value, and returns it."""
        if isinstance(value, str):
            self.spend(len(value) / _CHARACTERS_PER_STEP)
            check_size(characters=len(value))
        elif isinstance(value, (list, dict)):
            self._measure(value)
        elif type(value) is Fraction:
            self.spend(_STEPS_PER_FRACTION)
        return value

    def walked(self, value: Any) -> Any:
        """Charges for going through all of a value, and returns it."""
        measure = self._measure(value)
        self.spend(measure.items / _ITEMS_PER_STEP + measure.characters / _CHARACTERS_PER_STEP)
        return value

    def wholly_known(self, value: Any) -> Any:
        known(self._measure(value).unknown)
        return self.walked(value)

    def _measure(self, value: Any) -> _Measure:
        if isinstance(value, (int, float)):
            return _NUMBER
        if type(value) is Fraction:
            return _FRACTION
        if isinstance(value, Unknown):
            return _Measure(1, len(value.text), 0, value)
        if not isinstance(value, list | dict):
            return _Measure(1, len(value) if isinstance(value, str) else 0, 0, None)
        if id(value) not in self._measured:
            self.spend(len(value) / _ITEMS_PER_STEP)
            is_map = isinstance(value, dict)
            items, characters, depth, unknown = 1, sum(map(len, value)) if is_map else 0, 0, None
            for item in value.values() if isinstance(value, dict) else value:
                part = self._measure(item)
                items, characters = items + part.items, characters + part.characters
                depth, unknown = max(depth, part.depth), unknown or part.unknown
            check_size(items=items, characters=characters)
            if depth >= MAX_NESTING:
                raise Runaway(f"the value is nested more than {MAX_NESTING} deep")
            self._measured[id(value)] = (value, _Measure(items, characters, depth + 1, unknown))
        return self._measured[id(value)][1]
