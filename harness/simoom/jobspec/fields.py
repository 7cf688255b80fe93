"""Turns a value that was read into the one that Nomad's API holds."""

from typing import Any

from simoom.durations import parse_duration
from simoom.jobspec.defaults import SECOND
from simoom.jobspec.hcl.values import Unfit, describe, to_flag, to_integer, to_list, to_text
from simoom.jobspec.schema import OPERATOR_KEYS
from simoom.jobspec.shapes import Kind

_INT64 = range(-(2**63), 2**63)


def api_value(kind: Kind, value: Any) -> Any:
    """Raises Unfit."""
    match kind:
        case "text":
            return to_text(value)
        case "texts":
            return [to_text(item) for item in to_list(value)]
        case "flag":
            return to_flag(value)
        case "duration" if isinstance(value, str):
            try:
                return api_value("integer", round(parse_duration(value) * SECOND))
            except ValueError as error:
                raise Unfit(str(error)) from None
        case "integer" | "duration":
            if (number := to_integer(value)) not in _INT64:
                raise Unfit("the number is too large")
            return number
        case "map" | "config" if not isinstance(value, dict):
            raise Unfit(f"needs a map, not {describe(value)}")
        case "map":
            return {key: _map_text(item) for key, item in value.items() if item is not None}
        case _:
            return value


def _map_text(value: Any) -> str:
    return str(value) if isinstance(value, list | dict) else to_text(value)


def expand_rule(rule: dict[str, Any]) -> None:
    """Spell out a constraint's or an affinity's operator."""
    for key in OPERATOR_KEYS:
        if key in rule:
            rule["LTarget" if key == "distinct_property" else "RTarget"] = rule.pop(key)
            rule["Operand"] = key
    rule["Operand"] = rule.get("Operand") or "="
