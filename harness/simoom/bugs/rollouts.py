"""Bugs in updates, scaling, drains and placement."""

from collections.abc import Iterator

from msgspec.structs import replace

from simoom.bugs.bug import Bug, Report, Risk
from simoom.bugs.evidence import Evidence
from simoom.checks.built_in import no_needless_stop
from simoom.checks.built_in.converges import rules as converges
from simoom.checks.built_in.drain_policy import rules as drain_policy
from simoom.checks.built_in.no_duplicates import rules as no_duplicates
from simoom.checks.built_in.placement import rules as placement
from simoom.checks.built_in.rollout_policy import rules as rollout_policy
from simoom.checks.facts.faults import WRITE_SECONDS
from simoom.checks.facts.room import holds_resources
from simoom.checks.graces import GRACE
from simoom.checks.wanted.stopping import is_live
from simoom.history.policy import GroupPolicy
from simoom.history.records import DeploymentChanged, JobChanged

_BROKEN_BY_A_STALLED_UPDATE = (
    converges.WORK_IS_PLACED,
    rollout_policy.UPDATE_REACHES_ALL,
    rollout_policy.DEPLOYMENT_MOVES_ON,
    rollout_policy.HEALTH_IS_REPORTED,
    rollout_policy.ROLLOUT_KEEPS_PACE,
)
_BROKEN_BY_AN_UNKNOWN_CANARY = (
    rollout_policy.UPDATE_NEEDS_A_SUCCESSOR,
    rollout_policy.CANARIES_COME_FIRST,
    no_needless_stop.KILL_HAS_A_PERMIT,
    no_duplicates.COPIES_ARE_ENDED,
)


def _has_update_block(group: GroupPolicy) -> bool:
    return group.update is not None and group.update.max_parallel > 0


def _latest(seen: Evidence) -> JobChanged | None:
    return seen.job.at(seen.at) if seen.job else None


def _deployments(seen: Evidence) -> list[DeploymentChanged]:
    """Those of its job, oldest first, as they stood at the time of the violation."""
    states = (each.at(seen.at) for each in seen.job.deployments) if seen.job else ()
    return sorted(filter(None, states), key=lambda state: state.version)


def _system_update_ignores_its_failure(seen: Evidence) -> bool:
    latest, deployments = _latest(seen), _deployments(seen)
    return (
        seen.job_kind == "system"
        and seen.breaks(rollout_policy.FAILURE_ENDS_ROLLOUT, rollout_policy.ROLLOUT_KEEPS_PACE)
        and latest is not None
        and any((d.version, d.status) == (latest.version, "failed") for d in deployments)
    )


def _system_update_gets_no_deployment(seen: Evidence) -> bool:
    latest, deployments = _latest(seen), _deployments(seen)
    return (
        seen.job_kind == "system"
        and seen.breaks(*_BROKEN_BY_A_STALLED_UPDATE)
        and latest is not None
        and any(d.version < latest.version and d.status == "failed" for d in deployments[-1:])
    )


def _system_update_meets_an_old_client(seen: Evidence) -> bool:
    if seen.job_kind != "system" or not seen.breaks(*_BROKEN_BY_A_STALLED_UPDATE):
        return False
    states = (node.at(seen.at) for node in seen.history.nodes.values())
    offers = (state.offer for state in states if state and state.offer)
    releases = (offer.attributes.get("attr.nomad.version", "") for offer in offers)
    return any(release.split(".")[:2] in _BEFORE_1_11 for release in releases)


_BEFORE_1_11 = [["1", str(minor)] for minor in range(11)]


def _system_update_ignores_its_pause(seen: Evidence) -> bool:
    return seen.job_kind == "system" and seen.breaks(rollout_policy.PAUSE_HOLDS)


def _fails_while_paused(seen: Evidence) -> bool:
    """The rule describes this bug and nothing else."""
    return seen.breaks(rollout_policy.PAUSE_STOPS_THE_CLOCK)


def _scale_down_keeps_a_failed_alloc(seen: Evidence) -> bool:
    for alloc in seen.allocs_if_it_breaks(no_needless_stop.KILL_HAS_A_PERMIT):
        if alloc.job and (stop := alloc.stopped) and seen.count_fell(alloc.group, stop.index):
            others = (other.as_of(stop.index) for other in alloc.job.groups[alloc.group])
            return any(s and (s.desired, s.status) == ("run", "failed") for s in others)
    return False


