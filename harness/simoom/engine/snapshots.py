"""Saving the servers' state, and returning to it."""

from msgspec import Raw

from simoom.engine.context import RunContext
from simoom.engine.requests import Request
from simoom.engine.writes import Intent, Reply, Writer
from simoom.errors import Inconclusive
from simoom.history.records import Terms
from simoom.recorder.client import route
from simoom.scenario import steps

_ROUTE = route("operator", "snapshot")


class Snapshots:
    def __init__(self, context: RunContext, writer: Writer) -> None:
        self._context = context
        self._writer = writer
        self._saved: dict[str, Reply] = {}

    async def save(self, step: steps.SaveSnapshot) -> None:
        await self._context.catch_up()
        reply = await self._writer.send(Intent("save-snapshot"), Request("GET", _ROUTE), step.via)
        if reply is None:
            raise Inconclusive("the servers gave no snapshot")
        self._saved[step.name] = reply

    async def restore(self, step: steps.RestoreSnapshot) -> None:
        if (saved := self._saved.get(step.name)) is None:
            raise Inconclusive(f"nothing has been saved as {step.name!r} yet")
        await self._context.catch_up()
        intent = Intent("restore-snapshot", terms=Terms(saved_by=saved.write))
        await self._writer.send(intent, Request("PUT", _ROUTE, Raw(saved.body)), step.via)
        await self._context.catch_up()
