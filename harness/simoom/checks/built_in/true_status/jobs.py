"""A job's status follows from its own allocs and evals."""

from collections.abc import Iterator
from math import inf

from simoom.checks.built_in.true_status import rules
from simoom.checks.facts.room import holds_resources
from simoom.checks.findings import Finding
from simoom.checks.graces import Graces
from simoom.checks.obligations import demand
from simoom.checks.wanted.evals import evals_by_job, is_open
from simoom.checks.wanted.rollouts import under_way
from simoom.checks.wanted.stopping import is_wanted
from simoom.history.history import History
from simoom.history.objects import Job
from simoom.history.spans import Spans


def untrue_job_status(history: History, job: Job) -> Iterator[Finding | None]:
    graces, rule = history.view(Graces), rules.JOB_STATUS_FOLLOWS
    at_rest = job.surely(lambda state: state.status != "running" and not state.stopped)
    if graces.lasting(at_rest):
        at_rest &= Spans(span for alloc in job.allocs for span in alloc.surely(is_wanted))
        told = (
            f"{job.id} had an alloc that was wanted and had not ended",
            "its status was not running",
        )
        yield demand(
            history, rule, f"{job.id} is not called running, but it runs", at_rest, told, of=job
        )

    alive = job.surely(
        lambda state: state.status != "dead" and (state.stopped or job.kind != "system")
    )
    if not graces.lasting(alive):
        return
    # A job that has never had an alloc is still to come, unless it is stopped.
    alive &= job.stopped | Spans([(job.allocs[0].first.at if job.allocs else inf, inf)])
    namesakes = (alloc for other in history.jobs if other.id == job.id for alloc in other.allocs)
    alive -= Spans(span for alloc in namesakes for span in alloc.possibly(holds_resources))
    if graces.lasting(alive):
        evals = history.view(evals_by_job).get(job.id, ())
        alive -= Spans(span for each in evals for span in each.possibly(is_open)) | under_way(job)
        told = (
            f"every alloc of {job.id} had ended, and it had no open eval",
            "it was still not dead",
        )
        yield demand(
            history, rule, f"{job.id} is finished, but is not called dead", alive, told, of=job
        )
