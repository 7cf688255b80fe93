"""Bugs in the deployments and updates of system jobs."""

from simoom.bugs.bug import Bug, Report, Risk
from simoom.bugs.evidence import Evidence
from simoom.bugs.rollouts import has_update_block
from simoom.checks.built_in.converges import rules as converges
from simoom.checks.built_in.rollout_policy import rules as rollout_policy

_BROKEN_BY_A_STALLED_UPDATE = (
    converges.WORK_IS_PLACED,
    rollout_policy.UPDATE_REACHES_ALL,
    rollout_policy.DEPLOYMENT_MOVES_ON,
    rollout_policy.HEALTH_IS_REPORTED,
    rollout_policy.ROLLOUT_KEEPS_PACE,
)
_BEFORE_1_11 = [["1", str(minor)] for minor in range(11)]


def _system_update_ignores_its_failure(seen: Evidence) -> bool:
    latest, deployments = seen.latest, seen.deployments
    return (
        seen.job_kind == "system"
        and seen.breaks(rollout_policy.FAILURE_ENDS_ROLLOUT, rollout_policy.ROLLOUT_KEEPS_PACE)
        and latest is not None
        and any((d.version, d.status) == (latest.version, "failed") for d in deployments)
    )


def _system_update_gets_no_deployment(seen: Evidence) -> bool:
    latest, deployments = seen.latest, seen.deployments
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


def _system_update_ignores_its_pause(seen: Evidence) -> bool:
    return seen.job_kind == "system" and seen.breaks(rollout_policy.PAUSE_HOLDS)


def _another_eval_hurries_a_system_update(seen: Evidence) -> bool:
    if seen.job_kind != "system" or not seen.breaks(rollout_policy.ROLLOUT_KEEPS_PACE):
        return False
    placing = (new.first.eval for alloc in seen.allocs for new in alloc.slot[alloc.turn + 1 :][:1])
    evals = (seen.history.evals.get(id or "") for id in placing)
    return not seen.deployments and any(
        each and each.first.triggered_by not in ("job-register", "rolling-update") for each in evals
    )


BUGS = (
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
            has_update_block,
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
            has_update_block,
        ),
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
            needs=has_update_block,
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
            needs=has_update_block,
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
)
