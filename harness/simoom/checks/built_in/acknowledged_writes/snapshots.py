"""A restore brings back the jobs as they were saved. The history is a part from `restores`."""

from collections.abc import Iterator

from simoom.checks.built_in.acknowledged_writes import rules
from simoom.checks.findings import Finding, Held, Violated
from simoom.checks.permits.versions import origins
from simoom.checks.wanted.writes import Writes
from simoom.history.history import History
from simoom.history.objects import Job
from simoom.history.records import Restored


def unrestored_jobs(history: History) -> Iterator[Finding]:
    for marker in history.of(Restored)[-1:]:
        for job in history.jobs:
            if (what := _difference(history, job, marker)) is None:
                yield Held(job.id)
                continue
            story = (marker.earliest, "a snapshot was restored"), (marker.at, f"{job.id} {what}")
            claim = f"{job.id} {what} after a restore"
            yield Violated(marker.at, claim, story, rules.RESTORE_SHOWS.promise)


def _difference(history: History, job: Job, marker: Restored) -> str | None:
    for change, origin in history.view(origins)[job]:
        if change.at == marker.at and origin is None:
            return "was still there" if change is job.first else "was not as it had been saved"
    is_gone = job.removed is not None and job.removed.at == marker.at
    if is_gone and job.last.status != "dead" and not history.view(Writes).purge_of(job):
        return "was not back"
    return None
