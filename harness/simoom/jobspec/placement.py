"""Which constraints, affinities and spreads mean something on Simoom's nodes."""

import re
from collections.abc import Callable, Collection, Mapping
from functools import lru_cache
from typing import Any

from simoom.jobspec.hcl.budget import Runaway
from simoom.jobspec.hcl.values import Unfit
from simoom.jobspec.patterns import Patterns

_SHARED = {
    "${node.datacenter}": "dc1",
    "${attr.kernel.name}": "linux",
    "${attr.driver.raw_exec}": "1",
}
_NAMES = ("${node.unique.name}", "${attr.unique.hostname}")
_UNIQUE = (*_NAMES, "${node.unique.id}")
NODE_ATTRIBUTES = (*_SHARED, *_UNIQUE)

_CLIENTS = tuple(f"client-{number}" for number in range(1, 1001))
_DISTINCT_HOSTS = {"Operand": "distinct_hosts", "RTarget": "true"}
_SYNONYMS = {"==": "=", "is": "=", "not": "!=", "set_contains_all": "set_contains"}


def _items(text: str) -> set[str]:
    return {item.strip() for item in text.split(",")}


@lru_cache(maxsize=64)
def _any_matches(values: tuple[str, ...], pattern: str) -> bool:
    patterns = Patterns()
    try:
        return any(next(patterns.matches(pattern, value), None) for value in values)
    except (Unfit, Runaway):
        return False


# Whether a node with one of these values meets the rule.
_OPERATORS: dict[str, Callable[[tuple[str, ...], str], bool]] = {
    "=": lambda values, wanted: wanted in values,
    "!=": lambda values, wanted: any(value != wanted for value in values),
    "is_set": lambda values, wanted: True,
    "regexp": _any_matches,
    "set_contains": lambda values, wanted: len(items := _items(wanted)) == 1 and items <= {*values},
    "set_contains_any": lambda values, wanted: not _items(wanted).isdisjoint(values),
}


def portable_rule(rule: Mapping[str, Any], machines: Collection[str]) -> dict[str, Any] | None:
    """The constraint or affinity in its plainest spelling, if one of our nodes can meet it."""
    attribute, wanted = rule.get("LTarget", ""), rule.get("RTarget", "")
    operator = _SYNONYMS.get(rule["Operand"], rule["Operand"])
    if operator == "distinct_hosts":
        return None if wanted.lower() in ("false", "f", "0") else dict(_DISTINCT_HOSTS)
    if operator == "distinct_property":
        if attribute not in _UNIQUE or not re.fullmatch("([1-9][0-9]{0,8})?", wanted):
            return None
        if wanted in ("", "1"):
            return dict(_DISTINCT_HOSTS)
        return only(rule, "LTarget", "RTarget", "Operand")
    if operator not in _OPERATORS or "${" in wanted:
        return None
    if attribute in _SHARED:
        met = _OPERATORS[operator]((_SHARED[attribute],), wanted)
    elif attribute in _NAMES:
        met = _OPERATORS[operator]((*machines, *_CLIENTS), wanted)
    else:
        met = attribute in _UNIQUE and operator in ("!=", "is_set")
    return only(rule, "LTarget", "RTarget", "Weight") | {"Operand": operator} if met else None


def portable_spread(spread: Mapping[str, Any]) -> dict[str, Any] | None:
    """Returns the spread if it is even. Targets would name the user's own nodes."""
    if spread["Attribute"] not in NODE_ATTRIBUTES or "SpreadTarget" in spread:
        return None
    return only(spread, "Attribute", "Weight")


def only(block: Mapping[str, Any], *keys: str) -> dict[str, Any]:
    return {key: block[key] for key in keys if block.get(key)}


def describe_rule(rule: Mapping[str, Any]) -> str:
    """Names the attribute but never the value, which may have come from a variable."""
    attribute = rule.get("LTarget") or rule.get("Attribute") or ""
    if re.fullmatch(r"\$\{[\w.-]+\}", attribute):
        return f"on {attribute}"
    return "on distinct hosts" if rule.get("Operand") == "distinct_hosts" else "on a fixed value"
