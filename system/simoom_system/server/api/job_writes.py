"""The routes that change a job, or make a child of it. Each refuses bad input before it writes."""

from typing import Any

from msgspec import field
from msgspec.structs import replace

from simoom_system.model.base import SECOND, ApiObject
from simoom_system.model.job import Job, Parameterized
from simoom_system.model.submission import read_job
from simoom_system.model.validation import InvalidJob, problems
from simoom_system.server import jobs, launches
from simoom_system.server.api.call import ApiError, Call, Handler, evaluated

_MAX_PAYLOAD_BYTES = 16 * 1024


class JobRequest(ApiObject, frozen=True, kw_only=True):
    job: dict[str, Any]
    enforce_index: bool = False
    job_modify_index: int = 0


class ScaleRequest(ApiObject, frozen=True, kw_only=True):
    target: dict[str, str]
    count: int | None = None
    enforce_index: bool = False
    job_modify_index: int = 0


class RevertRequest(ApiObject, frozen=True, kw_only=True):
    job_version: int = 0
    enforce_prior_version: int | None = None


class DispatchRequest(ApiObject, frozen=True, kw_only=True):
    payload: bytes | None = None
    meta: dict[str, str] | None = None
    idempotency_token: str = ""
    id_prefix_template: str = field(default="", name="IdPrefixTemplate")
    priority: int = 0


def _register(call: Call) -> object:
    request = call.body(JobRequest)
    try:
        job = read_job(request.job)
    except InvalidJob as error:
        raise ApiError(400, str(error)) from None
    if call.id not in ("", job.id):
        raise ApiError(400, f"the path names job {call.id!r}, but the body job {job.id!r}")
    if current := call.state.jobs.get(job.id):
        if _kind(current) != _kind(job):
            raise ApiError(400, f"cannot update job from type {_kind(current)!r} to {_kind(job)!r}")
        job = replace(job, parent_id=current.parent_id)
    _enforce_index(current, request)
    return _submit(call, job)


def _kind(job: Job) -> str:
    """Returns the properties of a job that only a purge can change."""
    words = {
        "dispatched": job.dispatched,
        "periodic": job.periodic is not None,
        "parameterized": job.takes_dispatches,
        job.type: True,
    }
    return " ".join(word for word, applies in words.items() if applies)


def _enforce_index(current: Job | None, request: JobRequest | ScaleRequest) -> None:
    index, wanted = current.job_modify_index if current else 0, request.job_modify_index
    if request.enforce_index and wanted != index:
        raise ApiError(400, f"Enforcing job modify index {wanted}: the job's index is {index}")


def _submit(call: Call, job: Job, trigger: jobs.Submission = "job-register") -> dict[str, object]:
    with call.store.write("JobRegistered") as write:
        eval_id = jobs.register(write, job, trigger)
    index = call.state.jobs[job.id].job_modify_index
    return evaluated(call, eval_id) | {"JobModifyIndex": index, "Warnings": ""}


def _valid(job: Job) -> Job:
    if found := list(problems(job)):
        raise ApiError(400, "; ".join(found))
    return job


def _deregister(call: Call) -> object:
    if (job := call.state.jobs.get(call.id)) is None:
        return evaluated(call, "")  # Nomad too takes this for done.
    with call.store.write("JobDeregistered") as write:
        eval_id = jobs.deregister(write, job, purge=call.flag("purge"))
    return evaluated(call, eval_id)


def _evaluate(call: Call) -> object:
    job = call.find("job", call.state.jobs)
    if job.is_parent:
        raise ApiError(400, f"can't evaluate {_kind(job)} job")
    with call.store.write("EvaluationUpdated") as write:
        eval_id = write.evaluate(job, "job-register")
    return evaluated(call, eval_id)