def _only_affinities_changed(seen: Evidence) -> bool:
    for alloc in seen.allocs_if_it_breaks(
        rollout_policy.IN_PLACE_STOPS_NOTHING, no_needless_stop.KILL_HAS_A_PERMIT
    ):
        old, latest = alloc.policy(seen.at), _latest(seen)
        new = seen.job.policy(alloc.group, latest.version) if seen.job and latest else None
        if old and new and old.affinities != new.affinities:
            return replace(old, affinities=new.affinities, count=new.count) == new
    return False


def _another_eval_hurries_a_system_update(seen: Evidence) -> bool:
    if seen.job_kind != "system" or not seen.breaks(rollout_policy.ROLLOUT_KEEPS_PACE):
        return False
    placing = (new.first.eval for alloc in seen.allocs for new in alloc.slot[alloc.turn + 1 :][:1])
    evals = (seen.history.evals.get(id or "") for id in placing)
    return not _deployments(seen) and any(
        each and each.first.triggered_by not in ("job-register", "rolling-update") for each in evals
    )


def _two_nodes_drain(seen: Evidence) -> bool:
    states = (node.during(seen.at - GRACE, seen.at) for node in seen.history.nodes.values())
    draining = sum(any(state.draining for state in each) for each in states)
    return seen.breaks(drain_policy.DRAIN_KEEPS_PACE) and draining > 1


def _drain_ends_on_the_stop(seen: Evidence) -> bool:
    return any(
        alloc.stopped and alloc.stopped.earliest <= seen.at and not alloc.replacements
        for alloc in seen.allocs_if_it_breaks(drain_policy.DRAIN_AWAITS_THE_END)
    )


def _drain_waits_for_allocs_that_were_stopping(seen: Evidence) -> bool:
    """The last alloc to end on the node had been stopped by something other than this drain."""
    if seen.allocs or not seen.node or not seen.breaks(drain_policy.DRAIN_GOES_ON):
        return False
    for node in seen.history.machine(seen.node).nodes:
        drains = [began for began, _ in node.stretches(lambda s: s.draining) if began.at < seen.at]
        there = (alloc for alloc in seen.history.allocs.values() if alloc.node_id == node.first.id)
        ends = {
            alloc: end
            for alloc in there
            for _, end in alloc.possibly(holds_resources).between(0.0, seen.at)
        }
        last = [alloc for alloc, end in ends.items() if end + WRITE_SECONDS >= max(ends.values())]
        states = (alloc.as_of(began.index) for alloc in last for began in drains[-1:])
        if any(s and s.desired != "run" and s.status in ("pending", "running") for s in states):
            return True
    return False


def _sticky_originals(seen: Evidence) -> Iterator[int]:
    """The versions of the originals that an unsuitable placement followed to their node."""
    for alloc in seen.allocs_if_it_breaks(placement.NODE_SUITS):
        group, original = alloc.policy(seen.at), alloc.replaces
        if group and group.ephemeral_disk and original and original.node == alloc.node:
            yield original.first.version


def _follows_its_disk_into_the_old_pool(seen: Evidence) -> bool:
    job, latest = seen.job, _latest(seen)
    return any(
        job
        and latest
        and version in job.submissions
        and job.submissions[version].pool != latest.pool
        for version in _sticky_originals(seen)
    )


def _is_overbooked(seen: Evidence, node_id: str, moment: float) -> bool:
    """Whether the allocs that are still stopping there leave too few ports or too little room."""
    node = seen.history.nodes.get(node_id)
    offer = state.offer if node and (state := node.at(moment)) else None
    groups = [
        group
        for alloc in seen.history.allocs.values()
        if alloc.node_id == node_id and (group := alloc.policy(moment))
        if any(map(holds_resources, alloc.during(moment - WRITE_SECONDS, moment)))
        if alloc.first.at < moment and not alloc.is_gone_by(moment)
    ]
    ports = [port for group in groups for port in group.static_ports]
    tasks = [task for group in groups for task in group.tasks]
    cpu, memory = sum(task.cpu for task in tasks), sum(task.memory for task in tasks)
    is_full = offer is not None and (cpu > offer.cpu or memory > offer.memory)
    return is_full or len(set(ports)) < len(ports)


