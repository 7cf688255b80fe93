"""The event stream, and the wake-ups of blocking queries. Both live in memory only."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from contextlib import suppress

from msgspec import Raw, Struct, json

from simoom_system.host.log import Entry, Event

BUFFERED_WRITES = 20_000
_KEEPALIVE_SECONDS = 30.0
_encode = json.Encoder().encode
_TOPICS = ("Node", "Job", "Allocation", "Evaluation", "Deployment")


Batch = tuple[int, Sequence[Event]]
Topics = Mapping[str, Sequence[str]]  # The keys wanted of each topic. Either may be `*`.


class _Reader:
    """The batches that one stream has yet to send. None stands for a keep-alive."""

    def __init__(self, batches: Iterable[Batch]) -> None:
        self.batches: deque[Batch | None] = deque(batches)
        self.woken: asyncio.Future[None] | None = None

    def add(self, batch: Batch | None) -> None:
        self.batches.append(batch)
        if self.woken is not None and not self.woken.done():
            self.woken.set_result(None)


class EventLog:
    def __init__(self) -> None:
        self._buffer: deque[Batch] = deque(maxlen=BUFFERED_WRITES)
        self._readers: list[_Reader] = []
        self._indexes: dict[str, int] = {}
        self._queries: dict[asyncio.Event, Sequence[str]] = {}

    def publish(self, entry: Entry) -> None:
        index, events = entry.index, entry.events
        indexes = self._indexes
        for event in events:
            indexes[event.topic] = index
        for topic, _ in entry.removed:
            indexes[topic] = index
        if entry.replaces_all:
            indexes.update(dict.fromkeys(_TOPICS, index))
        for changed, topics in self._queries.items():
            if self.last_index(topics) == index:
                changed.set()
        if events:
            self._buffer.append((index, events))
        if events or entry.replaces_all:
            for reader in self._readers:
                reader.add((index, events))

    def last_index(self, topics: Sequence[str]) -> int:
        """Returns the index of the last write to any of them, or 0 if this process saw none."""
        last = 0
        for topic in topics:
            last = max(last, self._indexes.get(topic, 0))
        return last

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
        """Yields lines of events. A slow reader has a queue of its own, and is never cut off."""
        reader = _Reader(batch for batch in self._buffer if batch[0] >= from_index)
        self._readers.append(reader)
        loop = asyncio.get_running_loop()
        keepalive = loop.call_later(_KEEPALIVE_SECONDS, reader.add, None)
        try:
            while True:
                if not reader.batches:
                    reader.woken = loop.create_future()
                    await reader.woken
                batch = reader.batches.popleft()
                if batch is None:
                    keepalive = loop.call_later(_KEEPALIVE_SECONDS, reader.add, None)
                    yield b"{}\n"
                elif not batch[1]:
                    return  # No events can tell what a restore has done: the reader must list.
                elif batch[0] >= from_index and (line := _line(batch, topics)):
                    yield line
        finally:
            keepalive.cancel()
            self._readers.remove(reader)


class _Published(Struct, rename="pascal"):
    topic: str
    type: str
    key: str
    index: int
    payload: dict[str, Raw]


def _line(batch: Batch, topics: Topics) -> bytes | None:
    index, events = batch
    wanted = []
    for event in events:
        keys = (*topics.get(event.topic, ()), *topics.get("*", ()))
        if "*" in keys or event.key in keys:
            payload = {event.topic: Raw(event.body)}
            wanted.append(_Published(event.topic, event.type, event.key, index, payload))
    return _encode({"Index": index, "Events": wanted}) + b"\n" if wanted else None
