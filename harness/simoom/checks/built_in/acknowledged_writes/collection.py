"""Dead jobs are garbage collected. Only jobs that every release would collect are judged."""

from collections.abc import Iterator
from math import inf
from typing import Any

from simoom.checks.built_in.acknowledged_writes import rules
from simoom.checks.facts.faults import WRITE_SECONDS
from simoom.checks.findings import Finding
from simoom.checks.graces import GRACE
from simoom.checks.obligations import demand
from simoom.checks.wanted.writes import Writes
from simoom.history.history import History
from simoom.history.objects import Job
from simoom.history.records import AgentSettings
from simoom.history.series import Series
from simoom.history.writes import Write

_OVER = ("complete", "canceled", "successful", "cancelled")
_INTERVAL_SECONDS = 300.0
_LOOKED_FOR_EVERY_SECONDS = 60.0  # Collection leaves no event.


def asked_collection(history: History, write: Write) -> Iterator[Finding | None]:
    quiet_since = write.start - WRITE_SECONDS
    owed_from = history.view(Writes).owed_from(write)
    for job in history.jobs:
        dead = job.surely(lambda state: state.status == "dead").around(quiet_since)
        if dead and dead[1] >= owed_from and _over_since(history, job) < quiet_since:
            told = f"the server was told to collect, with {job.id} dead", "it still had the job"
            claim = f"{job.id} is not collected"
            yield demand(
                history, rules.COLLECTION_SHOWS, claim, [(owed_from, dead[1])], told, of=job
            )


def periodic_collection(history: History, job: Job) -> Finding | None:
    age = AgentSettings().job_gc_threshold
    if job.last.status != "dead" or history.ends_at < job.last.at + age:
        return None
    # Whoever sets the age may have set the interval too, and ages go by the wall clock.
    is_shifted = any(server.clock.changes for server in history.servers.machines)
    if is_shifted or history.header.settings.job_gc_threshold != age:
        return None
    due = max(job.last.at, _over_since(history, job)) + age + _INTERVAL_SECONDS
    return demand(
        history,
        rules.OLD_JOBS_ARE_COLLECTED,
        f"{job.id} is not collected, although it has been dead for hours",
        [(due, job.removed.earliest if job.removed else inf)],
        (f"{job.id} was old enough to be collected", "the server still had it"),
        of=job,
        seconds=_INTERVAL_SECONDS + _LOOKED_FOR_EVERY_SECONDS + GRACE,
    )


def _over_since(history: History, job: Job) -> float:
    """Returns when the last of the job's allocs, evals and deployments ended, or infinity."""
    own = [each for each in history.evals.values() if each.first.job == job.id]
    namesakes = [alloc for other in history.jobs if other.id == job.id for alloc in other.allocs]
    parts: list[Series[Any]] = [*own, *namesakes, *job.deployments]
    return max((part.last.at if part.last.status in _OVER else inf for part in parts), default=-inf)
