"""Watches the server's list of this node's allocs, and fetches those that are new or newer."""

import asyncio

from simoom_system import wire
from simoom_system.agent.allocs import Allocs
from simoom_system.agent.heartbeat import Heartbeats
from simoom_system.agent.reports import Reporter
from simoom_system.host.interface import Host

# Small enough that heartbeats get their turn between two answers on a throttled link.
_FETCH_BATCH = 25


class Puller:
    def __init__(
        self, host: Host, node_id: str, heartbeats: Heartbeats, allocs: Allocs, reporter: Reporter
    ) -> None:
        self._host = host
        self._node_id = node_id
        self._heartbeats = heartbeats
        self._allocs = allocs
        self._reporter = reporter
        self._index: int | None = None  # None asks for the whole truth, and a full report after it.
        self._long_poll: asyncio.Timeout | None = None

    def sync(self) -> None:
        """Pull the whole list. The node stays `initializing` until it has, and has reported."""
        if self._index is None or self._reporter.is_syncing:
            return  # If the sync under way proves too old, the next lease asks again.
        self._index = None
        if self._long_poll is not None and not self._long_poll.expired():
            self._long_poll.reschedule(asyncio.get_running_loop().time())

    async def run(self) -> None:
        await self._pull()
        self._host.spawn(self._reporter.run())
        while True:
            await self._pull()

    async def _pull(self) -> None:
        after_index = self._index
        try:
            async with asyncio.timeout(None) as self._long_poll:
                listing = await self._call(wire.Pull(self._node_id, after_index))
        except TimeoutError:
            return
        finally:
            self._long_poll = None
        assert isinstance(listing, wire.AllocList)
        if after_index is None or listing.index > after_index:
            await self._apply(listing)
            if after_index is None:
                self._allocs.report_all(listing.entries)
                self._reporter.end_sync(listing.index)
            if self._index == after_index:
                self._index = listing.index
        for order in listing.orders:
            await self._call(wire.Obeyed(order.id, self._allocs.restart(order)))

    async def _call(self, request: wire.Request) -> wire.Reply:
        while True:
            await self._heartbeats.registered.wait()
            reply = await self._heartbeats.link.call(request)
            if not isinstance(reply, wire.UnknownNode):
                return reply
            self._heartbeats.register_again()

    async def _apply(self, listing: wire.AllocList) -> None:
        allocs = self._allocs
        allocs.drop_unlisted(listing.entries)
        entries = [entry for entry in listing.entries if allocs.needs(entry)]
        # What must stop comes before what may start: the allocs held here, then new ones.
        entries.sort(key=lambda entry: (not allocs.holds(entry.id), entry.alloc_modify_index))
        for first in range(0, len(entries), _FETCH_BATCH):
            alloc_ids = [entry.id for entry in entries[first : first + _FETCH_BATCH]]
            fetched = await self._call(wire.Fetch(alloc_ids))
            assert isinstance(fetched, wire.Fetched)
            for alloc in fetched.allocs:
                allocs.take(alloc)
                await asyncio.sleep(0)  # Each takes a commit, and heartbeats must not wait for all.
        allocs.sweep()
