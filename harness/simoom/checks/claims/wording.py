"""A query in words, and what the cluster showed in its place."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import cast

from simoom.checks.claims import rows
from simoom.checks.claims.tables import Tables
from simoom.checks.claims.tally import Tally, matches
from simoom.history.children import submitted_as
from simoom.history.records.steps import Query

_OF_WORK = ("job", "group", "alloc", "name", "task")
_MOST_KINDS = 3
_MOST_NAMES = 5


def word(query: Query) -> str:
    """Describes a query, as in `exactly 2 runs (job web, alive true)`."""
    if query.at_most is None:
        amount = "some" if query.at_least == 1 else f"at least {query.at_least}"
    elif query.at_most == query.at_least:
        amount = f"exactly {query.at_most}" if query.at_most else "no"
    else:
        amount = f"{query.at_least} to {query.at_most}"
    filters = ", ".join(
        f"{field} {' or '.join(map(_plain, values))}" for field, values in query.filters.items()
    )
    return f"{amount} {query.subject}" + (f" ({filters})" if filters else "")


def last_seen(tally: Tally, tables: Tables) -> str:
    found = list(tally.matching.values())
    text = f"last saw {len(found) or 'none'}"
    if nodes := _nodes(found):
        text += f", on {_some(nodes)}"
    if len(found) < tally.query.at_least and (others := list(_near_misses(tally.query, tables))):
        text += f", but {' and '.join(others)}"
    return "; ".join([text, *_circumstances(tally.query, tables)])


def first_seen(tally: Tally) -> str:
    nodes = _nodes(tally.first_matches or ())
    return f"; first on {_some(nodes)}" if nodes else ""


def _nodes(found: Iterable[rows.Row]) -> set[str]:
    return {row.node for row in found if isinstance(row, rows.Run | rows.Alloc | rows.Task)}


def _circumstances(query: Query, tables: Tables) -> list[str]:
    notes = []
    if tables.leader is None:
        notes.append("no server leads" if tables.servers[1:] else "the server is not running")
    elif "leader" in query.filters:
        notes.append(f"{tables.leader} leads")
    if query.subject == "nodes":
        for name in map(str, query.filters.get("node", ())):
            status = node.status if (node := tables.nodes.get(name)) else "not registered"
            state = "a server" if name in tables.servers else status
            notes.append(f"{name} is {state}, with its agent {tables.agents.get(name, 'down')}")
    for job in map(str, query.filters.get("job", ())):
        notes += _of_job(job, query, tables)
    return notes


def _of_job(job: str, query: Query, tables: Tables) -> Iterator[str]:
    own = {"job": (job,)}
    family = cast(list[rows.Job], tables.select(Query("jobs", own)))
    status = next((row.status for row in family if row.job == job), "not known to the server")
    children = _counted(row.status for row in family if row.job != job)
    yield f"the job {job} is {status}" + (f", and its children are {children}" if children else "")
    allocs = (
        alloc for alloc in tables.allocs.values() if job in (alloc.job, submitted_as(alloc.job))
    )
    if states := _counted(alloc.status for alloc in allocs):
        yield f"the allocs of {job} are {states}"
    if query.subject in ("runs", "allocs"):
        runs = cast(list[rows.Run], tables.select(Query("runs", own)))
        yield f"it ran on {_some({_place(run, query) for run in runs})}" if runs else "it never ran"
    if tables.select(Query("evals", {**own, "status": ("blocked",)})):
        yield f"an evaluation of {job} is blocked: no node can take the work"


def _near_misses(query: Query, tables: Tables) -> Iterator[str]:
    """How the rows that the query is about differ from what it asks for."""
    about = {name: values for name, values in query.filters.items() if name in _OF_WORK}
    asked = [name for name in query.filters if name not in about]
    if not asked or query.subject == "nodes":
        return
    found = (row for row in tables.select(Query(query.subject, about)) if not matches(query, row))
    kinds = Counter(", ".join(_value(row, name) for name in asked) for row in found)
    for kind, count in kinds.most_common(_MOST_KINDS):
        yield f"{count} with {kind}"


def _value(row: rows.Row, name: str) -> str:
    if isinstance(row, rows.Task) and name == "event":
        return f"the events {' / '.join(row.events)}" if row.events else "no event"
    value = getattr(row, name)
    return f"no {name}" if value is None else f"{name} {_plain(value)}"


def _place(run: rows.Run, query: Query) -> str:
    within = [_value(run, name) for name in ("datacenter", "pool") if name in query.filters]
    return f"{run.node} ({', '.join(within)})" if within else run.node


def _plain(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def _counted(states: Iterable[str]) -> str:
    return ", ".join(f"{count} {state}" for state, count in Counter(states).items())


def _some(names: set[str]) -> str:
    return ", ".join(sorted(names)[:_MOST_NAMES]) + " and others" * (len(names) > _MOST_NAMES)
