"""Judging a history in which a snapshot was restored, which takes back only the servers' state.

No rule has to know that. The record is judged in parts, each of which reads like a run with no
restore. In the part that follows one, the servers seem to have been down since the save: what they
were asked and what they said meanwhile is left out, and what the machines did stays.
"""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence, Set
from functools import wraps
from itertools import takewhile
from math import inf
from typing import NamedTuple

from msgspec.structs import replace

from simoom.checks.facts.faults import WRITE_SECONDS
from simoom.checks.findings import Check, Finding, Undecided, Violated
from simoom.checks.rules import Rule
from simoom.history import records as r
from simoom.history.history import History
from simoom.history.writes import Write

_KINDS: dict[type, r.ObjectKind] = {
    r.NodeChanged: "node",
    r.JobChanged: "job",
    r.AllocChanged: "alloc",
    r.EvalChanged: "eval",
    r.DeploymentChanged: "deployment",
    r.ServiceChanged: "service",
}

Key = tuple[r.ObjectKind, str]


class Part(NamedTuple):
    history: History
    start: float
    end: float
    # The allocs whose agents were told, or have reported, what the servers no longer know.
    rolled_back: frozenset[str] = frozenset()

    def covers(self, finding: Finding, obligations: Set[str]) -> bool:
        """Whether the finding falls in this part, and does not rest on what the restore undid."""
        if isinstance(finding, Violated):
            has_lost_its_permit = finding.promise not in obligations and self.rolled_back & set(
                finding.allocs
            )
            return self.start <= finding.at < self.end and not has_lost_its_permit
        if isinstance(finding, Undecided) and finding.suspected_at is not None:
            is_within = self.start <= finding.suspected_at < self.end
            return is_within and self.rolled_back.isdisjoint(finding.suspects)
        return self.end == inf or not (isinstance(finding, Undecided) and finding.until)


def in_parts(check: Check, rules: Iterable[Rule]) -> Check:
    """Wraps a check so that it judges the parts between restores one by one."""
    obligations = {rule.promise for rule in rules if rule.kind == "obligation"}

    @wraps(check)
    def judge(history: History) -> Iterable[Finding]:
        if not history.of(r.Restored):
            return check(history)
        parts = history.view(_parts)
        return (
            found
            for part in parts
            for found in check(part.history)
            if part.covers(found, obligations)
        )

    return judge


def save_of(history: History, restore: Write) -> Write | None:
    saves = (write for write in history.writes if write.number == restore.terms.saved_by)
    return next((save for save in saves if save.accepted), None)


def _parts(history: History) -> list[Part]:
    """Splits the history at each restore, up to the first that cannot be traced to its save."""
    others: list[r.AnyRecord] = []
    said: list[list[r.AnyRecord]] = [[]]
    for record in history.records:
        if type(record) is r.Restored:
            said.append([])
        (said[-1] if _is_the_servers_word(record) else others).append(record)
    markers, writes = history.of(r.Restored), {write.number: write for write in history.writes}
    ends = [*(marker.earliest - WRITE_SECONDS for marker in markers), inf]
    parts = [Part(History(history.header, [*others, *said[0]]), -inf, ends[0])]
    begun_by = [0]  # The write that each part follows.
    for marker, later, end in zip(markers, said[1:], ends[1:], strict=True):
        restore = writes.get(marker.write)
        if restore is None or (save := save_of(history, restore)) is None:
            break
        base = parts[bisect_left(begun_by, save.number) - 1]
        begun_by.append(restore.number)
        records = _spliced(base.history, save, restore, marker, later[1:])
        rolled_back = _rolled_back(history, save, marker)
        parts.append(
            Part(History(history.header, records), marker.at, end, base.rolled_back | rolled_back)
        )
    return parts


def _rolled_back(history: History, save: Write, marker: r.Restored) -> set[str]:
    """The allocs that changed since the save. A purge takes them away with no change."""
    purged = {
        write.subject
        for write in history.writes
        if write.verb == "purge" and save.start <= write.end and write.start <= marker.at
    }
    return {
        each.id
        for each in history.of(r.AllocChanged)
        if each.at < marker.at and (each.job in purged or not _was_saved(each, save))
    }


def _is_the_servers_word(record: r.AnyRecord) -> bool:
    is_gap = isinstance(record, r.Gap) and record.of == "server"
    return is_gap or type(record) in _KINDS or isinstance(record, r.Removed | r.Forgot | r.Restored)


