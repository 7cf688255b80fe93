"""What every operator step has in common, and the requests that such steps send."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from msgspec import Struct

from simoom.history.policy import Drain, JobPolicy
from simoom.history.records import StatusClaim, Terms, Verb
from simoom_faults.step import Node, Step

if TYPE_CHECKING:
    from simoom.engine.operator import Operator
    from simoom.scenario.scope import Scope
    from simoom.scenario.value import Value
    from simoom.targets.capabilities import Feature

# A NODE may be one of these, which the engine resolves when the step starts.
LEADER = "leader"
FOLLOWER = "follower"

Via = Node | None  # Whom the operator asks, if not a server that is in touch with a majority.


@dataclass(frozen=True)
class OperatorStep(Step, ABC):
    @abstractmethod
    async def carry_out(self, operator: Operator) -> None:
        """Acts, with IDs and machine names in place of labels. May raise `Inconclusive`."""

    def check(self, given: Mapping[str, Value], written: Value, scope: Scope) -> None:
        """Raises `BadInput`, as the scenario is read, if no run could carry the step out.

        `written` is the mapping of the step's options, and `given` has its entries.
        """

    def undo(self) -> Step | None:
        """Returns the step that ends this one at the end of a Python test's `with` block."""
        return None

    @property
    def needs(self) -> Mapping[Feature, str]:
        """What it needs that not every target has, each with the words that ask for it."""
        return {}


class Request(NamedTuple):
    method: str
    path: str
    body: Any = None
    query: Mapping[str, Sequence[str]] | None = None


class Intent(NamedTuple):
    """What a request means, as the history records it for the checks."""

    verb: Verb
    subject: str = ""
    job: JobPolicy | None = None
    drain: Drain | None = None
    terms: Terms = Terms()
    claim: StatusClaim | None = None


class Receipt(Struct):
    """The part of a server's reply that says what to look for in its state."""

    EvalID: str = ""
    DispatchedJobID: str = ""
