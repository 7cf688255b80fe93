"""The two kinds of rule that a check declares. The tables of docs/checks.md are made from them."""

from typing import Literal, NamedTuple


class Rule(NamedTuple):
    kind: Literal["permit", "obligation"]
    promise: str  # Ends a violation's story, and tells one kind of failure from another.
    limits: str = ""  # The exceptions and allowances, for the docs.
    needs_an_eval: bool = False  # Then a server that is set to take none is not held to it.
    format: int = 2  # The first history format whose runs went on until the rule was decided.


BrokenRule = tuple[Rule, str]  # With the words that say how it was broken.


def permit(promise: str, limits: str = "") -> Rule:
    """A rule on what may happen: an event that nothing permits is a violation at once."""
    return Rule("permit", promise, limits)


def obligation(
    promise: str, limits: str = "", *, needs_an_eval: bool = False, format: int = 2
) -> Rule:
    """A rule on what must happen: it is violated once it has been unmet for a whole grace."""
    return Rule("obligation", promise, limits, needs_an_eval, format)
