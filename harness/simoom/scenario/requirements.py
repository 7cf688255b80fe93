"""A scenario's `requirements`, read and written."""

from typing import Any

from simoom.history.records.header import Requirements
from simoom.scenario.step_values import duration_value
from simoom.scenario.value import Value

_DURATIONS = ("max_outage", "max_twice", "start_time")
_NEEDS = "another_node_has"


def read_requirements(value: Value) -> Requirements:
    given = value.options("`requirements`", (*_DURATIONS, _NEEDS))
    needs = given[_NEEDS].one_or_more() if _NEEDS in given else []
    seconds: dict[str, Any] = {
        key: given[key].seconds(f"`{key}`") for key in _DURATIONS if key in given
    }
    return Requirements(
        **seconds, another_node_has=tuple(need.text(f"each of `{_NEEDS}`") for need in needs)
    )


def requirements_value(requirements: Requirements) -> dict[str, object]:
    usual = Requirements()
    value: dict[str, object] = {
        key: duration_value(seconds)
        for key in _DURATIONS
        if (seconds := getattr(requirements, key)) != getattr(usual, key)
    }
    if requirements.another_node_has:
        value[_NEEDS] = list(requirements.another_node_has)
    return value
