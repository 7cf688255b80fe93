"""The replies of the lists. They are polled, and few objects change from one poll to the next."""

from collections.abc import Callable, Iterable
from typing import TypeVar

from msgspec import Raw, json

from simoom_system.model.alloc import Allocation
from simoom_system.model.deployment import Deployment
from simoom_system.model.evaluation import Evaluation
from simoom_system.model.node import Node

T = TypeVar("T", Node, Allocation, Evaluation, Deployment)

_encode = json.Encoder().encode


class Listings:
    def __init__(self) -> None:
        self._last: dict[type, dict[str, tuple[object, Raw]]] = {}

    def of(self, kind: type[T], values: Iterable[T], view: Callable[[T], object]) -> list[Raw]:
        """Returns the view of each as JSON. An object is immutable, so it is encoded once."""
        last = self._last.get(kind, {})
        listed = self._last[kind] = {}
        for value in values:
            known = last.get(value.id)
            if known is None or known[0] is not value:
                known = value, Raw(_encode(view(value)))
            listed[value.id] = known
        return [encoded for _, encoded in listed.values()]
