"""What a drain may move before its deadline. It is judged when the server marks the alloc."""

from collections.abc import Iterator

from simoom.checks import stories
from simoom.checks.breaches import breach
from simoom.checks.built_in.drain_policy import rules
from simoom.checks.facts.faults import WRITE_SECONDS
from simoom.checks.facts.releases import is_the_reference, server_is_before
from simoom.checks.facts.room import allocs_by_node, holds_resources
from simoom.checks.findings import Finding
from simoom.checks.graces import ROUNDING_SECONDS
from simoom.checks.permits.permit import Cause
from simoom.checks.permits.stops import Stops
from simoom.checks.rules import BrokenRule
from simoom.checks.wanted.drains import Draining, Drains
from simoom.checks.wanted.stopping import is_wanted, policies_in_force
from simoom.checks.wanted.writes import Writes
from simoom.history.history import History
from simoom.history.objects import Alloc, Job
from simoom.history.records import AllocChanged, NodeChanged

_LINGERING_SECONDS = 2.0


def early_migration(history: History, job: Job, alloc: Alloc) -> Finding | None:
    decision = alloc.when(lambda state: state.migrate)
    if decision is None:  # A stop with no mark is the drain's, if nothing else explains it.
        decision = alloc.stopped if history.view(Stops).causes(alloc) == {Cause.DRAIN} else None
    before = alloc.as_of(decision.index - 1) if decision else None
    if decision is None or before is None or not is_wanted(before):
        return None
    drains = history.view(Drains).on(alloc.node_id, decision.earliest, decision.at)
    if not drains or history.view(Writes).about(alloc.id, "stop-alloc", end=decision.at):
        return None
    broken: BrokenRule | None
    if job.kind == "system" and all(drain.ignores_system for drain in drains):
        broken = rules.DRAIN_TAKES_SYSTEM_LAST, "although the drain ignores system jobs"
    elif any(drain.deadline_from <= decision.at + ROUNDING_SECONDS for drain in drains):
        return None
    elif job.per_node:
        broken = _before_the_others(history, alloc, decision)
    elif job.is_batch:
        broken = rules.DRAIN_SPARES_BATCH, "before the deadline"
    else:
        broken = _too_many_at_once(history, job, alloc, decision)
    if broken is None:
        return None
    return breach(
        history,
        broken[0],
        f"{alloc.name} was drained {broken[1]}",
        decision,
        (drains[-1].start, f"{alloc.node} was drained"),
        (decision.at, f"{alloc} was marked for migration"),
        of=alloc,
        since=drains[-1].start,
    )


def early_completion(history: History, drain: Draining) -> Iterator[Finding]:
    """Finds drains that were complete while an alloc still ran, and might be powered off."""
    for _, over in history.nodes[drain.node_id].stretches(lambda state: state.draining):
        if not isinstance(over, NodeChanged) or over.status != "ready":
            continue
        stood = drain.sure.covers(over.earliest, over.at)
        if not stood or drain.deadline_from <= over.at + ROUNDING_SECONDS:
            continue
        for alloc in history.view(allocs_by_node).get(drain.node_id, ()):
            state, job = alloc.as_of(over.index), alloc.job
            if not (state and state.migrate and job) or job.per_node or alloc.is_gone_by(over.at):
                continue
            lives = (run for run in alloc.runs if run.start < over.earliest)
            run = next((each for each in lives if each.end > over.at + _LINGERING_SECONDS), None)
            if run and state.status in ("pending", "running"):
                claim = f"the drain of {drain.node} was complete while {alloc.name} still ran"
                lines = stories.stopped(alloc), (over.at, "the drain was over"), stories.ended(run)
                yield breach(history, rules.DRAIN_AWAITS_THE_END, claim, over, *lines, of=alloc)


def _before_the_others(history: History, alloc: Alloc, decision: AllocChanged) -> BrokenRule | None:
    waits_for_ends = not server_is_before(history, 1, 6)
    for other in history.view(allocs_by_node)[alloc.node_id]:
        state = other.as_of(decision.index)
        if (
            state is None
            or other.job is None
            or other.job.per_node
            or other.is_gone_by(decision.at)
        ):
            continue
        if holds_resources(state) if waits_for_ends else is_wanted(state) and not state.migrate:
            return rules.DRAIN_TAKES_SYSTEM_LAST, f"while {other.name} had yet to end"
    return None


def _too_many_at_once(
    history: History, job: Job, alloc: Alloc, decision: AllocChanged
) -> BrokenRule | None:
    lately = job.during(decision.earliest - WRITE_SECONDS, decision.at)
    groups = [
        *policies_in_force(alloc, decision),
        *(job.policy(alloc.group, s.version) for s in lately),
    ]
    if any(state.stopped for state in lately):
        return None
    needed = min(
        (g.count - g.migrate.max_parallel if g and g.migrate else 0 for g in groups), default=0
    )
    left = sum(_stays_healthy(history, other, decision) for other in job.groups[alloc.group])
    if left >= needed:
        return None
    return (
        rules.DRAIN_KEEPS_PACE,
        f"although that left {left} healthy, where migrate asks for {needed}",
    )


def _stays_healthy(history: History, alloc: Alloc, decision: AllocChanged) -> bool:
    """Whether the drainer may count the alloc as healthy. It can be a second out of date."""
    now = alloc.as_of(decision.index)
    if now is None or now.migrate:
        return False
    if now.desired != "run" and history.view(Stops).causes(alloc) == {Cause.DRAIN}:
        return False
    lately = alloc.during(decision.earliest - WRITE_SECONDS, decision.at)
    # Nomad documents that a drain waits for health only until `healthy_deadline`.
    enough = (True,) if is_the_reference(history) else (True, False)
    return any(s.healthy in enough and is_wanted(s) and s.index <= decision.index for s in lately)
