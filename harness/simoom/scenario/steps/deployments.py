"""The operator's steps on a job's newest deployment."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from simoom.errors import Inconclusive
from simoom.history.objects import DEPLOYMENT_ENDED
from simoom.history.records import DeploymentChanged, Terms, Verb
from simoom.recorder.client import route
from simoom.scenario.filters import Job
from simoom.scenario.steps.base import Intent, OperatorStep, Request, Via

if TYPE_CHECKING:
    from simoom.engine.operator import Operator


@dataclass(frozen=True)
class Promote(OperatorStep):
    """Promote the canaries of a job's deployment."""

    keyword: ClassVar[str] = "promote"
    job: Job
    via: Via = None

    async def carry_out(self, operator: Operator) -> None:
        await operator.await_election(self.via)
        deployment = await operator.newest_deployment(self.job)
        groups = deployment.groups.values() if deployment else ()
        if deployment is None or not any(group.desired_canaries for group in groups):
            raise Inconclusive(f"{self.job} has no deployment with canaries")
        if any(group.desired_canaries and not group.promoted for group in groups):
            path = route("deployment", "promote", deployment.id)
            request = Request("PUT", path, {"DeploymentID": deployment.id, "All": True})
            await operator.writer.send_and_see_eval(Intent("promote", self.job), request, self.via)


@dataclass(frozen=True)
class PauseDeployment(OperatorStep):
    """Pause a job's newest deployment."""

    keyword: ClassVar[str] = "pause_deployment"
    job: Job
    via: Via = None

    async def carry_out(self, operator: Operator) -> None:
        deployment = await _deployment(operator, self.job, self.via)
        if deployment.status != "paused":
            await _change(operator, deployment, "pause-deployment", "pause", self.via, Pause=True)


@dataclass(frozen=True)
class ResumeDeployment(OperatorStep):
    """Resume a job's newest deployment."""

    keyword: ClassVar[str] = "resume_deployment"
    job: Job
    via: Via = None

    async def carry_out(self, operator: Operator) -> None:
        deployment = await _deployment(operator, self.job, self.via)
        if deployment.status in ("paused", *DEPLOYMENT_ENDED):
            await _change(operator, deployment, "resume-deployment", "pause", self.via, Pause=False)


@dataclass(frozen=True)
class FailDeployment(OperatorStep):
    """Fail a job's newest deployment."""

    keyword: ClassVar[str] = "fail_deployment"
    job: Job
    via: Via = None

    async def carry_out(self, operator: Operator) -> None:
        deployment = await _deployment(operator, self.job, self.via)
        if deployment.status != "failed":
            await _change(operator, deployment, "fail-deployment", "fail", self.via)


async def _deployment(operator: Operator, job_id: str, via: Via) -> DeploymentChanged:
    job = await operator.job(job_id, via)
    deployment = await operator.newest_deployment(job_id)
    if deployment is None or deployment.job_created != job.created:
        raise Inconclusive(f"{job_id} has no deployment")
    return deployment


async def _change(
    operator: Operator, seen: DeploymentChanged, verb: Verb, action: str, via: Via, **body: bool
) -> None:
    if seen.status in DEPLOYMENT_ENDED:
        raise Inconclusive(f"the deployment of {seen.job} has ended: it is {seen.status}")
    request = Request(
        "PUT", route("deployment", action, seen.id), {"DeploymentID": seen.id, **body}
    )
    intent = Intent(verb, seen.job, terms=Terms(deployment=seen.id))
    if await operator.writer.send(intent, request, via) is not None:
        await operator.context.catch_up()
        await operator.writer.see(lambda: operator.view.deployments.get(seen.job) is not seen)
