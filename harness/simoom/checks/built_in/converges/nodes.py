"""The server notices a node that falls silent, and one that is back."""

from collections.abc import Iterator

from simoom.checks.built_in.converges import rules
from simoom.checks.facts.contact import Contact
from simoom.checks.findings import Finding
from simoom.checks.graces import GRACE, Graces
from simoom.checks.obligations import demand
from simoom.checks.rules import Rule
from simoom.history.history import History
from simoom.history.machines import Machine
from simoom.history.records import NodeChanged
from simoom.history.series import Series
from simoom.history.spans import ALWAYS, Spans


def judge_nodes(history: History) -> Iterator[Finding]:
    for machine in history.machines.values():
        for node in machine.nodes:
            given_up = ALWAYS - machine.tenure(node.first.id)
            unmissed = _never_missed(
                history, machine, node, machine.silent, rules.NODE_IS_FOLLOWED
            ) or _never_missed(history, machine, node, given_up, rules.OLD_NODE_IS_MISSED)
            yield from filter(None, [*_never_ready(history, machine, node), unmissed])


def _never_ready(
    history: History, machine: Machine, node: Series[NodeChanged]
) -> Iterator[Finding | None]:
    unready = node.surely(lambda state: state.status != "ready") & machine.tenure(node.first.id)
    for stretch in history.view(Graces).lasting(unready):
        yield demand(
            history,
            rules.NODE_IS_FOLLOWED,
            f"{machine.name} is reachable but never becomes ready",
            [stretch],
            (
                f"{machine.name} was no longer ready",
                "it had long been reachable, and was still not ready",
            ),
            node=machine.name,
            seconds=GRACE + history.view(Graces).longest_ttl,
        )


def _never_missed(
    history: History, machine: Machine, node: Series[NodeChanged], silent: Spans, rule: Rule
) -> Finding | None:
    graces, contact, shape = history.view(Graces), history.view(Contact), history.header.cluster
    if not graces.lasting(silent):
        return None
    silent &= node.surely(lambda state: state.status in ("ready", "initializing"))
    return demand(
        history,
        rule,
        f"{machine.name} is silent but stays ready",
        silent - contact.too_slow(machine.name) - contact.failovers,
        (f"{machine.name} could no longer send heartbeats", "the server had still not missed it"),
        seconds=GRACE + graces.longest_ttl + shape.heartbeat_grace,
        nodes=[machine.name],
    )
