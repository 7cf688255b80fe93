"""What `settle` waits for among servers and nodes: elections, and missed heartbeats."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from simoom.engine.context import ELECTION_WITHIN_SECONDS, RunContext
from simoom.engine.view import View
from simoom.history.records import ClusterShape

# How long after it is due a thing may still come: Nomad retries a failed report within 10s.
LATENESS_SECONDS = 12.0
# A leader's own timer needs no retry.
TIMER_LATENESS_SECONDS = 1.0


class Pending(NamedTuple):
    """Something that should happen at `due`, and is waited for until `overdue`."""

    what: str
    due: float
    overdue: float
    is_idle: bool = False  # Nothing waits for it any more, so it should change nothing.


def expected(what: str, due: float) -> Pending:
    return Pending(what, due, due + LATENESS_SECONDS)


def of_servers(context: RunContext) -> Iterator[Pending]:
    view = context.view
    if view.leader is None:
        overdue = view.servers_changed_at + ELECTION_WITHIN_SECONDS
        yield Pending("the servers have elected no leader", 0.0, overdue)
    elif not context.follows_leader:
        yield Pending("the server does not answer", 0.0, math.inf)


def of_node(
    view: View, shape: ClusterShape, name: str, restored_at: float | None = None
) -> Iterator[Pending]:
    node = view.machines[name].node
    status = node and node.status
    missed = view.steady_since(name) + shape.longest_ttl
    if not view.is_reachable(name):
        if status in ("ready", "initializing"):
            if len(view.elections) > 1:
                missed = max(missed, view.servers_changed_at + shape.failover_heartbeat)
            if restored_at is not None:  # The leader starts its timers afresh, as a new one does.
                missed = max(missed, restored_at + shape.failover_heartbeat)
            yield expected(f"{name} is about to be missed", missed + shape.heartbeat_grace)
    elif status != "ready":
        what = f"{name} is reachable but {status or 'not known'}"
        yield Pending(what, 0.0, given_up_at(view, shape, name))
    elif len(view.servers) > 1:
        # Nothing shows whether it has found a server that works, until its TTL runs out.
        if len(view.elections) > 1:
            missed = max(missed, view.elections[-1].at + shape.failover_heartbeat)
        due = missed + shape.heartbeat_grace
        yield Pending(
            f"{name} may still be looking for a server", due, due + TIMER_LATENESS_SECONDS
        )


def given_up_at(view: View, shape: ClusterShape, name: str) -> float:
    """Returns when to stop waiting for a client that a wrong clock or a full disk keeps away."""
    if view.shifted_at is None and not view.machines[name].disk_is_full:
        return math.inf
    since = max(view.steady_since(name), view.shifted_at or 0.0)
    return since + shape.failover_heartbeat + LATENESS_SECONDS
