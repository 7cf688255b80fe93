"""Choices without repetition, so that a few seeds in a row see every option."""

from collections.abc import Sequence
from functools import lru_cache
from random import Random
from typing import TypeVar

T = TypeVar("T")


class Choices:
    """Each named choice goes through its options in a shuffled order, and then in another."""

    def __init__(self, owner: str, turn: int) -> None:
        self._owner = owner
        self._turn = turn  # How many earlier seeds have made these choices.

    def pick(self, name: str, *options: T) -> T:
        return self.pick_several(name, 1, options)[0]

    def pick_several(self, name: str, size: int, options: Sequence[T]) -> list[T]:
        """One option may come twice, if the options run out on the way."""
        picked = []
        for position in range(self._turn * size, (self._turn + 1) * size):
            shuffles, index = divmod(position, len(options))
            order = _shuffled_order(f"{self._owner}/{name}/{shuffles}", len(options))
            picked.append(options[order[index]])
        return picked


@lru_cache(maxsize=4096)
def _shuffled_order(seed: str, size: int) -> tuple[int, ...]:
    return tuple(Random(seed).sample(range(size), size))
