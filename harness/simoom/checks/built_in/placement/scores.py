"""The range in which a node's score must have lain. A score is the mean of the terms that apply."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from math import inf
from typing import NamedTuple

from simoom.checks.facts.constraints import meets
from simoom.checks.facts.room import Size
from simoom.history.policy import GroupPolicy, Spread
from simoom.history.records import NodeChanged

_WORST = -1.0
_ROUNDING = 1e-9


class Range(NamedTuple):
    low: float
    high: float


class Term(NamedTuple):
    low: float
    high: float
    is_sure: bool = True  # Otherwise it may have been left out of the mean.


def mean_of(terms: Sequence[Term]) -> Range:
    ways = product(*([[term]] if term.is_sure else [[term], []] for term in terms))
    counted = [[term for chosen in way for term in chosen] for way in ways]
    return Range(
        min(sum(term.low for term in each) / len(each) for each in counted),
        max(sum(term.high for term in each) / len(each) for each in counted),
    )


def fit(limit: Size, least: Size, most: Size) -> Term:
    """Returns the `binpack` term: 0 for a node that would be empty, and 1 for a full one."""

    def of(used: Size) -> float:
        taken = ((used.cpu, limit.cpu), (used.memory, limit.memory))
        free = (max(0.0, 1 - part / max(whole, 1)) for part, whole in taken)
        return (20 - sum(10.0**share for share in free)) / 18

    return Term(of(least), of(most))


def crowding(siblings: Range, count: int) -> list[Term]:
    """Returns the anti-affinity term, against a node that has allocs of the same group."""
    if not siblings.high:
        return []
    count = max(count, 1)
    low, high = -(siblings.high + 1) / count, -(max(siblings.low, 1) + 1) / count
    return [Term(low, high, siblings.low > 0)]


def affinity(node: NodeChanged, group: GroupPolicy) -> list[Term]:
    if not group.affinities:
        return []
    low = high = 0.0
    whole = sum(abs(each.weight) for each in group.affinities) or 1
    for each in group.affinities:
        met = meets(node, each.rule)
        options = (0, each.weight) if met is None else (each.weight * met,)
        low, high = low + min(options) / whole, high + max(options) / whole
    return [Term(low, high)]


def spreading(boosts: Iterable[Range]) -> list[Term]:
    """Returns the one term that all spreads make together, which is left out if it is 0."""
    lows, highs = zip(*boosts, strict=True)
    low, high = sum(lows), sum(highs)
    return [Term(low, high, low > _ROUNDING or high < -_ROUNDING)]


def boost(
    group: GroupPolicy, spread: Spread, value: str | None, used: Mapping[str, Range]
) -> Range:
    """Returns a spread's score for a value. `used` has the group's allocs for each value."""
    if value is None:
        return Range(_WORST, _WORST)
    if not spread.targets:
        return _evenly(used[value], [each for other, each in used.items() if other != value])
    percents = dict(spread.targets)
    wanted = percents.get(value, 100 - sum(percents.values())) * group.count / 100
    if wanted <= 0:
        return Range(-inf if value in percents else _WORST, _WORST)
    weight = spread.weight / sum(each.weight for each in group.spreads)
    fewest, most = used[value]
    return Range((1 - (most + 1) / wanted) * weight, (1 - (fewest + 1) / wanted) * weight)


def _evenly(own: Range, others: list[Range]) -> Range:
    """Returns the score of a spread with no targets.

    It is bounded only for a value that is surely ahead or behind, since between the two Nomad's
    score jumps.
    """
    if not own.high:
        return Range(1.0, 1.0) if any(other.low for other in others) else Range(_WORST, 1.0)
    if own.low and not any(other.high for other in others):
        return Range(_WORST, _WORST)
    if behind := [other.high for other in others if other.low and other.high < own.low]:
        return Range(-inf, max(_WORST, 1 - own.low / min(behind)))
    if own.low and all(other.high <= own.low for other in others):
        return Range(-inf, -1 / own.high)
    if others and all(own.high < other.low for other in others):
        return Range(min(1.0, max(other.low for other in others) / own.high - 1), inf)
    return Range(-inf, inf)
