"""Recording the changes that the server's event stream brings."""

import asyncio
import contextlib
import math
from collections.abc import AsyncIterator, Callable, Coroutine, Sequence
from typing import Any

from simoom.history.records.base import to_microsecond
from simoom.recorder import payloads
from simoom.recorder.arrivals import Arrivals
from simoom.recorder.client import Refused, route
from simoom.recorder.decoding import Unreadable, decode
from simoom.recorder.events import TOPICS, changed_and_gone
from simoom.recorder.lists import gap_over
from simoom.recorder.mirror import KIND_OF
from simoom.recorder.recording import Recording
from simoom.recorder.translation import Sighting

STREAM_BROKE = "the event stream broke"
_SAY_NOTHING = (b"", b"{}")  # The second is a keep-alive.


class EventStream:
    def __init__(self, recording: Recording) -> None:
        self.index = 0  # Of the last write that was recorded.
        self._recording = recording
        self._lines = Arrivals()
        self._unrecorded_since = math.inf  # Of the line that is being translated.

    def reset(self) -> None:
        """Drop what is left of the last stream."""
        self._lines = Arrivals()

    def break_off(self) -> None:
        """End the stream once the lines that have arrived are recorded."""
        self._lines.add(None)

    async def read(self, on_open: Callable[[], Coroutine[Any, Any, None]]) -> None:
        """Record events until the stream breaks. `on_open` runs beside that."""
        recording, target = self._recording, self._recording.target
        query = {"topic": TOPICS, "index": [str(self.index + 1)]}
        try:
            async with (
                recording.api.stream(route("event", "stream"), query) as lines,
                asyncio.TaskGroup() as tasks,
            ):
                tasks.create_task(self._translate_lines())
                tasks.create_task(on_open())
                await self._stamp(lines)
        except* (ConnectionError, Refused):
            pass
        finally:
            if recording.following:
                heard_until = min(target.now(), recording.source.behind_since()) - target.stream_lag
                recording.complete_until = max(0.0, min(heard_until, self._unrecorded_since))
            recording.following, self._unrecorded_since = False, math.inf

    async def catch_up(self) -> None:
        """Return once what the server had done by now is recorded, if it is being followed."""
        if self._recording.following:
            await self.drain()

    async def drain(self) -> None:
        """Return once the lines that are on their way are recorded, or their translation stalls."""
        lag = self._recording.target.stream_lag
        # On `sim` too, a stream that has only just been opened needs its turn.
        if lag or not self._recording.following:
            await asyncio.sleep(lag)
        if not self._lines.waiting and self._unrecorded_since == math.inf:
            return
        # Only while it advances: a paused server holds up a translation that has a question.
        translated = None
        while translated != self.index:
            translated = self.index
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(1.0):
                    await self._lines.all_recorded.wait()
                return

    async def _stamp(self, lines: AsyncIterator[bytes]) -> None:
        """Note each line's arrival. The translation asks the server, and would do so late."""
        recording, target = self._recording, self._recording.target
        with contextlib.suppress(ConnectionError):
            async for line in lines:
                now = recording.now()
                slack = target.stream_lag + 2 * target.clock_error
                slack += max(0.0, now - recording.source.behind_since())
                if not recording.following:  # A replay: it happened at some time in the break.
                    slack = max(slack, now - recording.complete_until)
                self._lines.add((line, now, to_microsecond(slack)))
        await self._lines.all_recorded.wait()
        raise ConnectionError("the event stream ended")

    async def _translate_lines(self) -> None:
        while True:
            if (queued := await self._lines.take()) is None:
                self._lines.recorded()
                raise ConnectionError("a snapshot may have been restored")
            line, at, slack = queued
            if line.strip() not in _SAY_NOTHING:
                self._unrecorded_since = at - slack
                try:
                    batch = decode(line, payloads.EventBatch)
                    if batch.events:
                        await self._translate(batch.events, Sighting(at, slack, batch.index))
                    self.index = max(self.index, batch.index)
                except Unreadable as cause:
                    self._recording.abort_as_unreadable("an event", at - slack, cause)
                self._unrecorded_since = math.inf
            self._lines.recorded()

    async def _translate(self, events: Sequence[payloads.Event], seen: Sighting) -> None:
        recording, mirror = self._recording, self._recording.mirror
        changed, gone = changed_and_gone(events, seen.write_index)
        # The lists cannot show a skipped write once all that it touched has changed again.
        skipped = not recording.following and mirror.missed_a_creation(changed, self.index, seen)
        records = await mirror.update(changed, seen, recording.api)
        if skipped:
            records.insert(0, gap_over(records, STREAM_BROKE, seen.at, seen.slack))
        for content in gone:
            records += mirror.remove(KIND_OF[type(content)].name, content.ID, seen)
        if records:
            recording.add(records)
