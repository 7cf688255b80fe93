"""A query in words, and what the cluster showed in its place."""

from collections import Counter

from simoom.checks.claims import rows
from simoom.checks.claims.tables import Tables
from simoom.checks.claims.tally import Tally
from simoom.history.records.steps import Query


def word(query: Query) -> str:
    """Such as `exactly 2 runs (job web, alive true)`."""
    if query.at_most is None:
        amount = "some" if query.at_least == 1 else f"at least {query.at_least}"
    elif query.at_most == query.at_least:
        amount = f"exactly {query.at_most}" if query.at_most else "no"
    else:
        amount = f"{query.at_least} to {query.at_most}"
    filters = ", ".join(
        f"{field} {' or '.join(str(v).lower() if isinstance(v, bool) else str(v) for v in values)}"
        for field, values in query.filters.items()
    )
    return f"{amount} {query.subject}" + (f" ({filters})" if filters else "")


def last_seen(tally: Tally, tables: Tables) -> str:
    found = list(tally.matching.values())
    text = f"last saw {len(found) or 'none'}"
    nodes = sorted({row.node for row in found if isinstance(row, rows.Run | rows.Alloc)})
    if nodes:
        text += f", on {', '.join(nodes[:5])}{' and others' if len(nodes) > 5 else ''}"
    return "; ".join([text, *_circumstances(tally.query, tables)])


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
        states = Counter(a.status for a in tables.allocs.values() if a.job == job)
        if states:
            counted = ", ".join(f"{count} {status}" for status, count in states.items())
            notes.append(f"the allocs of {job} are {counted}")
        if tables.select(Query("evals", {"job": (job,), "status": ("blocked",)})):
            notes.append(f"an evaluation of {job} is blocked: no node can take the work")
    return notes
