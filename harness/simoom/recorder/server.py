"""Records every change that the server makes, and every doubt about having seen them all.

The event stream alone cannot be trusted: collection emits nothing, a resumed stream repeats
events or skips them, and neither shows. So the recorder also lists everything after each break
and at the end. Whatever the lists hold that the stream did not bring is recorded behind a `Gap`.
With several servers, a change of leader is such a break: indexes are the same on all of them.

After the restore of a snapshot nothing is compared: every object is recorded afresh.

What cannot be read is worse than a gap, since no listing makes up for it. Steps would steer by a
stale picture and checks would judge one, so it ends the run as inconclusive.
"""

import asyncio
import contextlib
import math
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from typing import NamedTuple

from tenacity import AsyncRetrying, retry_if_exception_type, wait_exponential

from simoom.history.records import (
    Aborted,
    AnyRecord,
    Restored,
)
from simoom.recorder import payloads
from simoom.recorder.client import ANSWER_WITHIN_SECONDS, Refused, fetch, route
from simoom.recorder.clocks import Clocks
from simoom.recorder.decoding import Unreadable, decode
from simoom.recorder.events import TOPICS, changed_and_gone
from simoom.recorder.lists import Lists, gap_over
from simoom.recorder.mirror import KIND_OF, Listing, Mirror
from simoom.recorder.restores import Restore, Restores
from simoom.recorder.translation import Sighting, Translator
from simoom.targets.interface import Api, Target

_BROKE = "the event stream broke"
_REDIAL_PAUSE_SECONDS = 0.02

_Line = tuple[bytes, float, float]  # With its `at` and `slack`.


class Source(NamedTuple):
    server: str
    # From when on the cluster may have made changes that this server publishes late, or never.
    deaf_since: Callable[[], float]