def _update_in_place_meets_an_overbooked_node(seen: Evidence) -> bool:
    allocs = seen.allocs_if_it_breaks(
        rollout_policy.IN_PLACE_STOPS_NOTHING, no_needless_stop.KILL_HAS_A_PERMIT
    )
    for canary in seen.allocs_if_it_breaks(rollout_policy.CANARIES_ARE_ASKED):
        allocs = canary.job.groups[canary.group] if canary.job else []
    latest = _latest(seen)
    return latest is not None and any(
        state.version < latest.version and _is_overbooked(seen, alloc.node_id, moment)
        for alloc in allocs
        # A needless stop is found at the signal, which a `shutdown_delay` puts off.
        for moment in [min(seen.at, alloc.stopped.at) if alloc.stopped else seen.at]
        for state in alloc.during(moment - WRITE_SECONDS, moment)[:1]
        if is_live(state)
    )


def _failed_after_it_was_healthy(seen: Evidence) -> bool:
    """It failed during its deployment, which has since succeeded without it."""
    successful = {each.id: each for each in _deployments(seen) if each.status == "successful"}
    return seen.job_kind == "service" and any(
        (state.desired, state.status, state.healthy) == ("run", "failed", True)
        and state.deployment in successful
        and failed.index < successful[state.deployment].index
        for alloc in seen.allocs_if_it_breaks(converges.WORK_IS_PLACED)
        if (state := alloc.at(seen.at)) and (failed := alloc.first_called("failed"))
    )


def _an_unknown_canary_counts(seen: Evidence) -> bool:
    """An alloc was stopped, or placed as a canary, in the write that marked a canary unknown."""
    if not seen.job or not seen.breaks(*_BROKEN_BY_AN_UNKNOWN_CANARY):
        return False
    canaries = (alloc.first_called("unknown") for alloc in seen.job.allocs)
    writes = {mark.index for mark in canaries if mark and mark.canary}
    return any(
        (alloc.stopped and alloc.stopped.index in writes)
        or (alloc.first.canary and alloc.first.index in writes)
        for alloc in seen.allocs
    )


def _scaled_version_is_born_stable(seen: Evidence) -> bool:
    """The failed version, or the one that it went back to, was stable before it was deployed."""
    job, latest = seen.job, _latest(seen)
    if job is None or latest is None or seen.allocs:
        return False
    if not seen.breaks(rollout_policy.FAILURE_IS_UNDONE, rollout_policy.REVERT_IS_ASKED):
        return False
    scales = [w for w in seen.history.writes if (w.verb, w.subject) == ("scale", job.id)]
    return any(
        born.stable and born.groups == latest.groups and born.version <= latest.version
        for born in job.submissions.values()
        if any(scale.start <= born.at <= scale.end + WRITE_SECONDS for scale in scales)
    )


def _failed_deployment_was_collected(seen: Evidence) -> bool:
    latest = _latest(seen)
    if not (seen.job and latest and seen.breaks(rollout_policy.CANARIES_COME_FIRST)):
        return False
    return any(
        (each.last.version, each.last.status) == (latest.version, "failed")
        for each in seen.job.deployments
        if each.removed and each.removed.earliest <= seen.at
    )


