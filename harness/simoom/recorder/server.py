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
from collections.abc import AsyncIterator, Sequence

from simoom.recorder.client import ANSWER_WITHIN_SECONDS, Refused, fetch, route
from simoom.recorder.clocks import Clocks
from simoom.recorder.decoding import Unreadable
from simoom.recorder.mirror import Mirror
from simoom.recorder.recording import Recording, Sink, Source
from simoom.recorder.restores import Restore, Restores
from simoom.recorder.stream import STREAM_BROKE, EventStream
from simoom.recorder.translation import Translator
from simoom.recorder.verification import Verifier
from simoom.targets.interface import Target

_REDIAL_PAUSE_SECONDS = 0.02
_LONGEST_POLL_PAUSE_SECONDS = 0.1


class ServerRecorder:
    def __init__(self, target: Target, servers: Sequence[str], clocks: Clocks, add: Sink) -> None:
        self._target = target
        self._translator = Translator(target, clocks)
        self._recording = Recording(target, servers[0], Mirror(self._translator), add)
        self._restores = Restores()
        self._stream = EventStream(self._recording)
        self._verifier = Verifier(self._recording, servers, self._stream, self._restores)
        self._resumed = asyncio.Event()
        self.catch_up = self._stream.catch_up
        self.sweep = self._verifier.sweep
        self.verify = self._verifier.verify

    @property
    def following(self) -> bool:
        return self._recording.following

    def as_recorded(self, index: int) -> int:
        """Returns the history's index for one of the server's. A restore sets them apart."""
        return index + self._translator.offset

    async def follow_until_broken(self, source: Source) -> None:
        """Wait for the server to lead, then record until the stream breaks."""
        self._recording.source = source
        await self._await_leader()
        self._stream.reset()
        with contextlib.suppress(ConnectionError, Refused):
            await self._restores.answered()
            if restore := self._restores.unrecorded:
                await self._verifier.record_restore(restore)
            await self._stream.read(on_open=self._resume)
        # Before Python 3.13, a task group loses a cancel that comes while it winds down.
        if (task := asyncio.current_task()) and task.cancelling():
            raise asyncio.CancelledError
        await asyncio.sleep(_REDIAL_PAUSE_SECONDS)

    @contextlib.asynccontextmanager
    async def restoring(self, write: int) -> AsyncIterator[None]:
        """Wrap the request that restores a snapshot. If it is accepted, this awaits its record."""
        asked_at = max(0.0, self._target.now() - self._target.clock_error)
        try:
            with self._restores.sending(Restore(write, asked_at)):
                yield
        finally:
            self._resumed.clear()
            self._stream.break_off()
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(ANSWER_WITHIN_SECONDS):
                await self._resumed.wait()

    async def _await_leader(self) -> None:
        # No deadline: whoever needs the server has one, and the server's death cancels this.
        pause = _REDIAL_PAUSE_SECONDS / 4
        while True:
            with contextlib.suppress(ConnectionError, Refused, Unreadable):
                if await fetch(self._recording.api, route("status", "leader"), str):
                    return
            await asyncio.sleep(pause)
            pause = min(2 * pause, _LONGEST_POLL_PAUSE_SECONDS)

    async def _resume(self) -> None:
        await self.verify(STREAM_BROKE)
        self._recording.following = True
        self._resumed.set()
        self._recording.add([])  # Wakes whoever waits for the server.
