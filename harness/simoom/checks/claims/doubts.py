"""Whether a gap in the record, or an overloaded host, puts a claim's outcome in doubt.

Overload only ever makes things late. So it excuses a claim that failed for want of a change, and
not one that a change broke. A late heartbeat is the one lateness with effects that last.
"""

from simoom.checks.gaps import CATCHING_UP_SECONDS, Gaps
from simoom.history.children import submitted_as
from simoom.history.history import History
from simoom.history.leadership import Leadership
from simoom.history.objects import AWAY
from simoom.history.records import (
    AgentChanged,
    Answered,
    Asked,
    DiskChanged,
    Gap,
    LeaderChanged,
    LinkChanged,
    NodeChanged,
)
from simoom.history.records.steps import Query


def may_hide(gap: Gap, query: Query, since: float) -> bool:
    """Whether rows that match may have come or gone unseen, from that time on."""

    def touches(field: str, names: tuple[str, ...]) -> bool:
        return any(name in query.filters.get(field, names) for name in names)

    if gap.of == "runs":  # A run whose end was lost seems to live for ever.
        return query.subject in ("runs", "nodes") and touches("node", gap.nodes)
    if gap.of == "processor" or gap.at < since:
        return False
    if gap.of == "clock":
        return True
    if _is_of_leaders(query):  # The target tells of those, not the stream that broke.
        return False
    if query.subject == "nodes" or query.filters.keys() & {"datacenter", "pool"}:
        return touches("node", gap.nodes)
    return query.subject != "runs" and touches("job", (*gap.jobs, *map(submitted_as, gap.jobs)))


def _is_of_leaders(query: Query) -> bool:
    return "leader" in query.filters and query.filters.keys() <= {"leader", "node", "agent"}


def unplanned_fault(history: History, by: float) -> Gap | None:
    """Returns the gap behind a fault that no step asked for, if one came by that time."""
    first_step = history.steps[0].started.at if history.steps else 0.0
    for gap in history.of(Gap):
        stalled = gap.of == "clock" and gap.earliest <= by
        if stalled and (gap.at > first_step or by <= gap.at + CATCHING_UP_SECONDS):
            return gap
    servers = history.header.cluster.server_names
    for change in history.view(_unprompted_elections):
        is_within = first_step <= change.at and change.earliest <= by
        if is_within and (late := history.view(Gaps).overload(change.earliest, change.at, servers)):
            return late
    for node in history.of(NodeChanged):
        missed = node.status in AWAY and first_step <= node.at and node.earliest <= by
        in_touch = missed and node.at in history.machine(node.node).reachable
        if in_touch and (
            late := history.view(Gaps).overload(node.at, node.at, (node.node, *servers))
        ):
            return late
    return None


def _unprompted_elections(history: History) -> list[LeaderChanged]:
    """Returns the elections that replaced a leader that was up and had a majority."""
    if not history.of(LeaderChanged):
        return []
    leadership, found, was_steady = Leadership(history.header.cluster), [], False
    for record in history.records:
        if isinstance(record, AgentChanged | LinkChanged | LeaderChanged):
            is_election = isinstance(record, LeaderChanged)
            if isinstance(record, LeaderChanged) and was_steady:
                found.append(record)
            leadership.apply(record)
            was_steady = (was_steady or is_election) and leadership.leader is not None
    return found


def unsure_write(history: History, query: Query, by: float) -> str | None:
    """Describes an earlier write that was not accepted, and that the query may depend on.

    With one server they end there instead, unless its disk was full.
    """
    [server, *others] = history.header.cluster.server_names
    was_full = any(disk.full and disk.node == server for disk in history.of(DiskChanged))
    if not (others or was_full) or _is_of_leaders(query):
        return None
    accepted = {answer.write for answer in history.of(Answered) if answer.accepted}
    asked = [write for write in history.of(Asked) if write.earliest <= by]
    asked = [
        write for write in asked if not write.terms.only_reads and not _is_claimed(history, write)
    ]
    # A later one that was accepted makes up for it.
    last = {(write.verb, write.subject, write.terms.path): write for write in asked}
    for write in (write for write in last.values() if write.write not in accepted):
        job, what = _concerns(history, write)
        is_elsewhere = query.subject == "nodes" or job not in query.filters.get("job", (job,))
        if job is None or not is_elsewhere:
            return f"the {write.verb}{what} may not have happened"
    return None


def _is_claimed(history: History, write: Asked) -> bool:
    """Whether the write was refused with the status that its `api` step expected."""
    answers = (answer for answer in history.of(Answered) if answer.write == write.write)
    return any(write.claim and write.claim.status == a.status and not a.in_doubt for a in answers)


def _concerns(history: History, write: Asked) -> tuple[str | None, str]:
    """Returns the job that a write is about, if any, and its subject in words."""
    if write.verb in ("drain", "cordon", "uncordon", "collect"):
        node = history.nodes.get(write.subject)
        return None, f" of {node.first.node}" if node else ""
    if write.verb in ("api", "save-snapshot", "restore-snapshot"):
        return None, " call" if write.verb == "api" else ""
    if write.verb in ("stop-alloc", "restart-alloc"):
        alloc = history.allocs.get(write.subject)
        return (submitted_as(alloc.first.job), f" of {alloc.first.name}") if alloc else (None, "")
    return write.subject, f" of {write.subject}"
