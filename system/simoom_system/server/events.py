"""The event stream, and the wake-ups of blocking queries. Both live in memory only."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import suppress

from msgspec import Raw, json

from simoom_system.host.log import Entry, Event

BUFFERED_WRITES = 20_000
_KEEPALIVE_SECONDS = 30.0
_TOPICS = ("Node", "Job", "Allocation", "Evaluation", "Deployment")


Batch = tuple[int, Sequence[Event]]
Topics = Mapping[str, Sequence[str]]  # The keys wanted of each topic. Either may be `*`.


class EventLog:
    def __init__(self) -> None:
        self._buffer: deque[Batch] = deque(maxlen=BUFFERED_WRITES)
        self._readers: list[asyncio.Queue[Batch | None]] = []
        self._indexes: dict[str, int] = {}
        self._queries: dict[asyncio.Event, Sequence[str]] = {}

    def publish(self, entry: Entry) -> None:
        index, events = entry.index, entry.events
        silent_topics = _TOPICS if entry.replaces_all else (topic for topic, _ in entry.removed)
        touched = dict.fromkeys([*silent_topics, *(event.topic for event in events)], index)
        self._indexes |= touched
        for changed, topics in self._queries.items():
            if any(topic in touched for topic in topics):
                changed.set()
        if events:
            self._buffer.append((index, events))
        if events or entry.replaces_all:
            for reader in self._readers:
                reader.put_nowait((index, events))

    def last_index(self, topics: Sequence[str]) -> int | None:
        """Of the last write to any of them, if there has been one since the server started."""
        return max((self._indexes[t] for t in topics if t in self._indexes), default=None)

    async def next_write(self, topics: Sequence[str], wait_seconds: float) -> None:
        changed = asyncio.Event()
        self._queries[changed] = topics
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(wait_seconds):
                    await changed.wait()
        finally:
            del self._queries[changed]

    async def stream(self, topics: Topics, from_index: int) -> AsyncIterator[bytes]:
        """A slow reader has a queue of its own, so it is never cut off."""
        reader: asyncio.Queue[Batch | None] = asyncio.Queue()
        for buffered in self._buffer:
            if buffered[0] >= from_index:
                reader.put_nowait(buffered)
        self._readers.append(reader)
        loop = asyncio.get_running_loop()
        keepalive = loop.call_later(_KEEPALIVE_SECONDS, reader.put_nowait, None)
        try:
            while True:
                batch = await reader.get()
                if batch is None:
                    keepalive = loop.call_later(_KEEPALIVE_SECONDS, reader.put_nowait, None)
                    yield b"{}\n"
                elif not batch[1]:
                    return  # No events can tell what a restore has done: the reader must list.
                elif batch[0] >= from_index and (line := _line(batch, topics)):
                    yield line
        finally:
            keepalive.cancel()
            self._readers.remove(reader)


def _is_wanted(event: Event, topics: Topics) -> bool:
    keys = (*topics.get(event.topic, ()), *topics.get("*", ()))
    return "*" in keys or event.key in keys


def _line(batch: Batch, topics: Topics) -> bytes | None:
    index, events = batch
    wanted = [
        {
            "Topic": event.topic,
            "Type": event.type,
            "Key": event.key,
            "Index": index,
            "Payload": {event.topic: Raw(event.body)},
        }
        for event in events
        if _is_wanted(event, topics)
    ]
    return json.encode({"Index": index, "Events": wanted}) + b"\n" if wanted else None
