"""The lines of the event stream that have arrived, and are yet to be recorded."""

import asyncio
from collections import deque

Line = tuple[bytes, float, float]  # With its `at` and `slack`.


class Arrivals:
    """A queue with one reader, which costs far less than an `asyncio.Queue`."""

    def __init__(self) -> None:
        self.waiting: deque[Line | None] = deque()  # None breaks the stream.
        self.all_recorded = asyncio.Event()
        self.all_recorded.set()
        self._reader: asyncio.Future[None] | None = None

    def add(self, line: Line | None) -> None:
        self.waiting.append(line)
        self.all_recorded.clear()
        if self._reader is not None and not self._reader.done():
            self._reader.set_result(None)

    async def take(self) -> Line | None:
        """Returns the next line. Call `recorded` once it is dealt with."""
        while not self.waiting:
            self._reader = asyncio.get_running_loop().create_future()
            await self._reader
        return self.waiting.popleft()

    def recorded(self) -> None:
        if not self.waiting:
            self.all_recorded.set()
