"""The children of periodic and parameterized jobs, and the timer that launches the former.

A periodic job notes which stretches of the wall clock have been dealt with, in the same write as
each launch. So a new leader neither repeats a launch nor overlooks one, and nor does a leader whose
clock jumps. However many were missed, one is made up for.
"""

from msgspec.structs import replace

from simoom_system.model.base import SECOND
from simoom_system.model.cron import next_launch
from simoom_system.model.job import Job, TimeRange
from simoom_system.server import jobs
from simoom_system.server.state import State
from simoom_system.server.store import Store
from simoom_system.server.write import Write

_LOOK_AT_THE_CLOCK_EVERY = 5 * SECOND  # Nothing tells a server that its wall clock has jumped.
_STRETCHES_KEPT = 8


class Launcher:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._state = store.state
        self._due: dict[str, int | None] = {}  # By job, in seconds. None once its times are over.
        self._reminder = store.reminder(self._review)
        store.observe(self._written)
        for job in self._state.jobs.values():
            self._track(job)

    def _written(self, write: Write) -> None:
        for job_id in write.jobs:
            self._track(self._state.jobs[job_id])

    def _track(self, job: Job) -> None:
        if job.launches:
            self._due[job.id] = due = _next_due(job)
            self._wake_for(due)

    def _wake_for(self, due: int | None) -> None:
        clock = self._store.clock
        self._reminder.ring_by(clock.monotonic() + _LOOK_AT_THE_CLOCK_EVERY)
        if due is not None:
            self._reminder.ring_by(clock.to_monotonic(due * SECOND))

    def _review(self) -> None:
        now = self._store.now() // SECOND
        for job_id, due in list(self._due.items()):
            job = self._state.jobs.get(job_id)
            if job is None or not job.launches:
                del self._due[job_id]
            elif now < job.launched[-1].through:
                with self._store.write("JobRegistered") as write:
                    _note(write, job, now, continues=False)
            elif due is not None and due <= now:
                with self._store.write("JobRegistered") as write:
                    _note(write, job, now, continues=due == now)
                    if not _would_overlap(self._state, job):
                        launch(write, job, now)
            else:
                self._wake_for(due)


def _next_due(job: Job) -> int | None:
    assert job.periodic is not None
    due = next_launch(job.periodic, job.launched[-1].through)
    for earlier in sorted(job.launched[:-1], key=lambda each: each.start):
        if due is not None and earlier.start <= due <= earlier.through:
            due = next_launch(job.periodic, earlier.through)
    return due


def _note(write: Write, job: Job, now: int, *, continues: bool) -> None:
    *earlier, last = job.launched
    if continues:
        stretches = (*earlier, replace(last, through=now))
    else:
        stretches = (*job.launched, TimeRange(start=now, through=now))
    write.put_job(replace(job, launched=stretches[-_STRETCHES_KEPT:]))


def _would_overlap(state: State, job: Job) -> bool:
    """A child that has been stopped still counts while its tasks are ending."""
    assert job.periodic is not None
    return job.periodic.prohibit_overlap and any(
        child.status != "dead"
        or not all(alloc.client_terminal for alloc in state.allocs_by_job.of(child.id))
        for child in state.children.of(job.id)
    )


def launch(write: Write, parent: Job, second: int) -> str:
    """Returns the eval's ID. As in Nomad, launches in one second share a child."""
    child_id = f"{parent.id}/periodic-{second}"
    if child := write.state.jobs.get(child_id):
        return write.evaluate(child, "periodic-job")
    child = replace(_child(parent, child_id), periodic=None, dispatch_idempotency_token="")
    return jobs.register(write, child, "periodic-job")


def dispatched(write: Write, parent: Job, id_prefix: str) -> Job:
    """A new child of a parameterized job, yet to be registered."""
    suffix = f"{write.now // SECOND}-{write.new_id()[:8]}"
    child_id = f"{parent.id}/dispatch-{id_prefix}{'-' if id_prefix else ''}{suffix}"
    return replace(_child(parent, child_id), dispatched=True)


def _child(parent: Job, child_id: str) -> Job:
    return replace(parent, id=child_id, name=child_id, parent_id=parent.id)
