"""Comparing the history with the server's lists, and recording what the stream did not bring."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from simoom.history.records import Aborted, AnyRecord, Restored
from simoom.recorder import payloads
from simoom.recorder.decoding import Unreadable
from simoom.recorder.lists import Lists, gap_over
from simoom.recorder.mirror import Listing
from simoom.recorder.recording import Recording, Source
from simoom.recorder.restores import Restore, Restores
from simoom.recorder.stream import EventStream
from simoom.recorder.translation import Sighting


class _Origin(NamedTuple):
    """Whose lists are being read: a server's, after so many restores of a snapshot."""

    source: Source
    restores: int | None  # None while one is under way.


class Verifier:
    def __init__(
        self, recording: Recording, servers: Sequence[str], stream: EventStream, restores: Restores
    ) -> None:
        self._recording = recording
        self._mirror = recording.mirror
        self._stream = stream
        self._restores = restores
        self._lists = Lists(recording.target, servers, recording.mirror)
        self._is_alone = len(servers) == 1
        self._swept_at = 0.0

    async def sweep(self) -> None:
        """Record what the server has collected."""
        with self._reading_lists(self._recording.target.now()):
            self._record_removals(*await self._known_and_listed(only_known_kinds=True))

    async def verify(self, reason: str) -> None:
        """Record what the lists hold and the history lacks, behind a gap with this reason."""
        with self._reading_lists(self._recording.target.now()):
            await self._verify(reason)

    async def record_restore(self, restore: Restore) -> None:
        """Record every object afresh, since the restored state cannot be compared with any."""
        with self._reading_lists(restore.asked_at):
            await self._record_restore(restore)

    @contextmanager
    def _reading_lists(self, since: float) -> Iterator[None]:
        try:
            yield
        except Unreadable as cause:
            self._recording.abort_as_unreadable("a listing", since, cause)

    async def _verify(self, reason: str) -> None:
        recording, restores = self._recording, self._restores
        listed_at, origin = recording.target.now(), self._origin()
        known, listing = await self._known_and_listed()
        if restores.in_doubt and self._mirror.is_ahead_of(known, listing):
            restores.unrecorded, restores.in_doubt = restores.in_doubt, None
            self._stream.break_off()
        unseen = await self._lists.unseen(recording.source.server, listing)
        # A new leader is busy, and its replay deserves the time to arrive.
        await (self._stream.drain() if unseen and not self._is_alone else self._stream.catch_up())
        self._require_same(origin)
        changes: list[AnyRecord] = []
        now = recording.now()
        slack = round(now - recording.complete_until, 6)
        for content in unseen:
            seen = Sighting(now, slack, content.ModifyIndex)
            changes += await self._mirror.update([content], seen, recording.api)
        if changes:
            recording.add([gap_over(changes, reason, now, slack), *changes])
        self._record_removals(known, listing)
        if forgotten := list(self._mirror.forgotten(known, listing, Sighting(now, slack, 0))):
            # Its indexes no longer tell news from repeats, so nothing later can be trusted.
            message = "the server went back to an older state, so its changes cannot be followed"
            recording.add([*forgotten, Aborted(at=now, outcome="inconclusive", message=message)])
        recording.complete_until = listed_at

    async def _record_restore(self, restore: Restore) -> None:
        recording = self._recording
        listed_at, begun = recording.target.now(), self._restores.begun
        objects = await self._lists.everything(recording.source.server)
        if begun != self._restores.begun:
            raise ConnectionError("another snapshot was restored while the lists were read")
        now = recording.now()
        slack, offset = round(now - restore.asked_at, 6), self._mirror.highest_index
        marker = Restored(at=now, slack=slack, write=restore.write, offset=offset)
        records = await self._mirror.restore(objects, marker, recording.api)
        # The nodes were listed first, so a stream from their last change misses nothing.
        nodes = (each.ModifyIndex for each in objects if isinstance(each, payloads.Node))
        self._stream.index = max([self._stream.index, *nodes])
        recording.complete_until = self._swept_at = listed_at
        self._restores.unrecorded = None
        recording.add(records)

    async def _known_and_listed(self, *, only_known_kinds: bool = False) -> tuple[Listing, Listing]:
        origin = self._origin()
        known, listing = await self._lists.known_and_listed(
            origin.source.server, only_known_kinds=only_known_kinds
        )
        await self._stream.catch_up()
        self._require_same(origin)
        return known, listing

    def _origin(self) -> _Origin:
        restores = None if self._restores.is_pending else self._restores.begun
        return _Origin(self._recording.source, restores)

    def _require_same(self, origin: _Origin) -> None:
        """Lists count only if the server, and its state, stayed the same ones all along."""
        if origin.restores != self._restores.begun or self._restores.is_pending:
            raise ConnectionError("a snapshot was restored while the lists were read")
        if origin.source is not self._recording.source and not self._is_alone:
            raise ConnectionError("another leader was elected while the lists were read")

    def _record_removals(self, known: Listing, listing: Listing) -> None:
        now = self._recording.now()
        slack = round(now - self._swept_at, 6)
        removals = [
            removal
            for kind, indexes in known.items()
            for id, index in indexes.items()
            if id not in listing[kind]
            for removal in self._mirror.remove(kind, id, Sighting(now, slack, index))
        ]
        self._swept_at = now
        self._recording.add(removals)
