"""What a constraint means for one node. The two `distinct_` operators also need the allocs."""

import operator
import re
from collections.abc import Callable
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Any

from simoom_system.model.job import Constraint, Job, TaskGroup
from simoom_system.model.node import Node

_EQUAL = ("=", "==", "is")
_UNEQUAL = ("!=", "not")
_DISTINCT = ("distinct_hosts", "distinct_property")
_ORDERS: dict[str, Callable[[Any, Any], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_VERSION = re.compile(r"v?(\d{1,18}(?:\.\d{1,18})*)(?:-([\w.-]+))?(?:\+[\w.-]+)?")
_REQUIREMENT = re.compile(rf"\s*(~>|>=|<=|!=|=|<|>|)\s*({_VERSION.pattern})\s*")


def suits(node: Node, job: Job, group: TaskGroup) -> bool:
    """Whether the group may run on the node, room and neighbours aside."""
    if job.node_pool not in (node.node_pool, "all") or not _is_in(node.datacenter, job.datacenters):
        return False
    for volume in group.volumes.values():
        if volume.source not in node.host_volumes:
            return False
    return all(holds(each, node) for each in (*job.constraints, *group_constraints(group)))


@lru_cache(maxsize=1024)
def _is_in(datacenter: str, patterns: tuple[str, ...]) -> bool:
    """Whether the name matches a pattern, in which only `*` is special."""
    return any(fnmatchcase(datacenter, re.sub(r"[?\[]", r"[\g<0>]", each)) for each in patterns)


def group_constraints(group: TaskGroup) -> list[Constraint]:
    return [*group.constraints, *(each for task in group.tasks for each in task.constraints)]


def resolve(target: str, node: Node) -> str | None:
    """Returns a literal, or the node's value for `${...}`: None if it has none."""
    if not (target.startswith("${") and target.endswith("}")):
        return target
    name = target[2:-1]
    if name.startswith("attr."):
        return node.attributes.get(name.removeprefix("attr."))
    if name.startswith("meta."):
        return node.meta.get(name.removeprefix("meta."))
    return {
        "node.unique.id": node.id,
        "node.unique.name": node.name,
        "node.datacenter": node.datacenter,
        "node.class": node.node_class,
        "node.pool": node.node_pool,
    }.get(name)


def constraint_problem(constraint: Constraint) -> str | None:
    operand, right = constraint.operand, constraint.r_target
    if operand not in (*_EQUAL, *_UNEQUAL, *_DISTINCT, *_ORDERS, *_TESTS, "is_set", "is_not_set"):
        return f"unknown constraint operator {operand!r}"
    if operand == "distinct_property" and not re.fullmatch(r"([1-9]\d{0,8})?", right):
        return f"distinct_property needs a count of 1 or more, not {right!r}"
    if operand in ("version", "semver") and not all(map(_REQUIREMENT.fullmatch, right.split(","))):
        return f"{right!r} is not a version constraint"
    if operand == "regexp":
        try:
            re.compile(right)
        except re.error as error:
            return f"{right!r} is not a regular expression: {error}"
    return None


def holds(constraint: Constraint, node: Node) -> bool:
    operand = constraint.operand
    if operand in _DISTINCT:
        return operand == "distinct_hosts" or resolve(constraint.l_target, node) is not None
    left, right = resolve(constraint.l_target, node), resolve(constraint.r_target, node)
    if operand in ("is_set", "is_not_set"):
        return (left is not None) == (operand == "is_set")
    if operand in _UNEQUAL:
        return left != right
    if left is None or right is None:
        return False
    if operand in _ORDERS:
        try:
            return _ORDERS[operand](float(left), float(right))
        except ValueError:
            return _ORDERS[operand](left, right)
    return left == right if operand in _EQUAL else _TESTS[operand](left, right)


def _members(text: str) -> set[str]:
    return {member.strip() for member in text.split(",")}


def _version_key(text: str) -> tuple[tuple[int, ...], bool, str] | None:
    """In this order a prerelease comes before its release."""
    if not (match := _VERSION.fullmatch(text)):
        return None
    numbers = tuple(map(int, match[1].split(".")))
    return numbers + (0,) * (4 - len(numbers)), not match[2], match[2] or ""


def _meets_versions(version: str, requirements: str) -> bool:
    return all(_meets_version(version, each) for each in requirements.split(","))


def _meets_version(version: str, requirement: str) -> bool:
    match = _REQUIREMENT.fullmatch(requirement)
    if not match or not (have := _version_key(version)) or not (want := _version_key(match[2])):
        return False
    if match[1] == "~>":
        fixed = match[3].count(".")
        return have >= want and have[0][:fixed] == want[0][:fixed]
    if match[1] in _ORDERS:
        return _ORDERS[match[1]](have, want)
    return (have == want) != (match[1] == "!=")


_TESTS: dict[str, Callable[[str, str], bool]] = {
    "regexp": lambda left, right: re.search(right, left) is not None,
    "set_contains": lambda left, right: _members(right) <= _members(left),
    "set_contains_all": lambda left, right: _members(right) <= _members(left),
    "set_contains_any": lambda left, right: not _members(right).isdisjoint(_members(left)),
    "version": _meets_versions,
    "semver": _meets_versions,
}
