"""A run's verdict and its allocs, as text that can be compared and listed in a scenario."""

from collections.abc import Collection
from dataclasses import dataclass

from simoom.checks.judge import judge
from simoom.explore.compare.outcome import Detail, by_name, chain_of, format_chain, why_incomplete
from simoom.history.history import History


@dataclass(frozen=True)
class Outcome:
    chains: dict[str, str]  # By alloc name; for a job that runs on every node, by name and node.
    violated: tuple[str, ...] = ()
    known: bool = False  # The scenario's `known` expects the violation on this target.


@dataclass(frozen=True)
class NoVerdict:
    reason: str


def outcome_of(history: History, details: Collection[Detail] = ()) -> Outcome | NoVerdict:
    judgement = judge(history)
    if judgement.verdict not in ("pass", "violation"):
        return NoVerdict(f"{judgement.verdict}: {judgement.reason}")
    if reason := why_incomplete(history):
        return NoVerdict(reason)
    chains = {
        name: format_chain(chain_of(allocs, details=details))
        for name, allocs in by_name(history.allocs.values()).items()
    }
    for alloc_id, runs in history.runs_by_alloc.items():
        if alloc_id not in history.allocs:
            chains[f"{runs[0].name}, which the server never told of"] = f"runs={len(runs)}"
    violated = tuple(sorted({violation.check for violation in judgement.violations}))
    return Outcome(chains, violated, judgement.known)
