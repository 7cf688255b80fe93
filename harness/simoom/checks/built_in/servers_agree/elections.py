"""A quorum, which the machines' records show, must bring a leader."""

from collections.abc import Iterator
from itertools import combinations, permutations
from math import inf

from simoom.checks.built_in.servers_agree import rules
from simoom.checks.facts.contact import LEADER
from simoom.checks.facts.faults import Faults
from simoom.checks.findings import Finding, Held
from simoom.checks.graces import GRACE
from simoom.checks.obligations import demand
from simoom.history.history import History
from simoom.history.machines import Machine
from simoom.history.spans import ALWAYS, Spans, all_of, any_of

# Raft backs off for up to 10s before it tries a peer again, and gossip for up to 30s.
REJOIN_SECONDS = 30.0 + GRACE


def judge_elections(history: History) -> Iterator[Finding]:
    servers = history.servers
    led = any_of(
        Spans([(begun.earliest, ended.at if ended else inf)])
        - history.machines[leader].not_running
        - _alone(history, history.machines[leader])
        for leader, begun, ended in servers.terms
    )
    leaderless = ALWAYS - led
    is_long = any(end - max(start, 0.0) > REJOIN_SECONDS for start, end in leaderless)
    finding = is_long and demand(
        history,
        rules.LEADER_IS_ELECTED,
        "a majority of the servers can reach each other, and have no leader",
        leaderless.between(0.0, inf),
        ("no server led a majority", "there had long been a quorum, and there was still no leader"),
        node=LEADER,
        nodes=servers.names,
        seconds=REJOIN_SECONDS,
        clock=_quorum(history),
    )
    yield from [finding] if finding else (Held(term.leader) for term in servers.terms)


def _quorum(history: History) -> Spans:
    """Returns when a majority was connected, with no server half in touch to upset elections."""
    servers = history.servers
    voting = {
        server: servers.can_write(server) - _rejoining(history, server)
        for server in servers.machines
    }
    return any_of(
        all_of(
            [
                *(voting[server] for server in group),
                *(servers.fit_for_replication(one, other) for one, other in permutations(group, 2)),
                *(_apart(other, group) for other in servers.machines if other not in group),
            ]
        )
        for size in range(servers.majority, len(servers.machines) + 1)
        for group in combinations(servers.machines, size)
    )


def _apart(server: Machine, others: tuple[Machine, ...]) -> Spans:
    ways = [way for other in others for way in ((server, other), (other, server))]
    return server.not_running | all_of(
        opener.link_to(peer.name).throughout(lambda link: link.cut and link.direction == "both")
        for opener, peer in ways
    )


def _alone(history: History, leader: Machine) -> Spans:
    """Returns when the leader surely reached no other server."""
    peers = (peer for peer in history.servers.machines if peer is not leader)
    return all_of(
        peer.not_running | leader.link_to(peer.name).throughout(lambda link: link.cut)
        for peer in peers
    )


def _rejoining(history: History, server: Machine) -> Spans:
    """Returns when a server whose log was destroyed had no vote, until a leader took it in."""
    following = history.servers.forwarding[server.name]
    spans = []
    for hit in history.view(Faults).on(server.name, "destroys-records"):
        stays = (
            start + REJOIN_SECONDS
            for start, end in following.between(hit.end, inf)
            if end - start > REJOIN_SECONDS
        )
        spans.append((hit.start, next(stays, inf)))
    return Spans(spans)
