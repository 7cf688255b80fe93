"""What an update may replace, and when."""

from collections.abc import Iterator
from itertools import groupby

from simoom.checks import stories
from simoom.checks.breaches import breach
from simoom.checks.built_in.rollout_policy import rules
from simoom.checks.facts.faults import WRITE_SECONDS
from simoom.checks.facts.releases import goes_by_stagger
from simoom.checks.findings import Finding
from simoom.checks.permits.permit import Cause
from simoom.checks.permits.stops import Stops, successor
from simoom.checks.rules import BrokenRule
from simoom.checks.wanted.rollouts import update_block
from simoom.history.history import History
from simoom.history.objects import Alloc, Job
from simoom.history.policy import Update
from simoom.history.records import AllocChanged, DeploymentChanged

_MOST_TOLD = 6

Replaced = tuple[Alloc, AllocChanged]  # An alloc that was stopped for an update, and its stop.


def judge_replacements(history: History, job: Job) -> Iterator[Finding]:
    stops = history.view(Stops)
    for name, allocs in job.groups.items():
        by_version: dict[int, list[Replaced]] = {}
        for alloc in allocs:
            stop = alloc.stopped
            before = alloc.as_of(stop.index - 1) if stop else None
            if stop is None or before is None or before.status not in ("pending", "running"):
                continue
            new = successor(alloc)
            if not (causes := stops.causes(alloc)) and new and new.first.version > before.version:
                yield _needless_restart(history, job, alloc, stop, new)
            elif causes == {Cause.UPDATE} and not new and not job.per_node:
                claim = f"{alloc.name} was stopped for an update, with no successor placed"
                yield breach(
                    history,
                    rules.UPDATE_NEEDS_A_SUCCESSOR,
                    claim,
                    stop,
                    stories.stopped(alloc),
                    of=alloc,
                )
            elif new and causes - ({Cause.RECONNECT} if job.per_node else set()) == {Cause.UPDATE}:
                by_version.setdefault(new.first.version, []).append((alloc, stop))
        for version, replaced in by_version.items():
            update = update_block(job, name, version)
            # Format 1 does not say how a system job is paced.
            if update and (job.kind == "service" or update.stagger is not None):
                yield from _judge_version(history, job, version, update, replaced)


def _needless_restart(
    history: History, job: Job, alloc: Alloc, stop: AllocChanged, new: Alloc
) -> Finding:
    version = job.submissions.get(new.first.version, job.last)
    return breach(
        history,
        rules.IN_PLACE_STOPS_NOTHING,
        f"{alloc.name} was replaced, although version {version.version} needs no restart",
        stop,
        (version.at, f"{job.id} got version {version.version}, with the same tasks"),
        stories.stopped(alloc),
        of=alloc,
        since=version.earliest,
    )


def _judge_version(
    history: History, job: Job, version: int, update: Update, replaced: list[Replaced]
) -> Iterator[Finding]:
    by_stagger = goes_by_stagger(history, job, version)
    deployments = [each for each in job.deployments if each.first.version == version]
    under_way: list[Replaced] = []
    for _, batch in groupby(
        sorted(replaced, key=lambda pair: pair[1].index), lambda pair: pair[1].index
    ):
        together = list(batch)
        alloc, stop = together[-1]
        states = [state for each in deployments if (state := each.as_of(stop.index - 1))]
        was_deployed = any(state.status == "successful" for state in states)
        if was_deployed and not job.per_node:
            return  # What comes back after that is replaced at once.
        if by_stagger:
            stagger = update.stagger or 0.0
            under_way = [p for p in under_way if stop.at + WRITE_SECONDS < p[1].earliest + stagger]
        else:
            under_way = [
                pair for pair in under_way if _is_unproven(job, pair[0], version, alloc, stop)
            ]
        under_way += together
        broken = _after_failure(states, stop)
        if not (by_stagger or any(each.first.index <= stop.index for each in deployments)):
            broken = rules.ROLLOUT_KEEPS_PACE, "with no deployment to watch its successor's health"
        if update.canary and not was_deployed:
            broken = broken or _before_promotion(job, states, together)
        if len(under_way) > update.max_parallel and (update.stagger or not by_stagger):
            others = f"{len(under_way) - 1} more were being replaced"
            too_many = f"while {others}, under a max_parallel of {update.max_parallel}"
            broken = broken or (rules.ROLLOUT_KEEPS_PACE, too_many)
        if broken:
            submitted = job.submissions[version]
            yield breach(
                history,
                broken[0],
                f"{alloc.name} was replaced {broken[1]}",
                stop,
                (submitted.at, f"{job.id} got version {version}"),
                *((s.at, f"its deployment was {s.status}") for s in states if s.status == "failed"),
                *(stories.stopped(other) for other, _ in under_way[-_MOST_TOLD:]),
                of=alloc,
                since=submitted.earliest,
            )
            return


def _is_unproven(job: Job, old: Alloc, version: int, next_old: Alloc, stop: AllocChanged) -> bool:
    """Whether the old alloc's successor was still awaited, and none had been healthy."""
    successors = [new for new in old.slot[old.turn + 1 :] if new.first.version == version]
    states = [state for new in successors for state in new.between(0, stop.index)]
    if any(state.healthy and state.deployment for state in states):
        return False
    awaited = ("pending", "running") if job.per_node else ("pending", "running", "failed")
    newest = successor(next_old)
    return any(
        (state := new.as_of(stop.index))
        and state.desired == "run"
        and state.status in awaited
        and (newest is None or state.deployment == newest.first.deployment)
        for new in successors
    )


def _after_failure(states: list[DeploymentChanged], stop: AllocChanged) -> BrokenRule | None:
    # A plan that was on its way may cross the failure.
    if states and states[-1].status == "failed" and stop.earliest > states[-1].at + WRITE_SECONDS:
        return rules.FAILURE_ENDS_ROLLOUT, "after its deployment had failed"
    return None


def _before_promotion(
    job: Job, states: list[DeploymentChanged], together: list[Replaced]
) -> BrokenRule | None:
    group = together[0][0].group
    if any((own := state.groups.get(group)) and own.promoted for state in states):
        return None
    if job.per_node and all((new := successor(old)) and new.first.canary for old, _ in together):
        return None
    return rules.CANARIES_COME_FIRST, "before any canary was promoted"
