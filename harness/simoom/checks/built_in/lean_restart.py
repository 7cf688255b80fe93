"""A restarted agent that takes up all its finished allocs again is slow to start new work.

See https://github.com/hashicorp/nomad/issues/20354. No process shows it, so this check reads what
the agent itself says that it holds.
"""

from collections.abc import Iterator

from simoom.checks import stories
from simoom.checks.facts.contact import LEADER
from simoom.checks.facts.faults import Faults
from simoom.checks.findings import Finding, Held, Violated
from simoom.checks.rules import permit
from simoom.checks.wanted.writes import Writes
from simoom.history.history import History
from simoom.history.objects import Alloc
from simoom.history.records import AgentChanged, AgentHolds

_MOST_ALLOCS_KEPT = 50  # Above this an agent collects unasked.

COLLECTED_STAYS_GONE = permit(
    "An agent does not take up finished allocs that it has already collected.",
    "Unless their directories were wiped, or its records rolled back",
)


def lean_restart(history: History) -> Iterator[Finding]:
    """A restarted agent does not take up finished allocs that it had collected."""
    by_node: dict[str, list[AgentHolds]] = {}
    for holds in history.of(AgentHolds):
        by_node.setdefault(holds.node, []).append(holds)
    for node, answers in by_node.items():
        yield from _judge_node(history, history.view(_by_node).get(node, []), answers)


def _judge_node(
    history: History, allocs: list[Alloc], answers: list[AgentHolds]
) -> Iterator[Finding]:
    """Judges each restart of one agent, following which finished allocs it has collected."""
    unfinished = sorted((a for a in allocs if a.runs), key=lambda a: -a.runs[-1].gone_by)
    finished: list[Alloc] = []
    gone: dict[Alloc, AgentHolds] = {}
    for holds in answers:
        while unfinished and unfinished[-1].runs[-1].gone_by <= holds.earliest:
            finished.append(unfinished.pop())
        directories = set(holds.directories)
        for alloc in finished:
            if alloc.id not in directories and not _was_wiped(history, alloc, holds):
                gone[alloc] = holds
        finished = [alloc for alloc in finished if alloc.id in directories]
        if holds.after == "start" and (finding := _judge_start(history, holds, gone)):
            yield finding


def _collected_nothing_since(history: History, start: AgentChanged, holds: AgentHolds) -> bool:
    """Whether no collection ran since the start, so a missing directory was missing before."""
    writes = history.view(Writes)
    if any(writes.collections(node, start.earliest, holds.at) for node in (start.node, LEADER)):
        return False
    allocs = history.view(_by_node).get(start.node, [])
    if len(allocs) <= _MOST_ALLOCS_KEPT:
        return True
    last_change = max(alloc.last.at for alloc in allocs)
    put_off = history.machine(start.node).full.touches(last_change, holds.at)
    return last_change < start.earliest and not put_off


def _by_node(history: History) -> dict[str, list[Alloc]]:
    allocs: dict[str, list[Alloc]] = {}
    for alloc in history.allocs.values():
        allocs.setdefault(alloc.node, []).append(alloc)
    return allocs


def _was_wiped(history: History, alloc: Alloc, holds: AgentHolds) -> bool:
    """Whether a fault, and not the agent, may have removed the alloc's directory."""
    return bool(
        history.view(Faults).on(holds.node, "removes-directories", alloc.first.earliest, holds.at)
    )


def _judge_start(
    history: History, holds: AgentHolds, gone: dict[Alloc, AgentHolds]
) -> Finding | None:
    start = history.machine(holds.node).start_before(holds.at)
    if start is None:
        return None
    # A rollback brings back the agent's own record of an alloc.
    rollbacks = history.view(Faults).on(holds.node, "restores-old-records", end=holds.at)
    rolled_back = max((hit.end for hit in rollbacks), default=-1.0)
    undisturbed = _collected_nothing_since(history, start, holds)

    def is_at_stake(alloc: Alloc) -> bool:
        state = alloc.at(start.earliest)
        return (
            (undisturbed or gone[alloc].at <= start.earliest)
            and state is not None
            and state.status in ("complete", "failed")
            and alloc.first.earliest > rolled_back
            and not (alloc.removed and alloc.removed.at < start.earliest)
        )

    held = (history.allocs[id] for id in holds.runners if id in history.allocs)
    taken = [alloc for alloc in held if alloc in gone and is_at_stake(alloc)]
    if not taken:
        return Held(holds.node) if any(map(is_at_stake, reversed(gone))) else None
    how_many = "1 finished alloc" if len(taken) == 1 else f"{len(taken)} finished allocs"
    seen = gone[taken[0]]
    story = stories.story(
        stories.ended(taken[0].runs[-1]),
        (seen.at, f"the agent had collected {taken[0]}") if seen is not holds else None,
        (start.at, f"the agent on {holds.node} started again"),
        (holds.at, f"it had a runner for {how_many} whose directory had been removed"),
    )
    claim = f"the restarted agent on {holds.node} took up {how_many} that it had collected"
    return Violated(
        holds.at,
        claim,
        story,
        COLLECTED_STAYS_GONE.promise,
        tuple(alloc.id for alloc in taken),
    )
