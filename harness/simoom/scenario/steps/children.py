"""The operator's steps that give a parameterized or periodic job a child."""

from __future__ import annotations

import asyncio
from base64 import b64encode
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

from simoom.history.records import Terms
from simoom.recorder.client import route
from simoom.recorder.decoding import decode
from simoom.scenario.filters import Job
from simoom.scenario.limits import MAX_AT_ONCE
from simoom.scenario.steps.base import Intent, OperatorStep, Receipt, Request, Via
from simoom.suggestions import quote
from simoom_faults.step import Positive

if TYPE_CHECKING:
    from simoom.engine.operator import Operator
    from simoom.scenario.scope import Scope
    from simoom.scenario.value import Value


# A launch is named for its second, so another in that second would be the same child again.
LAUNCHES_APART_SECONDS = 1.0
# By a step's keyword, the block of its job that must reach the cluster.
IMPLIED_KEEPS = {"dispatch": "parameterized", "launch": "periodic"}

_MADE_UP = "simoom"  # For what a dispatch must carry, and no stand-in reads.


@dataclass(frozen=True)
class Dispatch(OperatorStep):
    """Dispatch a parameterized job, once or several times at the same moment."""

    keyword: ClassVar[str] = "dispatch"
    job: Job
    token: str | None = None
    at_once: Positive = 1
    meta: Mapping[str, str] | None = None
    via: Via = None

    def check(self, given: Mapping[str, Value], written: Value, scope: Scope) -> None:
        if "at_once" in given:
            given["at_once"].whole_number("`at_once` of `dispatch`", 1, MAX_AT_ONCE)
        block = _kept_block(self, "ParameterizedJob", given, scope)
        allowed = [*block.get("MetaRequired", ()), *block.get("MetaOptional", ())]
        for key in self.meta or ():
            given["meta"].key(key).name("meta key of the parameterized block", allowed)

    async def carry_out(self, operator: Operator) -> None:
        block = operator.job_entry.job["ParameterizedJob"]
        body: dict[str, Any] = {"JobID": self.job}
        if meta := {**dict.fromkeys(block.get("MetaRequired", ()), _MADE_UP), **(self.meta or {})}:
            body["Meta"] = meta
        if block["Payload"] == "required":
            body["Payload"] = b64encode(_MADE_UP.encode()).decode()
        query = {"idempotency_token": [self.token]} if self.token else None
        request = Request("PUT", route("job", self.job, "dispatch"), body, query)
        await operator.writer.recipient(self.via)
        sending = (self._send(operator, request) for _ in range(self.at_once))
        for failure in filter(None, await asyncio.gather(*sending, return_exceptions=True)):
            raise failure

    async def _send(self, operator: Operator, request: Request) -> None:
        view, token = operator.view, self.token or None
        intent = Intent("dispatch", self.job, terms=Terms(token=token))
        if (reply := await operator.writer.send(intent, request, self.via)) is None:
            return
        receipt = decode(reply.body, Receipt)

        def shows() -> bool:
            if receipt.DispatchedJobID in view.jobs:
                return not receipt.EvalID or receipt.EvalID in view.tables.rows["evals"]
            # Nomad 1.11 gives the loser of a race for a token the ID of a child it never makes.
            siblings = (job for job in view.jobs.values() if job.parent == self.job)
            return token is not None and any(job.token == token for job in siblings)

        await operator.writer.see(shows)


@dataclass(frozen=True)
class Launch(OperatorStep):
    """Force a launch of a periodic job."""

    keyword: ClassVar[str] = "launch"
    job: Job
    via: Via = None

    def check(self, given: Mapping[str, Value], written: Value, scope: Scope) -> None:
        if not _kept_block(self, "Periodic", given, scope)["Enabled"]:
            raise given["job"].refuse(f"the schedule of {quote(self.job)} is not enabled")

    async def carry_out(self, operator: Operator) -> None:
        await operator.context.catch_up()
        children = (job for job in operator.view.jobs.values() if job.parent == self.job)
        if newest := max(children, key=lambda job: job.created, default=None):
            await operator.context.sleep_until(newest.at + LAUNCHES_APART_SECONDS)
        request = Request("PUT", route("job", self.job, "periodic", "force"))
        await operator.writer.send_and_see_eval(Intent("launch", self.job), request, self.via)


def _kept_block(
    step: Dispatch | Launch, key: str, given: Mapping[str, Value], scope: Scope
) -> Mapping[str, list[str]]:
    entry, block = scope.jobs[step.job], IMPLIED_KEEPS[step.keyword]
    if key in entry.job:
        return dict(entry.job[key])
    cause = f"`{step.keyword}` needs a job with a {block} block, and {quote(step.job)} has none"
    if any(f"keep: [{block}]" in line for line in entry.set_aside):  # It has gone out without.
        cause = f"the {block} block of {quote(step.job)} was set aside: submit it with "
        cause += f'keep=["{block}"]'
    raise given["job"].refuse(cause)
