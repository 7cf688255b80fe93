"""When a job's deployments excuse the scheduler from acting. `rollout-policy` judges those."""

from math import inf

from simoom.history.objects import Job
from simoom.history.policy import Update
from simoom.history.records import DeploymentChanged
from simoom.history.series import Series
from simoom.history.spans import Span, Spans

Deployment = Series[DeploymentChanged]

_GOING = ("initializing", "pending", "running", "paused")


def update_block(job: Job, group: str, version: int) -> Update | None:
    """Returns the group's `update` block, or None if the group is replaced all at once."""
    policy = job.policy(group, version)
    return policy.update if policy and policy.update and policy.update.max_parallel else None


def unpromoted(job: Job, state: DeploymentChanged) -> list[str]:
    """The groups that asked for canaries, and await their promotion."""
    return [
        name
        for name, group in state.groups.items()
        if group.desired_canaries
        and not group.promoted
        and (update := update_block(job, name, state.version))
        and update.canary
    ]


def is_paused(state: DeploymentChanged) -> bool:
    return state.status == "paused"


def on_hold(job: Job) -> Spans:
    """Returns when canaries awaited promotion, or the latest deployment was paused or failed."""

    def waits(state: DeploymentChanged) -> object:
        return is_paused(state) or (state.status == "running" and unpromoted(job, state))

    era_ends = {change.version: end for change, (_, end) in job.eras}
    spans: list[Span] = []
    for deployment in job.deployments:
        spans += deployment.possibly(waits)
        if failure := deployment.when(lambda state: state.status == "failed"):
            spans.append((failure.earliest, era_ends.get(failure.version, -inf)))
    return Spans(spans)


def without_canaries(job: Job, group: str) -> Spans:
    """Returns when the group was to have canaries and had none yet, so nothing to promote."""

    def lacks_them(state: DeploymentChanged) -> bool:
        own = state.groups.get(group)
        return bool(state.status == "running" and own and own.desired_canaries and not own.placed)

    return Spans(span for deployment in job.deployments for span in deployment.surely(lacks_them))


def under_way(job: Job) -> Spans:
    return Spans(
        span
        for deployment in job.deployments
        for span in deployment.possibly(lambda state: state.status in _GOING)
    )
