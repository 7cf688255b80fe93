"""JSON within the limits, with repeated keys left in sight."""

import json
import math
import re
from typing import Any

from simoom.errors import BadInput
from simoom.jobspec.hcl.values import Unfit
from simoom.jobspec.source import MAX_NESTING

_STRING_OR_BRACKET = re.compile(r'"(?:[^"\\]|\\.)*+"?|[][{}]', re.DOTALL)


class Pairs(list[tuple[str, Any]]):
    """An object's members, in order."""


def is_json(text: str) -> bool:
    return text.lstrip().startswith("{")


def load_json(text: str, name: str, first_line: int = 1) -> Any:
    depth = 0
    for token in _STRING_OR_BRACKET.finditer(text):
        depth += (token[0] in "[{") - (token[0] in "]}")
        if depth > MAX_NESTING:
            line = first_line + text.count("\n", 0, token.start())
            raise BadInput(f"{name}:{line}: nested more than {MAX_NESTING} deep")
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


def _real(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text[:20]} is not a finite number")
    return number
