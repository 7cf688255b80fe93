"""What a drain must move, and when."""

from collections.abc import Iterator
from math import inf

from simoom.checks.built_in.drain_policy import rules
from simoom.checks.facts.room import allocs_by_node, holds_resources
from simoom.checks.findings import Finding
from simoom.checks.graces import Graces
from simoom.checks.obligations import demand
from simoom.checks.wanted.drains import Draining, Drains
from simoom.checks.wanted.stopping import is_live
from simoom.history.history import History
from simoom.history.objects import Alloc, Job
from simoom.history.records import AllocChanged
from simoom.history.spans import Span, Spans, crowded


def stalls(history: History, drain: Draining) -> Iterator[Finding | None]:
    graces, node = history.view(Graces), history.nodes[drain.node_id]
    if not graces.lasting(drain.sure):
        return
    allocs = [
        (alloc, alloc.job)
        for alloc in history.view(allocs_by_node).get(drain.node_id, ())
        if alloc.job and not (drain.ignores_system and alloc.job.per_node)
    ]
    ready = drain.sure & node.surely(lambda state: state.status == "ready")
    over = node.surely(lambda state: not state.draining)
    others = Spans(
        span
        for alloc in history.view(allocs_by_node).get(drain.node_id, ())
        if alloc.job is None or alloc.job.kind != "system"
        for span in alloc.possibly(holds_resources)
    )
    for alloc, job in allocs:
        staying = alloc.surely(is_live) & ready
        if not graces.lasting(staying):
            continue
        claim = f"{alloc.name} stays on {drain.node} past the deadline of its drain"
        told = "the drain's deadline had passed", f"{alloc} was still wanted there"
        overdue = staying.between(drain.deadline_by, inf)
        yield demand(history, rules.DRAIN_MEETS_DEADLINE, claim, overdue, told, of=alloc)
        if called_off := staying & alloc.surely(lambda state: not state.migrate) & over:
            claim = f"the drain of {drain.node} is over, but {alloc.name} is still there"
            told = f"{drain.node} was not draining", f"{alloc} was still wanted there"
            yield demand(history, rules.DRAIN_GOES_ON, claim, called_off, told, of=alloc)
        if not job.is_batch:
            free = staying - others if job.per_node else staying & _may_move(history, job, alloc)
            claim = f"the drain of {drain.node} does not move {alloc.name}"
            told = "nothing held the drain back", f"{alloc} was still wanted there"
            yield demand(history, rules.DRAIN_GOES_ON, claim, free, told, of=alloc)
    empty = ready & node.surely(lambda state: state.draining)
    if graces.lasting(empty):
        empty -= others | Spans(
            span for alloc, _ in allocs for span in alloc.possibly(holds_resources)
        )
        told = f"{drain.node} had nothing left to move", "it was still draining"
        claim = f"the drain of {drain.node} does not end"
        yield demand(history, rules.DRAIN_GOES_ON, claim, empty, told, nodes=[drain.node])


def _may_move(history: History, job: Job, alloc: Alloc) -> Spans:
    """Returns when the group surely had a healthy alloc to spare, and no other was migrating."""

    def is_healthy(state: AllocChanged) -> bool:
        return is_live(state) and bool(state.healthy) and not (state.migrate or state.canary)

    group_allocs = job.groups[alloc.group]
    healthy = [span for other in group_allocs for span in other.surely(is_healthy)]
    spare: list[Span] = []
    for version, era in job.eras:
        groups = [job.policy(alloc.group, version.version), *alloc.policies()]
        needed = max(
            g.count - g.migrate.max_parallel if g and g.migrate else len(healthy) for g in groups
        )
        spare += crowded(healthy, needed).between(*era) if needed >= 0 else [era]
    # A turn that went to another alloc is not this one's, so the wait starts again.
    drains = history.view(Drains)
    marks = (
        other.when(lambda s: s.migrate)
        for other in group_allocs
        if other is not alloc and drains.on(other.node_id)
    )
    return Spans(spare) - Spans((mark.earliest, mark.at + 1e-6) for mark in marks if mark)
