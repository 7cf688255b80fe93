"""What every step works with: the cluster, its history so far, and ways to wait for it."""

import asyncio
import math
import traceback
from collections.abc import Callable, Coroutine, Sequence
from typing import Any, NamedTuple

from simoom.checks.claims.margins import STAMP_ROUNDING_SECONDS
from simoom.engine.journal import Journal
from simoom.engine.view import View
from simoom.errors import Inconclusive
from simoom.history.records import Aborted, AnyRecord, ClusterShape
from simoom.history.records.base import to_microsecond
from simoom.recorder.clocks import Clocks
from simoom.recorder.server import ServerRecorder
from simoom.targets.interface import Target

# Nomad takes about 3s, but a server that has just started must find its peers first.
ELECTION_WITHIN_SECONDS = 60.0
# From a won election until the recorder has moved.
MOVE_WITHIN_SECONDS = 5.0


class Interrupted(Exception):
    """The steps have ended elsewhere."""


class _Waiter(NamedTuple):
    condition: Callable[[], bool]
    woken: asyncio.Future[None]


class RunContext:
    def __init__(self, target: Target, journal: Journal, shape: ClusterShape) -> None:
        self.target = target
        self.journal = journal
        self.shape = shape
        self.view = View(shape)
        self._clocks = Clocks()
        self.recorder = ServerRecorder(target, shape.server_names, self._clocks, journal.add_all)
        self.followed_term = 0  # Counted in `view.elections`.
        self.aborted = False
        self.interrupted = False
        self.complete_until = 0.0
        self._waiters: list[_Waiter] = []
        self._background: set[asyncio.Task[None]] = set()
        journal.listeners.append(self._on_records)

    def now(self) -> float:
        return to_microsecond(self.target.now())

    def stamp(self, since: float | None = None) -> dict[str, Any]:
        """Returns the `at` and `slack` of something that the harness has just done or seen."""
        now, error = self.target.now(), self.target.clock_error
        slack = 2 * error + (0.0 if since is None else max(0.0, now - since))
        return {"at": to_microsecond(now + error), "slack": to_microsecond(slack)}

    async def observe(self, condition: Callable[[], bool], deadline: float = math.inf) -> bool:
        """Waits for the condition, and returns whether it came in time. Each record retests it."""
        loop = asyncio.get_running_loop()
        while not condition():
            seconds_left = deadline - self.target.now()
            if seconds_left <= STAMP_ROUNDING_SECONDS:
                return False
            waiter = _Waiter(condition, loop.create_future())
            self._waiters.append(waiter)
            timer = None if deadline == math.inf else loop.call_later(seconds_left, _wake, waiter)
            try:
                await waiter.woken
            finally:
                self._waiters.remove(waiter)
                if timer is not None:
                    timer.cancel()
        return True

    async def until(self, condition: Callable[[], bool], deadline: float) -> bool:
        """As `observe`, but raises `Interrupted` if another step ends the run meanwhile."""
        came_true = await self.observe(lambda: self.interrupted or condition(), deadline)
        if self.interrupted:
            raise Interrupted
        return came_true

    async def sleep_until(self, deadline: float) -> None:
        await self.until(lambda: False, deadline)

    async def catch_up(self) -> float:
        """Returns the time up to which the view is now complete."""
        now = self.target.now()
        await self.target.catch_up()
        if self.shape.servers > 1:
            await self.observe(
                lambda: self.follows_leader or self.view.leader is None or self.aborted,
                self.now() + MOVE_WITHIN_SECONDS,
            )
        await self.recorder.catch_up()
        if not self.aborted:
            self.complete_until = max(self.complete_until, now)
        return now

    @property
    def follows_leader(self) -> bool:
        is_current = self.followed_term == len(self.view.elections)
        return is_current and self.recorder.following and self.view.leader is not None

    async def await_election(self) -> None:
        """Waits until the recorder follows a leader, none can be elected, or time runs out."""
        await self.until(
            lambda: self.follows_leader or not self.view.expects_leader,
            self.now() + ELECTION_WITHIN_SECONDS,
        )

    async def await_leader(self) -> str:
        """Returns the leader's name once the recorder follows it. Raises `Inconclusive`."""
        await self.await_election()
        view, within = self.view, f"{ELECTION_WITHIN_SECONDS:g}s"
        if view.leader is not None:
            if self.follows_leader:
                return view.leader
            raise Inconclusive(f"the server gave no answer in {within}")
        if view.has_quorum:
            raise Inconclusive(f"the servers elected no leader in {within}")
        if len(view.servers) == 1:
            raise Inconclusive(f"the server is {view.machines[view.servers[0]].agent}")
        states = ", ".join(f"{name} {self._trouble(name)}" for name in view.servers)
        raise Inconclusive(f"there is no leader, and no quorum to elect one: {states}")

    def _trouble(self, server: str) -> str:
        machine = self.view.machines[server]
        if machine.agent != "up":
            return f"is {machine.agent}"
        if machine.disk_is_full:
            return "has a full disk"
        lost = [peer for peer in self.view.servers if self.view.is_cut(server, peer)]
        return f"is cut off from {' and '.join(lost)}" if lost else "is up"

    def interrupt(self) -> None:
        self.interrupted = True
        self._wake_waiters()

    def in_background(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        self._background.add(task)
        task.add_done_callback(self._background_ended)
        return task

    async def end_background(self) -> None:
        for task in self._background:
            task.cancel()
        await asyncio.gather(*self._background, return_exceptions=True)

    def _background_ended(self, task: asyncio.Task[None]) -> None:
        self._background.discard(task)
        if not task.cancelled() and (error := task.exception()) is not None:
            self.journal.add(Aborted(**self.stamp(), outcome="error", message=describe_bug(error)))

    def _on_records(self, records: Sequence[AnyRecord]) -> None:
        for record in records:
            self.view.apply(record)
            self._clocks.apply(record)
            if type(record) is Aborted:
                self.aborted = self.interrupted = True
                self.complete_until = min(self.complete_until, record.earliest)
        if self.journal.write_failure and not self.aborted:
            failure = self.journal.write_failure
            self.journal.add(Aborted(**self.stamp(), outcome="error", message=failure))
        self._wake_waiters()

    def _wake_waiters(self) -> None:
        for waiter in self._waiters:
            if not waiter.woken.done() and waiter.condition():
                waiter.woken.set_result(None)


def _wake(waiter: _Waiter) -> None:
    if not waiter.woken.done():
        waiter.woken.set_result(None)


def describe_bug(error: BaseException) -> str:
    """One line for an exception that nobody expected, with enough to find it."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    frames = traceback.extract_tb(error.__traceback__)
    place = f" in {frames[-1].name}, line {frames[-1].lineno}" if frames else ""
    return f"the harness failed{place}: {type(error).__name__}: {error}"
