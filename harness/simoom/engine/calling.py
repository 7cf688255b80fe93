"""The `api` step."""

from typing import Any
from urllib.parse import quote

from simoom.checks.claims import rows
from simoom.engine.context import RunContext
from simoom.engine.ignored_options import ignored_options
from simoom.engine.labels import Labels
from simoom.engine.requests import Request
from simoom.engine.submissions import Submission
from simoom.engine.writes import Intent, Reply, Writer
from simoom.errors import Inconclusive
from simoom.history.records import JobSubmitted, StatusClaim, Terms
from simoom.scenario.api_calls import Call, check_body, safe_call, sent_job
from simoom.scenario.placeholders import Part, filled
from simoom.scenario.steps import Api
from simoom.targets.capabilities import Need


class Caller:
    def __init__(self, context: RunContext, writer: Writer, labels: Labels) -> None:
        self._context = context
        self._writer = writer
        self._labels = labels
        self.last_reply: Reply | None = None

    async def call(self, step: Api, number: int) -> None:
        context = self._context
        await context.catch_up()
        path = filled(step.path, lambda name, part: quote(self._id(name, part), safe=""))
        try:  # Once more, since a job's ID may be any text.
            call = safe_call(step.method, path)
            body = self._body(step, call)
        except ValueError as error:
            raise Inconclusive(f"{step.method} {path} was not sent: it {error}") from None
        options = ignored_options(call.query, step.body)
        context.target.capabilities.require([Need("the whole API", option) for option in options])
        is_usual = call.writes == (step.method != "GET")
        terms = Terms(method=step.method, path=path, writes=None if is_usual else call.writes)
        claim = None if step.status is None else StatusClaim(number, step.status)
        request = Request(step.method, call.path, body, call.query)
        intent = Intent("api", terms=terms, claim=claim)
        self.last_reply = await self._writer.send(intent, request, step.node)
        if self.last_reply is None and not (claim or call.writes):
            raise Inconclusive(f"no reply came to {step.method} {path}")
        await context.catch_up()
        if call.writes:
            await self._writer.see_deletions()

    def _body(self, step: Api, call: Call) -> Any:
        label = sent_job(step.body)
        body = filled(step.body if label is None else step.body | {"Job": None}, self._id)
        check_body(call, body)
        if label is not None:
            context, entry = self._context, self._labels.jobs[label]
            body["Job"] = job = Submission(label, entry, None, {}).job_for(context.target.spellings)
            if call.writes:
                sent = JobSubmitted(
                    **context.stamp(), label=label, job=job, set_aside=entry.set_aside
                )
                context.journal.add(sent)
        return body

    def _id(self, name: str, part: Part) -> str:
        labels, view = self._labels, self._context.view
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
