"""What a route is given, and how it refuses."""

from collections.abc import Callable, Mapping
from typing import TypeVar

import msgspec

from simoom_system.config import ServerConfig
from simoom_system.host.interface import HttpRequest
from simoom_system.server.member import Member
from simoom_system.server.state import State
from simoom_system.server.store import Store
from simoom_system.server.term import Term

T = TypeVar("T")

LEADERSHIP_LOST = "leadership lost while committing log"


class ApiError(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def parameter(request: HttpRequest, name: str) -> str:
    return next(iter(request.query.get(name, ())), "")


class Call(msgspec.Struct, frozen=True):
    member: Member
    state: State
    request: HttpRequest
    id: str  # What stood for `:id` in the route.

    @property
    def config(self) -> ServerConfig:
        return self.member.config

    @property
    def term(self) -> Term:
        assert self.member.term is not None, "only a leader is given a route that writes"
        return self.member.term

    @property
    def store(self) -> Store:
        return self.term.store

    def parameter(self, name: str) -> str:
        return parameter(self.request, name)

    def flag(self, name: str) -> bool:
        return self.parameter(name).lower() in ("true", "t", "1")

    def body(self, shape: type[T]) -> T:
        try:
            return msgspec.json.decode(self.request.body, type=shape)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            raise ApiError(400, f"cannot read the request body: {error}") from None

    def find(self, kind: str, objects: Mapping[str, T]) -> T:
        if self.id not in objects:
            raise ApiError(404, f"{kind} not found")
        return objects[self.id]

    def matching(self, objects: Mapping[str, T]) -> list[T]:
        if not (prefix := self.parameter("prefix")):
            return list(objects.values())
        return [value for key, value in objects.items() if key.startswith(prefix)]


class Download(msgspec.Struct, frozen=True):
    """An answer that is not JSON."""

    gzipped: bytes
    index: int  # Of the state that it holds.


def evaluated(call: Call, eval_id: str) -> dict[str, object]:
    """The reply to a write that has just been made."""
    index = call.state.index
    return {"EvalID": eval_id, "EvalCreateIndex": index if eval_id else 0, "Index": index}


Handler = Callable[[Call], object]
