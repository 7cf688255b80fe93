"""What is left of a history once times, IDs and the choice of nodes are taken out."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal

from simoom.checks.judge import judge
from simoom.history.history import History
from simoom.history.objects import Alloc
from simoom.history.records import Aborted, Gap, StepEnded

# What a scenario that leaves no choice of node to chance may have compared as well.
Detail = Literal["node", "score"]

_CHILD_ID = re.compile(r"(?P<kind>.*/(?:periodic|dispatch))-\d+(?:-[0-9a-f]+)?")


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
    # A violation outranks whatever else went wrong, but half a run cannot be compared.
    if flaw := _flaw(history):
        return NoVerdict(flaw)
    violated = tuple(sorted({violation.check for violation in judgement.violations}))
    return Outcome(_chains(history, details), violated, judgement.known)


def _flaw(history: History) -> str | None:
    for ended in history.of(StepEnded):
        if ended.outcome != "done":
            return f"{ended.outcome}: {ended.message}"
    for aborted in history.of(Aborted):
        return f"{aborted.outcome}: {aborted.message}"
    for gap in history.of(Gap):
        if gap.of == "runs":
            return f"the record of runs has a gap: {gap.reason}"
    if history.end is None or not history.end.settled:
        return "the record does not reach a settled end"
    return None if history.allocs else "nothing was placed"


def _chains(history: History, details: Collection[Detail]) -> dict[str, str]:
    namesakes: dict[str, list[Alloc]] = {}
    children: dict[str, list[str]] = {}
    for alloc in history.allocs.values():
        name = _numbered(alloc.name, children)
        per_node = alloc.job is not None and alloc.job.per_node
        name = f"{name} on {alloc.node}" if per_node else name
        namesakes.setdefault(name, []).append(alloc)
    chains = {name: _chain(allocs, details) for name, allocs in sorted(namesakes.items())}
    for alloc_id, runs in history.runs_by_alloc.items():
        if alloc_id not in history.allocs:
            chains[f"{runs[0].name}, which the server never told of"] = f"runs={len(runs)}"
    return chains


def _numbered(name: str, children: dict[str, list[str]]) -> str:
    """A child's ID holds a time, so it is called by its place among its parent's children."""
    child = _CHILD_ID.match(name)
    if child is None:
        return name
    siblings = children.setdefault(child["kind"], [])
    if child[0] not in siblings:
        siblings.append(child[0])
    return f"{child['kind']}-{siblings.index(child[0]) + 1}{name[child.end() :]}"


def _chain(allocs: Sequence[Alloc], details: Collection[Detail]) -> str:
    """Such as `v0 stop/failed runs=3 -> v0 run/running runs=1`, oldest first."""
    text = ""
    for position, alloc in enumerate(allocs):
        last = alloc.last
        text += _link(last.previous, allocs[:position])
        state = "deleted" if alloc.removed else f"{last.desired}/{last.status}"
        text += f"v{last.version} {state} runs={len(alloc.runs)}"
        if "node" in details:
            text += f" on {alloc.node}"
        if "score" in details and alloc.first.score is not None:
            text += f" score={alloc.first.score:.3f}"
    return text.lstrip()


def _link(previous: str | None, earlier: Sequence[Alloc]) -> str:
    """The server's own PreviousAllocation, and not the replacement that the checks infer."""
    if previous is None:
        return "; " if earlier else ""
    ids = [alloc.id for alloc in earlier]
    if previous not in ids:
        return " (another name)-> "
    return " -> " if previous == ids[-1] else f" (alloc {ids.index(previous) + 1})-> "
