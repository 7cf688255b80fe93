"""What a user wrote, and where, so that each refusal can point at its cause."""

import json
import os
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from datetime import timedelta

from simoom.durations import parse_duration
from simoom.errors import BadInput
from simoom.scenario.flow import flow_text, resolve
from simoom.scenario.limits import MAX_SHIFT_HOURS, MAX_WHOLE_NUMBER
from simoom.scenario.step_values import step_value
from simoom.suggestions import nearest, quote
from simoom.text_files import MAX_NESTING
from simoom_faults.step import Step

Scalar = str | int | float | bool | None

_LONGEST_SECONDS = (2**63 - 1) // 10**9  # Go's longest duration.
_MOST_NAMES_LISTED = 12


@dataclass(slots=True)
class Value:
    data: "Scalar | list[Value] | dict[str, Value]"
    written: str = ""  # A scalar as typed: where text is wanted, `1.10` is not `1.1`.
    file: str = ""
    line: int = 0
    keys: "dict[str, Value] | None" = None  # A mapping's keys, which have lines of their own.
    literal: bool = False  # Written as a `|` block.

    @classmethod
    def of(cls, plain: object, depth: int = 0) -> "Value":
        """Wraps Python's own values, which have no position in a file."""
        if depth > MAX_NESTING:
            raise BadInput(f"values are nested more than {MAX_NESTING} deep")
        match plain:
            case Value():
                return plain
            case Step():
                return cls.of(step_value(plain), depth)
            case Mapping():
                return cls({str(key): cls.of(item, depth + 1) for key, item in plain.items()})
            case list() | tuple():
                return cls([cls.of(item, depth + 1) for item in plain])
            case timedelta():
                return cls.of(plain.total_seconds())
            case os.PathLike():
                return cls.of(os.fsdecode(plain))
            case str():
                return cls(str(plain), str(plain))  # A subclass could not be written as JSON.
            case None | int() | float():
                return cls(plain, flow_text(plain))
        raise BadInput(f"a {type(plain).__name__} cannot be part of a scenario")

    @property
    def first_line(self) -> int:
        """Where a scalar's text starts."""
        return self.line + 1 if self.literal else max(self.line, 1)

    def saying(self, text: str) -> "Value":
        """Returns a value with other text, at this one's position."""
        return Value(text, text, self.file, self.line)

    def refuse(self, cause: str) -> BadInput:
        return BadInput(f"{self.file}:{self.line}: {cause}" if self.file else cause)

    def expected(self, what: str, kind: str) -> BadInput:
        if isinstance(self.data, dict | list):
            found = "a mapping" if isinstance(self.data, dict) else "a list"
        else:
            found = "empty" if self.data is None else quote(self.written)
            if self.data and isinstance(self.data, str) and resolve(self.data) != self.data:
                found = f"the text {found}"  # Its quotes are the mistake.
        return self.refuse(f"{what} must be {kind}, not {found}")

    def key(self, name: str) -> "Value":
        return self.keys[name] if self.keys else Value(name, name)

    def entries(self, what: str) -> "dict[str, Value]":
        if not isinstance(self.data, dict):
            raise self.expected(what, "a mapping")
        return self.data

    def updated(self, other: "Value", what: str) -> "Value":
        """This mapping with the other's entries too, which win."""
        entries, keys = {}, {}
        for mapping in (self, other):
            for name, item in mapping.entries(what).items():
                entries[name], keys[name] = item, mapping.key(name)
        return Value(entries, "", self.file, self.line, keys)

    def options(
        self, what: str, known: Collection[str], required: Iterable[str] = (), noun: str = "key"
    ) -> "dict[str, Value]":
        entries = self.entries(what)
        for name in entries:
            if name not in known:
                cause = f"{what} has no {noun} {quote(name)}. {hint(name, known)}"
                raise self.key(name).refuse(cause)
        for name in required:
            if name not in entries:
                raise self.refuse(f"{what} needs `{name}`")
        return entries

    def items(self, what: str) -> "list[Value]":
        if not isinstance(self.data, list):
            raise self.expected(what, "a list")
        return self.data

    def one_or_more(self) -> "list[Value]":
        return self.data if isinstance(self.data, list) else [self]

    def text(self, what: str) -> str:
        if self.data is None or isinstance(self.data, dict | list):
            raise self.expected(what, "text")
        if "\0" in self.written:
            raise self.refuse(f"{what} holds a NUL character")
        return self.written

    def name(self, noun: str, known: Collection[str], advice: str | None = None) -> str:
        name = self.text(f"the {noun}")
        if name not in known:
            raise self.refuse(f"no {noun} is called {quote(name)}. {hint(name, known, advice)}")
        return name

    def choice(self, what: str, known: Collection[str]) -> str:
        chosen = self.text(what)
        if chosen not in known:
            raise self.refuse(f"{what} cannot be {quote(chosen)}. {hint(chosen, known)}")
        return chosen

    def flag(self, what: str) -> bool:
        if not isinstance(self.data, bool):
            raise self.expected(what, "true or false")
        return self.data

    def whole_number(self, what: str, least: int = 0, most: int = MAX_WHOLE_NUMBER) -> int:
        if type(self.data) is not int or not least <= self.data <= most:
            raise self.expected(what, f"a whole number from {least} to {most:,}")
        return self.data

    def seconds(self, what: str) -> float:
        seconds = self._signed_seconds(what, "500ms, 30s or 1m30s")
        if not 0 <= seconds <= _LONGEST_SECONDS:
            raise self.expected(what, "a duration from 0s to 292 years")
        return round(float(seconds), 9)

    def shift(self, what: str) -> float:
        seconds = self._signed_seconds(what, "30s, 48h or -1h")
        if not abs(seconds) <= MAX_SHIFT_HOURS * 3600:
            raise self.expected(what, f"at most {MAX_SHIFT_HOURS}h (ten years) either way")
        if not (seconds := round(float(seconds), 9)):
            raise self.refuse(f"{what} is zero, which would shift nothing")
        return seconds

    def _signed_seconds(self, what: str, examples: str) -> float:
        seconds = self.data
        if isinstance(seconds, str):
            try:
                seconds = parse_duration(seconds)
            except ValueError:
                seconds = None
        if isinstance(seconds, bool) or not isinstance(seconds, int | float):
            raise self.expected(what, f"a duration such as {examples}")
        return seconds

    def as_json(self) -> str:
        return json.dumps(self.plain())

    def plain(self) -> object:
        if isinstance(self.data, dict):
            return {key: item.plain() for key, item in self.data.items()}
        if isinstance(self.data, list):
            return [item.plain() for item in self.data]
        return self.data


def hint(name: str, known: Collection[str], advice: str | None = None) -> str:
    """The nearest valid name or, if none is near, what there is to choose from."""
    if (close := nearest(name, known)) is not None:
        return f"Did you mean {quote(close)}?"
    if advice or not known:
        return advice or "There is none."
    more = ", ..." if len(known) > _MOST_NAMES_LISTED else "."
    return f"Choose from {', '.join(sorted(known)[:_MOST_NAMES_LISTED])}{more}"
