"""The operator's steps on a job: submitting, stopping, evaluating, scaling and reverting it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, ClassVar

from simoom.durations import format_duration
from simoom.errors import Inconclusive
from simoom.history.records import Terms
from simoom.recorder.client import route
from simoom.scenario.filters import Job
from simoom.scenario.steps.base import Intent, OperatorStep, Request, Via
from simoom.suggestions import quote
from simoom_faults.step import Seconds

if TYPE_CHECKING:
    from simoom.engine.operator import Operator
    from simoom.scenario.scope import Scope
    from simoom.scenario.value import Value


@dataclass(frozen=True)
class Submit(OperatorStep):
    """Submit a job, or submit it again to update it."""

    keyword: ClassVar[str] = "submit"
    job: Job
    count: int | None = None
    env: Mapping[str, str] | None = None
    wait: bool = True
    within: Seconds = 300.0
    via: Via = None

    async def carry_out(self, operator: Operator) -> None:
        context = operator.context
        job = operator.job_to_submit(self)
        deadline = context.now() + self.within
        await operator.writer.recipient(self.via)
        intent = Intent("submit", self.job, job=operator.record_submission(job))
        request = Request("PUT", route("jobs"), {"Job": job})
        await operator.writer.send_and_see_eval(intent, request, self.via)
        if self.wait and (awaited := await operator.await_rollout(self.job, deadline)):
            within = format_duration(self.within)
            raise Inconclusive(f"{self.job} did not come up in {within}: {awaited}")
        await context.target.catch_up()


@dataclass(frozen=True)
class StopJob(OperatorStep):
    """Stop a job, and with `purge` delete it."""

    keyword: ClassVar[str] = "stop_job"
    job: Job
    purge: bool = False
    via: Via = None

    async def carry_out(self, operator: Operator) -> None:
        await operator.await_election(self.via)
        job = operator.view.jobs.get(self.job)
        if job is None or (job.stopped and not self.purge):
            return
        query = {"purge": ["true" if self.purge else "false"]}
        intent = Intent("purge" if self.purge else "stop", self.job)
        request = Request("DELETE", route("job", self.job), query=query)
        await operator.writer.send_and_see_eval(intent, request, self.via)
        if self.purge and operator.context.target.capabilities.deletes_silently:
            # Nomad 1.11 deletes the job's allocs and deployments with it, and sends no event.
            await operator.writer.see_deletions()


@dataclass(frozen=True)
class Evaluate(OperatorStep):
    """Force an evaluation of a job."""

    keyword: ClassVar[str] = "evaluate"
    job: Job
    via: Via = None

    async def carry_out(self, operator: Operator) -> None:
        request = Request("PUT", route("job", self.job, "evaluate"), {"JobID": self.job})
        await operator.writer.send_and_see_eval(Intent("evaluate", self.job), request, self.via)


@dataclass(frozen=True)
class Scale(OperatorStep):
    """Set the count of a job's group."""

    keyword: ClassVar[str] = "scale"
    job: Job
    group: str | None = None  # Its only one, unless given.
    count: int = field(kw_only=True)
    via: Via = None

    def check(self, given: Mapping[str, Value], written: Value, scope: Scope) -> None:
        job_id = scope.jobs[self.job].id
        versions = (entry.job for entry in scope.jobs.values() if entry.id == job_id)
        groups = {group["Name"] for job in versions for group in job["TaskGroups"]}
        if self.group is not None:
            given["group"].name(f"group of {quote(self.job)}", groups)
        elif len(groups) > 1:
            raise given["job"].refuse(f"`scale` needs `group`, since {quote(self.job)} has several")

    async def carry_out(self, operator: Operator) -> None:
        group = self.group or operator.job_entry.job["TaskGroups"][0]["Name"]
        body = {"Count": self.count, "Target": {"Group": group}}
        intent = Intent("scale", self.job, terms=Terms(group=group, count=self.count))
        request = Request("POST", route("job", self.job, "scale"), body)
        await operator.writer.send_and_see_eval(intent, request, self.via)


@dataclass(frozen=True)
class Revert(OperatorStep):
    """Make an earlier version of a job its newest."""

    keyword: ClassVar[str] = "revert"
    job: Job
    version: int
    via: Via = None

    async def carry_out(self, operator: Operator) -> None:
        if (await operator.job(self.job, self.via)).version != self.version:
            body = {"JobID": self.job, "JobVersion": self.version}
            intent = Intent("revert", self.job, terms=Terms(version=self.version))
            request = Request("PUT", route("job", self.job, "revert"), body)
            await operator.writer.send_and_see_eval(intent, request, self.via)
