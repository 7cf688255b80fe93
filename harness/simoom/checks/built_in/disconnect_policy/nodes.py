"""A node's marks: `disconnected`, `down`, and its return."""

from collections.abc import Iterator
from itertools import pairwise
from math import inf

from simoom.checks.breaches import breach
from simoom.checks.built_in.disconnect_policy import rules
from simoom.checks.facts.contact import Contact
from simoom.checks.facts.faults import WRITE_SECONDS
from simoom.checks.facts.releases import server_is_before
from simoom.checks.facts.room import allocs_by_node
from simoom.checks.findings import Finding, Held
from simoom.checks.graces import GRACE, Graces
from simoom.checks.obligations import demand
from simoom.checks.permits.marks import Marks, away_since, expires_by, expires_from
from simoom.history.history import History
from simoom.history.objects import Alloc
from simoom.history.records import NodeChanged
from simoom.history.series import Series
from simoom.history.spans import Span, Spans

_ENDED = ("complete", "failed")


def judge_node(history: History, node: Series[NodeChanged]) -> Iterator[Finding]:
    for mark, back, permit in history.view(Marks).absences(node.first.id):
        yield Held(mark.node) if permit else _missed_too_soon(history, mark)
        if isinstance(back, NodeChanged) and _cannot_have_been_heard(history, back):
            claim = f"{back.node} was called {back.status} although it was still silent"
            lines = [(each.at, f"it was called {each.status}") for each in (mark, back)]
            yield breach(history, rules.BACK_AFTER_CONTACT, claim, back, *lines, nodes=[back.node])
    yield from _given_up_too_soon(history, node)
    yield from filter(None, [_never_given_up(history, node)])


def _missed_too_soon(history: History, mark: NodeChanged) -> Finding:
    if history.view(Marks).is_within_failover(mark):
        claim = f"{mark.node} was called {mark.status} before the failover TTL had passed"
    else:
        claim = f"{mark.node} was called {mark.status} although it had not fallen silent"
    touch = next(history.view(Contact).in_touch(mark.node).before(mark.earliest), None)
    return breach(
        history,
        rules.AWAY_AFTER_SILENCE,
        claim,
        mark,
        touch and (touch[0], f"{mark.node} was in touch, until {touch[1]:.1f}s"),
        (mark.at, f"the server called it {mark.status}"),
        since=mark.earliest - GRACE,
        nodes=[mark.node],
        lateness_excuses=True,
    )


def _given_up_too_soon(history: History, node: Series[NodeChanged]) -> Iterator[Finding]:
    for old, new in pairwise(node.changes):
        if new.status != "down" or old.status not in ("ready", "disconnected"):
            continue
        for alloc in history.view(allocs_by_node).get(new.id, ()):
            states = alloc.during(new.earliest - GRACE, new.at)
            if (
                not states
                or states[0].at > new.earliest - WRITE_SECONDS
                or alloc.is_gone_by(new.at)
            ):
                continue
            if all(s.desired == "run" and s.status in ("running", "unknown") for s in states):
                last = alloc.as_of(new.index) or states[0]
                held_for = min(
                    (g.disconnect.lost_after or 0.0 for g in alloc.policies()), default=0.0
                )
                since = away_since(history, alloc, last) if last.status == "unknown" else new.at
                if new.at < expires_from(history, since, held_for):
                    claim = f"{new.node} was called down within the lost_after of {alloc.name}"
                    line = new.at, f"{new.node} was called down, with {alloc} {last.status}"
                    yield breach(history, rules.DOWN_AFTER_LOST_AFTER, claim, new, line, of=alloc)
                    return


def _never_given_up(history: History, node: Series[NodeChanged]) -> Finding | None:
    graces, contact, name = history.view(Graces), history.view(Contact), node.first.node
    waiting = node.surely(lambda state: state.status == "disconnected")
    if not graces.lasting(waiting):
        return None
    allocs = history.view(allocs_by_node).get(node.first.id, ())
    waiting -= Spans(span for alloc in allocs for span in _may_reconnect(history, alloc))
    return demand(
        history,
        rules.DISCONNECTED_GOES_DOWN,
        f"{name} stays disconnected with no alloc to wait for",
        (waiting & history.machine(name).silent) - contact.too_slow(name) - contact.failovers,
        ("none of its allocs was within lost_after", "it was still not down"),
        seconds=GRACE + graces.longest_ttl + history.header.cluster.heartbeat_grace,
        nodes=[name],
    )


def _may_reconnect(history: History, alloc: Alloc) -> Iterator[Span]:
    yield from alloc.possibly(lambda state: state.status in ("pending", "running"))
    settings = [group.disconnect for group in alloc.policies()]
    if any(each.lost_after for each in settings):  # Nomad waits even for one that has ended.
        yield from alloc.possibly(lambda s: s.desired == "run" and s.status in _ENDED)
    held_for = max((each.lost_after or 0.0 for each in settings), default=inf)
    if held_for and server_is_before(history, 1, 10) and not all(s.replace for s in settings):
        held_for = inf
    for mark, end in alloc.stretches(lambda state: state.status == "unknown"):
        yield mark.earliest, min(end.at if end else inf, expires_by(history, mark, held_for))


def _cannot_have_been_heard(history: History, back: NodeChanged) -> bool:
    """Whether no heartbeat can explain the return, not even one that was held up on its way."""
    machine, since = history.machine(back.node), back.earliest - GRACE
    is_prompt = history.servers.working.covers(since, back.at)
    is_prompt = is_prompt and not history.view(Contact).too_slow(back.node).touches(since, back.at)
    is_steady = all(len(link.during(since, back.at)) <= 1 for link in machine.links.values())
    return is_prompt and is_steady and machine.silent.covers(since, back.at)
