"""Registering and stopping jobs. Each returns the ID of the eval that it creates."""

from msgspec.structs import replace

from simoom_system.model.job import Job
from simoom_system.server.write import Write


def register(write: Write, job: Job) -> str:
    """Only a changed job is a new version."""
    current = write.state.jobs.get(job.id)
    if current is None or not same_spec(current, job):
        _add_version(write, job)
    return write.evaluate(job, "job-register")


def deregister(write: Write, job: Job, *, purge: bool) -> str:
    if purge:
        write.remove(job)
    elif not job.stop:
        _add_version(write, replace(job, stop=True))
    return write.evaluate(job, "job-deregister")


def same_spec(one: Job, other: Job) -> bool:
    return _spec(one) == _spec(other)


def _spec(job: Job) -> Job:
    return replace(
        job,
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
    write.put_version(write.put_job(job))
