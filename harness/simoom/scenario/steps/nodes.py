"""The operator's steps on clients: draining and cordoning them, adding and removing them."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Annotated, ClassVar

from simoom.errors import Inconclusive
from simoom.history import policy
from simoom.history.records import ClientShape, NodeChanged
from simoom.recorder.client import route
from simoom.scenario.steps.base import Intent, OperatorStep, Request, Via
from simoom_faults.power import PowerOff
from simoom_faults.step import Client, ClientKeys, Role, Seconds, Step

if TYPE_CHECKING:
    from simoom.engine.operator import Operator


@dataclass(frozen=True)
class Drain(OperatorStep):
    """Move a node's allocs elsewhere."""

    keyword: ClassVar[str] = "drain"
    node: Client
    deadline: Seconds = 3600.0
    force: bool = False
    ignore_system: bool = False
    via: Via = None

    async def carry_out(self, operator: Operator) -> None:
        node = await operator.node(self.node, self.via)
        deadline = -1 if self.force else round(self.deadline * 1e9)
        spec = {"Deadline": deadline, "IgnoreSystemJobs": self.ignore_system}
        seconds = 0.0 if self.force else self.deadline or None
        drain = policy.Drain(deadline=seconds, ignore_system=self.ignore_system)
        request = Request("PUT", route("node", node.id, "drain"), {"DrainSpec": spec})
        reply = await operator.writer.send(Intent("drain", node.id, drain=drain), request, self.via)
        if seconds is not None:
            operator.settler.drain_deadlines[self.node] = operator.context.now() + seconds
        if reply is not None:
            await operator.writer.see_node(self.node, lambda node: not node.eligible)

    def undo(self) -> Step:
        return Uncordon(self.node)


@dataclass(frozen=True)
class Cordon(OperatorStep):
    """Make a node ineligible for new allocs."""

    keyword: ClassVar[str] = "cordon"
    node: Client
    via: Via = None

    async def carry_out(self, operator: Operator) -> None:
        node = await operator.node(self.node, self.via)
        if node.eligible:
            request = _eligibility(node, "ineligible")
            if await operator.writer.send(Intent("cordon", node.id), request, self.via) is not None:
                await operator.writer.see_node(self.node, lambda node: not node.eligible)

    def undo(self) -> Step:
        return Uncordon(self.node)


@dataclass(frozen=True)
class Uncordon(OperatorStep):
    """Make a node eligible again, and cancel its drain."""

    keyword: ClassVar[str] = "uncordon"
    node: Client
    via: Via = None

    async def carry_out(self, operator: Operator) -> None:
        node = await operator.node(self.node, self.via)
        if node.draining:
            body = {"DrainSpec": None, "MarkEligible": True}
            request = Request("PUT", route("node", node.id, "drain"), body)
        elif not node.eligible:
            request = _eligibility(node, "eligible")
        else:
            return
        if await operator.writer.send(Intent("uncordon", node.id), request, self.via) is not None:
            await operator.writer.see_node(self.node, lambda node: node.eligible)


@dataclass(frozen=True)
class AddClient(OperatorStep):
    """Join a new client to the cluster."""

    keyword: ClassVar[str] = "add_client"
    name: Annotated[str, Role.NEW_CLIENT]
    keys: ClientKeys = field(default_factory=dict, hash=False)  # In a file, beside `name`.

    async def carry_out(self, operator: Operator) -> None:
        target = operator.context.target
        if self.name in operator.removed:
            raise Inconclusive(f"{self.name} was removed for good")
        if self.name not in target.machines:
            await target.add_client(ClientShape(name=self.name).changed(self.keys))
            await operator.await_joining(self.name)


@dataclass(frozen=True)
class RemoveClient(OperatorStep):
    """Cut a client's power for good."""

    keyword: ClassVar[str] = "remove_client"
    node: Client

    async def carry_out(self, operator: Operator) -> None:
        operator.removed.add(self.node)
        await PowerOff(self.node).inject(operator.context.target)
        await operator.context.target.catch_up()


def _eligibility(node: NodeChanged, eligibility: str) -> Request:
    body = {"NodeID": node.id, "Eligibility": eligibility}
    return Request("PUT", route("node", node.id, "eligibility"), body)
