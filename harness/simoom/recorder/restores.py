"""The restores of a snapshot that the recorder has been told of.

While one is under way, no list can be compared with the record: it may be of either state.
"""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from simoom.recorder.client import Refused
from simoom.targets.interface import NotSent


class Restore(NamedTuple):
    write: int
    asked_at: float


class Restores:
    def __init__(self) -> None:
        self.begun = 0
        self.unrecorded: Restore | None = None  # It may have happened, and the record lacks it.
        self.in_doubt: Restore | None = None  # It got no answer, so it may happen at any time.
        self._under_way = 0
        self._answered = asyncio.Event()

    @property
    def is_pending(self) -> bool:
        return bool(self._under_way or self.unrecorded)

    @contextmanager
    def sending(self, restore: Restore) -> Iterator[None]:
        self.begun += 1
        self._under_way += 1
        try:
            yield
        except BaseException as error:
            if not (
                isinstance(error, NotSent) or (isinstance(error, Refused) and error.status < 500)
            ):
                self.in_doubt = restore
                self.unrecorded = self.unrecorded or restore
            raise
        else:
            self.unrecorded = self.unrecorded or restore
        finally:
            self._under_way -= 1
            self._answered.set()

    async def answered(self) -> None:
        while self._under_way:
            self._answered.clear()
            await self._answered.wait()
