"""Stand-ins for values that may be secret."""

import re
from collections.abc import Hashable

_TOKEN = re.compile(r"hidden-[1-9][0-9]{0,8}")


def is_token(value: object) -> bool:
    return isinstance(value, str) and _TOKEN.fullmatch(value) is not None


class Masks:
    """Gives equal values one token and different values different ones, for one scenario.

    Tokens are counted, not hashed, so they say nothing of the value. A token masks to itself,
    which lets a saved scenario read back unchanged. Pass the scenario's text, so that a value
    added to a saved scenario cannot get a token that stands further down in it.
    """

    def __init__(self, text: str = "") -> None:
        self._tokens: dict[str, str] = {}
        self._reserved: set[str] = set()
        self._variables: list[str] = []
        self._variants: dict[Hashable, dict[str, int]] = {}
        self._last = 0
        self.reserve(text)

    def reserve(self, text: str) -> None:
        """Give no new value a token that occurs in the text."""
        self._reserved.update(_TOKEN.findall(text))

    def note_variable(self, value: object) -> None:
        """Notes a variable's value as possibly secret, without giving it a token."""
        if isinstance(value, dict | list):
            for item in value.values() if isinstance(value, dict) else value:
                self.note_variable(item)
        elif isinstance(value, str | int | float) and not isinstance(value, bool):
            self._variables.append(str(value))

    def variant(self, of: Hashable, value: str) -> int:
        """Numbers the different values of one thing from 1, to tell them apart without showing
        them.
        """
        seen = self._variants.setdefault(of, {})
        return seen.setdefault(value, len(seen) + 1)

    def values(self) -> list[str]:
        """All that may be secret."""
        return [*self._tokens, *self._variables]

    def mask(self, value: str) -> str:
        if is_token(value):
            self._reserved.add(value)
            return value
        while value not in self._tokens:
            self._last += 1
            if (token := f"hidden-{self._last}") not in self._reserved:
                self._tokens[value] = token
        return self._tokens[value]
