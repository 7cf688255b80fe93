"""Writing to the server. Nothing is sent twice, since it may have taken effect."""

from collections.abc import Callable
from typing import Any

from msgspec import Struct, json

from simoom.engine.settling import Settler
from simoom.engine.stage import Stage
from simoom.errors import HarnessError, Inconclusive
from simoom.history.records import SERVER, NodeChanged
from simoom.recorder.client import ANSWER_WITHIN_SECONDS, Refused, send
from simoom.targets.interface import Query

# A server that is asked to stop hangs up before its process ends.
SERVER_ENDS_WITHIN_SECONDS = 15.0


class _Receipt(Struct):
    EvalID: str = ""


class Writer:
    def __init__(self, stage: Stage, settler: Settler) -> None:
        self._stage = stage
        self._view = stage.view
        self._settler = settler

    async def send(
        self, method: str, path: str, body: Any = None, query: Query | None = None
    ) -> bytes:
        await self._stage.server_ready()
        self._settler.changed_at = self._stage.now()
        server = self._view.machines[SERVER]
        before = (server.agent, server.starts, server.changed_at)
        try:
            return await send(self._stage.target.api(SERVER), method, path, body, query)
        except Refused as refusal:
            raise Inconclusive(f"the server refused: {refusal}") from refusal
        except ConnectionError as error:
            if not await self._stage.until(
                lambda: (server.agent, server.starts, server.changed_at) != before,
                self._stage.now() + SERVER_ENDS_WITHIN_SECONDS,
            ):
                raise HarnessError(f"lost touch with the server: {error}") from error
            raise Inconclusive("the server went away before it answered") from error

    async def send_and_see_eval(
        self, method: str, path: str, body: Any = None, query: Query | None = None
    ) -> None:
        receipt = json.decode(await self.send(method, path, body, query), type=_Receipt)
        evals = self._view.tables.rows["evals"]
        await self._see(lambda: not receipt.EvalID or receipt.EvalID in evals)

    async def see_node(self, name: str, shows: Callable[[NodeChanged], bool]) -> None:
        machine = self._view.machines[name]
        await self._see(lambda: machine.node is None or shows(machine.node))

    async def _see(self, shows: Callable[[], bool]) -> None:
        """Wait for a write to reach the record, so that the next step does not act on the past."""
        await self._stage.until(
            lambda: shows() or not self._view.server_is_up,
            self._stage.now() + ANSWER_WITHIN_SECONDS,
        )
