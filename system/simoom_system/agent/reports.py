"""Tells the server how the allocs fare: each one's latest state, in batches."""

import asyncio
from collections.abc import Callable

from simoom_system import wire
from simoom_system.agent.clock import monotonic
from simoom_system.agent.heartbeat import Heartbeats
from simoom_system.host.interface import Host

BATCH_SECONDS = 0.2
_RETRY_SECONDS = 1.0


class Reporter:
    def __init__(
        self,
        host: Host,
        node_id: str,
        heartbeats: Heartbeats,
        on_accepted: Callable[[list[str]], None],
        on_good_contact: Callable[[float], None],
    ) -> None:
        self.is_syncing = False  # A report that would end `initializing` is on its way.
        self._node_id = node_id
        self._heartbeats = heartbeats
        self._on_accepted = on_accepted
        self._on_good_contact = on_good_contact
        self._boot_id = host.processes.boot_id
        self._life = monotonic()
        self._sequence = 0
        self._latest: dict[str, wire.AllocUpdate] = {}
        self._unaccepted: dict[str, wire.AllocUpdate] = {}
        self._synced_index: int | None = None
        self._has_news = asyncio.Event()
        self._all_accepted = asyncio.Event()
        self._all_accepted.set()

    def report_if_changed(self, update: wire.AllocUpdate) -> None:
        """Report this, unless it is the same as the last update of its alloc."""
        if self._latest.get(update.id) != update:
            self.report(update)

    def report(self, update: wire.AllocUpdate) -> None:
        self._latest[update.id] = self._unaccepted[update.id] = update
        self._all_accepted.clear()
        self._has_news.set()

    def assume_known(self, update: wire.AllocUpdate) -> None:
        self._latest[update.id] = update

    def forget(self, alloc_id: str) -> None:
        self._latest.pop(alloc_id, None)
        self._unaccepted.pop(alloc_id, None)

    def end_sync(self, index: int) -> None:
        """Say, with the next report, that it covers the list with this index."""
        self._synced_index, self.is_syncing = index, True
        self._has_news.set()

    def is_accepted(self, update: wire.AllocUpdate) -> bool:
        return update.id not in self._unaccepted and self._latest.get(update.id) == update

    async def flushed(self) -> None:
        await self._all_accepted.wait()

    async def run(self) -> None:
        while True:
            await self._has_news.wait()
            await asyncio.sleep(BATCH_SECONDS)
            await self._heartbeats.registered.wait()
            self._has_news.clear()
            if not await self._send_batch():
                await asyncio.sleep(_RETRY_SECONDS - BATCH_SECONDS)
                self._has_news.set()

    async def _send_batch(self) -> bool:
        updates = list(self._unaccepted.values())
        synced_index, self._synced_index = self._synced_index, None
        self._sequence += 1
        report = wire.Report(
            self._node_id, self._life, self._sequence, updates, synced_index, self._boot_id
        )
        sent_at = monotonic()
        reply = await self._heartbeats.link.call(report)
        # If a sync was refused, the node has missed again and the next lease asks for another.
        self.is_syncing = self._synced_index is not None
        if isinstance(reply, wire.UnknownNode):
            self._heartbeats.register_again()
        if not isinstance(reply, wire.Accepted):
            return False
        for update in updates:
            if self._unaccepted.get(update.id) is update:
                del self._unaccepted[update.id]
        self._on_accepted([update.id for update in updates])
        # Neither waits for the next heartbeat, which may be long in coming.
        if reply.was_ready:
            self._on_good_contact(sent_at)
        if reply.sync_was_stale:
            self._heartbeats.beat()
        if not self._unaccepted:
            self._all_accepted.set()
        return True
