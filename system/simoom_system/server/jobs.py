"""Registering and stopping jobs. Each returns the ID of the eval that it creates, if any."""

from typing import Literal

from msgspec.structs import replace

from simoom_system.model.base import SECOND
from simoom_system.model.job import Job, TimeRange
from simoom_system.server.state import State
from simoom_system.server.write import Write

Submission = Literal["job-register", "job-scaling", "periodic-job"]

_TRACKED_VERSIONS = 6


def register(write: Write, job: Job, trigger: Submission = "job-register") -> str:
    """Store the job, as a new version only if it has changed."""
    current = write.state.jobs.get(job.id)
    if current is None or not same_spec(current, job):
        _add_version(write, job)
    return "" if job.is_parent else write.evaluate(job, trigger)


def deregister(write: Write, job: Job, *, purge: bool) -> str:
    if purge:
        write.remove(job)
    elif not job.stop:
        _add_version(write, replace(job, stop=True))
    return "" if job.is_parent else write.evaluate(job, "job-deregister")


def last_stable(state: State, job: Job) -> Job | None:
    keys = ((job.id, job.create_index, version) for version in range(job.version, -1, -1))
    return next((each for each in map(state.versions.get, keys) if each and each.stable), None)


def tracked_versions(state: State, job: Job) -> list[Job]:
    """Returns the versions to revert to, newest first: the last few, and the last stable one."""
    numbers = range(job.version, job.version - _TRACKED_VERSIONS, -1)
    stored = (state.versions.get((job.id, job.create_index, number)) for number in numbers)
    recent, stable = list(filter(None, stored)), last_stable(state, job)
    return [*recent, stable] if stable and stable.version not in numbers else recent


def same_spec(one: Job, other: Job) -> bool:
    return _spec(one) == _spec(other)


def _spec(job: Job) -> Job:
    return replace(
        job,
        launched=(),
        stable=False,
        status="pending",
        version=0,
        submit_time=0,
        create_index=0,
        modify_index=0,
        job_modify_index=0,
    )


def _add_version(write: Write, job: Job) -> None:
    job = replace(_spec(job), submit_time=write.now, job_modify_index=write.index)
    if current := write.state.jobs.get(job.id):
        job = replace(job, version=current.version + 1, create_index=current.create_index)
    if job.launches:
        job = replace(job, launched=_launched_so_far(current, job, write.now // SECOND))
    write.put_version(write.put_job(job))


def _launched_so_far(current: Job | None, job: Job, now: int) -> tuple[TimeRange, ...]:
    """Returns the times that need no launch. For a new schedule that is all of the past."""
    if current and current.launches and current.periodic == job.periodic:
        return current.launched
    return (TimeRange(start=now, through=now),)
