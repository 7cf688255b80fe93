"""What is left of a history once times, IDs and the choice of nodes are taken out."""

import math
import re
from collections.abc import Collection, Iterable, Sequence
from typing import Literal, NamedTuple

from simoom.history.history import History
from simoom.history.objects import Alloc
from simoom.history.records import Aborted, Gap, StepEnded

# What a scenario that leaves no choice of node to chance may have compared as well.
Detail = Literal["node", "score"]

_CHILD_ID = re.compile(r"(?P<kind>.*/(?:periodic|dispatch))-\d+(?:-[0-9a-f]+)?")


class AllocOutcome(NamedTuple):
    link: str  # How it follows the earlier allocs of its name.
    version: int
    state: str  # Such as `stop/failed`.
    runs: int
    is_deleted: bool = False
    details: str = ""

    def __str__(self) -> str:
        state = "deleted" if self.is_deleted else self.state
        return f"{self.link}v{self.version} {state} runs={self.runs}{self.details}"


# The allocs of one name, oldest first.
Chain = tuple[AllocOutcome, ...]


def why_incomplete(history: History) -> str | None:
    """A violation outranks whatever else went wrong, but half a run cannot be compared."""
    for ended in history.of(StepEnded):
        if ended.outcome not in ("done", "skipped"):
            return f"{ended.outcome}: {ended.message}"
    for aborted in history.of(Aborted):
        return f"{aborted.outcome}: {aborted.message}"
    for gap in history.of(Gap):
        if gap.of == "runs":
            return f"the record of runs has a gap: {gap.reason}"
    if history.end is None or not history.end.settled:
        return "the record does not reach a settled end"
    return None if history.allocs else "nothing was placed"


def by_name(allocs: Iterable[Alloc]) -> dict[str, list[Alloc]]:
    """For a job that runs on every node, by name and node."""
    namesakes: dict[str, list[Alloc]] = {}
    children: dict[str, list[str]] = {}
    for alloc in allocs:
        name = _numbered(alloc.name, children)
        per_node = alloc.job is not None and alloc.job.per_node
        namesakes.setdefault(f"{name} on {alloc.node}" if per_node else name, []).append(alloc)
    return dict(sorted(namesakes.items()))


def chain_of(
    namesakes: Sequence[Alloc], moment: float = math.inf, details: Collection[Detail] = ()
) -> Chain:
    chain = []
    for position, alloc in enumerate(namesakes):
        if (state := alloc.at(moment)) is None:
            break
        told = f" on {alloc.node}" if "node" in details else ""
        if "score" in details and alloc.first.score is not None:
            told += f" score={alloc.first.score:.3f}"
        outcome = AllocOutcome(
            link=_link(state.previous, namesakes[:position]),
            version=state.version,
            state=f"{state.desired}/{state.status}",
            runs=sum(run.start <= moment for run in alloc.runs),
            is_deleted=alloc.is_gone_by(moment),
            details=told,
        )
        chain.append(outcome)
    return tuple(chain)


def format_chain(chain: Chain) -> str:
    """Such as `v0 stop/failed runs=3 -> v0 run/running runs=1`."""
    return "".join(map(str, chain)).lstrip() or "no alloc"


def _numbered(name: str, children: dict[str, list[str]]) -> str:
    """A child's ID holds a time, so it is called by its place among its parent's children."""
    child = _CHILD_ID.match(name)
    if child is None:
        return name
    siblings = children.setdefault(child["kind"], [])
    if child[0] not in siblings:
        siblings.append(child[0])
    return f"{child['kind']}-{siblings.index(child[0]) + 1}{name[child.end() :]}"


def _link(previous: str | None, earlier: Sequence[Alloc]) -> str:
    """The server's own PreviousAllocation, and not the replacement that the checks infer."""
    if previous is None:
        return "; " if earlier else ""
    ids = [alloc.id for alloc in earlier]
    if previous not in ids:
        return " (another name)-> "
    return " -> " if previous == ids[-1] else f" (alloc {ids.index(previous) + 1})-> "
