"""Writing to the servers. What may have taken effect is never sent again."""

import asyncio
from collections.abc import Callable
from contextlib import nullcontext, suppress
from itertools import count
from typing import Any, NamedTuple

from simoom.engine.refusals import LOST_TOUCH, NO_LEADER, is_left_to_nomad
from simoom.engine.requests import Receipt, Request, exchange, particulars_of
from simoom.engine.settling import Settler
from simoom.engine.stage import ELECTION_WITHIN_SECONDS, Stage
from simoom.errors import HarnessError, Inconclusive
from simoom.history.policy import Drain, JobPolicy
from simoom.history.records import Answered, Asked, NodeChanged, Remark, StatusClaim, Terms, Verb
from simoom.recorder.client import ANSWER_WITHIN_SECONDS, Refused, await_listening
from simoom.recorder.decoding import decode
from simoom.recorder.snapshots import saved_index
from simoom.targets.capabilities import Need
from simoom.targets.interface import NotSent

# A server that is asked to stop hangs up before its process ends.
SERVER_ENDS_WITHIN_SECONDS = 15.0
# An agent that has just started has yet to open its port.
OPENS_WITHIN_SECONDS = 10.0
RETRY_PAUSE_SECONDS = 1.0

# The server need not be at fault if these get no reply: it waits for a client, or for anything.
_MAY_HANG = ("restart-alloc", "api")
_LONGEST_MESSAGE = 500


class Wish(NamedTuple):
    """What a request means, for the history."""

    verb: Verb
    subject: str = ""
    job: JobPolicy | None = None
    drain: Drain | None = None
    terms: Terms = Terms()
    claim: StatusClaim | None = None


class Reply(NamedTuple):
    write: int
    status: int
    body: bytes


class _TurnedAway(Exception):
    """The request reached no leader, so it surely had no effect."""


class Writer:
    def __init__(self, stage: Stage, settler: Settler) -> None:
        self._stage = stage
        self._view = stage.view
        self._settler = settler
        self._numbers = count(1)

    async def recipient(self, via: str | None, *, forwards: bool = True) -> str:
        """The leader, once there is one, unless the step names a machine."""
        if via is None or self._view.servers == [via]:
            return await self._stage.await_leader()
        if forwards and via not in self._view.servers:  # A label may stand for either.
            self._stage.target.capabilities.require([Need("forwarding clients", f"via {via}")])
        machine = self._view.machines[via]
        if machine.agent == "down":
            raise Inconclusive(f"the agent of {via} is down")
        if machine.agent == "up" and self._stage.now() < machine.agent_since + OPENS_WITHIN_SECONDS:
            with suppress(ConnectionError, Refused, TimeoutError):  # The write will meet it too.
                async with asyncio.timeout(OPENS_WITHIN_SECONDS):
                    await await_listening(self._stage.target.api(via))
        return via

    async def send(self, wish: Wish, request: Request, via: str | None) -> Reply | None:
        """Returns the reply, or None if the steps can go on although it was not accepted."""
        stage, deadline = self._stage, self._stage.now() + ELECTION_WITHIN_SECONDS
        while True:
            server = await self.recipient(via, forwards=wish.verb != "api")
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
            receipt, evals = decode(reply.body, Receipt), self._view.tables.rows["evals"]
            if receipt.EvalID:
                await self.see(lambda: receipt.EvalID in evals)
            else:  # Periodic and parameterized jobs get none.
                await self._stage.catch_up()

    async def see_node(self, name: str, shows: Callable[[NodeChanged], bool]) -> None:
        machine = self._view.machines[name]
        await self.see(lambda: machine.node is None or shows(machine.node))

    async def see_deletions(self) -> None:
        """For those that send no event."""
        if self._stage.follows_leader:
            with suppress(ConnectionError, Refused):  # The next leader will tell.
                await self._stage.recorder.sweep()

    async def _send_once(self, wish: Wish, request: Request, server: str) -> Reply | None:
        stage, view = self._stage, self._view
        if wish.verb != "save-snapshot" and wish.terms.method != "GET":
            self._settler.changed_at = stage.now()
        changes, write = view.changes_to_servers, next(self._numbers)
        is_alone = view.servers == [server]
        stage.journal.add(Asked(**stage.stamp(), write=write, **wish._asdict()))
        restores = wish.verb == "restore-snapshot"
        try:
            async with stage.recorder.restoring(write) if restores else nullcontext():
                api = stage.target.api(server)
                reply = await exchange(api, request)
                terms = await particulars_of(wish.verb, reply, api)
                if wish.verb == "save-snapshot":
                    terms["saved_index"] = stage.recorder.as_recorded(saved_index(reply))
                self._answered(write, accepted=True, status=reply.status, **terms)
        except Refused as refusal:
            return await self._refused(wish, request, server, write, refusal, changes)
        except ConnectionError as error:
            if isinstance(error, NotSent):
                self._answered(write, accepted=False)
                if not is_alone:
                    raise _TurnedAway(error) from error
            if is_alone and (wish.verb not in _MAY_HANG or isinstance(error, NotSent)):
                await self._explain_silence(changes, error)
            elif len(view.servers) == 1 and wish.verb in _MAY_HANG:
                raise Inconclusive(f"{server} gave no reply: {error}") from error
            await self._go_on_in_doubt(wish, server, error)
            return None
        return Reply(write, reply.status, reply.body)

    async def _refused(
        self, wish: Wish, request: Request, server: str, write: int, refusal: Refused, changes: int
    ) -> Reply | None:
        view, words = self._view, str(refusal)
        capabilities = self._stage.target.capabilities
        is_reference = capabilities.scheduler == "reference"
        if wish.verb == "api" and is_reference and is_left_to_nomad(request.path, words):
            self._answered(write, accepted=False)
            capabilities.require([Need("the whole API", f"{request.method} {request.path}")])
        found_no_leader = bool(NO_LEADER.fullmatch(words))
        is_sure = refusal.status < 500 or found_no_leader  # Else it may have broken down halfway.
        message = words[:_LONGEST_MESSAGE]
        self._answered(
            write, accepted=False, status=refusal.status, in_doubt=not is_sure, message=message
        )
        is_alone = view.servers == [server]
        is_claimed = wish.claim is not None and wish.claim.status == refusal.status
        if found_no_leader and not is_alone and not is_claimed:
            raise _TurnedAway(refusal) from refusal
        if wish.claim is not None:
            return Reply(write, refusal.status, words.encode())
        is_upset = view.changes_to_servers != changes
        lost_touch = not is_alone and (is_upset or LOST_TOUCH.search(words))
        if is_sure or not (lost_touch or self._lacks_room()):
            raise Inconclusive(f"the server refused: {refusal}") from refusal
        await self._go_on_in_doubt(wish, server, refusal)
        return None

    def _answered(self, write: int, **answer: Any) -> None:
        self._stage.journal.add(Answered(**self._stage.stamp(), write=write, **answer))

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

    async def see(self, shows: Callable[[], bool]) -> None:
        """Wait for a write to reach the record, so that the next step does not act on the past."""
        await self._stage.until(
            lambda: shows() or not self._view.expects_leader,
            self._stage.now() + ANSWER_WITHIN_SECONDS,
        )
