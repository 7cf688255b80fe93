"""A leader's state, for one term.

A write shows in it at once, and commits later or never. So nothing that was read from it may leave
the server before `after_commit` says so, and the whole store is thrown away when the term ends.
"""

import asyncio
from collections.abc import Callable
from weakref import WeakSet

from msgspec.structs import replace

from simoom_system.alarm import Reminder
from simoom_system.host.interface import Host
from simoom_system.host.log import Entry, Log
from simoom_system.model.base import new_id
from simoom_system.server.clock import Clock
from simoom_system.server.derived import derive
from simoom_system.server.replica import Replica
from simoom_system.server.restamp import restamp
from simoom_system.server.rows import entry_of, load_state
from simoom_system.server.write import Write

CLOCK = "Clock"


class Store:
    def __init__(self, host: Host, replica: Replica, log: Log) -> None:
        self._ids = host.random("ids")
        self._replica = replica
        self._log = log
        self._is_open = True
        self.is_superseded = False  # By a snapshot, whose entry is the last of the term.
        self._observers: list[Callable[[Write], None]] = []
        self._reminders: WeakSet[Reminder] = WeakSet()
        self._waiting: list[tuple[int, Callable[[bool], None]]] = []
        self._noted_lead: int | None = None  # The first write of each term notes it.
        self.state = load_state(replica.database)
        self.clock = Clock(host, next(iter(replica.database.read(CLOCK)), None))
        self.now = self.clock.now
        self.follow_wall_clock()

    def new_id(self) -> str:
        return new_id(self._ids)

    def observe(self, observer: Callable[[Write], None]) -> None:
        """Call it after each write. It may set a reminder, but not write."""
        self._observers.append(observer)

    def reminder(self, ring: Callable[[], None]) -> Reminder:
        """Returns a timer that takes monotonic moments, and ends with the term."""

        def ring_in_time() -> None:
            self.follow_wall_clock()
            ring()

        reminder = Reminder(self.clock.monotonic, ring_in_time)
        self._reminders.add(reminder)
        return reminder

    def follow_wall_clock(self) -> None:
        """Follow a jump of the wall clock. Each piece of work calls this before it reads."""
        if jump := self.clock.jump():
            self.clock.wall_lead += jump
            write = Write(self.state, self.now(), self.new_id, "")
            restamp(write, jump)
            self._append(replace(entry_of(write), events=()))

    def write(self, kind: str) -> Write:
        """Use it in a `with`. A write cannot be undone: check input first, and do not `await`."""
        return Write(self.state, self.now(), self.new_id, kind, self._finish)

    def _finish(self, write: Write) -> None:
        if not write.empty:
            derive(write)
            self._append(entry_of(write))
            for observer in self._observers:
                observer(write)

    async def end_with(self, entry: Entry) -> bool:
        """Append an entry that replaces the whole state. Returns whether it was committed."""
        if self.is_superseded:
            return False
        outcome: asyncio.Future[bool] = asyncio.get_running_loop().create_future()
        self.after_commit(entry.index, outcome.set_result)
        # That index never commits in this term, so nothing more of this state leaves the server.
        self.is_superseded, self.state.index = True, entry.index + 1
        self._log.append(self._with_clock(entry))
        return await asyncio.shield(outcome)

    def is_committed(self, index: int) -> bool:
        # After the term, the entry under that index may be another leader's.
        return self._is_open and index <= self._replica.index

    def after_commit(self, index: int, then: Callable[[bool], None]) -> None:
        """Call it once that write is committed, or with False if the term ends first."""
        if self._is_open and index > self._replica.index:
            self._waiting.append((index, then))
        else:
            then(self._is_open)

    async def committed(self, index: int) -> bool:
        if self.is_committed(index):
            return True
        outcome: asyncio.Future[bool] = asyncio.get_running_loop().create_future()
        self.after_commit(index, outcome.set_result)
        return await asyncio.shield(outcome)

    def release_committed(self) -> None:
        waiting, self._waiting = self._waiting, []
        for index, then in waiting:
            self.after_commit(index, then)

    def close(self) -> None:
        self._is_open = False
        self._observers.clear()
        for reminder in self._reminders:
            reminder.cancel()
        self.release_committed()

    def _append(self, entry: Entry) -> None:
        self.state.index = entry.index
        if self.clock.wall_lead != self._noted_lead:
            self._noted_lead = self.clock.wall_lead
            entry = self._with_clock(entry)
        if self._is_open and not self.is_superseded:
            self._log.append(entry)

    def _with_clock(self, entry: Entry) -> Entry:
        return replace(entry, rows=[*entry.rows, (CLOCK, "", self.clock.note())])
