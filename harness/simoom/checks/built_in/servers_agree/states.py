"""What each server says that it holds, set against what the leader does.

The servers are asked one after another, so a difference may be a write in between. Only one that
stands unchanged from round to round is a server's own.
"""

from collections.abc import Iterator
from typing import NamedTuple

from simoom.checks.built_in.servers_agree import rules
from simoom.checks.built_in.servers_agree.elections import REJOIN_SECONDS
from simoom.checks.findings import Finding, Held, Undecided
from simoom.checks.obligations import demand
from simoom.history.history import History
from simoom.history.records import ServerHolds
from simoom.history.spans import all_of

_Round = list[ServerHolds]


class _Difference(NamedTuple):
    server: str
    about: str
    word: str | None = None


def judge_states(history: History) -> Iterator[Finding]:
    rounds: dict[int, _Round] = {}
    for holds in history.of(ServerHolds):
        rounds.setdefault(holds.round, []).append(holds)
    if not rounds:
        if history.end and history.steps:
            yield Undecided("the servers were never asked what they hold")
        return
    *earlier, last = rounds.values()
    standing = dict(_differences(last))
    since = dict.fromkeys(standing, max(holds.at for holds in last))
    unbroken = set(standing)
    for answers in reversed(earlier):
        unbroken &= dict(_differences(answers)).keys()
        since |= dict.fromkeys(unbroken, max(holds.at for holds in answers))
    for holds in last:
        own = sorted(
            (since[each], standing[each]) for each in standing if each.server == holds.node
        )
        yield _judge(history, last, holds, *own[0]) if own else Held(holds.node)


def _judge(
    history: History, answers: _Round, own: ServerHolds, since: float, claim: str
) -> Finding:
    servers = history.servers
    running = [history.machines[holds.node] for holds in answers]
    healed = all_of(
        servers.can_write(one) & servers.fit_for_replication(one, other)
        for one in running
        for other in running
        if other is not one
    )
    if len(running) < servers.majority:
        return Undecided("too few servers ran at the end to have a leader")
    finding = demand(
        history,
        rules.SERVERS_HOLD_THE_SAME,
        claim,
        [(since, own.earliest)],
        (f"the servers were asked, and {claim}", "they had long been in touch, and still differed"),
        nodes=servers.names,
        seconds=REJOIN_SECONDS,
        clock=healed,
    )
    until = max(since + REJOIN_SECONDS, own.at) + 1
    return finding or Undecided(f"the record ends too soon to tell whether {claim} for good", until)


def _differences(answers: _Round) -> Iterator[tuple[_Difference, str]]:
    leaders = [holds for holds in answers if holds.leader == holds.node]
    for holds in answers:
        name = holds.node
        if not holds.answered:
            yield _Difference(name, "answer"), f"{name} does not say what it holds"
        elif not leaders or holds.leader != leaders[0].node:
            view = f"takes {holds.leader} for the leader" if holds.leader else "knows no leader"
            other = f", while {leaders[0].node} leads" if leaders else ""
            yield _Difference(name, "leader", holds.leader), f"{name} {view}{other}"
        else:
            yield from _in_objects(holds, leaders[0])


def _in_objects(holds: ServerHolds, leader: ServerHolds) -> Iterator[tuple[_Difference, str]]:
    for kind, own, led in (
        ("job", holds.jobs, leader.jobs),
        ("node", holds.nodes, leader.nodes),
        ("alloc", holds.allocs, leader.allocs),
    ):
        for id in sorted({id for id, _ in own.items() ^ led.items()}):
            words = [f"has it as {each[id]}" if id in each else "lacks it" for each in (own, led)]
            claim = f"the servers differ on the {kind} {id}: {holds.node} {words[0]}"
            yield _Difference(holds.node, id, own.get(id)), f"{claim}, and the leader {words[1]}"
