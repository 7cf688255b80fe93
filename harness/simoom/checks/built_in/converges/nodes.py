"""The server notices a node that falls silent, and one that is back."""

from collections.abc import Iterator

from simoom.checks.findings import Finding, Undecided, Violated
from simoom.checks.graces import GRACE, Graces
from simoom.history.history import History
from simoom.history.machines import Machine
from simoom.history.records import SERVER, NodeChanged
from simoom.history.series import Series

_PROMISE = "The server's view of a node follows its heartbeats."
# Nomad stretches the TTL so that it gets no more heartbeats than this.
_HEARTBEATS_PER_SECOND = 50


def judge_nodes(history: History) -> Iterator[Finding]:
    for machine in history.machines.values():
        for node in machine.nodes:
            if finding := _never_ready(history, machine, node) or _never_missed(
                history, machine, node
            ):
                yield finding


def _longest_ttl(history: History) -> float:
    return history.view(Graces).longest_ttl + 2 * len(history.nodes) / _HEARTBEATS_PER_SECOND


def _never_ready(history: History, machine: Machine, node: Series[NodeChanged]) -> Finding | None:
    graces = history.view(Graces)
    unready = node.surely(lambda state: state.status != "ready")
    if not graces.lasting(unready):
        return None
    claim = f"{machine.name} is reachable but never becomes ready"
    unready &= machine.tenures[node.first.id]
    overdue = graces.overdue(machine.name, unready, GRACE + _longest_ttl(history), claim)
    if overdue is None or isinstance(overdue, Undecided):
        return overdue
    status = (node.at(overdue.due) or node.first).status
    story = (
        (overdue.since, f"{machine.name} was no longer ready"),
        (overdue.due, f"it had long been reachable, and was still {status}"),
    )
    return Violated(overdue.due, claim, story, _PROMISE)


def _never_missed(history: History, machine: Machine, node: Series[NodeChanged]) -> Finding | None:
    graces, shape = history.view(Graces), history.header.cluster
    silent = machine.agent.surely(lambda agent: agent.state != "up")
    silent |= machine.link.surely(lambda link: link.cut and link.direction != "in")
    if not graces.lasting(silent):
        return None
    silent = (silent & node.surely(lambda state: state.status == "ready")) - graces.too_slow(
        machine.name
    )
    seconds = GRACE + _longest_ttl(history) + shape.heartbeat_grace
    if len(machine.server.starts) > 1:
        seconds += shape.failover_heartbeat
    claim = f"{machine.name} is silent but stays ready"
    overdue = graces.overdue(SERVER, silent, seconds, claim, nodes=[machine.name])
    if overdue is None or isinstance(overdue, Undecided):
        return overdue
    story = (
        (overdue.since, f"{machine.name} could no longer send heartbeats"),
        (overdue.due, "the server still called it ready"),
    )
    return Violated(overdue.due, claim, story, _PROMISE)
