"""A rule, and the table that each is entered in."""

from typing import Literal, NamedTuple


class Rule(NamedTuple):
    kind: Literal["permit", "obligation"]
    promise: str  # Ends a violation's story, and tells one kind of failure from another.
    limits: str = ""
    needs_an_eval: bool = False  # Then a server that is set to take none is not held to it.
    format: int = 2  # The first format of the history that was recorded on until it was decided.


TABLE: dict[str, list[Rule]] = {}


def permit(check: str, promise: str, limits: str = "") -> Rule:
    TABLE.setdefault(check, []).append(rule := Rule("permit", promise, limits))
    return rule


def obligation(
    checks: str, promise: str, limits: str = "", *, by_eval: bool = False, format: int = 2
) -> Rule:
    rule = Rule("obligation", promise, limits, by_eval, format)
    for check in checks.split():
        TABLE.setdefault(check, []).append(rule)
    return rule
