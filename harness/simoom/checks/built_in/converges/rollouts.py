"""When a job's deployments excuse the scheduler from acting."""

from math import inf

from simoom.history.objects import Job
from simoom.history.records import DeploymentChanged
from simoom.history.spans import Span, Spans


def _awaits_promotion(state: DeploymentChanged) -> bool:
    unpromoted = any(g.desired_canaries and not g.promoted for g in state.groups.values())
    return state.status == "paused" or (state.status == "running" and unpromoted)


def on_hold(job: Job) -> Spans:
    """Canaries await promotion, or the latest version's deployment has failed."""
    era_ends = {change.version: end for change, (_, end) in job.eras}
    spans: list[Span] = []
    for deployment in job.deployments:
        spans += deployment.possibly(_awaits_promotion)
        if failure := deployment.when(lambda state: state.status == "failed"):
            spans.append((failure.earliest, era_ends.get(failure.version, -inf)))
    return Spans(spans)


def without_canaries(job: Job, group: str) -> Spans:
    """The group is to have canaries and has none yet, so there is no promotion to wait for."""

    def lacks_them(state: DeploymentChanged) -> bool:
        own = state.groups.get(group)
        return bool(state.status == "running" and own and own.desired_canaries and not own.placed)

    return Spans(span for deployment in job.deployments for span in deployment.surely(lacks_them))


def under_way(job: Job) -> Spans:
    return Spans(
        span
        for deployment in job.deployments
        for span in deployment.possibly(lambda state: state.status not in _ENDED)
    )


_ENDED = ("successful", "failed", "cancelled")