def _was_saved(record: r.AnyRecord, save: Write) -> bool:
    """Whether the snapshot holds the record. One wrongly left out returns with the listing."""
    if isinstance(record, r.ServerChange) and save.saved_index is not None:
        return record.index <= save.saved_index
    return (record.earliest if isinstance(record, r.Gap) else record.at) < save.start


def _spliced(
    base: History, save: Write, restore: Write, marker: r.Restored, later: Sequence[r.AnyRecord]
) -> list[r.AnyRecord]:
    undone, in_doubt = _undone_writes(base.writes, save, restore, marker)
    leadership, stand_still = _without_leader(base, save.start, marker)

    def stays(record: r.AnyRecord) -> bool:
        if isinstance(record, r.Asked | r.Answered):
            is_unanswered = isinstance(record, r.Answered) and record.write in in_doubt
            return record.write not in undone and not is_unanswered
        if _is_the_servers_word(record):
            return _was_saved(record, save)
        return id(record) not in leadership

    kept = list(filter(stays, base.records))
    listing = list(takewhile(lambda record: record.at == marker.at, later))
    afresh = _relisted(kept, listing, marker, save.start)
    return [*kept, *stand_still, marker, *afresh, *later[len(listing) :]]


def _undone_writes(
    writes: list[Write], save: Write, restore: Write, marker: r.Restored
) -> tuple[set[int], set[int]]:
    """The writes that the restore has undone, and those that it may have."""
    undone: set[int] = set()
    in_doubt: set[int] = set()
    for write in writes:
        # Several may share one instant, so the numbers count too.
        is_before = write.number < save.number and write.end <= save.start
        is_after = write.number > restore.number and write.start >= min(restore.end, marker.at)
        if is_before or is_after or write.verb in ("restart-alloc", "restore-snapshot"):
            continue
        is_between = save.number < write.number < restore.number
        is_between = is_between and save.end <= write.start and write.end <= restore.start
        (undone if is_between else in_doubt).add(write.number)
    return undone, in_doubt


def _without_leader(
    base: History, since: float, marker: r.Restored
) -> tuple[set[int], list[r.AnyRecord]]:
    """Returns the `id` of each change of leader since the save, and records to put instead."""
    servers = base.servers
    changes: Sequence[r.AgentChanged | r.LeaderChanged] = servers.leader.changes
    halt: r.AnyRecord = r.LeaderChanged(at=since, leader=None)
    if len(servers.names) == 1:
        changes = servers.machines[0].agent.changes
        halt = r.AgentChanged(at=since, node=servers.names[0], state="down")
    so_far = [change for change in changes if change.at <= marker.at]
    resumed = [replace(last, at=marker.at, slack=marker.slack) for last in so_far[-1:]]
    return {id(change) for change in so_far if change.at > since}, [halt, *resumed]


def _relisted(
    kept: list[r.AnyRecord], listing: list[r.AnyRecord], marker: r.Restored, since: float
) -> Iterator[r.AnyRecord]:
    """Yields what the server listed after the restore, as changes to what had been saved."""
    saved: dict[Key, r.ServerChange] = {}
    for record in kept:
        if isinstance(record, r.Removed):
            saved.pop((record.kind, record.id), None)
        elif isinstance(record, r.ServerChange):
            saved[_KINDS[type(record)], record.id] = record
    listed = [record for record in listing if isinstance(record, r.ServerChange)]
    changed: dict[str, None] = {}
    for record in listed:
        before = saved.pop((_KINDS[type(record)], record.id), None)
        if before and record == replace(
            before, at=record.at, slack=record.slack, index=record.index
        ):
            yield record
            continue
        # It changed while the snapshot was taken, or before the lists were read.
        yield replace(record, slack=record.at - since)
        if not isinstance(record, r.NodeChanged):
            changed[record.id if isinstance(record, r.JobChanged) else record.job] = None
    for kind, id in saved:  # Collection is seen late, so it may have come before the save.
        yield r.Removed(at=marker.at, slack=marker.at, kind=kind, id=id)
    if changed:
        reason, slack = "a snapshot was restored", marker.at - since
        yield r.Gap(at=marker.at, slack=slack, of="server", reason=reason, jobs=tuple(changed))
