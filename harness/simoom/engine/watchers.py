"""What is recorded in the background, whatever the steps are doing."""

import asyncio
import contextlib
from collections.abc import Sequence
from typing import Literal

from simoom.engine.context import RunContext
from simoom.history.records import AgentChanged, AgentHolds, AnyRecord, ServerHolds
from simoom.recorder.client import Refused, route, send
from simoom.recorder.stale_reads import holdings_of

# The server collects every five minutes, and says nothing of it.
SWEEP_EVERY_SECONDS = 60.0

# Long enough for a reachable agent to pull its allocs, and inside the quiet of a `settle`.
FIRST_PULL_SECONDS = 3.0


async def sweep_collected(context: RunContext) -> None:
    while True:
        await asyncio.sleep(SWEEP_EVERY_SECONDS)
        if context.follows_leader and context.view.allocs:
            with contextlib.suppress(ConnectionError, Refused):
                await context.recorder.sweep()


async def record_holdings(context: RunContext, node: str, after: Literal["gc", "start"]) -> None:
    """Records which allocs a client's agent has runners for. Raises `ConnectionError`."""
    started = context.now()
    allocs = list(context.view.allocs_on[node])
    api = context.target.api(node)
    runners = []
    for alloc in allocs:
        try:
            await send(api, "GET", route("client", "allocation", alloc, "stats"))
        except Refused:
            continue
        runners.append(alloc)
    directories = set(await context.target.machines[node].alloc_directories())
    context.journal.add(
        AgentHolds(
            **context.stamp(started),
            node=node,
            after=after,
            runners=tuple(runners),
            directories=tuple(alloc for alloc in allocs if alloc in directories),
        )
    )


async def record_server_holdings(context: RunContext, round: int) -> None:
    """Records what each server holds. All are asked at once, to compare the same moment."""
    started = context.now()
    running = [name for name in context.view.servers if context.view.machines[name].agent != "down"]
    answers = await asyncio.gather(*(holdings_of(context.target.api(name)) for name in running))
    context.journal.add_all(
        [
            ServerHolds(
                **context.stamp(started),
                node=name,
                round=round,
                **(held._asdict() if held else {"answered": False}),
            )
            for name, held in zip(running, answers, strict=True)
        ]
    )


class RestartWatcher:
    """Asks each restarted agent what it holds, once it has had the time to pull."""

    def __init__(self, context: RunContext) -> None:
        self._context = context
        self._asking: dict[str, asyncio.Task[None]] = {}
        self._lives: dict[str, int] = {}
        context.journal.listeners.append(self._on_records)

    @property
    def awaited(self) -> list[str]:
        return [node for node in self._asking if self._context.view.is_reachable(node)]

    def _on_records(self, records: Sequence[AnyRecord]) -> None:
        view = self._context.view
        for record in records:
            if type(record) is not AgentChanged or record.node in view.servers:
                continue
            node, life = record.node, view.machines[record.node].starts
            if record.state == "down" and (asking := self._asking.pop(node, None)):
                asking.cancel()
            elif self._lives.get(node) != life and view.allocs_on[node]:
                self._asking[node] = self._context.in_background(self._ask(node))
            self._lives[node] = life

    async def _ask(self, node: str) -> None:
        view = self._context.view

        def in_touch() -> bool:
            known = view.machines[node].node
            return view.is_reachable(node) and known is not None and known.status == "ready"

        while True:
            await self._context.observe(in_touch)
            await asyncio.sleep(FIRST_PULL_SECONDS)
            if in_touch():
                with contextlib.suppress(ConnectionError):
                    await record_holdings(self._context, node, "start")
                    break
        del self._asking[node]
        self._context.journal.add_all([])  # Wakes a `settle` that waits for this.
