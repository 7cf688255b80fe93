"""Refusing a query whose filters fit no task of the scenario's jobs."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from simoom.history.records.steps import Query, Subject
from simoom.scenario.scope import Scope, WrittenQuery
from simoom.scenario.value import Value
from simoom.suggestions import quote

# The filters that say whose work a row is, in the order in which they narrow it down.
_OF_WORK = ("job", "alloc", "replaces", "group", "name", "task")


class Task(NamedTuple):
    job: str
    group: str
    task: str
    has_children: bool
    marks: bool
    # Its own and its group's. None stands for a name that only Nomad works out.
    services: tuple[str | None, ...]


def tasks_of(scope: Scope, labels: Iterable[str]) -> Iterator[Task]:
    for entry in (scope.jobs[label] for label in labels):
        has_children = "Periodic" in entry.job or "ParameterizedJob" in entry.job
        for group in entry.job["TaskGroups"]:
            for task in group["Tasks"]:
                blocks = (*group.get("Services", ()), *task.get("Services", ()))
                names = (block.get("Name") or "${" for block in blocks)
                services = tuple(None if "${" in name else name for name in names)
                marks = "EphemeralDisk" in group
                yield Task(entry.id, group["Name"], task["Name"], has_children, marks, services)


def check_work(queries: Iterable[WrittenQuery], submitted: Collection[str], scope: Scope) -> None:
    """Refuses queries that fit none of the submitted jobs. A `never` may precede its job."""
    tasks = list(tasks_of(scope, submitted))
    for query, given in queries:
        left, fitted = tasks, list[str]()
        for name in (name for name in _OF_WORK if name in query.filters):
            values = query.filters[name]
            fitting = {task for task in tasks if _fits(task, query.subject, name, values, scope)}
            left = [task for task in left if task in fitting]
            said = f"{name} {' or '.join(quote(str(value)) for value in values)}"
            if not fitting:
                whose = said if name == "job" else f"a job with {said}"
                raise given[name].refuse(f"no step submits {whose}, so nothing can match")
            if not left:
                cause = f"{said} does not go with {' and '.join(fitted)}, so nothing can match"
                raise given[name].refuse(cause)
            fitted.append(said)
        _check_kept(query, given, left)


def _check_kept(query: Query, given: Mapping[str, Value], tasks: list[Task]) -> None:
    """Refuses a query for what exists only if a job keeps a block that none does."""

    def refuse(value: Value, block: str) -> Exception:
        return value.refuse(f"this needs a job with {block} in its `keep`, or nothing can match")

    has_children = any(task.has_children for task in tasks)
    if "found_mark" in given and not any(task.marks for task in tasks):
        raise refuse(given["found_mark"], "`ephemeral_disk`")
    if query.subject == "services" and not any(task.services for task in tasks):
        raise refuse(next(iter(given.values())), "`service`")
    children = set(query.filters.get("child", (True, False)))
    if children == {True} and not has_children:
        raise refuse(given["child"], "`periodic` or `parameterized`")
    if query.subject == "jobs" and "job" in given and not (has_children and True in children):
        named = len(set(query.filters["job"]))
        if named < query.at_least:
            raise given["job"].refuse(f"`job` names {named}, so {query.at_least} can never match")


def _fits(task: Task, subject: Subject, name: str, values: tuple[Any, ...], scope: Scope) -> bool:
    if name == "job":
        return any(scope.jobs[label].id == task.job for label in values)
    if name == "name" and subject == "services":
        return any(service is None or service in values for service in task.services)
    if name == "name":
        return any(value.rpartition("[")[0] == f"{task.job}.{task.group}" for value in values)
    if name in ("alloc", "replaces"):
        return any(_may_be_bound(task, label, scope) for label in values)
    return getattr(task, name) in values


def _may_be_bound(task: Task, label: str, scope: Scope) -> bool:
    """Whether some query that binds the label may find an alloc of the task's group."""
    return any(
        all(
            _fits(task, "allocs", name, filters[name], scope)
            for name in ("job", "group", "name")
            if name in filters
        )
        for filters in scope.bound_by.get(label, [{}])
    )