BUGS = (
    Bug(
        "scale-down-drops-the-failed-alloc",
        "Scaling down stops a healthy alloc and keeps one that has failed",
        Report(27906),
        _scale_down_keeps_a_failed_alloc,
        Risk(
            "goes down",
            "in part, if it is scaled down while one copy has failed: a healthy one is stopped",
            kinds=("service",),
            needs=lambda group: group.count > 1,
        ),
    ),
    Bug(
        "port-handover-restarts-no-neighbour",
        "While one job's static port passes to the successor of a stopping alloc, nothing fits "
        "on that node. So another job's update in place, such as a new count, stops its tasks",
        Report(18509, is_only_alike=True),
        _update_in_place_meets_an_overbooked_node,
        Risk(
            "goes down",
            "if it is scaled while a static port on its node passes from one alloc to the next",
            kinds=("service", "batch"),
        ),
    ),
    Bug(
        "healthy-alloc-that-fails-is-replaced",
        "An alloc that fails during its deployment, after it was healthy, is not rescheduled. The "
        "deployment succeeds, and the group stays short",
        None,
        _failed_after_it_was_healthy,
        Risk(
            "goes down",
            "in part, if a healthy copy fails before its deployment has ended: it is not replaced",
            "reschedule",
            ("service",),
            lambda group: _has_update_block(group) and group.count > 1,
        ),
    ),
    Bug(
        "unknown-canary-keeps-the-old-version",
        "When a canary's node disconnects, an alloc of the old version is stopped before "
        "any promotion. The new canary can get a name that is taken, and then runs twice",
        Report(12503, is_only_alike=True),
        _an_unknown_canary_counts,
        Risk(
            "goes down",
            "in part, if a canary's node is cut off: a copy of the old version is stopped",
            kinds=("service",),
            needs=lambda group: (
                group.disconnect.lost_after and group.update and group.update.canary
            ),
        ),
    ),
    Bug(
        "failed-system-rollout-stops",
        "A system job's update goes on after its deployment has failed",
        None,
        _system_update_ignores_its_failure,
        Risk(
            "goes down",
            "on further nodes, since an update goes on after its deployment has failed",
            "update",
            ("system",),
            _has_update_block,
        ),
    ),
    Bug(
        "paused-system-rollout-stops",
        "A system job's update goes on while its deployment is paused",
        None,
        _system_update_ignores_its_pause,
        Risk(
            "goes down",
            "on further nodes, since an update goes on while its deployment is paused",
            "update",
            ("system",),
            _has_update_block,
        ),
    ),
    Bug(
        "paused-deployment-outlasts-its-deadline",
        "A paused deployment fails at its `progress_deadline`",
        Report(27804, "pull"),
        _fails_while_paused,
        Risk(
            "is out of date",
            "if its deployment is paused past progress_deadline, and so fails",
            kinds=("service",),
            needs=_has_update_block,
        ),
    ),
    Bug(
        "failed-scale-is-reverted",
        "A version that `job scale` makes is stable before it is deployed, so `auto_revert` does "
        "nothing when its deployment fails",
        Report(27832, "pull", is_only_alike=True),
        _scaled_version_is_born_stable,
    ),
    Bug(
        "failed-canary-outlasts-gc",
        "Once a failed deployment has been collected, a drain places the version whose canaries "
        "failed",
        Report(5619, is_only_alike=True),
        _failed_deployment_was_collected,
    ),
    Bug(
        "system-update-follows-a-failed-one",
        "The version after a system job's failed update gets no deployment, and stops after one "
        "node",
        Report(28538),
        _system_update_gets_no_deployment,
        Risk(
            "is out of date",
            "on all nodes but one, in the update that follows a failed one",
            kinds=("system",),
            needs=_has_update_block,
        ),
    ),
    Bug(
        "system-deployment-with-old-client-ends",
        "A system job's update does not finish if one client runs a release before 1.11",
        Report(27605, "pull"),
        _system_update_meets_an_old_client,
        Risk(
            "is out of date",
            "on some nodes, if one client runs an older release of Nomad",
            kinds=("system",),
            needs=_has_update_block,
        ),
    ),
    Bug(
        "system-rollout-keeps-its-pace",
        "An unrelated eval speeds up a system job's rolling update",
        Report(12109),
        _another_eval_hurries_a_system_update,
    ),
    Bug(
        "system-group-becomes-feasible",
        "A system job's group that had no suitable node is not placed when one turns up",
        Report(27571, "pull"),
    ),
    Bug(
        "affinity-change-is-in-place",
        "Changing only an affinity's weight replaces the allocs",
        Report(25070),
        _only_affinities_changed,
    ),
    Bug(
        "preferred-node-wins-a-tie",
        "Of two equally full nodes, the one that a weak affinity prefers loses",
        Report(25621),
    ),
    Bug(
        "raised-count-keeps-an-even-spread",
        "Raising a count leaves an even spread uneven: allocs that the same plan updates in place "
        "are scored as if each were there twice",
    ),
    Bug(
        "pool-change-moves-a-sticky-alloc",
        "An alloc with a migrating disk is placed in its job's old node pool",
        Report(26600),
        _follows_its_disk_into_the_old_pool,
    ),
    Bug(
        "drain-outlasts-a-stopping-alloc",
        "A drain does not end before its deadline if the node's last alloc was already stopping "
        "when it began",
        None,
        _drain_waits_for_allocs_that_were_stopping,
    ),
    Bug(
        "two-drains-keep-max-parallel",
        "Two drains together migrate more allocs of a job than its `max_parallel`",
        Report(25979),
        _two_nodes_drain,
    ),
    Bug(
        "drain-waits-for-its-last-alloc",
        "A drain is complete while its alloc still runs out its `shutdown_delay`",
        Report(16117),
        _drain_ends_on_the_stop,
    ),
)
