"""JSON within the limits, with repeated keys left in sight."""

import json
import math
import re
from collections.abc import Iterator
from typing import Any

from simoom.errors import BadInput
from simoom.jobspec.hcl.values import Unfit
from simoom.text_files import MAX_NESTING, MAX_VALUES

_STRING_OR_SIGN = re.compile(r'"(?:[^"\\]++|\\.)*+"?|[][{},:]', re.DOTALL)
_TOO_DEEP = f"nested more than {MAX_NESTING} deep"
_TOO_MANY = f"there are more than {MAX_VALUES:,} values"
_GAP = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()


class Pairs(list[tuple[str, Any]]):
    """An object's members, in order."""


def is_json(text: str) -> bool:
    return text.lstrip().startswith("{")


def load_json(text: str, name: str, first_line: int = 1) -> Any:
    depth = values = 0
    for token in _STRING_OR_SIGN.finditer(text):
        sign = text[token.start()]
        depth += (sign in "[{") - (sign in "]}")
        values += sign in "[{,:"
        if depth > MAX_NESTING or values > MAX_VALUES:
            line = first_line + text.count("\n", 0, token.start())
            raise BadInput(f"{name}:{line}: {_TOO_DEEP if depth > MAX_NESTING else _TOO_MANY}")
    try:
        value = json.loads(text, object_pairs_hook=Pairs, parse_float=_real, parse_constant=_real)
        json.dumps(value, ensure_ascii=False).encode()  # Fails on half a surrogate pair.
    except json.JSONDecodeError as error:
        line = first_line + error.lineno - 1
        raise BadInput(f"{name}:{line}: not valid JSON: {error.msg}") from None
    except ValueError as error:
        raise BadInput(f"{name}:{first_line}: not valid JSON: {error}") from None
    return value


def plain(value: Any) -> Any:
    """With dicts for objects. Raises Unfit for a repeated key."""
    if not isinstance(value, Pairs):
        return [plain(item) for item in value] if isinstance(value, list) else value
    members = {}
    for key, item in value:
        if key in members:
            raise Unfit(f"{key!r} is set twice")
        members[key] = plain(item)
    return members


def value_at(text: str, offset: int) -> Any:
    return _DECODER.raw_decode(text, offset)[0]


def members_at(text: str, offset: int) -> Iterator[tuple[str | int, int]]:
    """The keys of the object or list that starts there, and where their values start."""
    opening, offset, index = text[offset], offset + 1, 0
    while opening in "{[" and text[offset := _past_gap(text, offset)] not in "}]":
        key: str | int = index
        if opening == "{":
            key, offset = _DECODER.raw_decode(text, offset)
            offset = _past_gap(text, offset)
        yield key, offset
        offset, index = _DECODER.raw_decode(text, offset)[1], index + 1


def _past_gap(text: str, offset: int) -> int:
    gap = _GAP.match(text, offset)
    assert gap
    return gap.end()


def _real(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text[:20]} is not a finite number")
    return number
