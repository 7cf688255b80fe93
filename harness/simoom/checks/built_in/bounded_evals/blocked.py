"""A blocked eval keeps its job from being dead or collected, and its parent from launching."""

from collections.abc import Iterator
from math import inf

from simoom.checks.built_in.bounded_evals import rules
from simoom.checks.findings import Finding
from simoom.checks.graces import Graces
from simoom.checks.obligations import demand
from simoom.checks.wanted.rollouts import under_way
from simoom.checks.wanted.stopping import is_live
from simoom.history.history import History
from simoom.history.objects import Job
from simoom.history.policy import GroupPolicy
from simoom.history.spans import Spans, all_of, any_of, crowded


def left_blocked(history: History) -> Iterator[Finding | None]:
    for evaluation in history.evals.values():
        first = evaluation.first
        # That one waits for no room, and is tried again every minute.
        if first.status != "blocked" or first.triggered_by == "max-plan-attempts":
            continue
        blocked = evaluation.surely(lambda state: state.status == "blocked")
        if not history.view(Graces).lasting(blocked):
            continue
        lives = [job for job in history.jobs if job.id == first.job]
        for job, successor in zip(lives, [*lives[1:], None], strict=False):
            unmet = blocked & _wants_no_more(job)
            yield demand(
                history,
                rules.BLOCKED_EVALS_END,
                f"an eval of {job.id} stays blocked, with nothing left to place",
                unmet.between(-inf, successor.first.earliest if successor else inf),
                (f"{job.id} lacked nothing", f"eval {first.id[:8]} was still blocked"),
                of=job,
            )


def _wants_no_more(job: Job) -> Spans:
    """Returns when the job was stopped, or had its full count at the latest version."""
    whole = any_of(
        all_of([Spans([era]), *(_has_its_count(job, g, version.version) for g in version.groups)])
        for version, era in (() if job.per_node else job.eras)
    )
    return job.stopped | (whole - under_way(job))


def _has_its_count(job: Job, group: GroupPolicy, version: int) -> Spans:
    live = (
        span
        for alloc in job.groups[group.name]
        for span in alloc.surely(
            lambda s: is_live(s) and s.version == version and not (s.canary or s.migrate)
        )
    )
    return crowded(live, group.count - 1) if group.count else all_of(())
