"""The queries of `wait`, `expect` and `never`."""

from collections.abc import Collection
from typing import Any

from simoom.scenario.limits import HIGHEST_EXIT_CODE
from simoom.scenario.matchable import check_states, check_value
from simoom.scenario.option_reader import read_option
from simoom.scenario.scope import Scope, WrittenQuery
from simoom.scenario.step_options import kind_of
from simoom.scenario.steps import FILTERS, Query, Subject
from simoom.scenario.value import Value


def read_query(value: Value, keyword: str, beside: Collection[str], scope: Scope) -> Query:
    """`beside` names the step's own keys, which share the query's mapping."""
    given = value.options(f"`{keyword}`", [*FILTERS, "count", "min", "max", *beside])
    subjects = [subject for subject in FILTERS if subject in given]
    if len(subjects) != 1:
        raise value.refuse(f"`{keyword}` needs exactly one of {', '.join(FILTERS)}")
    [subject] = subjects
    at_least, at_most = _bounds(given)
    query = Query(subject, _filters(subject, given[subject], scope), at_least, at_most)
    if query.filters:
        filters = given[subject].entries(subject)
        check_states(query, filters, scope)
        scope.queries.append(WrittenQuery(query, filters))
    elif subject in ("services", "nodes"):
        scope.queries.append(WrittenQuery(query, {subject: given[subject]}))
    return query


def _bounds(given: dict[str, Value]) -> tuple[int, int | None]:
    if "count" in given:
        if "min" in given or "max" in given:
            raise given["count"].refuse("give `count`, or `min` and `max`, but not both")
        count = given["count"].whole_number("`count`")
        return count, count
    at_most = given["max"].whole_number("`max`") if "max" in given else None
    if "min" not in given:
        return (1, None) if at_most is None else (0, at_most)
    at_least = given["min"].whole_number("`min`")
    if at_most is None and at_least == 0:
        raise given["min"].refuse("`min: 0` always holds. Did you mean `count: 0`?")
    if at_most is not None and at_least > at_most:
        raise given["min"].refuse(f"`min` is {at_least}, which is above `max`, {at_most}")
    return at_least, at_most


def _filters(subject: Subject, value: Value, scope: Scope) -> dict[str, tuple[Any, ...]]:
    if value.data is None:
        return {}
    filters: dict[str, tuple[Any, ...]] = {}
    for name, wanted in value.options(f"`{subject}`", FILTERS[subject], noun="filter").items():
        choices = wanted.one_or_more()
        if not choices:
            raise wanted.refuse(f"`{name}` is an empty list, which nothing can match")
        kind = kind_of(FILTERS[subject][name])
        if (subject, name) == ("tasks", "exit_code"):
            filters[name] = tuple(map(_reported_exit_code, choices))
            continue
        filters[name] = tuple(read_option(choice, kind, f"`{name}`", scope) for choice in choices)
        for choice in choices:
            check_value(subject, name, choice, scope)
    return filters


def _reported_exit_code(choice: Value) -> int:
    """Nomad reports -1 where it lost sight of the process."""
    return choice.whole_number("`exit_code`", least=-1, most=HIGHEST_EXIT_CODE)
