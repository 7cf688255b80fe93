"""Writing to the servers. What may have taken effect is never sent again."""

import asyncio
import re
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from typing import Any, NamedTuple

from msgspec import Struct

from simoom.engine.settling import Settler
from simoom.engine.stage import ELECTION_WITHIN_SECONDS, Stage
from simoom.errors import HarnessError, Inconclusive
from simoom.history.policy import Drain, JobPolicy
from simoom.history.records import Answered, Asked, NodeChanged, Remark, Verb
from simoom.recorder.client import ANSWER_WITHIN_SECONDS, Refused, await_listening, send
from simoom.recorder.decoding import decode
from simoom.targets.capabilities import Need
from simoom.targets.interface import NotSent, Query

# A server that is asked to stop hangs up before its process ends.
SERVER_ENDS_WITHIN_SECONDS = 15.0
# An agent that has just started has yet to open its port.
OPENS_WITHIN_SECONDS = 10.0
RETRY_PAUSE_SECONDS = 1.0

# Nomad answers 500 to these, and to a job that it finds invalid: only the words tell them apart.
_NO_LEADER = re.compile(r"(rpc error: )*(No cluster leader|Not ready to serve consistent reads)")
_LOST_TOUCH = re.compile(
    r"leadership|not the leader|\braft\b|timed out|i/o timeout|deadline (reached|exceeded)|\bEOF\b"
    r"|broken pipe|failed to get conn|no (servers|reply)|"
    r"connection (reset|refused)|(session|stream) (shutdown|closed)"
)


class Wish(NamedTuple):
    """What a request means, for the history."""

    verb: Verb
    subject: str = ""
    job: JobPolicy | None = None
    drain: Drain | None = None


class Request(NamedTuple):
    method: str
    path: str
    body: Any = None
    query: Query | None = None


class _Receipt(Struct):
    EvalID: str = ""


class _TurnedAway(Exception):
    """The request reached no leader, so it surely had no effect."""


class Writer:
    def __init__(self, stage: Stage, settler: Settler) -> None:
        self._stage = stage
        self._view = stage.view
        self._settler = settler
        self._numbers = count(1)

    async def recipient(self, via: str | None) -> str:
        """The leader, once there is one, unless the step names a machine."""
        if via is None or self._view.servers == [via]:
            return await self._stage.await_leader()
        if via not in self._view.servers:  # A label may stand for either.
            self._stage.target.capabilities.require([Need("forwarding clients", f"via {via}")])
        machine = self._view.machines[via]
        if machine.agent == "down":
            raise Inconclusive(f"the agent of {via} is down")
        if machine.agent == "up" and self._stage.now() < machine.agent_since + OPENS_WITHIN_SECONDS:
            with suppress(ConnectionError, Refused, TimeoutError):  # The write will meet it too.
                async with asyncio.timeout(OPENS_WITHIN_SECONDS):
                    await await_listening(self._stage.target.api(via))
        return via

    async def send(self, wish: Wish, request: Request, via: str | None) -> bytes | None:
        """Returns the reply, or None if the steps can go on although it was not accepted."""
        stage, deadline = self._stage, self._stage.now() + ELECTION_WITHIN_SECONDS
        while True:
            server = await self.recipient(via)
            try:
                return await self._send_once(wish, request, server)
            except _TurnedAway as refusal:
                if via is not None:
                    self._remark(f"{server} refused the {wish.verb}: {refusal}")
                    return None
                if stage.now() >= deadline:
                    raise Inconclusive(f"the server refused: {refusal}") from refusal
            await stage.sleep_until(stage.now() + RETRY_PAUSE_SECONDS)

    async def send_and_see_eval(self, wish: Wish, request: Request, via: str | None) -> None:
        if (reply := await self.send(wish, request, via)) is not None:
            receipt, evals = decode(reply, _Receipt), self._view.tables.rows["evals"]
            await self._see(lambda: not receipt.EvalID or receipt.EvalID in evals)

    async def see_node(self, name: str, shows: Callable[[NodeChanged], bool]) -> None:
        machine = self._view.machines[name]
        await self._see(lambda: machine.node is None or shows(machine.node))

    async def _send_once(self, wish: Wish, request: Request, server: str) -> bytes | None:
        stage, view = self._stage, self._view
        self._settler.changed_at = stage.now()
        changes, write = view.changes_to_servers, next(self._numbers)
        is_alone = view.servers == [server]

        def answered(accepted: bool) -> None:
            stage.journal.add(Answered(**stage.stamp(), write=write, accepted=accepted))

        stage.journal.add(Asked(**stage.stamp(), write=write, **wish._asdict()))
        try:
            reply = await send(stage.target.api(server), *request)
        except Refused as refusal:
            found_no_leader = _NO_LEADER.fullmatch(str(refusal))
            if refusal.status < 500 or found_no_leader:  # Else it may have broken down halfway.
                answered(False)
            if found_no_leader and not is_alone:
                raise _TurnedAway(refusal) from refusal
            is_upset = view.changes_to_servers != changes
            lost_touch = not is_alone and (is_upset or _LOST_TOUCH.search(str(refusal)))
            if refusal.status < 500 or found_no_leader or not (lost_touch or self._lacks_room()):
                raise Inconclusive(f"the server refused: {refusal}") from refusal
            await self._go_on_in_doubt(wish, server, refusal)
        except ConnectionError as error:
            if isinstance(error, NotSent):
                answered(False)
                if not is_alone:
                    raise _TurnedAway(error) from error
            if is_alone:
                await self._explain_silence(changes, error)
            await self._go_on_in_doubt(wish, server, error)
        else:
            answered(True)
            return reply
        return None

    def _lacks_room(self) -> bool:
        return any(self._view.machines[name].disk_is_full for name in self._view.servers)

    async def _explain_silence(self, changes: int, error: ConnectionError) -> None:
        """Without its only server, the rest of a scenario would not be what was written."""
        stage = self._stage
        if await stage.until(
            lambda: self._view.changes_to_servers != changes or self._lacks_room(),
            stage.now() + SERVER_ENDS_WITHIN_SECONDS,
        ):
            raise Inconclusive("the server went away before it answered") from error
        raise HarnessError(f"lost touch with the server: {error}") from error

    async def _go_on_in_doubt(self, wish: Wish, server: str, cause: Exception) -> None:
        """If it did take effect, the next leader shows it, and the next step should see that."""
        stage = self._stage
        self._remark(f"the {wish.verb} sent to {server} may or may not have happened: {cause}")
        await stage.catch_up()
        await stage.await_election()
        await stage.catch_up()

    def _remark(self, message: str) -> None:
        self._stage.journal.add(Remark(**self._stage.stamp(), message=message))

    async def _see(self, shows: Callable[[], bool]) -> None:
        """Wait for a write to reach the record, so that the next step does not act on the past."""
        await self._stage.until(
            lambda: shows() or not self._view.expects_leader,
            self._stage.now() + ANSWER_WITHIN_SECONDS,
        )
