"""When the server may call a node `down` or `disconnected`, and its allocs `unknown` or `lost`."""

from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from math import inf

from simoom.checks.facts.clocks import Clocks
from simoom.checks.facts.faults import WRITE_SECONDS
from simoom.checks.facts.silences import Silences
from simoom.checks.graces import BATCHING_SECONDS, GRACE, ROUNDING_SECONDS
from simoom.checks.permits.permit import Cause, Permit
from simoom.checks.wanted.stopping import policies_in_force
from simoom.history.history import History
from simoom.history.objects import AWAY, Alloc
from simoom.history.records import AllocChanged, NodeChanged, Record
from simoom.history.series import Series
from simoom.history.spans import Spans

Absence = tuple[NodeChanged, Record | None, Permit | None]  # The mark, its end, and its permit.


class Marks:
    def __init__(self, history: History) -> None:
        self._history = history
        self._shape = history.header.cluster
        self.absences = cache(lambda node_id: list(self._absences(history.nodes[node_id])))

    def absence(self, alloc: Alloc, mark: AllocChanged) -> Permit | None:
        """Returns a permit if the mark may follow from a permitted absence of the alloc's node."""
        known = alloc.node_id in self._history.nodes
        for away, back, permit in reversed(self.absences(alloc.node_id) if known else []):
            if (
                permit
                and away.index <= mark.index
                and (
                    not back
                    or mark.earliest <= back.at + GRACE
                    or self._is_still_unknown(alloc, mark, away)
                )
            ):
                return Permit(
                    Cause.ABSENCE, away.earliest, f"{away.node} was {away.status}", permit
                )
        return None

    def lost(self, alloc: Alloc, mark: AllocChanged) -> Permit | None:
        absence = self.absence(alloc, mark)
        if absence is None or mark.at < self.may_be_lost_from(alloc, mark):
            return None
        return Permit(Cause.LOST, mark.earliest, f"{alloc} was marked lost", absence)

    def may_be_lost_from(self, alloc: Alloc, mark: AllocChanged) -> float:
        """Returns when `lost_after` ends. It protects only an alloc that was running and wanted."""
        before, job = alloc.as_of(mark.index - 1), alloc.job
        if job is None or before is None or before.desired != "run" or before.migrate:
            return -inf
        if before.status not in ("running", "unknown"):
            return -inf
        latest = job.as_of(mark.index) or job.first
        own = job.policy(alloc.group, latest.version)
        if (
            latest.stopped
            or own is None
            or not own.count
            or (job.removed and job.removed.earliest <= mark.at)
        ):
            return -inf
        held_for = min(g.disconnect.lost_after or 0.0 for g in policies_in_force(alloc, before))
        if not held_for:
            return -inf
        return expires_from(self._history, away_since(self._history, alloc, mark), held_for)

    def _is_still_unknown(self, alloc: Alloc, mark: AllocChanged, away: NodeChanged) -> bool:
        """Whether the node was never `ready` between its absence and the mark, even if heard."""
        states = self._history.nodes[alloc.node_id].between(away.index, mark.index)
        return all(state.status != "ready" for state in states)

    def _absences(self, node: Series[NodeChanged]) -> Iterator[Absence]:
        heard: Record = node.first
        permit: Permit | None
        unspent: Permit | None = None
        for mark, back in node.stretches(lambda state: state.status in AWAY):
            # Nomad can put the old mark back, when a registration crosses the first heartbeat.
            if unspent and mark.earliest <= heard.at + WRITE_SECONDS:
                permit, unspent = unspent, None
            else:
                permit = unspent = self._silence(mark, heard.earliest)
            yield mark, back, permit
            heard = back or heard

    def _silence(self, mark: NodeChanged, heard_at: float) -> Permit | None:
        machine, shape = self._history.machine(mark.node), self._shape
        silences = self._history.view(Silences).of_link(mark.node)
        [(_, given_up)] = machine.tenure(mark.id)
        if given_up < inf:  # The machine has joined as another node, and this one stays silent.
            last_start = machine.start_before(given_up)
            silences |= Spans([(last_start.earliest if last_start else given_up, inf)])
        at = mark.at + ROUNDING_SECONDS
        if at < heard_at + shape.heartbeat + shape.heartbeat_grace:
            return None
        if self.is_within_failover(mark):
            return None
        for start, _ in silences.overlapping(mark.earliest - ROUNDING_SECONDS, at):
            if start + shape.heartbeat_grace <= at:
                return Permit(Cause.SILENCE, start, f"{mark.node} fell silent")
        return None

    def is_within_failover(self, mark: NodeChanged) -> bool:
        """Whether a new leader marked the node before its failover TTL had passed."""
        machine, servers = self._history.machine(mark.node), self._history.servers
        term = servers.term_before(mark.earliest)
        if term is None or term is servers.terms[0]:
            return False
        start = term.begun
        records = self._history.records
        if mark.at == start.at and records.index(mark) < records.index(start):
            return False  # On `sim` a restart takes no time, so only their order tells.
        if len(servers.names) > 1 and mark.earliest < start.at + WRITE_SECONDS:
            return False  # It may be the last leader's mark, which the new one has committed.
        over = start.earliest + self._shape.failover_heartbeat
        # A heartbeat that a stall held arrives at the heal, even if its agent is gone by then.
        # It ends the failover TTL, and earns the usual grace.
        heard_by = mark.at + ROUNDING_SECONDS - self._shape.heartbeat_grace
        links = machine.link.during(start.earliest, heard_by)
        released = any(old.cut == "stall" and not new.cut for old, new in pairwise(links))
        was_running = machine.working.touches(start.earliest, mark.at)
        is_unheard = machine.silent.covers(start.earliest, mark.at) and not (
            released and was_running
        )
        return mark.at + ROUNDING_SECONDS < over and is_unheard


def expires_from(history: History, since: float, lost_after: float) -> float:
    """The earliest that the `lost_after` of an absence may seem to have run out."""
    dated = since, since + WRITE_SECONDS
    return history.view(Clocks).earliest(dated, since + lost_after) - BATCHING_SECONDS


def expires_by(history: History, mark: AllocChanged, lost_after: float) -> float:
    dated = mark.earliest, mark.at
    return history.view(Clocks).latest(dated, mark.at + lost_after) + BATCHING_SECONDS


def away_by_node(history: History) -> dict[str, Spans]:
    return {id: node.surely(lambda n: n.status in AWAY) for id, node in history.nodes.items()}


def away_since(history: History, alloc: Alloc, mark: AllocChanged) -> float:
    """Returns when the alloc's absence began. A return that never got to `ready` ends none."""
    node = history.nodes.get(alloc.node_id)
    ready = node.as_of(mark.index - 1) if node else None
    while node and ready and ready.status != "ready":
        ready = node.as_of(ready.index - 1)
    marks = (s for s in alloc.after(ready.index if ready else 0) if s.status == "unknown")
    return min(mark.earliest, next(marks, mark).earliest)
