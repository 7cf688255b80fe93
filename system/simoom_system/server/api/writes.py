"""The PUT, POST and DELETE routes. Each refuses bad input before it writes."""

from typing import Any

from msgspec.structs import replace

from simoom_system.model.base import HOUR, ApiObject
from simoom_system.model.node import Eligibility
from simoom_system.model.submission import read_job
from simoom_system.model.validation import InvalidJob
from simoom_system.server import deployments, jobs, nodes
from simoom_system.server.api.call import ApiError, Call, Handler
from simoom_system.server.collector import collect
from simoom_system.server.write import Write

_LONGEST_DRAIN = 100 * 365 * 24 * HOUR


class JobRequest(ApiObject, frozen=True, kw_only=True):
    job: dict[str, Any]
    enforce_index: bool = False
    job_modify_index: int = 0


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


def _evaluated(write: Write, eval_id: str) -> dict[str, object]:
    return {"EvalID": eval_id, "EvalCreateIndex": write.index, "Index": write.index}


def _node_updated(call: Call, eval_ids: list[str]) -> object:
    index = call.state.index
    return {"EvalIDs": eval_ids, "NodeModifyIndex": index, "Index": index}


def _register(call: Call) -> object:
    request = call.body(JobRequest)
    try:
        job = read_job(request.job)
    except InvalidJob as error:
        raise ApiError(400, str(error)) from None
    if call.id not in ("", job.id):
        raise ApiError(400, f"the path names job {call.id!r}, but the body job {job.id!r}")
    current = call.state.jobs.get(job.id)
    if current and current.type != job.type:
        raise ApiError(400, f"cannot update job from type {current.type!r} to {job.type!r}")
    index = current.job_modify_index if current else 0
    if request.enforce_index and request.job_modify_index != index:
        wanted = request.job_modify_index
        raise ApiError(400, f"Enforcing job modify index {wanted}: the job's index is {index}")
    with call.store.write("JobRegistered") as write:
        answer = _evaluated(write, jobs.register(write, job))
    return answer | {"JobModifyIndex": call.state.jobs[job.id].job_modify_index, "Warnings": ""}


def _deregister(call: Call) -> object:
    if (job := call.state.jobs.get(call.id)) is None:
        return {"EvalID": "", "Index": call.state.index}  # Nomad too takes this for done.
    with call.store.write("JobDeregistered") as write:
        return _evaluated(write, jobs.deregister(write, job, purge=call.flag("purge")))


def _evaluate(call: Call) -> object:
    job = call.find("job", call.state.jobs)
    with call.store.write("EvaluationUpdated") as write:
        return _evaluated(write, write.evaluate(job, "job-register"))


def _stop_alloc(call: Call) -> object:
    alloc = call.find("alloc", call.state.allocs)
    with call.store.write("AllocationUpdateDesiredStatus") as write:
        flags = replace(alloc.desired_transition, migrate=True)
        write.put_alloc(replace(alloc, desired_transition=flags))
        return _evaluated(write, write.evaluate(alloc.spec, "alloc-stop"))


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
        answer = _evaluated(write, deployments.promote(write, deployment, groups))
    return answer | {"DeploymentModifyIndex": write.index}


WRITES: dict[str, Handler] = {
    "jobs": _register,
    "job/:id": _register,
    "job/:id/evaluate": _evaluate,
    "allocation/:id/stop": _stop_alloc,
    "node/:id/drain": _drain,
    "node/:id/eligibility": _set_eligibility,
    "deployment/promote/:id": _promote,
    "system/gc": lambda call: collect(call.store, waive_ages=True),
}
DELETES: dict[str, Handler] = {"job/:id": _deregister}
