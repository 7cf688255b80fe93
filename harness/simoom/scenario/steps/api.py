"""The operator's step for any other call. `scenario.api_calls` says which calls are refused."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, Literal
from urllib.parse import quote as url_quote

from simoom.scenario.api_calls import sent_job
from simoom.scenario.placeholders import filled
from simoom.scenario.steps.base import OperatorStep
from simoom_faults.step import Node

if TYPE_CHECKING:
    from simoom.engine.operator import Operator


@dataclass(frozen=True)
class Api(OperatorStep):
    """Make any other call to the HTTP API of one of the cluster's agents."""

    keyword: ClassVar[str] = "api"
    path: str
    method: Literal["GET", "PUT", "POST", "DELETE"] = "GET"
    body: Any = field(default=None, hash=False)  # Plain data, sent as JSON.
    node: Node | None = None  # The leader, unless given.
    status: int | None = None  # A claim on the reply.

    async def carry_out(self, operator: Operator) -> None:
        await operator.context.catch_up()
        path = filled(self.path, lambda name, part: url_quote(operator.id_of(name, part), safe=""))
        label = sent_job(self.body)
        body = filled(self.body if label is None else self.body | {"Job": None}, operator.id_of)
        await operator.call(self.method, path, body, self.node, job=label, status=self.status)
