"""As many canaries as the job asks for: no more, and no fewer."""

from collections.abc import Iterator
from math import ceil

from simoom.checks.breaches import breach
from simoom.checks.built_in.rollout_policy import rules
from simoom.checks.facts.room import Room
from simoom.checks.findings import Finding
from simoom.checks.graces import Graces
from simoom.checks.obligations import demand
from simoom.checks.permits.updates import may_replace
from simoom.checks.wanted.occupancy import Occupancy, stop_on_client_wait
from simoom.checks.wanted.rollouts import Deployment, unpromoted, update_block
from simoom.history.history import History
from simoom.history.objects import Alloc, Job
from simoom.history.spans import Spans, crowded


def judge_canaries(history: History, job: Job) -> Iterator[Finding | None]:
    for name, allocs in job.groups.items():
        canaries = [alloc for alloc in allocs if alloc.first.canary]
        for canary in canaries:
            if why := _why_not_asked(history, job, canary, canaries):
                claim = f"a canary of {job.id}.{name} was placed, although {why}"
                line = canary.first.at, f"{canary} was placed on {canary.node}"
                since = job.submissions.get(canary.first.version, canary.first).earliest
                yield breach(
                    history,
                    rules.CANARIES_ARE_ASKED,
                    claim,
                    canary.first,
                    line,
                    of=canary,
                    since=since,
                )
        for deployment in job.deployments:
            yield from _beside_the_canaries(history, job, name, deployment)
            if not job.per_node:
                yield _too_few(history, job, name, deployment, canaries)


def _why_not_asked(history: History, job: Job, canary: Alloc, canaries: list[Alloc]) -> str | None:
    placed = canary.first
    version = job.submissions.get(placed.version)
    if version is None:
        return None
    update = update_block(job, canary.group, placed.version)
    asked = update.canary if update else 0
    if job.per_node:
        asked = ceil(
            asked * sum(n.first.index <= placed.index for n in history.nodes.values()) / 100
        )
    live = {
        id(other.slot)
        for other in canaries
        if (state := other.as_of(placed.index))
        and (state.version, state.canary, state.desired) == (placed.version, True, "run")
        and state.status in ("pending", "running")
    }
    # A system canary that comes back keeps its node, beside the one that made up for it.
    returned = job.per_node and any(
        (state.status, state.version) == ("unknown", placed.version)
        for other in canaries
        for state in other.between(0, placed.index)
    )
    if len(live) > asked and not returned:
        return f"its update asks for {asked}"
    older = (
        a for a in job.groups[canary.group] if not a.stopped or a.stopped.index > version.index
    )
    if not any(may_replace(history, job, version, alloc, placed) for alloc in older):
        return f"version {placed.version} needs no restart"
    return None


def _beside_the_canaries(
    history: History, job: Job, name: str, deployment: Deployment
) -> Iterator[Finding]:
    """Finds allocs of the new version that are no canaries, and came before the promotion."""
    version = deployment.first.version
    group = job.policy(name, version)
    if group is None or not (group.update and group.update.canary):
        return
    for alloc in job.groups[name]:
        placed = alloc.first
        state = deployment.as_of(placed.index) if placed.version == version else None
        if placed.canary or state is None or name not in unpromoted(job, state):
            continue
        if job.per_node and not alloc.turn:  # A node that is new has no version to get back.
            continue
        # A system canary took its node's place, so its own version is what the node had.
        earlier = (old for old in alloc.slot[: alloc.turn] if job.per_node or not old.last.canary)
        before = (old.policy(old.first.at) for old in earlier)
        if all(old and old.fingerprint != group.fingerprint for old in before):
            claim = f"{alloc.name} got version {version} before any canary was promoted"
            lines = (
                (deployment.first.at, "the deployment began"),
                (placed.at, f"{alloc} was placed, as no canary"),
            )
            yield breach(history, rules.CANARIES_COME_FIRST, claim, placed, *lines, of=alloc)


def _too_few(
    history: History, job: Job, name: str, deployment: Deployment, canaries: list[Alloc]
) -> Finding | None:
    graces, version = history.view(Graces), job.submissions.get(deployment.first.version)
    update = update_block(job, name, deployment.first.version)
    if version is None or update is None or not update.canary:
        return None
    short = deployment.surely(lambda s: s.status == "running" and name in unpromoted(job, s))
    if not graces.lasting(short):
        return None
    occupancy = Occupancy(history, job)
    own = [alloc for alloc in canaries if alloc.first.version == version.version]
    short -= crowded([span for alloc in own for span in occupancy.of(alloc)], update.canary - 1)
    short -= Spans(
        span for alloc in job.groups[name] for span in stop_on_client_wait(history, alloc)
    )
    if not graces.lasting(short) or (group := job.policy(name, version.version)) is None:
        return None
    short &= history.view(Room).anywhere(job, version, group)
    claim = f"{job.id}.{name} stays short of its {update.canary} canaries"
    told = "another canary was due, and there was room for it", "none had been placed"
    return demand(history, rules.CANARIES_ARE_PLACED, claim, short, told, of=job)
