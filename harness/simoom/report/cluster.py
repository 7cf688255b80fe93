"""What every report says of the cluster: its machines, who led when, and whom a step hit."""

from collections.abc import Iterator
from typing import NamedTuple

from simoom.history.history import History
from simoom.history.leadership import Leadership
from simoom.history.records import (
    AgentChanged,
    ClusterShape,
    LeaderChanged,
    LinkChanged,
    StepStarted,
)
from simoom.history.series import time_of

_MOST_TERMS_LISTED = 8


class Term(NamedTuple):
    leader: str | None
    start: float
    end: float


def terms(history: History) -> list[Term]:
    """Who led at each time, covering the whole run. A lone server has no terms."""
    if history.header.cluster.servers == 1:
        return []
    leadership, starts = Leadership(history.header.cluster), [Term(None, 0.0, 0.0)]
    changes: list[AgentChanged | LinkChanged | LeaderChanged] = [
        *history.of(AgentChanged),
        *history.of(LinkChanged),
        *history.of(LeaderChanged),
    ]
    for change in sorted(changes, key=time_of):
        leadership.apply(change)
        is_elected = isinstance(change, LeaderChanged) and leadership.leader is not None
        if is_elected or leadership.leader != starts[-1].leader:
            starts.append(Term(leadership.leader, change.at, change.at))
    ends = [*(term.start for term in starts[1:]), max(history.ends_at, starts[-1].start)]
    found = (term._replace(end=end) for term, end in zip(starts, ends, strict=True))
    return [term for term in found if term.end > term.start]


def leader_lines(history: History) -> Iterator[str]:
    """A line that says who led when, if there are several servers."""
    found = terms(history)
    if found and found[0].leader is None:  # No cluster starts with a leader.
        found = found[1:]
    if listed := [f"{term.leader or 'none'} from {term.start:.1f}s" for term in found]:
        more = len(listed) - _MOST_TERMS_LISTED
        yield f"Leader: {', '.join(listed[:_MOST_TERMS_LISTED])}" + (
            f" and {more} more" if more > 0 else ""
        )


def describe_cluster(shape: ClusterShape) -> str:
    def counted(number: int, noun: str) -> str:
        return f"{number} {noun}{'' if number == 1 else 's'}"

    datacenters = {client.datacenter for client in shape.described}
    where = f" in {len(datacenters)} datacenters" if len(datacenters) > 1 else ""
    return f"{counted(shape.servers, 'server')}, {counted(shape.clients, 'client')}{where}"


def resolved_machines(step: StepStarted) -> dict[str, str]:
    """By option, the machines that the step's text calls `leader`, `follower` or `LABEL.node`."""
    resolved = {}
    for key in ("node", "from", "via"):
        value = step.options.get(key) or []
        names = [str(name) for name in (value if isinstance(value, list) else [value])]
        if any(name not in step.text for name in names):
            resolved[key] = ", ".join(names)
    return resolved
