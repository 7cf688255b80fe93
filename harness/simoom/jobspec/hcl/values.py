"""HCL's values, as Python's, with their conversions.

A plain list is a tuple and a plain dict an object: their items may differ in type. A whole number
is an int and any other a Fraction, but for infinity and the results of `pow` and `log`.
"""

import json
import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from typing import Any

from simoom.errors import BadInput
from simoom.jobspec.hcl.precision import rounded, shortest
from simoom.jobspec.hcl.types import ANY, BOOL, NUMBER, STRING, UNKNOWN, Type, object_type

Number = int | Fraction | float

_NUMBER = re.compile(r"[-+]?((\d+\.?\d*|\.\d+)([eE][-+]?\d{1,9})?|[Ii]nf)", re.ASCII)
_MOST_DIGITS = 150
_LARGEST = 10**_MOST_DIGITS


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


@dataclass(frozen=True)
class Null:
    """A null that has a type, as a typed variable's does. A bare `null` is None."""

    type: Type


class List(list[Any]):
    def __init__(self, items: Iterable[Any], element: Type) -> None:
        super().__init__(items)
        self.element = element


class Set(list[Any]):
    """In order and without repeats. Its items are their own keys."""

    def __init__(self, items: Iterable[Any], element: Type) -> None:
        super().__init__(items)
        self.element = element


class Map(dict[str, Any]):
    def __init__(self, members: Iterable[tuple[str, Any]], element: Type) -> None:
        super().__init__(members)
        self.element = element


def is_null(value: Any) -> bool:
    return value is None or isinstance(value, Null)


def type_of(value: Any) -> Type:
    match value:
        case str():
            return STRING
        case bool():
            return BOOL
        case List() | Set() | Map():
            return Type(type(value).__name__.lower(), (value.element,))
        case list():
            return Type("tuple", tuple(map(type_of, value)))
        case dict():
            return object_type({key: type_of(item) for key, item in value.items()})
        case Null():
            return value.type
        case Unknown():
            return UNKNOWN
        case _:
            return ANY if value is None else NUMBER


def known(value: Any) -> Any:
    if isinstance(value, Unknown):
        raise Unevaluable(value.message, lacking=True)
    return value


def describe(value: Any) -> str:
    match known(value):
        case None | Null():
            return "null"
        case bool():
            return "a boolean"
        case str():
            return "a string"
        case Set():
            return "a set"
        case list():
            return "a list"
        case dict():
            return "a map"
        case _:
            return "a number"


def number(value: Number) -> Number:
    """Rounded as HCL rounds, and an int if it is whole."""
    if isinstance(value, float) and not math.isfinite(value):
        if math.isnan(value):
            raise Unfit("the result is not a number")
        return value
    if not -_LARGEST < value < _LARGEST:
        raise Lacking("the number is too large")
    if value and abs(value) * _LARGEST < 1:
        raise Lacking("the number is too small")
    if isinstance(value, Fraction):
        value = rounded(value)
    elif isinstance(value, float) and value.is_integer():
        return int(shortest(value))
    return int(value) if value == int(value) else value


def to_number(value: Any) -> Number:
    if isinstance(value, str) and len(value) < 400 and _NUMBER.fullmatch(value):
        if (written := Decimal(value)).is_infinite():
            return float(written)
        if abs(size := written.adjusted()) > _MOST_DIGITS and written:
            raise Lacking(f"the number is too {'large' if size > 0 else 'small'}")
        return number(int(value) if value.isdigit() else Fraction(written or 0))
    if isinstance(value, bool) or not isinstance(value, Number):
        raise Unfit(f"needs a number, not {describe(value)}")
    return value if isinstance(value, Fraction) else number(value)


def to_integer(value: Any) -> int:
    if not isinstance(whole := to_number(value), int):
        raise Unfit(f"needs a whole number, not {to_text(whole)[:20]}")
    return whole


def to_text(value: Any) -> str:
    match value:
        case str():
            return value
        case bool():
            return "true" if value else "false"
        case int():
            return str(number(value))
        case float() if math.isinf(value):
            return "+Inf" if value > 0 else "-Inf"
        case float() | Fraction():
            return format(shortest(value), "f")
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


def from_plain(value: Any) -> Any:
    """A value from JSON or from Python, whose fractions mean the digits that they show."""
    if isinstance(value, list):
        return [from_plain(item) for item in value]
    if isinstance(value, dict):
        return {key: from_plain(item) for key, item in value.items()}
    return to_number(repr(value)) if isinstance(value, float) else value


def to_plain(value: Any) -> Any:
    """As JSON can hold it, with the text of what could not be evaluated."""
    match value:
        case list():
            return [to_plain(item) for item in value]
        case dict():
            return {key: to_plain(item) for key, item in value.items()}
        case Fraction() | float():
            return to_text(value) if math.isinf(value) else float(value)
        case Unknown():
            return value.text
        case _:
            return None if is_null(value) else value


def equal(left: Any, right: Any) -> bool:
    """Nothing is converted, so a list never equals a tuple."""
    if is_null(left) or is_null(right):
        return is_null(left) and is_null(right)
    return type_of(left) == type_of(right) and spelling(left) == spelling(right)


def spelling(value: Any) -> str:
    """Tells the values of one type apart. Collections in a set are in the order of this text."""
    match value:
        case str():
            return json.dumps(value, ensure_ascii=False)
        case list():
            return f"[{''.join(f'{spelling(item)};' for item in value)}]"
        case dict():
            pairs = (f"{spelling(key)}:{spelling(value[key])};" for key in sorted(value))
            return f"{{{''.join(pairs)}}}"
        case _:
            return "~" if is_null(known(value)) else to_text(value)


def distinct(items: Iterable[Any]) -> list[Any]:
    """Returns the items without repeats. They must all have one type."""
    return list({spelling(item): item for item in items}.values())


def to_set(items: Iterable[Any], element: Type) -> Set:
    def place(item: Any) -> tuple[bool, Any]:
        return is_null(item), item if isinstance(item, str | Number) else spelling(item)

    return Set(sorted(distinct(items), key=place), element)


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
    if isinstance(collection, Set):
        raise Unfit("the items of a set have no index")
    if not isinstance(collection, list):
        raise Unfit(f"{describe(collection)} has no items")
    if not 0 <= (index := to_integer(key)) < len(collection):
        raise Unfit(f"the list has no item {index}")
    return known(collection[index])
