"""The operator's step that collects garbage."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from simoom.errors import Inconclusive
from simoom.recorder.client import Refused, await_listening, route, send
from simoom.scenario.steps.base import Intent, OperatorStep, Request
from simoom_faults.step import Node

if TYPE_CHECKING:
    from simoom.engine.operator import Operator


# Nomad answers `system gc` before it collects, and the work shows nowhere but in the lists.
NOMAD_COLLECTS_WITHIN_SECONDS = 1.0


@dataclass(frozen=True)
class Gc(OperatorStep):
    """Collect garbage on the servers or on a client."""

    keyword: ClassVar[str] = "gc"
    node: Node

    async def carry_out(self, operator: Operator) -> None:
        collect = self._on_servers if self.node in operator.view.servers else self._on_client
        try:
            await collect(operator)
        except (ConnectionError, Refused) as error:
            raise Inconclusive(f"{self.node} did not collect: {error}") from error

    async def _on_servers(self, operator: Operator) -> None:
        """Any server passes the request on to the leader, which collects for all."""
        context = operator.context
        await operator.await_election(None)
        request = Request("PUT", route("system", "gc"))
        await operator.writer.send(Intent("collect"), request, self.node)
        if context.target.capabilities.deletes_silently:
            await context.sleep_until(context.now() + NOMAD_COLLECTS_WITHIN_SECONDS)
        if len(operator.view.servers) == 1:
            await context.recorder.sweep()
        else:
            await operator.writer.see_deletions()

    async def _on_client(self, operator: Operator) -> None:
        if (state := operator.view.machines[self.node].agent) != "up":
            raise Inconclusive(f"the agent of {self.node} is {state}")
        api = operator.context.target.api(self.node)
        await await_listening(api)
        await send(api, "GET", route("client", "gc"))
        await operator.record_collection(self.node)
