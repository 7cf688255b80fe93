"""The PUT and POST routes. Each refuses bad input before it writes."""

from msgspec.structs import replace

from simoom_system.model.base import HOUR, ApiObject
from simoom_system.model.deployment import Deployment
from simoom_system.model.node import Eligibility
from simoom_system.server import deployments, nodes
from simoom_system.server.api.call import ApiError, Call, Handler, evaluated
from simoom_system.server.api.job_writes import JOB_WRITES
from simoom_system.server.collector import collect

_LONGEST_DRAIN = 100 * 365 * 24 * HOUR


class DrainSpec(ApiObject, frozen=True, kw_only=True):
    deadline: int = 0
    ignore_system_jobs: bool = False


class DrainRequest(ApiObject, frozen=True, kw_only=True):
    drain_spec: DrainSpec | None = None
    mark_eligible: bool = False


class EligibilityRequest(ApiObject, frozen=True, kw_only=True):
    eligibility: Eligibility


class PromoteRequest(ApiObject, frozen=True, kw_only=True):
    all: bool = False
    groups: list[str] | None = None


class PauseRequest(ApiObject, frozen=True, kw_only=True):
    pause: bool = False


def _node_updated(call: Call, eval_ids: list[str]) -> object:
    index = call.state.index
    return {"EvalIDs": eval_ids, "NodeModifyIndex": index, "Index": index}


def _stop_alloc(call: Call) -> object:
    alloc = call.find("alloc", call.state.allocs)
    flags = replace(alloc.desired_transition, migrate=True)
    is_first_stop = not alloc.terminal and not alloc.desired_transition.migrate
    reschedules = call.flag("reschedule") and alloc.spec.type == "batch" and is_first_stop
    with call.store.write("AllocationUpdateDesiredStatus") as write:
        if reschedules:
            alloc, flags = replace(alloc, failed_at=write.now), replace(flags, reschedule=True)
        write.put_alloc(replace(alloc, desired_transition=flags))
        eval_id = write.evaluate(alloc.spec, "alloc-reschedule" if reschedules else "alloc-stop")
    return evaluated(call, eval_id)


def _drain(call: Call) -> object:
    node, request = call.find("node", call.state.nodes), call.body(DrainRequest)
    eval_ids = []
    with call.store.write("NodeDrain") as write:
        if spec := request.drain_spec:
            deadline = min(spec.deadline, _LONGEST_DRAIN)
            nodes.start_drain(write, node, deadline, spec.ignore_system_jobs)
        else:
            eligibility = "eligible" if request.mark_eligible else node.scheduling_eligibility
            eval_ids = nodes.set_eligibility(write, replace(node, drain_strategy=None), eligibility)
    return _node_updated(call, eval_ids)


def _set_eligibility(call: Call) -> object:
    node, request = call.find("node", call.state.nodes), call.body(EligibilityRequest)
    if node.drain_strategy and request.eligibility == "eligible":
        raise ApiError(400, "can not set node's scheduling eligibility to eligible while draining")
    with call.store.write("NodeEligibility") as write:
        eval_ids = nodes.set_eligibility(write, node, request.eligibility)
    return _node_updated(call, eval_ids)


def _promote(call: Call) -> object:
    deployment, request = call.find("deployment", call.state.deployments), call.body(PromoteRequest)
    groups = [
        name
        for name, group in deployment.task_groups.items()
        if group.needs_promotion and (request.all or name in (request.groups or ()))
    ]
    if reason := deployments.why_not_promotable(call.state, deployment, groups):
        raise ApiError(400, reason)
    with call.store.write("DeploymentPromotion") as write:
        eval_id = deployments.promote(write, deployment, groups)
    return _deployment_updated(call, eval_id)


def _pause(call: Call) -> object:
    pauses, eval_id = call.body(PauseRequest).pause, ""
    deployment = _active_deployment(call, "pause" if pauses else "resume")
    with call.store.write("DeploymentStatusUpdate") as write:
        if pauses:
            deployments.pause(write, deployment)
        else:
            eval_id = deployments.resume(write, deployment)
    return _deployment_updated(call, eval_id)


def _fail(call: Call) -> object:
    deployment = _active_deployment(call, "fail")
    revert = any(group.auto_revert for group in deployment.task_groups.values())
    with call.store.write("DeploymentStatusUpdate") as write:
        eval_id, version = deployments.fail(
            write, deployment, "Deployment marked as failed", revert=revert
        )
    return _deployment_updated(call, eval_id) | {"RevertedJobVersion": version}


def _active_deployment(call: Call, verb: str) -> Deployment:
    deployment = call.find("deployment", call.state.deployments)
    if deployments.is_over(call.state, deployment):
        raise ApiError(400, f"can't {verb} terminal deployment")
    return deployment


def _deployment_updated(call: Call, eval_id: str) -> dict[str, object]:
    return evaluated(call, eval_id) | {"DeploymentModifyIndex": call.state.index}


WRITES: dict[str, Handler] = {
    **JOB_WRITES,
    "allocation/:id/stop": _stop_alloc,
    "node/:id/drain": _drain,
    "node/:id/eligibility": _set_eligibility,
    "deployment/promote/:id": _promote,
    "deployment/pause/:id": _pause,
    "deployment/fail/:id": _fail,
    "system/gc": lambda call: collect(call.store, waive_ages=True),
}