def _scale(call: Call) -> object:
    job, request = call.find("job", call.state.jobs), call.body(ScaleRequest)
    name = request.target.get("Group", "")
    if job.group(name) is None:
        raise ApiError(400, f"task group {name!r} specified for scaling does not exist in job")
    _enforce_index(job, request)
    if request.count is None:  # An autoscaler's note, which is not kept.
        return evaluated(call, "")
    if any(
        each.active and each.rolls_out(job) for each in call.state.deployments_by_job.of(job.id)
    ):
        raise ApiError(400, "job scaling blocked due to active deployment")
    groups = tuple(
        replace(group, count=request.count) if group.name == name else group
        for group in job.task_groups
    )
    return _submit(call, _valid(replace(job, task_groups=groups)), "job-scaling")


def _revert(call: Call) -> object:
    job, request = call.find("job", call.state.jobs), call.body(RevertRequest)
    if request.job_version == job.version:
        raise ApiError(400, "can't revert to current version")
    if request.enforce_prior_version not in (None, job.version):
        prior = request.enforce_prior_version
        raise ApiError(400, f"Current job has version {job.version}; enforcing version {prior}")
    for old in jobs.tracked_versions(call.state, job):
        if old.version == request.job_version:
            return _submit(call, old)
    raise ApiError(404, f"job {job.id!r} at version {request.job_version} not found")


def _force_launch(call: Call) -> object:
    job = call.find("job", call.state.jobs)
    if job.periodic is None:
        raise ApiError(400, "can't force launch non-periodic job")
    if not job.launches:
        raise ApiError(400, "can't force launch a job that is stopped, disabled or parameterized")
    with call.store.write("JobRegistered") as write:
        eval_id = launches.launch(write, job, write.now // SECOND)
    return evaluated(call, eval_id)


def _dispatch(call: Call) -> object:
    """Nothing awaits between the look for the token and the write, so no two calls both miss it."""
    parent, request = call.find("job", call.state.jobs), call.body(DispatchRequest)
    if parent.parameterized_job is None or parent.dispatched:
        raise ApiError(400, f"Specified job {parent.id!r} is not a parameterized job")
    if parent.stop:
        raise ApiError(400, f"Specified job {parent.id!r} is stopped")
    _check_parameters(parent.parameterized_job, request)
    token = call.parameter("idempotency_token") or request.idempotency_token
    children = call.state.children.of(parent.id) if token else ()
    child = next((each for each in children if each.dispatch_idempotency_token == token), None)
    eval_id = ""
    if child is None:
        with call.store.write("JobRegistered") as write:
            child = replace(
                launches.dispatched(write, parent, request.id_prefix_template),
                dispatch_idempotency_token=token,
                meta=parent.meta | (request.meta or {}),
                payload=request.payload,
                priority=request.priority or parent.priority,
            )
            eval_id = jobs.register(write, _valid(child))
    created = call.state.jobs[child.id].create_index
    return evaluated(call, eval_id) | {"DispatchedJobID": child.id, "JobCreateIndex": created}


def _check_parameters(allowed: Parameterized, request: DispatchRequest) -> None:
    keys = (request.meta or {}).keys()
    if allowed.payload == "required" and not request.payload:
        raise ApiError(400, "Payload is not provided but required by parameterized job")
    if allowed.payload == "forbidden" and request.payload:
        raise ApiError(400, "Payload provided but forbidden by parameterized job")
    if len(request.payload or b"") > _MAX_PAYLOAD_BYTES:
        raise ApiError(400, f"Payload exceeds maximum size of {_MAX_PAYLOAD_BYTES} bytes")
    if extra := sorted(keys - {*allowed.meta_required, *allowed.meta_optional}):
        raise ApiError(400, f"Dispatch request included unpermitted metadata keys: {extra}")
    if missing := sorted(set(allowed.meta_required) - keys):
        raise ApiError(400, f"Dispatch did not provide required meta keys: {missing}")


JOB_WRITES: dict[str, Handler] = {
    "jobs": _register,
    "job/:id": _register,
    "job/:id/evaluate": _evaluate,
    "job/:id/scale": _scale,
    "job/:id/revert": _revert,
    "job/:id/periodic/force": _force_launch,
    "job/:id/dispatch": _dispatch,
}
DELETES: dict[str, Handler] = {"job/:id": _deregister}
