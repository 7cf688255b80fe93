"""Writing to the servers. What may have taken effect is never sent again."""

import asyncio
from collections.abc import Callable
from contextlib import nullcontext, suppress
from itertools import count
from typing import Any, NamedTuple

from simoom.engine.context import ELECTION_WITHIN_SECONDS, RunContext
from simoom.engine.refusals import LOST_TOUCH, NO_LEADER, is_left_to_nomad
from simoom.engine.requests import child_fields, exchange
from simoom.engine.settling import Settler
from simoom.errors import HarnessError, Inconclusive
from simoom.history.records import Answered, Asked, NodeChanged, Remark
from simoom.recorder.client import ANSWER_WITHIN_SECONDS, Refused, await_listening
from simoom.recorder.decoding import decode
from simoom.recorder.snapshots import saved_index
from simoom.scenario.steps.base import Intent, Receipt, Request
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


class Reply(NamedTuple):
    write: int
    status: int
    body: bytes


class _TurnedAway(Exception):
    """The request reached no leader, so it surely had no effect."""


class Writer:
    def __init__(self, context: RunContext, settler: Settler) -> None:
        self._context = context
        self._view = context.view
        self._settler = settler
        self._numbers = count(1)

    async def recipient(self, via: str | None, *, forwards: bool = True) -> str:
        """Returns the machine to ask: `via`, or else the leader once there is one."""
        if via is None or self._view.servers == [via]:
            return await self._context.await_leader()
        if forwards and via not in self._view.servers:  # A label may stand for either.
            self._context.target.capabilities.require([Need("forwarding clients", f"via {via}")])
        machine = self._view.machines[via]
        if machine.agent == "down":
            raise Inconclusive(f"the agent of {via} is down")
        if (
            machine.agent == "up"
            and self._context.now() < machine.agent_since + OPENS_WITHIN_SECONDS
        ):
            with suppress(ConnectionError, Refused, TimeoutError):  # The write will meet it too.
                async with asyncio.timeout(OPENS_WITHIN_SECONDS):
                    await await_listening(self._context.target.api(via))
        return via

    async def send(self, intent: Intent, request: Request, via: str | None) -> Reply | None:
        """Returns the reply, or None if the steps can go on although it was not accepted."""
        context, deadline = self._context, self._context.now() + ELECTION_WITHIN_SECONDS
        while True:
            server = await self.recipient(via, forwards=intent.verb != "api")
            try:
                return await self._send_once(intent, request, server)
            except _TurnedAway as refusal:
                if via is not None:
                    self._remark(f"{server} refused the {intent.verb}: {refusal}")
                    return None
                if context.now() >= deadline:
                    raise Inconclusive(f"the server refused: {refusal}") from refusal
            await context.sleep_until(context.now() + RETRY_PAUSE_SECONDS)

    async def send_and_see_eval(self, intent: Intent, request: Request, via: str | None) -> None:
        if (reply := await self.send(intent, request, via)) is not None:
            receipt, evals = decode(reply.body, Receipt), self._view.tables.rows["evals"]
            if receipt.EvalID:
                await self.see(lambda: receipt.EvalID in evals)
            else:  # Periodic and parameterized jobs get none.
                await self._context.catch_up()

    async def see_node(self, name: str, shows: Callable[[NodeChanged], bool]) -> None:
        machine = self._view.machines[name]
        await self.see(lambda: machine.node is None or shows(machine.node))

    async def see_deletions(self) -> None:
        """Lists the server's objects, to record deletions that send no event."""
        if self._context.follows_leader:
            with suppress(ConnectionError, Refused):  # The next leader will tell.
                await self._context.recorder.sweep()

    async def _send_once(self, intent: Intent, request: Request, server: str) -> Reply | None:
        context, view = self._context, self._view
        if intent.verb != "save-snapshot" and intent.terms.method != "GET":
            self._settler.changed_at = context.now()
        changes, write = view.changes_to_servers, next(self._numbers)
        is_alone = view.servers == [server]
        context.journal.add(Asked(**context.stamp(), write=write, **intent._asdict()))
        restores = intent.verb == "restore-snapshot"
        try:
            async with context.recorder.restoring(write) if restores else nullcontext():
                api = context.target.api(server)
                reply = await exchange(api, request)
                terms = await child_fields(intent.verb, reply, api)
                if intent.verb == "save-snapshot":
                    terms["saved_index"] = context.recorder.as_recorded(saved_index(reply))
                self._answered(write, accepted=True, status=reply.status, **terms)
        except Refused as refusal:
            return await self._refused(intent, request, server, write, refusal, changes)
        except ConnectionError as error:
            if isinstance(error, NotSent):
                self._answered(write, accepted=False)
                if not is_alone:
                    raise _TurnedAway(error) from error
            if is_alone and (intent.verb not in _MAY_HANG or isinstance(error, NotSent)):
                await self._explain_silence(changes, error)
            elif len(view.servers) == 1 and intent.verb in _MAY_HANG:
                raise Inconclusive(f"{server} gave no reply: {error}") from error
            await self._go_on_in_doubt(intent, server, error)
            return None
        return Reply(write, reply.status, reply.body)

    async def _refused(
        self,
        intent: Intent,
        request: Request,
        server: str,
        write: int,
        refusal: Refused,
        changes: int,
    ) -> Reply | None:
        view, words = self._view, str(refusal)
        capabilities = self._context.target.capabilities
        is_reference = capabilities.scheduler == "reference"
        if intent.verb == "api" and is_reference and is_left_to_nomad(request.path, words):
            self._answered(write, accepted=False)
            capabilities.require([Need("the whole API", f"{request.method} {request.path}")])
        found_no_leader = bool(NO_LEADER.fullmatch(words))
        is_sure = refusal.status < 500 or found_no_leader  # Else it may have broken down halfway.
        message = words[:_LONGEST_MESSAGE]
        self._answered(
            write, accepted=False, status=refusal.status, in_doubt=not is_sure, message=message
        )
        is_alone = view.servers == [server]
        is_claimed = intent.claim is not None and intent.claim.status == refusal.status
        if found_no_leader and not is_alone and not is_claimed:
            raise _TurnedAway(refusal) from refusal
        if intent.claim is not None:
            return Reply(write, refusal.status, words.encode())
        is_upset = view.changes_to_servers != changes
        lost_touch = not is_alone and (is_upset or LOST_TOUCH.search(words))
        if is_sure or not (lost_touch or self._lacks_room()):
            raise Inconclusive(f"the server refused: {refusal}") from refusal
        await self._go_on_in_doubt(intent, server, refusal)
        return None

    def _answered(self, write: int, **answer: Any) -> None:
        self._context.journal.add(Answered(**self._context.stamp(), write=write, **answer))

    def _lacks_room(self) -> bool:
        return any(self._view.machines[name].disk_is_full for name in self._view.servers)

    async def _explain_silence(self, changes: int, error: ConnectionError) -> None:
        """Ends the steps, since the only server gave no answer."""
        context = self._context
        if await context.until(
            lambda: self._view.changes_to_servers != changes or self._lacks_room(),
            context.now() + SERVER_ENDS_WITHIN_SECONDS,
        ):
            raise Inconclusive("the server went away before it answered") from error
        raise HarnessError(f"lost touch with the server: {error}") from error

    async def _go_on_in_doubt(self, intent: Intent, server: str, cause: Exception) -> None:
        """Notes that the write may have happened, and waits until a leader would show it."""
        context = self._context
        self._remark(f"the {intent.verb} sent to {server} may or may not have happened: {cause}")
        await context.catch_up()
        await context.await_election()
        await context.catch_up()

    def _remark(self, message: str) -> None:
        self._context.journal.add(Remark(**self._context.stamp(), message=message))

    async def see(self, shows: Callable[[], bool]) -> None:
        """Wait for a write to reach the record, so that the next step does not act on the past."""
        await self._context.until(
            lambda: shows() or not self._view.expects_leader,
            self._context.now() + ANSWER_WITHIN_SECONDS,
        )
