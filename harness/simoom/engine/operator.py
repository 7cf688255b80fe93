"""What an operator step works with, as a fault works with a `Fleet`."""

from dataclasses import dataclass, field
from functools import partial
from typing import Any

from simoom.checks.claims import rows
from simoom.engine.claims import Claims
from simoom.engine.context import RunContext
from simoom.engine.ignored_options import ignored_options
from simoom.engine.labels import Labels
from simoom.engine.opening import JOIN_WITHIN_SECONDS, await_joining
from simoom.engine.rollouts import deployment_is_current, rollout_awaits
from simoom.engine.settling import Settler
from simoom.engine.submissions import Submission, Submissions
from simoom.engine.view import View
from simoom.engine.watchers import record_holdings
from simoom.engine.writes import Reply, Writer
from simoom.errors import Inconclusive
from simoom.history.policy import JobPolicy
from simoom.history.records import (
    DeploymentChanged,
    JobChanged,
    JobSubmitted,
    NodeChanged,
    StatusClaim,
    Terms,
)
from simoom.jobspec import ApiJob
from simoom.recorder.policies import policy_as_sent
from simoom.scenario.api_calls import check_body, safe_call
from simoom.scenario.model import ScenarioJob
from simoom.scenario.placeholders import Part
from simoom.scenario.steps import Submit
from simoom.scenario.steps.base import Intent, Request, Via
from simoom.targets.capabilities import Need


@dataclass(frozen=True)
class Operator:
    """Each step gets a copy with its own `step_number` and `job_label`. The rest is shared."""

    context: RunContext
    writer: Writer
    settler: Settler
    labels: Labels
    claims: Claims
    step_number: int = 0
    job_label: str = ""  # What the step's `job` was called in the scenario.
    submissions: Submissions = field(default_factory=Submissions)
    removed: set[str] = field(default_factory=set)  # The clients that are gone for good.
    snapshots: dict[str, Reply] = field(default_factory=dict)  # By name.
    replies: list[Reply | None] = field(default_factory=list)  # The last, of `call`.

    @property
    def view(self) -> View:
        return self.context.view

    @property
    def job_entry(self) -> ScenarioJob:
        return self.labels.jobs[self.job_label]

    async def call(
        self,
        method: str,
        path: str,
        body: Any = None,
        via: Via = None,
        *,
        job: str | None = None,
        status: int | None = None,
    ) -> Reply | None:
        """Makes a call that the checks do not model, and records it as an `api` write.

        The checks that it could mislead are skipped from then on, and the result says which.
        `job` is the label of a job to send as the body's `Job`. `status` is a claim on the reply.
        """
        context = self.context
        try:  # Even if the reader has done so, since a job's ID may be any text.
            call = safe_call(method, path)
            check_body(call, body)
        except ValueError as error:
            raise Inconclusive(f"{method} {path} was not sent: it {error}") from None
        if job is not None:
            submission = Submission(job, self.labels.jobs[job], None, {})
            body = body | {"Job": submission.job_for(context.target.spellings)}
            if call.writes:
                self._record_job(job, body["Job"])
        options = ignored_options(call.query, body)
        context.target.capabilities.require([Need("the whole API", option) for option in options])
        is_usual = call.writes == (method != "GET")
        terms = Terms(method=method, path=path, writes=None if is_usual else call.writes)
        claim = None if status is None else StatusClaim(self.step_number, status)
        request = Request(method, call.path, body, call.query)
        reply = await self.writer.send(Intent("api", terms=terms, claim=claim), request, via)
        self.replies[:] = [reply]
        if reply is None and not (claim or call.writes):
            raise Inconclusive(f"no reply came to {method} {path}")
        await context.catch_up()
        if call.writes:
            await self.writer.see_deletions()
        if claim:
            self.claims.judge_reply(self.step_number)
        return reply

    async def job(self, job_id: str, via: Via) -> JobChanged:
        """Returns the job as the server has it now. Raises `Inconclusive`."""
        await self.writer.recipient(via)
        await self.context.catch_up()
        if job_id not in self.view.jobs:
            raise Inconclusive(f"the server knows no job called {job_id}")
        return self.view.jobs[job_id]

    async def node(self, name: str, via: Via) -> NodeChanged:
        """Returns the client's node, after waiting for one that is about to register anew."""
        context, machine = self.context, self.view.machines[name]

        def is_current() -> bool:
            registered = machine.node is not None and machine.node.id != machine.wiped_node
            return registered or not self.view.is_reachable(name)

        await self.writer.recipient(via)
        await context.catch_up()
        await context.until(is_current, context.now() + JOIN_WITHIN_SECONDS)
        if machine.node is None:
            raise Inconclusive(f"the server knows no node called {name}")
        return machine.node

    async def newest_deployment(self, job_id: str) -> DeploymentChanged | None:
        """Returns it once the scheduler has taken up the job's newest version."""
        await self.writer.see(lambda: deployment_is_current(self.view, job_id))
        return self.view.deployments.get(job_id)

    async def await_election(self, via: Via) -> None:
        """Waits out an election that is under way, which may change what is left to do."""
        if len(self.view.servers) > 1 and via is None:
            await self.context.await_election()

    async def await_joining(self, client: str) -> None:
        await await_joining(self.context, [client])

    async def await_rollout(self, job_id: str, deadline: float) -> str | None:
        """Returns None once the job has come up, or at the deadline what it still waits for."""
        awaited = partial(rollout_awaits, self.view, job_id)
        return None if await self.context.until(lambda: not awaited(), deadline) else awaited()

    def job_to_submit(self, step: Submit) -> ApiJob:
        submission = self.submissions.next(step, self.job_label, self.job_entry)
        return submission.job_for(self.context.target.spellings)

    def record_submission(self, job: ApiJob) -> JobPolicy:
        """Records the job that is about to be sent, and returns what it asks for."""
        target = self.context.target
        self._record_job(self.job_label, job)
        return policy_as_sent(job, target.spellings, target.settings.default_priority)

    async def record_collection(self, client: str) -> None:
        await record_holdings(self.context, client, "gc")

    def id_of(self, name: str, part: Part) -> str:
        """Returns what `${NAME.PART}` stands for in an `api` step."""
        labels, view = self.labels, self.view
        row = labels.bound.get(name)
        if isinstance(row, rows.Run | rows.Alloc):
            if part in ("id", "node_id"):
                return row.alloc if part == "id" else view.allocs[row.alloc].node_id
            job = row.job
        elif row is None and name in labels.jobs and part != "node_id":
            job = labels.jobs[name].id
        else:
            machine = name if row is None else row.node
            if machine not in view.machines or (node := view.machines[machine].node) is None:
                raise Inconclusive(f"the server knows no node called {machine}")
            return node.id
        if part != "deployment_id":
            return job
        if job not in view.deployments:
            raise Inconclusive(f"{job} has no deployment")
        return view.deployments[job].id

    def _record_job(self, label: str, job: ApiJob) -> None:
        context, set_aside = self.context, self.labels.jobs[label].set_aside
        context.journal.add(
            JobSubmitted(**context.stamp(), label=label, job=job, set_aside=set_aside)
        )
