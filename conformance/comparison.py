"""Comparing one scenario's outcomes on several targets."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

from conformance.cases import Case, Sides
from conformance.outcome import NoVerdict, Outcome
from simoom.explore.compare.outcome import format_chain
from simoom.targets.names import capabilities_of

NO_ALLOC = format_chain(())


@dataclass(frozen=True)
class Problem:
    headline: str
    chains: tuple[tuple[str, str], ...] = ()  # Whose, and what.


@dataclass(frozen=True)
class Comparison:
    case: Case
    outcomes: Mapping[str, Outcome | NoVerdict]  # By target.
    problems: tuple[Problem, ...]

    @property
    def result(self) -> Literal["same", "deliberate", "FAILED"]:
        if self.problems:
            return "FAILED"
        sides = {capabilities_of(target).scheduler for target in self.outcomes}
        return "deliberate" if self.case.deliberate and len(sides) == 2 else "same"


def compare(case: Case, outcomes: Mapping[str, Outcome | NoVerdict]) -> Comparison:
    return Comparison(case, outcomes, tuple(_problems(case, outcomes)))


def _problems(case: Case, outcomes: Mapping[str, Outcome | NoVerdict]) -> Iterator[Problem]:
    complete: dict[str, Outcome] = {}
    for target, outcome in outcomes.items():
        if isinstance(outcome, NoVerdict):
            yield Problem(f"no verdict on {target}: {outcome.reason}")
            continue
        complete[target] = outcome
        if outcome.violated and not outcome.known:
            yield Problem(f"{target} violated {', '.join(outcome.violated)}")

    listed = case.deliberate.names if case.deliberate else {}
    seen = {name for outcome in complete.values() for name in outcome.chains}
    for name in sorted(seen | listed.keys()):
        chains = {target: each.chains.get(name, NO_ALLOC) for target, each in complete.items()}
        if name in listed:
            yield from _against_list(name, chains, listed[name])
        elif len(set(chains.values())) > 1:
            yield Problem(f"{name} differs", tuple(chains.items()))


def _against_list(name: str, chains: Mapping[str, str], sides: Sides) -> Iterator[Problem]:
    for target, chain in chains.items():
        listed = sides.nomad if capabilities_of(target).scheduler == "nomad" else sides.reference
        if chain != listed:
            headline = f"the deliberate difference in {name} no longer shows as it is listed"
            yield Problem(headline, ((target, chain), ("listed", listed)))
