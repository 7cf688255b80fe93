"""Steps as the plain values that a user would write, with every default left out."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

from simoom.durations import format_duration, parse_duration
from simoom.scenario.step_options import Option, options_of
from simoom.scenario.steps import AddClient, Never, Query, Repeat, Together, Watch
from simoom_faults.step import Role, Step

# The keys that stand beside a query, by the field that each fills.
WATCH_KEYS = {"within": "within", "hold": "for", "label": "as"}


def step_value(step: Step) -> str | dict[str, Any]:
    if isinstance(step, Together):
        return {step.keyword: [_one_or_list(map(step_value, branch)) for branch in step.steps]}
    if isinstance(step, Repeat):
        return {step.keyword: {"times": step.times, "steps": list(map(step_value, step.steps))}}
    options = options_of(type(step))
    given = {
        option.key: _option_value(option, value)
        for name, option in options.items()
        if (value := getattr(step, name)) != option.default
    }
    if isinstance(step, Watch | Never):
        beside = {key: given[name] for name, key in WATCH_KEYS.items() if name in given}
        return {step.keyword: _query_value(step.query) | beside}
    if not given:
        return step.keyword
    if isinstance(step, AddClient):
        given = {"name": step.name, **step.keys}
    argument = next(iter(options))
    if given.keys() == {argument} and not isinstance(given[argument], Mapping):
        return {step.keyword: given[argument]}
    return {step.keyword: given}


@lru_cache(maxsize=256, typed=True)
def duration_value(seconds: float) -> str | float:
    """Returns a duration in Go's form, or as a bare number if that form would lose a digit."""
    text = format_duration(seconds)
    return text if seconds % 1 == 0 or parse_duration(text) == seconds else seconds


def _option_value(option: Option, value: Any) -> object:
    if option.kind.role in (Role.DURATION, Role.SHIFT) and value is not None:
        return duration_value(value)
    return value


def _query_value(query: Query) -> dict[str, Any]:
    value: dict[str, Any] = {
        query.subject: {name: _one_or_list(wanted) for name, wanted in query.filters.items()}
    }
    if query.at_least == query.at_most:
        return value | {"count": query.at_least}
    if query.at_least != (1 if query.at_most is None else 0):
        value["min"] = query.at_least
    if query.at_most is not None:
        value["max"] = query.at_most
    return value


def _one_or_list(values: Iterable[object]) -> object:
    listed = list(values)
    return listed[0] if len(listed) == 1 else listed