class ServerRecorder:
    def __init__(
        self,
        target: Target,
        servers: Sequence[str],
        clocks: Clocks,
        record: Callable[[Sequence[AnyRecord]], None],
    ) -> None:
        self._target = target
        self._record = record
        self._translator = Translator(target, clocks)
        self._mirror = Mirror(self._translator)
        self._lists = Lists(target, servers, self._mirror)
        self._source = Source(servers[0], lambda: math.inf)
        self._is_alone = len(servers) == 1
        self._index = 0
        self._lines: asyncio.Queue[_Line | None] = asyncio.Queue()  # None breaks the stream.
        self._restores = Restores()
        self._resumed = asyncio.Event()
        self._complete_until = 0.0  # The last time at which a listing agreed with the record.
        self._swept_at = 0.0
        self._unrecorded_since = math.inf  # Of the line that is being translated.
        self._met_unreadable = False
        self.following = False

    @property
    def _api(self) -> Api:
        return self._target.api(self._source.server)

    def as_recorded(self, index: int) -> int:
        """One of the server's indexes, as the history counts."""
        return index + self._translator.offset

    async def follow_until_broken(self, source: Source) -> None:
        """Wait for the server to lead, then record until the stream breaks."""
        self._source = source
        await self._await_leader()
        self._lines = asyncio.Queue()
        try:
            await self._restores.answered()
            if restore := self._restores.unrecorded:
                with self._reading("a listing", restore.asked_at):
                    await self._record_restore(restore)
            query = {"topic": TOPICS, "index": [str(self._index + 1)]}
            async with (
                self._api.stream(route("event", "stream"), query) as lines,
                asyncio.TaskGroup() as tasks,
            ):
                tasks.create_task(self._translate_lines())
                tasks.create_task(self._resume())
                await self._stamp(lines)
        except* (ConnectionError, Refused):
            pass
        finally:
            if self.following:
                heard_until = min(self._target.now(), source.deaf_since()) - self._target.stream_lag
                self._complete_until = max(0.0, min(heard_until, self._unrecorded_since))
            self.following, self._unrecorded_since = False, math.inf
        # Before Python 3.13, a task group loses a cancel that comes while it winds down.
        if (task := asyncio.current_task()) and task.cancelling():
            raise asyncio.CancelledError
        await asyncio.sleep(_REDIAL_PAUSE_SECONDS)

    @contextlib.asynccontextmanager
    async def restoring(self, write: int) -> AsyncIterator[None]:
        """Around the request that restores a snapshot. If it is accepted, awaits its record."""
        asked_at = max(0.0, self._target.now() - self._target.clock_error)
        try:
            with self._restores.sending(Restore(write, asked_at)):
                yield
        finally:
            self._resumed.clear()
            self._lines.put_nowait(None)
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(ANSWER_WITHIN_SECONDS):
                await self._resumed.wait()

    async def _record_restore(self, restore: Restore) -> None:
        listed_at, begun = self._target.now(), self._restores.begun
        objects = await self._lists.everything(self._source.server)
        if begun != self._restores.begun:
            raise ConnectionError("another snapshot was restored while the lists were read")
        now = self._now()
        slack, offset = round(now - restore.asked_at, 6), self._mirror.highest_index
        marker = Restored(at=now, slack=slack, write=restore.write, offset=offset)
        records = await self._mirror.restore(objects, marker, self._api)
        # The nodes were listed first, so a stream from their last change misses nothing.
        nodes = (each.ModifyIndex for each in objects if isinstance(each, payloads.Node))
        self._index = max([self._index, *nodes])
        self._complete_until = self._swept_at = listed_at
        self._restores.unrecorded = None
        self._record(records)

    async def catch_up(self) -> None:
        """Return once what the server had done by now is recorded, if it can be."""
        if self.following:
            await self._drain()

    async def _drain(self) -> None:
        # On `sim` too, a stream that has only just been opened needs its turn.
        if self._target.stream_lag or not self.following:
            await asyncio.sleep(self._target.stream_lag)
        # Only while it advances: a paused server holds up a translation that has a question.
        translated = None
        while translated != self._index:
            translated = self._index
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(1.0):
                    await self._lines.join()
                return

    async def sweep(self) -> None:
        """Record what the server has collected."""
        with self._reading("a listing", self._target.now()):
            self._record_removals(*await self._known_and_listed())

    async def verify(self, reason: str) -> None:
        """Compare the record with the server's lists, and make up for what it lacks."""
        with self._reading("a listing", self._target.now()):
            await self._verify(reason)

    @contextlib.contextmanager
    def _reading(self, what: str, since: float) -> Iterator[None]:
        try:
            yield
        except Unreadable as cause:
            if not self._met_unreadable:
                self._met_unreadable, now = True, self._now()
                message = f"the server published {what} that Simoom cannot read: {cause}"
                slack = round(max(0.0, now - since), 6)
                self._record(
                    [Aborted(at=now, slack=slack, outcome="inconclusive", message=message)]
                )

    async def _verify(self, reason: str) -> None:
        listed_at, vantage = self._target.now(), self._vantage
        known, listing = await self._known_and_listed()
        if self._restores.in_doubt and self._mirror.is_ahead_of(known, listing):
            self._restores.unrecorded, self._restores.in_doubt = self._restores.in_doubt, None
            self._lines.put_nowait(None)
        unseen = await self._lists.unseen(self._source.server, listing)
        # A new leader is busy, and its replay deserves the time to arrive.
        await (self._drain() if unseen and not self._is_alone else self.catch_up())
        self._require(vantage)
        changes: list[AnyRecord] = []
        now = self._now()
        slack = round(now - self._complete_until, 6)
        for content in unseen:
            seen = Sighting(now, slack, content.ModifyIndex)
            changes += await self._mirror.update([content], seen, self._api)
        if changes:
            self._record([gap_over(changes, reason, now, slack), *changes])
        self._record_removals(known, listing)
        if lapses := list(self._mirror.lapses(known, listing, Sighting(now, slack, 0))):
            # Its indexes no longer tell news from repeats, so nothing later can be trusted.
            message = "the server went back to an older state, so its changes cannot be followed"
            self._record([*lapses, Aborted(at=now, outcome="inconclusive", message=message)])
        self._complete_until = listed_at

    def _now(self) -> float:
        return round(self._target.now() + self._target.clock_error, 6)

    async def _await_leader(self) -> None:
        # No deadline: whoever needs the server has one, and the server's death cancels this.
        async for attempt in AsyncRetrying(
            retry=retry_if_exception_type((ConnectionError, Refused, Unreadable)),
            wait=wait_exponential(multiplier=_REDIAL_PAUSE_SECONDS / 4, max=0.1),
            sleep=asyncio.sleep,
        ):
            with attempt:
                if not await fetch(self._api, route("status", "leader"), str):
                    raise ConnectionError("no leader yet")

    async def _resume(self) -> None:
        await self.verify(_BROKE)
        self.following = True
        self._resumed.set()
        self._record([])  # Wakes whoever waits for the server.

    async def _stamp(self, lines: AsyncIterator[bytes]) -> None:
        """Apart from the translation, whose questions to the server would make the stamps late."""
        with contextlib.suppress(ConnectionError):
            async for line in lines:
                now = self._now()
                slack = self._target.stream_lag + 2 * self._target.clock_error
                slack += max(0.0, now - self._source.deaf_since())
                if not self.following:  # A replay: it happened at some time during the break.
                    slack = max(slack, now - self._complete_until)
                self._lines.put_nowait((line, now, round(slack, 6)))
        await self._lines.join()
        raise ConnectionError("the event stream ended")

    async def _translate_lines(self) -> None:
        while True:
            if (queued := await self._lines.get()) is None:
                self._lines.task_done()
                raise ConnectionError("a snapshot may have been restored")
            line, at, slack = queued
            if line.strip():
                self._unrecorded_since = at - slack
                with self._reading("an event", at - slack):
                    batch = decode(line, payloads.EventBatch)
                    await self._translate(batch.events or (), Sighting(at, slack, batch.index))
                    self._index = max(self._index, batch.index)
                self._unrecorded_since = math.inf
            self._lines.task_done()

    async def _translate(self, events: Sequence[payloads.Event], seen: Sighting) -> None:
        changed, gone = changed_and_gone(events, seen.write_index)
        # The lists cannot show a skipped write once all that it touched has changed again.
        skipped = not self.following and self._mirror.missed_a_birth(changed, self._index, seen)
        records = await self._mirror.update(changed, seen, self._api)
        if skipped:
            records.insert(0, gap_over(records, _BROKE, seen.at, seen.slack))
        for content in gone:
            records += self._mirror.remove(KIND_OF[type(content)].name, content.ID, seen)
        if records:
            self._record(records)

    async def _known_and_listed(self) -> tuple[Listing, Listing]:
        vantage = self._vantage
        known, listing = await self._lists.known_and_listed(self._source.server)
        await self.catch_up()
        self._require(vantage)
        return known, listing

    @property
    def _vantage(self) -> tuple[Source, int | None]:
        return self._source, None if self._restores.is_pending else self._restores.begun

    def _require(self, vantage: tuple[Source, int | None]) -> None:
        """Lists count only if the server, and its state, stayed the same ones all along."""
        source, restores = vantage
        if restores != self._restores.begun or self._restores.is_pending:
            raise ConnectionError("a snapshot was restored while the lists were read")
        if source is not self._source and not self._is_alone:
            raise ConnectionError("another leader was elected while the lists were read")

    def _record_removals(self, known: Listing, listing: Listing) -> None:
        now = self._now()
        slack = round(now - self._swept_at, 6)
        removals = [
            removal
            for kind, indexes in known.items()
            for id, index in indexes.items()
            if id not in listing[kind]
            for removal in self._mirror.remove(kind, id, Sighting(now, slack, index))
        ]
        self._swept_at = now
        self._record(removals)
