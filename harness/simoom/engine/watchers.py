"""What is recorded in the background, whatever the steps are doing."""

import asyncio
import contextlib
from collections.abc import Sequence
from typing import Literal

from simoom.engine.stage import Stage
from simoom.history.records import AgentChanged, AgentHolds, AnyRecord, ServerHolds
from simoom.recorder.client import Refused, route, send
from simoom.recorder.opinions import holdings_of

# The server collects every five minutes, and says nothing of it.
SWEEP_EVERY_SECONDS = 60.0

# Long enough for a reachable agent to pull its allocs, and inside the quiet of a `settle`.
FIRST_PULL_SECONDS = 3.0


async def sweep_collected(stage: Stage) -> None:
    while True:
        await asyncio.sleep(SWEEP_EVERY_SECONDS)
        if stage.follows_leader and stage.view.allocs:
            with contextlib.suppress(ConnectionError, Refused):
                await stage.recorder.sweep()


async def record_holdings(stage: Stage, node: str, after: Literal["gc", "start"]) -> None:
    """Raises `ConnectionError` if the agent does not answer."""
    started = stage.now()
    allocs = list(stage.view.allocs_on[node])
    api = stage.target.api(node)
    runners = []
    for alloc in allocs:
        try:
            await send(api, "GET", route("client", "allocation", alloc, "stats"))
        except Refused:
            continue
        runners.append(alloc)
    directories = set(await stage.target.machines[node].alloc_directories())
    stage.journal.add(
        AgentHolds(
            **stage.stamp(started),
            node=node,
            after=after,
            runners=tuple(runners),
            directories=tuple(alloc for alloc in allocs if alloc in directories),
        )
    )


async def record_server_holdings(stage: Stage, round: int) -> None:
    """All are asked at the same time, so that they are likely to tell of the same moment."""
    started = stage.now()
    running = [name for name in stage.view.servers if stage.view.machines[name].agent != "down"]
    answers = await asyncio.gather(*(holdings_of(stage.target.api(name)) for name in running))
    stage.journal.add_all(
        [
            ServerHolds(
                **stage.stamp(started),
                node=name,
                round=round,
                **(held._asdict() if held else {"answered": False}),
            )
            for name, held in zip(running, answers, strict=True)
        ]
    )


class RestartWatcher:
    """Asks each restarted agent what it holds, once it has had the time to pull."""

    def __init__(self, stage: Stage) -> None:
        self._stage = stage
        self._asking: dict[str, asyncio.Task[None]] = {}
        self._lives: dict[str, int] = {}
        stage.journal.listeners.append(self._heard)

    @property
    def awaited(self) -> list[str]:
        return [node for node in self._asking if self._stage.view.is_reachable(node)]

    def _heard(self, records: Sequence[AnyRecord]) -> None:
        view = self._stage.view
        for record in records:
            if not isinstance(record, AgentChanged) or record.node in view.servers:
                continue
            node, life = record.node, view.machines[record.node].starts
            if record.state == "down" and (asking := self._asking.pop(node, None)):
                asking.cancel()
            elif self._lives.get(node) != life and view.allocs_on[node]:
                self._asking[node] = self._stage.in_background(self._ask(node))
            self._lives[node] = life

    async def _ask(self, node: str) -> None:
        view = self._stage.view

        def in_touch() -> bool:
            known = view.machines[node].node
            return view.is_reachable(node) and known is not None and known.status == "ready"

        while True:
            await self._stage.observe(in_touch)
            await asyncio.sleep(FIRST_PULL_SECONDS)
            if in_touch():
                with contextlib.suppress(ConnectionError):
                    await record_holdings(self._stage, node, "start")
                    break
        del self._asking[node]
        self._stage.journal.add_all([])  # Wakes a `settle` that waits for this.
