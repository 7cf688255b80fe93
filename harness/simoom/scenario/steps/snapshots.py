"""The operator's steps that save the servers' state, and return to it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from msgspec import Raw

from simoom.errors import Inconclusive
from simoom.history.records import Terms
from simoom.recorder.client import route
from simoom.scenario.steps.base import Intent, OperatorStep, Request, Via
from simoom.suggestions import quote

if TYPE_CHECKING:
    from simoom.engine.operator import Operator
    from simoom.scenario.scope import Scope
    from simoom.scenario.value import Value

_ROUTE = route("operator", "snapshot")


@dataclass(frozen=True)
class SaveSnapshot(OperatorStep):
    """Save the servers' state."""

    keyword: ClassVar[str] = "save_snapshot"
    name: str = "snapshot"
    via: Via = None

    def check(self, given: Mapping[str, Value], written: Value, scope: Scope) -> None:
        scope.snapshots.add(self.name)

    async def carry_out(self, operator: Operator) -> None:
        await operator.context.catch_up()
        reply = await operator.writer.send(
            Intent("save-snapshot"), Request("GET", _ROUTE), self.via
        )
        if reply is None:
            raise Inconclusive("the servers gave no snapshot")
        operator.snapshots[self.name] = reply


@dataclass(frozen=True)
class RestoreSnapshot(OperatorStep):
    """Return the servers to the state that was last saved under that name."""

    keyword: ClassVar[str] = "restore_snapshot"
    name: str = "snapshot"
    via: Via = None

    def check(self, given: Mapping[str, Value], written: Value, scope: Scope) -> None:
        if self.name not in scope.snapshots:
            name = f" with the name {quote(self.name)}" if "name" in given else ""
            raise written.refuse(f"`restore_snapshot` needs an earlier `save_snapshot`{name}")

    async def carry_out(self, operator: Operator) -> None:
        if (saved := operator.snapshots.get(self.name)) is None:
            raise Inconclusive(f"nothing has been saved as {self.name!r} yet")
        await operator.context.catch_up()
        intent = Intent("restore-snapshot", terms=Terms(saved_by=saved.write))
        await operator.writer.send(intent, Request("PUT", _ROUTE, Raw(saved.body)), self.via)
        await operator.context.catch_up()
