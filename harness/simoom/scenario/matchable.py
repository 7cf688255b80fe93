"""Refusing a query that nothing can match: it would make `count: 0` or `never` pass.

Only what the scenario rules out is refused. That a correct scheduler would never do a thing, such
as place more allocs than the count, is what a claim is for.
"""

import re
from collections.abc import Iterable, Mapping, Set

from simoom.history.records.steps import Subject
from simoom.scenario.clients import Clients
from simoom.scenario.limits import HIGHEST_EXIT_CODE
from simoom.scenario.matchable_work import tasks_of
from simoom.scenario.scope import Scope, WrittenQuery
from simoom.scenario.steps import Query
from simoom.scenario.value import Value
from simoom.suggestions import quote

_ALLOC_NAME = re.compile(r"(.*)\[(?:0|[1-9][0-9]*)\]", re.DOTALL)
_TRIGGERS = (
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
    "periodic-job",
    "preemption",
    "queued-allocs",
    "reconnect",
    "rolling-update",
    "scheduled",
)
_OF_A_SERVER = ("node", "agent", "leader")
_PLACES = ("datacenter", "pool")
# Each value of such a filter matches at most one row of its subject.
_IDENTIFYING = {"allocs": "alloc", "nodes": "node"}


def check_value(subject: Subject, name: str, choice: Value, scope: Scope) -> None:
    """Refuses one value of one filter, if nothing in the scenario can have it."""
    tasks = tasks_of(scope, scope.jobs)
    if name in ("group", "task"):
        choice.name(name, {getattr(task, name) for task in tasks})
    elif (subject, name) == ("services", "name"):
        names = {service for task in tasks for service in task.services}
        if names and None not in names:
            choice.name("service", set(filter(None, names)))
    elif name == "name":
        parts = _ALLOC_NAME.fullmatch(choice.written)
        index = choice.written[len(parts[1]) :] if parts else "[0]"
        choice.name("alloc", {f"{task.job}.{task.group}{index}" for task in tasks})
    elif name == "triggered_by":
        choice.name("trigger", _TRIGGERS)
    elif name == "exit_code":
        choice.whole_number("`exit_code`", most=HIGHEST_EXIT_CODE)


def check_states(query: Query, given: Mapping[str, Value], scope: Scope) -> None:
    """Refuses filters that contradict each other, or the count."""
    filters = {name: set(values) for name, values in query.filters.items()}
    if "exit_code" in filters and filters.get("alive") == {True}:
        raise given["exit_code"].refuse("a run that is alive has no `exit_code`")
    if len(filters.get("alloc", ())) == 1 and filters["alloc"] == filters.get("replaces"):
        raise given["replaces"].refuse("no alloc replaces itself")
    key = _IDENTIFYING.get(query.subject, "")
    if key in filters and len(filters[key]) < query.at_least:
        cause = f"`{key}` names {len(filters[key])}, so {query.at_least} can never match"
        raise given[key].refuse(cause)
    if query.subject == "nodes":
        _check_machines(query, given, scope)


def _check_machines(query: Query, given: Mapping[str, Value], scope: Scope) -> None:
    servers = scope.servers
    machines = possible_machines(query, scope)
    if not machines:
        raise given["leader"].refuse("a client never leads, so nothing can match")
    if not machines <= servers:
        return
    for name in (name for name in query.filters if name not in _OF_A_SERVER):
        who = next(iter(machines)) if len(machines) == 1 else "a server"
        cause = f"{who} is no client, so it has only `agent` and `leader`, not `{name}`"
        raise given[name].refuse(cause)
    if query.filters.get("leader") == (True,):
        if query.at_least > 1:
            raise given["leader"].refuse(
                f"one server leads at most, so {query.at_least} can never match"
            )
        if query.filters.get("agent") == ("down",):
            raise given["agent"].refuse("a server whose agent is down does not lead")
    elif "leader" in given and query.at_least > len(servers):
        cause = f"`leader` picks among the servers, so {query.at_least} can never match"
        raise given["leader"].refuse(cause)


def possible_machines(query: Query, scope: Scope) -> Set[str]:
    """Returns the machines that a query for `nodes` may match at this point of the scenario."""
    servers = scope.servers
    if "node" not in query.filters:
        return servers if "leader" in query.filters else scope.clients.now.keys()
    named = {each for node in query.filters["node"] for each in scope.candidates(str(node))}
    return named & servers if query.filters.get("leader") == (True,) else named


def check_places(queries: Iterable[WrittenQuery], clients: Clients) -> None:
    """Refuses a datacenter or pool that no client, or none that the query names, is ever in."""
    for query, given in queries:
        if not (places := [name for name in _PLACES if name in query.filters]):
            continue
        left, fitted = clients.ever, list[str]()
        nodes = query.filters.get("node", ())
        if nodes and all(node in clients.now for node in nodes):
            left = [client for client in left if client.name in nodes]
            fitted.append(f"node {' or '.join(quote(str(node)) for node in nodes)}")
        for name in places:
            for choice in given[name].one_or_more():
                choice.name(name, {getattr(client, name) for client in clients.ever})
            said = f"{name} {' or '.join(quote(str(value)) for value in query.filters[name])}"
            left = [client for client in left if getattr(client, name) in query.filters[name]]
            if not left and not clients.are_unsure:
                cause = f"{said} does not go with {' and '.join(fitted)}, so nothing can match"
                raise given[name].refuse(cause)
            fitted.append(said)


def check_node_counts(queries: Iterable[WrittenQuery], clients: Clients) -> None:
    """Refuses bounds that the number of machines makes always or never true."""
    for query, given in (each for each in queries if each.query.subject == "nodes"):
        most, filters = _most_nodes(query, clients), next(iter(given.values()))
        if most is not None and query.at_least > most:
            raise filters.refuse(f"{most} can match at most, so {query.at_least} can never match")
        if most is not None and not query.at_least and (query.at_most or 0) >= most:
            raise filters.refuse(
                f"{most} can match at most, so `max: {query.at_most}` always holds"
            )


def _most_nodes(query: Query, clients: Clients) -> int | None:
    if query.filters.get("leader") == (True,):
        return 1
    if "node" in query.filters:
        return len(set(query.filters["node"]))
    if "leader" in query.filters:
        return None
    places = [] if clients.are_unsure else [name for name in _PLACES if name in query.filters]
    return len(
        {
            client.name
            for client in clients.ever
            if all(getattr(client, name) in query.filters[name] for name in places)
        }
    )
