"""Whether a node is one that a group may run on, by what the node registered."""

import operator
from collections.abc import Callable, Iterator, Mapping
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Any

import regex
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import InvalidVersion, Version

from simoom.history.policy import Constraint, GroupPolicy
from simoom.history.records import JobChanged, NodeChanged

DISTINCT = ("distinct_hosts", "distinct_property")

_MATCH_SECONDS = 0.2


def attributes_of(node: NodeChanged) -> Mapping[str, str]:
    if node.offer:
        return node.offer.attributes
    return {  # Format 1 has no offer. Its nodes were all alike, and no job could ask for more.
        "node.unique.name": node.node,
        "attr.unique.hostname": node.node,
        "node.unique.id": node.id,
        "node.datacenter": "dc1",
        "attr.kernel.name": "linux",
        "attr.driver.raw_exec": "1",
    }


def resolve(node: NodeChanged, text: str) -> str | None:
    if text.startswith("${") and text.endswith("}"):
        # A node with no class has an empty one.
        return attributes_of(node).get(text[2:-1], "" if text == "${node.class}" else None)
    return text


def why_unsuited(node: NodeChanged, job: JobChanged, group: GroupPolicy) -> str | None:
    """Names the first requirement of the group that the node surely fails, if any."""
    return next((what for what, met in _demands(node, job, group) if met is False), None)


def surely_suits(node: NodeChanged, job: JobChanged, group: GroupPolicy) -> bool:
    return all(met for _, met in _demands(node, job, group))


def _demands(
    node: NodeChanged, job: JobChanged, group: GroupPolicy
) -> Iterator[tuple[str, bool | None]]:
    """Yields each requirement, and whether the node meets it. None is "cannot tell"."""
    attributes = attributes_of(node)
    if job.datacenters and (datacenter := attributes.get("node.datacenter")):
        yield "datacenters", any(_is_like(datacenter, each) for each in job.datacenters)
    if job.pool not in (None, "all"):
        yield "node pool", attributes.get("node.pool", "default") == job.pool
    for volume in group.host_volumes if node.offer else ():
        yield f"host volume {volume}", node.offer is not None and volume in node.offer.host_volumes
    for rule in group.constraints:
        if rule.operator not in DISTINCT:
            yield f"constraint {rule.attribute} {rule.operator} {rule.value}", meets(node, rule)
        elif rule.operator == "distinct_property":
            has_it = resolve(node, rule.attribute) is not None
            yield f"constraint distinct_property on {rule.attribute}", has_it


@lru_cache(maxsize=1024)
def _is_like(datacenter: str, pattern: str) -> bool:
    """Matches a datacenter against a pattern, in which only `*` is special."""
    return fnmatchcase(datacenter, pattern.replace("[", "[[]").replace("?", "[?]"))


def most_alike(rule: Constraint) -> int:
    """How many allocs a `distinct_*` rule allows on nodes that it does not tell apart."""
    is_counted = rule.operator == "distinct_property" and rule.value.isdecimal()
    return int(rule.value) if is_counted else 1


def meets(node: NodeChanged, rule: Constraint) -> bool | None:
    left, right = resolve(node, rule.attribute), resolve(node, rule.value)
    if rule.operator in ("is_set", "is_not_set"):
        return (left is not None) == (rule.operator == "is_set")
    if rule.operator in ("!=", "not"):
        return left != right
    if left is None or right is None:
        return False
    compare = _OPERATORS.get(rule.operator)
    return compare(left, right) if compare else None


def _items(text: str) -> set[str]:
    return {item.strip() for item in text.split(",")}


@lru_cache(maxsize=1024)
def _matches(value: str, pattern: str) -> bool | None:
    try:
        return regex.search(pattern, value, timeout=_MATCH_SECONDS) is not None
    except (regex.error, TimeoutError):
        return None


def _ordered(compare: Callable[[Any, Any], bool]) -> Callable[[str, str], bool]:
    """Returns a comparison that treats both sides as numbers if they are, else as text."""

    def meets(left: str, right: str) -> bool:
        try:
            return compare(float(left), float(right))
        except ValueError:
            return compare(left, right)

    return meets


def _is_in_range(value: str, ranges: str) -> bool | None:
    """Returns None for a pre-release, which `version` and `semver` order differently."""
    try:
        version = Version(value)
        spelt = (regex.sub(r"^\s*=?\s*(?=v?\d)", "==", each) for each in ranges.split(","))
        wanted = SpecifierSet(",".join(spelt).replace("~>", "~="))
    except (InvalidVersion, InvalidSpecifier):
        return None
    return None if version.is_prerelease or version.local else version in wanted


_OPERATORS: dict[str, Callable[[str, str], bool | None]] = {
    **dict.fromkeys(("=", "==", "is"), operator.eq),
    **dict.fromkeys(("set_contains", "set_contains_all"), lambda a, b: _items(a) >= _items(b)),
    "set_contains_any": lambda left, right: not _items(left).isdisjoint(_items(right)),
    "regexp": _matches,
    "<": _ordered(operator.lt),
    "<=": _ordered(operator.le),
    ">": _ordered(operator.gt),
    ">=": _ordered(operator.ge),
    **dict.fromkeys(("version", "semver"), _is_in_range),
}
