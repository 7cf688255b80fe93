"""Requests to a server or an agent, each with a deadline."""

import asyncio
from contextlib import suppress
from functools import lru_cache
from typing import Any, TypeVar
from urllib.parse import quote

from msgspec import json

from simoom.recorder.decoding import decode
from simoom.targets.interface import Api, ApiReply, Query

T = TypeVar("T")

ANSWER_WITHIN_SECONDS = 30.0
_TRIES_TO_CONNECT = 100


class Refused(Exception):
    """The other side answered with an error."""

    def __init__(self, reply: ApiReply) -> None:
        super().__init__(" ".join(reply.body.decode(errors="replace").split()))
        self.status = reply.status


@lru_cache(maxsize=256)
def route(*parts: str) -> str:
    return "/v1/" + "/".join(quote(part, safe="") for part in parts)


async def send(
    api: Api, method: str, path: str, body: Any = None, query: Query | None = None
) -> bytes:
    """Returns the reply's body. Raises `Refused`, or `ConnectionError` if no answer comes."""
    try:
        async with asyncio.timeout(ANSWER_WITHIN_SECONDS):
            reply = await api.request(
                method, path, query, b"" if body is None else json.encode(body)
            )
    except TimeoutError:
        raise ConnectionError(f"no answer to {method} {path}") from None
    if reply.status != 200:
        raise Refused(reply)
    return reply.body


async def await_listening(api: Api) -> None:
    """Give an agent that has only just started the time to open its port."""
    for _ in range(_TRIES_TO_CONNECT - 1):
        with suppress(ConnectionError):
            await send(api, "GET", route("agent", "self"))
            return
        await asyncio.sleep(0.1)
    await send(api, "GET", route("agent", "self"))


async def fetch(api: Api, path: str, shape: type[T], as_of: int | None = None) -> T:
    """Returns the decoded reply to a GET. Raises as `send` does, or `Unreadable`.

    On a busy host an event can arrive before its write can be read. `as_of` waits for that write.
    """
    query = None if as_of is None else {"index": [str(as_of - 1)], "wait": ["5s"]}
    return decode(await send(api, "GET", path, query=query), shape)
