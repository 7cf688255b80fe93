"""HCL's values, as Python's: None, bool, int, float, str, list and dict, with their conversions."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from simoom.errors import BadInput

Number = int | float

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", re.ASCII)
_LARGEST = 1e150


class Unfit(Exception):
    """A value does not suit its use. Whoever knows the place turns this into Unevaluable."""


class Lacking(Unfit):
    """Nomad may have a value where we have none, as with an unset variable. `try` passes it on."""


class Unevaluable(BadInput):
    """An expression has no value, which matters only if scheduling depends on it."""

    def __init__(self, message: str, lacking: bool = False) -> None:
        super().__init__(message)
        self.lacking = lacking


@dataclass(frozen=True)
class Unknown:
    """Holds the place of an unevaluable item, so that the rest of its collection is of use."""

    message: str
    text: str
    lacking: bool


class Set(list[Any]):
    """In order and without repeats. Its items are their own keys."""


def known(value: Any) -> Any:
    if isinstance(value, Unknown):
        raise Unevaluable(value.message, value.lacking)
    return value


def describe(value: Any) -> str:
    match known(value):
        case None:
            return "null"
        case bool():
            return "a boolean"
        case str():
            return "a string"
        case list():
            return "a list"
        case dict():
            return "a map"
        case _:
            return "a number"


def number(value: Number) -> Number:
    """Whole numbers are ints, binary noise aside, so that 0.1 * 30 is 3."""
    if not -_LARGEST < value < _LARGEST:
        raise Unfit("the number is too large")
    whole = round(value)
    return whole if whole == value or math.isclose(value, whole, rel_tol=1e-15) else value


def to_number(value: Any) -> Number:
    if isinstance(value, str) and len(value) < 200 and _NUMBER.fullmatch(value):
        return number(int(value) if value.lstrip("+-").isdigit() else float(value))
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise Unfit(f"needs a number, not {describe(value)}")
    return number(value)


def to_integer(value: Any) -> int:
    if not isinstance(whole := to_number(value), int):
        raise Unfit(f"needs a whole number, not {whole}")
    return whole


def to_text(value: Any) -> str:
    match value:
        case str():
            return value
        case bool():
            return "true" if value else "false"
        case int():
            return str(number(value))
        case float():
            return format(Decimal(f"{value:.15g}"), "f")
        case _:
            raise Unfit(f"needs a string, not {describe(value)}")


def to_flag(value: Any) -> bool:
    if isinstance(value, bool):
        return value
    if value in ("true", "false", "1", "0"):
        return value in ("true", "1")
    raise Unfit(f"needs true or false, not {describe(value)}")


def to_list(value: Any) -> list[Any]:
    if not isinstance(value, list):
        raise Unfit(f"needs a list, not {describe(value)}")
    return value


def to_map(value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise Unfit(f"needs a map, not {describe(value)}")
    return value


def identity(value: Any) -> tuple[Any, ...]:
    """A key by which values compare, hash and sort. Unlike in Python, true is not 1."""
    if isinstance(value, list):
        return ("list", *map(identity, value))
    if isinstance(value, dict):
        return ("map", *((key, identity(value[key])) for key in sorted(value)))
    return (describe(value), 0 if value is None else value)


def distinct(items: Iterable[Any]) -> list[Any]:
    return list({identity(item): item for item in items}.values())


def to_set(items: Iterable[Any]) -> Set:
    return Set(sorted(distinct(items), key=identity))


def entries(collection: Any) -> list[tuple[Any, Any]]:
    """The keys and values that a `for` goes through."""
    if isinstance(collection, dict):
        return [(key, collection[key]) for key in sorted(collection)]
    if isinstance(collection, Set):
        return [(item, item) for item in collection]
    if isinstance(collection, list):
        return list(enumerate(collection))
    raise Unfit(f"needs a list or a map, not {describe(collection)}")


def item_at(collection: Any, key: Any) -> Any:
    if isinstance(collection, dict):
        if (name := to_text(key)) not in collection:
            raise Unfit(f"the map has no key {name!r}")
        return known(collection[name])
    if not isinstance(collection, list):
        raise Unfit(f"{describe(collection)} has no items")
    if not 0 <= (index := to_integer(key)) < len(collection):
        raise Unfit(f"the list has no item {index}")
    return known(collection[index])
