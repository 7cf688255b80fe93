"""Telling the launches of periodic jobs from other changes. They never end, so nobody waits."""

from simoom.history.records import AnyRecord, EvalChanged, JobChanged

_CHILD = "/periodic-"


class PeriodicLaunches:
    def __init__(self) -> None:
        self._parents: set[str] = set()
        self._launched_at: dict[str, float] = {}
        self.changed_at = 0.0  # When a launch last showed a change.

    def note(self, record: AnyRecord) -> bool:
        """Notes the record, and returns whether a periodic launch caused it."""
        if isinstance(record, JobChanged) and record.periodic is not None:
            self._parents.add(record.id)
        if not self._parents:
            return False
        job = record.id if isinstance(record, JobChanged) else getattr(record, "job", None)
        if isinstance(job, str) and job.rpartition(_CHILD)[0] in self._parents:
            self._launched_at.setdefault(job, record.at)
            self.changed_at = max(self.changed_at, record.at)
            return True
        # The room that a launch gives back wakes each job that waits for some.
        return isinstance(record, EvalChanged) and record.triggered_by == "queued-allocs"

    @property
    def have_launched(self) -> bool:
        return bool(self._launched_at)

    def is_launch(self, job: str) -> bool:
        return job in self._launched_at

    def launched_after(self, job: str, at: float) -> bool:
        return self._launched_at.get(job, at) > at
