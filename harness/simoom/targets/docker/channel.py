"""One life of one container's init: commands to its input, and records from its output.

Both go through a single attachment, made before the container starts, so no record is missed and
no port is open. `simoom_node.init` describes the other end.
"""

import asyncio
import itertools
import json
import struct
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Protocol

from simoom.errors import HarnessError
from simoom.targets.docker.clock import Clock, Reading

ANSWER_WITHIN_SECONDS = 30.0
RENEW_EVERY_SECONDS = 1.0
FRAME_HEADER = struct.Struct(">BxxxI")  # Which stream, and how many bytes.
STANDARD_OUTPUT = 1
KEPT_ERROR_BYTES = 2000

InitRecord = dict[str, Any]


class Listener(Protocol):
    def heard(self, record: InitRecord) -> None: ...

    def missed(self, count: int, since: float, until: float) -> None: ...


class PoweredOff(HarnessError):
    """The machine halted, as it had been told to, before it answered."""


class Channel:
    def __init__(
        self,
        name: str,
        streams: tuple[asyncio.StreamReader, asyncio.StreamWriter],
        clock: Clock,
        listener: Listener,
        abort: Callable[[str, float], None],
    ) -> None:
        self._name = name
        self._reader, self._writer = streams
        self._clock = clock
        self._listener = listener
        self._abort = abort
        self._ids = itertools.count()
        self._waiting: dict[int, asyncio.Future[InitRecord | None]] = {}
        self._last_number = 0
        self._last_stamp: float | None = None
        self._errors = b""
        self._ended: HarnessError | None = None
        self._tasks = [asyncio.create_task(self._follow())]

    async def greet(self) -> None:
        """Wait for init, set the clock by it, and from then on keep its lease alive."""
        await self.ask("clocks")  # This one takes as long as the boot, so it measures nothing.
        await self._measure_clock()
        self._tasks.append(asyncio.create_task(self._renew_lease()))

    async def ask(self, do: str, /, **arguments: object) -> Any:
        if self._ended:
            raise self._ended
        id = next(self._ids)
        self._waiting[id] = asyncio.get_running_loop().create_future()
        self._writer.write(json.dumps({"id": id, "do": do, "with": arguments}).encode() + b"\n")
        try:
            await asyncio.wait([self._waiting[id]], timeout=ANSWER_WITHIN_SECONDS)
        finally:
            answer = self._waiting.pop(id)
        if not answer.done():
            self._fail(f"{self._name} or the Docker engine has stopped answering")
        if not answer.done() or (reply := answer.result()) is None:
            assert self._ended
            raise self._ended
        if "error" in reply:
            raise HarnessError(f"{self._name} could not {do.replace('_', ' ')}: {reply['error']}")
        return reply["result"]

    async def halt(self) -> None:
        with suppress(PoweredOff):
            await self.ask("halt")

    def close(self, why: HarnessError | None = None) -> None:
        """An init that has not been released halts when it sees this."""
        self._ended = self._ended or why or HarnessError("the cluster has been closed")
        for answer in self._waiting.values():
            if not answer.done():
                answer.set_result(None)
        for task in self._tasks:
            task.cancel()
        self._writer.transport.abort()

    def _fail(self, cause: str) -> None:
        if not self._ended:
            self._report(cause)
            self.close(HarnessError(cause))

    def _report(self, cause: str) -> None:
        """All was well up to the last record."""
        stamp, clock = self._last_stamp, self._clock
        self._abort(cause, clock.now() if stamp is None else clock.from_stamp(stamp))

    async def _follow(self) -> None:
        unread = bytearray()
        try:
            while not self._ended:
                stream, size = FRAME_HEADER.unpack(await self._reader.readexactly(8))
                payload = await self._reader.readexactly(size)
                if stream != STANDARD_OUTPUT:
                    self._errors = (self._errors + payload)[-KEPT_ERROR_BYTES:]
                    continue
                unread += payload
                if b"\n" in payload:
                    *lines, unread = unread.split(b"\n")
                    for line in lines:
                        self._take(line)
        except (asyncio.IncompleteReadError, ConnectionError):
            if words := self._errors.decode(errors="replace").strip():
                self._fail(f"the init of {self._name} failed: {words}")
            self._fail(
                f"the container of {self._name} was stopped or removed from outside, "
                "or the Docker engine went away"
            )
        except Exception as error:  # Nobody awaits this task, and silence would read as calm.
            self._fail(f"the records of {self._name} could not be followed: {error!r}")

    def _take(self, line: bytearray) -> None:
        record: InitRecord = json.loads(line)
        if missing := record["number"] - self._last_number - 1:
            self._listener.missed(missing, self._last_stamp or record["at"], record["at"])
        self._last_number, self._last_stamp = record["number"], record["at"] - record["slack"]
        match record["kind"]:
            case "reply":
                if answer := self._waiting.get(record["id"]):
                    answer.set_result(record)
            case "toxiproxy-failed":
                self._report(f"the Toxiproxy of {self._name} failed: {record['detail']}")
            case "disk-full":
                self._report(f"the Docker engine's disk is full: {self._name} has no room left")
            case "halted" if record["reason"]:
                self._fail(f"the container of {self._name} halted: {record['reason']}")
            case "halted":
                self._listener.heard(record)
                self.close(PoweredOff(f"{self._name} is off"))
            case _:
                self._listener.heard(record)

    async def _renew_lease(self) -> None:
        with suppress(HarnessError):  # It has been reported already.
            while True:
                await asyncio.sleep(RENEW_EVERY_SECONDS)
                await self._measure_clock()

    async def _measure_clock(self) -> None:
        sent_at = time.monotonic()
        reading = Reading(**await self.ask("clocks"))
        received_at = time.monotonic()
        self._clock.measure(sent_at, reading, received_at)
        self._clock.note_lateness(received_at - sent_at)
