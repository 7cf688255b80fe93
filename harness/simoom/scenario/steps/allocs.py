"""The operator's steps on one alloc."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from simoom.errors import Inconclusive
from simoom.history.records import Terms
from simoom.recorder.client import route
from simoom.scenario.steps.base import Intent, OperatorStep, Request, Via
from simoom_faults.step import Alloc

if TYPE_CHECKING:
    from simoom.engine.operator import Operator
    from simoom.scenario.scope import Scope
    from simoom.scenario.value import Value


@dataclass(frozen=True)
class StopAlloc(OperatorStep):
    """Ask the server to stop an alloc and place it anew."""

    keyword: ClassVar[str] = "stop_alloc"
    alloc: Alloc
    via: Via = None

    async def carry_out(self, operator: Operator) -> None:
        await operator.await_election(self.via)
        alloc = operator.view.allocs.get(self.alloc)
        if alloc is not None and alloc.desired != "run":
            return
        found = operator.view.policy(alloc) if alloc else None
        target = operator.context.target
        capabilities = target.capabilities.on_release(target.nomad_version)
        # As `nomad alloc stop` of the target's release does with batch work.
        is_batch = found is not None and found[0] == "batch"
        reschedule = is_batch and capabilities.has(["rescheduling stops"])
        query = {"reschedule": ["true"]} if reschedule else None
        request = Request("PUT", route("allocation", self.alloc, "stop"), {}, query)
        intent = Intent("stop-alloc", self.alloc, terms=Terms(reschedule=reschedule))
        await operator.writer.send_and_see_eval(intent, request, self.via)


@dataclass(frozen=True)
class RestartAlloc(OperatorStep):
    """Restart an alloc's running tasks, or one of them, in place."""

    keyword: ClassVar[str] = "restart_alloc"
    alloc: Alloc
    task: str | None = None
    via: Via = None

    def check(self, given: Mapping[str, Value], written: Value, scope: Scope) -> None:
        if self.task is not None:
            groups = (group for entry in scope.jobs.values() for group in entry.job["TaskGroups"])
            given["task"].name("task", {task["Name"] for each in groups for task in each["Tasks"]})

    async def carry_out(self, operator: Operator) -> None:
        await operator.writer.recipient(self.via)
        await operator.context.catch_up()
        runs = operator.view.latest_runs.get(self.alloc, {}).values()
        if not any(run.alive and self.task in (None, run.task) for run in runs):
            raise Inconclusive(f"the alloc has no running {self.task or 'task'} to restart")
        path = route("client", "allocation", self.alloc, "restart")
        request = Request("PUT", path, {"TaskName": self.task or ""})
        intent = Intent("restart-alloc", self.alloc, terms=Terms(task=self.task))
        await operator.writer.send(intent, request, self.via)
        await operator.context.catch_up()
