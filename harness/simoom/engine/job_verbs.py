"""The operator's steps on a job that the servers have: its children, size, version and rollout."""

import asyncio
from base64 import b64encode
from typing import Any

from simoom.engine.context import RunContext
from simoom.engine.requests import Receipt, Request
from simoom.engine.rollouts import deployment_is_current
from simoom.engine.writes import Intent, Writer
from simoom.errors import Inconclusive
from simoom.history.objects import DEPLOYMENT_ENDED
from simoom.history.records import DeploymentChanged, JobChanged, Terms, Verb
from simoom.recorder.client import route
from simoom.recorder.decoding import decode
from simoom.scenario import steps
from simoom.scenario.model import ScenarioJob

# A launch is named for its second, so another in that second would be the same child again.
LAUNCHES_APART_SECONDS = 1.0

_MADE_UP = "simoom"  # For what a dispatch must carry, and no stand-in reads.


class JobVerbs:
    def __init__(self, context: RunContext, writer: Writer) -> None:
        self._context = context
        self._view = context.view
        self._writer = writer

    async def dispatch(self, step: steps.Dispatch, entry: ScenarioJob) -> None:
        block = entry.job["ParameterizedJob"]
        body: dict[str, Any] = {"JobID": step.job}
        if meta := {**dict.fromkeys(block.get("MetaRequired", ()), _MADE_UP), **(step.meta or {})}:
            body["Meta"] = meta
        if block["Payload"] == "required":
            body["Payload"] = b64encode(_MADE_UP.encode()).decode()
        query = {"idempotency_token": [step.token]} if step.token else None
        request = Request("PUT", route("job", step.job, "dispatch"), body, query)
        intent = Intent("dispatch", step.job, terms=Terms(token=step.token or None))
        await self._writer.recipient(step.via)
        sending = (self._dispatch(intent, request, step.via) for _ in range(step.at_once))
        for failure in filter(None, await asyncio.gather(*sending, return_exceptions=True)):
            raise failure

    async def _dispatch(self, intent: Intent, request: Request, via: str | None) -> None:
        """Nomad 1.11 tells the loser of a race for a token of a child that never comes to be."""
        if (reply := await self._writer.send(intent, request, via)) is None:
            return
        receipt, view, token = decode(reply.body, Receipt), self._view, intent.terms.token

        def shows() -> bool:
            if receipt.DispatchedJobID in view.jobs:
                return not receipt.EvalID or receipt.EvalID in view.tables.rows["evals"]
            siblings = (job for job in view.jobs.values() if job.parent == intent.subject)
            return token is not None and any(job.token == token for job in siblings)

        await self._writer.see(shows)

    async def launch(self, step: steps.Launch) -> None:
        await self._context.catch_up()
        children = (job for job in self._view.jobs.values() if job.parent == step.job)
        if newest := max(children, key=lambda job: job.created, default=None):
            await self._context.sleep_until(newest.at + LAUNCHES_APART_SECONDS)
        request = Request("PUT", route("job", step.job, "periodic", "force"))
        await self._writer.send_and_see_eval(Intent("launch", step.job), request, step.via)

    async def scale(self, step: steps.Scale, entry: ScenarioJob) -> None:
        group = step.group or entry.job["TaskGroups"][0]["Name"]
        body = {"Count": step.count, "Target": {"Group": group}}
        intent = Intent("scale", step.job, terms=Terms(group=group, count=step.count))
        request = Request("POST", route("job", step.job, "scale"), body)
        await self._writer.send_and_see_eval(intent, request, step.via)

    async def revert(self, step: steps.Revert) -> None:
        if (await self._job(step.job, step.via)).version != step.version:
            body = {"JobID": step.job, "JobVersion": step.version}
            intent = Intent("revert", step.job, terms=Terms(version=step.version))
            request = Request("PUT", route("job", step.job, "revert"), body)
            await self._writer.send_and_see_eval(intent, request, step.via)

    async def pause_deployment(self, step: steps.PauseDeployment) -> None:
        deployment = await self._deployment(step.job, step.via)
        if deployment.status != "paused":
            await self._steer(deployment, "pause-deployment", "pause", {"Pause": True}, step.via)

    async def resume_deployment(self, step: steps.ResumeDeployment) -> None:
        deployment = await self._deployment(step.job, step.via)
        if deployment.status in ("paused", *DEPLOYMENT_ENDED):
            await self._steer(deployment, "resume-deployment", "pause", {"Pause": False}, step.via)

    async def fail_deployment(self, step: steps.FailDeployment) -> None:
        deployment = await self._deployment(step.job, step.via)
        if deployment.status != "failed":
            await self._steer(deployment, "fail-deployment", "fail", {}, step.via)

    async def _steer(
        self,
        seen: DeploymentChanged,
        verb: Verb,
        action: str,
        body: dict[str, Any],
        via: str | None,
    ) -> None:
        if seen.status in DEPLOYMENT_ENDED:
            raise Inconclusive(f"the deployment of {seen.job} has ended: it is {seen.status}")
        path = route("deployment", action, seen.id)
        request = Request("PUT", path, {"DeploymentID": seen.id, **body})
        intent = Intent(verb, seen.job, terms=Terms(deployment=seen.id))
        if await self._writer.send(intent, request, via) is not None:
            await self._context.catch_up()
            await self._writer.see(lambda: self._view.deployments.get(seen.job) is not seen)

    async def _job(self, job_id: str, via: str | None) -> JobChanged:
        await self._writer.recipient(via)
        await self._context.catch_up()
        if job_id not in self._view.jobs:
            raise Inconclusive(f"the server knows no job called {job_id}")
        return self._view.jobs[job_id]

    async def _deployment(self, job_id: str, via: str | None) -> DeploymentChanged:
        job = await self._job(job_id, via)
        await self._writer.see(lambda: deployment_is_current(self._view, job_id))
        deployment = self._view.deployments.get(job_id)
        if deployment is None or deployment.job_created != job.created:
            raise Inconclusive(f"{job_id} has no deployment")
        return deployment
