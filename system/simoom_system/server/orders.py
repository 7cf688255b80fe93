"""Restarts on their way to an agent. They ride on the answer to its pull, and are never stored."""

import asyncio
from collections.abc import Callable

from simoom_system import wire

_PATIENCE_SECONDS = 10.0
_NO_REPLY = "rpc error: no reply from the node"


class Orders:
    def __init__(self, wake_pulls: Callable[[str], None]) -> None:
        self._wake_pulls = wake_pulls
        self._open: dict[str, tuple[str, wire.Restart, asyncio.Future[str]]] = {}

    async def give(self, node_id: str, order: wire.Restart) -> str:
        """Send a restart to an agent. Returns its refusal, or an empty string once it began."""
        outcome: asyncio.Future[str] = asyncio.get_running_loop().create_future()
        self._open[order.id] = node_id, order, outcome
        self._wake_pulls(node_id)
        try:
            async with asyncio.timeout(_PATIENCE_SECONDS):
                return await outcome
        except TimeoutError:
            return _NO_REPLY
        finally:
            self._open.pop(order.id, None)

    def of(self, node_id: str) -> list[wire.Restart]:
        return [order for addressee, order, _ in self._open.values() if addressee == node_id]

    def settle(self, order_id: str, problem: str) -> None:
        if (found := self._open.pop(order_id, None)) and not found[2].done():
            found[2].set_result(problem)

    def close(self) -> None:
        for order_id in list(self._open):
            self.settle(order_id, _NO_REPLY)
