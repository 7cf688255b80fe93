"""One request of the operator's, and what the history keeps of its reply."""

import asyncio
from contextlib import suppress
from typing import Any

from msgspec import Struct, json

from simoom.history.records import Verb
from simoom.recorder.client import ANSWER_WITHIN_SECONDS, Refused, fetch, route
from simoom.recorder.decoding import decode
from simoom.scenario.steps.base import Receipt, Request
from simoom.targets.interface import Api, ApiReply

_SUCCESS = range(200, 300)


class _Evaluation(Struct):
    JobID: str


async def exchange(api: Api, request: Request) -> ApiReply:
    """Raises `Refused`, or `ConnectionError` if no answer comes."""
    body = b"" if request.body is None else json.encode(request.body)
    try:
        async with asyncio.timeout(ANSWER_WITHIN_SECONDS):
            reply = await api.request(request.method, request.path, request.query, body)
    except TimeoutError:
        raise ConnectionError(f"no answer to {request.method} {request.path}") from None
    if reply.status not in _SUCCESS:
        raise Refused(reply)
    return reply


async def child_fields(verb: Verb, reply: ApiReply, api: Api) -> dict[str, Any]:
    """Returns the fields of `Answered` that name the child of a dispatch or a launch."""
    if verb == "dispatch":
        return {"child": decode(reply.body, Receipt).DispatchedJobID}
    if verb == "launch" and (eval_id := decode(reply.body, Receipt).EvalID):
        with suppress(ConnectionError, Refused):  # The launch was accepted all the same.
            return {"child": (await fetch(api, route("evaluation", eval_id), _Evaluation)).JobID}
    return {}
