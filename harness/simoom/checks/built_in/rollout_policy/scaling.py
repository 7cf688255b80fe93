"""Tasks shard their work by `NOMAD_ALLOC_INDEX`, so a lower count must leave the lowest."""

from collections.abc import Iterator

from simoom.checks.breaches import breach
from simoom.checks.built_in.rollout_policy import rules
from simoom.checks.findings import Finding
from simoom.checks.permits.permit import Cause
from simoom.checks.permits.stops import Stops
from simoom.checks.wanted.rollouts import on_hold
from simoom.history.history import History
from simoom.history.objects import Alloc, Job
from simoom.history.records import AllocChanged


def judge_scaling(history: History, job: Job) -> Iterator[Finding]:
    if job.kind != "service":
        return
    for alloc in job.allocs:
        stop = alloc.stopped
        if stop is None or history.view(Stops).causes(alloc) != {Cause.SCALE_DOWN}:
            continue
        peers = [
            peer
            for peer in job.groups[alloc.group]
            if (state := peer.as_of(stop.index - 1)) and state.desired == "run"
        ]
        if not _are_alike(history, peers, stop) or stop.at in on_hold(job):
            continue
        kept = [peer for peer in peers if (peer.as_of(stop.index) or stop).desired == "run"]
        highest = max(kept, key=_number, default=alloc)
        if _number(highest) > _number(alloc):
            claim = f"a lower count stopped {alloc.name}, and kept {highest.name}"
            line = stop.at, f"{alloc} was stopped, with all of its group running"
            yield breach(history, rules.HIGHEST_NAMES_GO, claim, stop, line, of=alloc)


def _are_alike(history: History, peers: list[Alloc], stop: AllocChanged) -> bool:
    """Whether none is broken, moving or outdated, which a scheduler may prefer to stop."""
    states = [state for peer in peers for state in peer.during(stop.earliest - 1, stop.earliest)]
    states = [state for state in states if state.index < stop.index]
    nodes = (history.nodes.get(peer.node_id) for peer in peers)
    return (
        len({peer.name for peer in peers}) == len(peers)
        and len({state.version for state in states}) == 1
        and all(s.status == "running" and not s.migrate and not s.canary for s in states)
        and all(peer.statuses.isdisjoint(("unknown", "lost")) for peer in peers)
        and all(node and (node.as_of(stop.index) or node.first).status == "ready" for node in nodes)
    )


def _number(alloc: Alloc) -> int:
    digits = alloc.name.rpartition("[")[2].removesuffix("]")
    return int(digits) if digits.isdecimal() else 0
