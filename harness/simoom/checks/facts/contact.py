"""When a node was in touch with the leader, and when the leader was at work."""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from math import inf

from simoom.checks.facts.faults import WRITE_SECONDS, Faults
from simoom.checks.wanted.evals import evals_by_job, is_open
from simoom.history.history import History
from simoom.history.machines import Machine
from simoom.history.objects import AWAY, CLIENT_TERMINAL
from simoom.history.records import EvalChanged, LinkChanged
from simoom.history.series import Series
from simoom.history.spans import ALWAYS, INSTANT, NEVER, Span, Spans, any_of
from simoom.history.timing import longest_ttl

LEADER = "leader"  # In place of a node: whichever server leads. No machine can have this name.

# Nomad's agent backs off for as long as it has been out of touch, up to this.
_LONGEST_BACK_OFF_SECONDS = 30.0
_MISSED_WITHIN_SECONDS = 15.0
_ELECTION_SECONDS = 5.0
# Nomad's client gives up a connection that has gone quiet after a keepalive and its time-out.
_QUIET_CONNECTION_SECONDS = 45.0
# An eval that a follower took before it was lost is handed out again after this:
# https://github.com/hashicorp/nomad/pull/325
_EVAL_TIMEOUT_SECONDS = 60.0
# A follower that lags keeps an eval for 5s while it waits to catch up, and then gives it back.
_TAKEN_SECONDS = 6.0
_ROUND_TRIPS = 5
_ALLOC_KB = 8  # An alloc travels with its whole job.


