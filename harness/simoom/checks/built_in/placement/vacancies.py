"""A placement needs a vacancy in its group, even if the scheduler soon stops the alloc again."""

from collections.abc import Iterator

from simoom.checks.breaches import breach
from simoom.checks.built_in.placement import rules
from simoom.checks.findings import Finding
from simoom.checks.graces import GRACE
from simoom.checks.permits.stops import versions_lately
from simoom.checks.wanted.rollouts import on_hold
from simoom.checks.wanted.stopping import is_wanted
from simoom.history.history import History
from simoom.history.objects import Alloc, Job


def unwanted_placements(history: History, job: Job) -> Iterator[Finding]:
    # A canary runs beside the count, and so does an alloc that has been away, until it is settled.
    peers: dict[tuple[str, str], list[Alloc]] = {}
    for alloc in job.allocs:
        placed, key = alloc.first, (alloc.group, alloc.node_id if job.per_node else "")
        live = [
            other for other in peers.get(key, ()) if is_wanted(other.as_of(placed.index) or placed)
        ]
        counts = is_wanted(placed) and (job.per_node or not placed.canary)
        live = peers[key] = [*live, alloc] if counts else live
        if why := _why_unwanted(history, job, alloc, live):
            line = placed.at, f"{alloc} was placed on {alloc.node}"
            claim = f"{alloc.name} was placed, although {why}"
            yield breach(
                history,
                rules.PLACEMENT_FILLS_A_VACANCY,
                claim,
                placed,
                line,
                of=alloc,
                since=placed.earliest - GRACE,
            )
            return


def _why_unwanted(history: History, job: Job, alloc: Alloc, live: list[Alloc]) -> str | None:
    placed = alloc.first
    versions = versions_lately(job, placed)
    groups = [job.policy(alloc.group, each.version) for each in versions if not each.stopped]
    if not versions:
        return None
    if job.is_template:
        return "its job only launches others"
    if job.removed and job.removed.at + GRACE < placed.earliest:
        return "its job was gone"
    if not (count := max((group.count for group in groups if group), default=0)):
        return "its job wanted none"
    if placed.version < versions[0].version and not on_hold(job).touches(
        placed.earliest - GRACE, placed.at
    ):
        return f"version {placed.version} was outdated"
    if placed.version >= versions[0].version and (own := job.policy(alloc.group, placed.version)):
        count = (
            own.count if own.count and not on_hold(job) else count
        )  # What the plan was made for.
    wanted = 1 if job.per_node else count
    if (
        len(live) > wanted
        and sum(_was_always_there(history, each, alloc) for each in live) > wanted
    ):
        return "its node had one" if job.per_node else f"its group had its count of {count}"
    return None


def _was_always_there(history: History, alloc: Alloc, newcomer: Alloc) -> bool:
    index, node = newcomer.first.index, history.nodes.get(alloc.node_id)
    there = node.between(alloc.first.index, index) if node else ()
    return all(state.status == "ready" for state in there)
