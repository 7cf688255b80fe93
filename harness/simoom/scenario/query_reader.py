"""The queries of `wait`, `expect` and `never`.

A misspelt filter would match nothing, and so make `count: 0` or `never` pass. Every value that
can be checked against the scenario therefore is.
"""

import re
from collections.abc import Collection, Iterator
from typing import Any

from simoom.scenario.option_reader import read_option
from simoom.scenario.scope import Scope
from simoom.scenario.step_options import kind_of
from simoom.scenario.steps import FILTERS, Query, Subject
from simoom.scenario.value import Value
from simoom.suggestions import nearest

_ALLOC_NAME = re.compile(r"(.*)(\[\d+\])", re.DOTALL)
_USUAL_TRIGGERS = (
    "alloc-failure",
    "alloc-reschedule",
    "alloc-stop",
    "deployment-watcher",
    "failed-follow-up",
    "job-deregister",
    "job-register",
    "job-scaling",
    "max-disconnect-timeout",
    "max-plan-attempts",
    "node-drain",
    "node-update",
    "queued-allocs",
    "reconnect",
    "rolling-update",
)


def read_query(value: Value, keyword: str, beside: Collection[str], scope: Scope) -> Query:
    """`beside` names the step's own keys, which share the query's mapping."""
    given = value.options(f"`{keyword}`", [*FILTERS, "count", "min", "max", *beside])
    subjects = [subject for subject in FILTERS if subject in given]
    if len(subjects) != 1:
        raise value.refuse(f"`{keyword}` needs exactly one of {', '.join(FILTERS)}")
    [subject] = subjects
    at_least, at_most = _bounds(given)
    return Query(subject, _filters(subject, given[subject], scope), at_least, at_most)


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
        filters[name] = tuple(read_option(choice, kind, f"`{name}`", scope) for choice in choices)
        for choice in choices:
            _check_can_match(name, choice, scope)
    return filters


def _check_can_match(name: str, choice: Value, scope: Scope) -> None:
    if name == "group":
        choice.name("group", {group["Name"] for _, group in _groups(scope)})
    elif name == "task":
        tasks = {task["Name"] for _, group in _groups(scope) for task in group["Tasks"]}
        choice.name("task", tasks)
    elif name == "name":
        parts = _ALLOC_NAME.fullmatch(choice.written)
        index = parts[2] if parts else "[0]"
        names = {f"{job['ID']}.{group['Name']}{index}" for job, group in _groups(scope)}
        choice.name("alloc", names)
    elif name == "triggered_by" and nearest(choice.written, _USUAL_TRIGGERS, likeness=0.85):
        # Releases add triggers, so only a near miss is taken for a slip.
        choice.name("trigger", _USUAL_TRIGGERS)


def _groups(scope: Scope) -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
    for entry in scope.jobs.values():
        for group in entry.job["TaskGroups"]:
            yield entry.job, group