class Contact:
    def __init__(self, history: History) -> None:
        self._history = history
        self._servers = history.servers
        self._in_touch: dict[str, Spans] = {}
        self._used: dict[str, list[Series[LinkChanged]]] = {}
        shape = history.header.cluster
        self._heartbeat_grace = shape.heartbeat_grace
        # The server stretches the TTL so that it gets no more heartbeats than it is set to.
        stretched = len(history.nodes) / history.header.settings.heartbeats_per_second
        self.longest_ttl = longest_ttl(max(shape.heartbeat, stretched))

    def in_touch(self, node: str) -> Spans:
        """Returns when the node's heartbeats surely got through, after any back-off."""
        if node not in self._in_touch:
            self._in_touch[node] = self._servers.working if node == LEADER else self._of(node)
        return self._in_touch[node]

    def too_slow(self, node: str) -> Spans:
        """Returns when a slowed link could make a heartbeat late, so that the node may flap."""
        slow = []
        hops = 1 if len(self._servers.names) == 1 else 3  # To a follower, the leader, the log.
        for link in self._links_used_by(node):
            ends = [*(change.at for change in link.changes[1:]), inf]
            for change, ended in zip(link.changes, ends, strict=True):
                if (trip := self._round_trip(change)) and hops * trip >= self._heartbeat_grace:
                    slow.append((change.earliest, ended + trip))  # Messages are still on their way.
        return Spans(slow) if slow else NEVER

    def slowness(self, node: str, start: float, end: float) -> float:
        """Returns the seconds that a slowed link adds to a grace in that time."""
        limit, slowest = self._heartbeat_grace, 0.0
        for link in self._links_used_by(node):
            states = link.during(start - limit, end + _ROUND_TRIPS * limit)
            slowest = max([slowest, *(t for t in map(self._round_trip, states) if t < limit)])
        return _ROUND_TRIPS * slowest

    @cached_property
    def failovers(self) -> Spans:
        """The times in which a new or restarted leader gives every node its failover TTL."""
        seconds = self._history.header.cluster.failover_heartbeat
        begun = [(term.begun.earliest, term.begun.at) for term in self._servers.terms[1:]]
        if len(self._servers.names) == 1:  # It stands down while it cannot write, with no record.
            begun += self._servers.machines[0].full
        return Spans((start, end + seconds) for start, end in begun)

    @cached_property
    def _follower_losses(self) -> list[float]:
        return [
            end
            for server in self._servers.machines
            for _, end in self._servers.forwarding[server.name] - self._servers.led_by[server.name]
            if self._servers.working.covers(end, end + WRITE_SECONDS)
        ]

    def internal_eval_free_from(self, queued: float) -> float:
        """Returns when an eval that Nomad does not list is surely stuck on no lost follower."""
        soon = (t for t in self._follower_losses if -WRITE_SECONDS <= t - queued < _TAKEN_SECONDS)
        return max(map(_handed_out_again, soon), default=queued)

    @cached_property
    def evals_held_up(self) -> Spans:
        """The times in which an eval may have been stuck on a follower that had gone away."""
        held: list[Span] = []
        for lost in self._follower_losses:
            for evals in self._history.view(evals_by_job).values():
                # A job's evals take turns, so all wait for the one that the follower took.
                if any(_may_be_taken(each, lost) for each in evals):
                    held += (span for each in evals for span in _left_pending(each, lost))
        return Spans(held)

    def blocked_eval_held_up(self, job: str) -> Spans:
        """Returns when the job's blocked eval may have been stuck on a follower that was lost.

        It is still listed as blocked while it is tried again, which it is whenever an alloc ends.
        """
        evals, allocs = self._history.view(evals_by_job).get(job, ()), self._history.allocs.values()
        return Spans(
            (lost, min(end, _handed_out_again(lost)))
            for lost in self._follower_losses
            for each in evals
            for start, end in each.possibly(lambda state: state.status == "blocked")
            if start <= lost < end
            and any(
                (over := alloc.first_called(*CLIENT_TERMINAL))
                and over.earliest - WRITE_SECONDS <= lost < over.at + _TAKEN_SECONDS
                for alloc in allocs
            )
        )

    def _of(self, node: str) -> Spans:
        machine, faults = self._history.machine(node), self._history.view(Faults)
        breaks = Spans(
            (hit.start, hit.end + INSTANT)
            for end in (node, *self._servers.names)
            for hit in faults.on(end, "breaks-connections")
        )
        steady = (
            machine.reachable
            - breaks
            - self.too_slow(node)
            - any_of(self._server_searches(machine))
        )
        return steady if len(steady) < 2 else self._without_back_off(machine, steady)

    def _server_searches(self, machine: Machine) -> Iterator[Spans]:
        """Yields when the client may have been looking for a server, after losing its own."""
        if len(self._servers.names) == 1:
            return
        for server, route in self._servers.routes(machine):
            refusing = server.agent.surely(lambda agent: agent.state == "down")
            refusing -= server.power.possibly(lambda power: not power.on)
            refusing -= machine.link_to(server.name).possibly(lambda link: link.cut)
            detours = []
            for start, end in (ALWAYS - route).between(self._first_contact, inf):
                is_told = start + WRITE_SECONDS in refusing
                seconds = _ELECTION_SECONDS if is_told else _QUIET_CONNECTION_SECONDS
                detours.append((start, min(end, start + seconds)))
            yield Spans(detours)

    @cached_property
    def _first_contact(self) -> float:
        return next(iter(self._servers.working), (inf, inf))[0]

    def _links_used_by(self, node: str) -> list[Series[LinkChanged]]:
        if node not in self._used:
            openers = {self._history.machine(node), *self._servers.machines}
            self._used[node] = [
                link
                for opener in openers
                for (_, channel), link in opener.links.items()
                if channel == "rpc"
            ]
        return self._used[node]

    @cached_property
    def _allocs_on(self) -> Counter[str]:
        return Counter(alloc.node for alloc in self._history.allocs.values())

    def _round_trip(self, link: LinkChanged) -> float:
        seconds = 2 * (link.delay + link.jitter)
        if link.rate_kb_per_s is not None:
            # One exchange may carry all the node's allocs, and everything else queues behind it.
            is_shared = link.node in self._servers.names
            allocs = len(self._history.allocs) if is_shared else self._allocs_on[link.node]
            seconds += _ALLOC_KB * (1 + allocs) / max(link.rate_kb_per_s, 1)
        return seconds

    def _without_back_off(self, machine: Machine, steady: Spans) -> Spans:
        """Removes the start of each return, in which the agent may still be backing off."""
        missed, faults = NEVER, self._history.view(Faults)
        for node in machine.nodes:
            missed |= node.possibly(lambda n: n.status in AWAY) & machine.tenure(node.first.id)
        stretches: list[Span] = []
        left_at = None
        for start, end in steady:
            # A heartbeat that a stall held up arrives in the very instant of the heal.
            soon = start - INSTANT, start + _MISSED_WITHIN_SECONDS
            if left_at is None:
                back = start
            elif still_missed := next(missed.between(*soon), None):
                _, seen_back = missed.around(still_missed[0]) or still_missed
                back = min(seen_back, start + _LONGEST_BACK_OFF_SECONDS + self.longest_ttl)
            elif self._started_alone(machine, left_at, start):
                back = start + _LONGEST_BACK_OFF_SECONDS
            else:
                back = start + min(start - left_at, _LONGEST_BACK_OFF_SECONDS)
                # A machine without power closes no connection. Only the next heartbeat finds out.
                if any(faults.lost_power(name, left_at, start) for name in self._servers.names):
                    back = max(back, start + self.longest_ttl)
            stretches.append((back, end))
            left_at = end
        return Spans(stretches)

    def _started_alone(self, machine: Machine, left_at: float, reachable_at: float) -> bool:
        """Whether the agent started with no leader in reach, and so backs off the longest."""
        agent, term = machine.start_before(reachable_at), self._servers.term_before(reachable_at)
        if agent is None or term is None or agent.at < left_at:
            return False
        is_new = term is not self._servers.terms[0]
        return agent.at + INSTANT < reachable_at or (
            is_new and agent.at < term.begun.at + _ELECTION_SECONDS
        )


def _handed_out_again(lost: float) -> float:
    return lost + WRITE_SECONDS + _EVAL_TIMEOUT_SECONDS


def _may_be_taken(evaluation: Series[EvalChanged], lost: float) -> bool:
    """Whether a follower may have had the eval then, or had finished it and not yet said so."""
    start, end = lost - WRITE_SECONDS, lost + WRITE_SECONDS
    due = (state for state in evaluation.during(start, end) if (state.wait_until or -inf) <= end)
    return any(is_open(state) or start <= state.at for state in due)


def _left_pending(evaluation: Series[EvalChanged], lost: float) -> Iterator[Span]:
    for queued, taken in evaluation.stretches(lambda state: state.status == "pending"):
        start = max(lost, queued.earliest, queued.wait_until or -inf)
        end = min(taken.at if taken else inf, _handed_out_again(lost))
        if end - start > _MISSED_WITHIN_SECONDS / 3:
            yield start, end
