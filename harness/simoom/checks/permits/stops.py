"""Why the server may stop an alloc. The description that the server gives is no evidence."""

from collections.abc import Iterator

from simoom.checks.facts.constraints import surely_suits
from simoom.checks.facts.faults import WRITE_SECONDS
from simoom.checks.facts.releases import is_the_reference
from simoom.checks.graces import GRACE
from simoom.checks.permits.counting import excess, shares_its_name, was_counted
from simoom.checks.permits.evictions import eviction
from simoom.checks.permits.marks import Marks
from simoom.checks.permits.permit import Cause, Permit
from simoom.checks.permits.surplus import Surplus
from simoom.checks.permits.updates import may_replace
from simoom.checks.wanted.drains import Draining, Drains
from simoom.checks.wanted.writes import Writes
from simoom.history.history import History
from simoom.history.objects import Alloc, Job
from simoom.history.records import AllocChanged, JobChanged


class Stops:
    def __init__(self, history: History) -> None:
        self._history = history
        self._writes = history.view(Writes)
        self._surplus = history.view(Surplus)
        self._permits: dict[Alloc, list[Permit]] = {}
        self._together: dict[tuple[Job | None, str, int], list[Alloc]] = {}
        for alloc in history.allocs.values():
            if alloc.stopped:
                key = alloc.job, alloc.group, alloc.stopped.index
                self._together.setdefault(key, []).append(alloc)

    def permits(self, alloc: Alloc) -> list[Permit]:
        """Returns every permit for the server's stop of the alloc."""
        if alloc.stopped is None or alloc.job is None:
            return []
        if alloc not in self._permits:
            self._grant(alloc.job, self._together[alloc.job, alloc.group, alloc.stopped.index])
        return self._permits[alloc]

    def causes(self, alloc: Alloc) -> set[Cause]:
        return {permit.cause for permit in self.permits(alloc)}

    def drain_of(self, alloc: Alloc) -> tuple[Draining, AllocChanged] | None:
        """Returns the drain that moved the alloc, and the server's write that decided it."""
        drains = self._history.view(Drains).on(alloc.node_id, alloc.first.earliest)
        decision = alloc.when(lambda state: state.migrate) or alloc.stopped if drains else None
        if decision is None or alloc.job is None:
            return None
        # Nomad writes a mark a second after it has decided on it, as the output in its guide shows:
        # https://developer.hashicorp.com/nomad/tutorials/archive/node-drain
        decided_by = decision.earliest - (0 if is_the_reference(self._history) else WRITE_SECONDS)
        for drain in reversed(drains):
            ignored = drain.ignores_system and alloc.job.kind == "system"
            if drain.start <= decision.at and decided_by <= drain.end and not ignored:
                return drain, decision
        return None

    def _grant(self, job: Job, allocs: list[Alloc]) -> None:
        """Finds the permits of all that one write stopped in a group, since they share a budget."""
        stop = allocs[0].stopped
        assert stop is not None
        rest = []
        for alloc in allocs:
            own_stop = alloc.stopped or stop
            permits = self._permits[alloc] = list(self._own_permits(job, alloc, own_stop))
            if not permits:
                rest.append(alloc)
                permits += filter(None, [self._update(job, alloc, own_stop)])
                # A system alloc has no rival, so its return ends it only if it is outdated.
                is_outdated = (job.as_of(stop.index) or job.first).version != own_stop.version
                if is_outdated or not job.per_node:
                    permits += filter(None, [self._surplus.own_return(alloc, own_stop)])
        for canaries in (False, True):
            alike = [
                a for a in rest if was_counted(a, stop) and a.just_before(stop).canary == canaries
            ]
            self._share_surplus(job, alike, stop)
        for alloc in rest:  # With no mark, a stop is the drain's only if nothing else explains it.
            self._permits[alloc] = self._permits[alloc] or list(self._drain(alloc))

    def _share_surplus(self, job: Job, allocs: list[Alloc], stop: AllocChanged) -> None:
        if not allocs:
            return
        budget = 0 if job.per_node else excess(job, allocs[0], stop)
        doubles = {alloc for alloc in allocs if shares_its_name(self._history, alloc, stop)}

        def need(alloc: Alloc) -> tuple[bool, bool, bool]:
            return alloc not in doubles, bool(self._permits[alloc]), successor(alloc) is not None

        for alloc in sorted(allocs, key=need):
            is_spare = budget > 0 and successor(alloc) is None
            found = self._surplus.scale_down(job, alloc, stop) if is_spare else None
            if is_spare or alloc in doubles:
                found = found or self._surplus.left_over(job, alloc, stop)
                self._permits[alloc] += filter(None, [found])
                budget -= 1

    def _own_permits(self, job: Job, alloc: Alloc, stop: AllocChanged) -> Iterator[Permit]:
        """Yields the permits that concern this alloc alone, whatever becomes of the others."""
        history = self._history
        if stop.desired == "evict":
            yield from filter(None, [eviction(history, alloc, stop)])
        if ending := self._writes.ending(job, stop.earliest, stop.at):
            yield Permit(
                Cause.JOB_ENDED, ending.start, f"the operator asked to {ending.verb} {job.id}"
            )
        for version in versions_lately(job, stop):
            group = job.policy(alloc.group, version.version)
            if group is None or not group.count:
                yield Permit(Cause.JOB_ENDED, version.earliest, f"{job.id} wanted no {alloc.group}")
        for write in self._writes.about(alloc.id, "stop-alloc", end=stop.at):
            yield Permit(Cause.OPERATOR, write.start, f"the operator asked to stop {alloc}")
        if stop.migrate:
            yield from self._drain(alloc)
        if (mark := alloc.first_called("lost")) and mark.index <= stop.index:
            yield from filter(None, [history.view(Marks).lost(alloc, mark)])
        if alloc.just_before(stop).canary and not job.per_node:
            yield from _canary_is_over(job, alloc, stop)
        if job.per_node:
            yield from _node_changed(history, job, alloc, stop)

    def _drain(self, alloc: Alloc) -> Iterator[Permit]:
        if drained := self.drain_of(alloc):
            yield Permit(Cause.DRAIN, drained[0].start, f"{alloc.node} was drained")

    def _update(self, job: Job, alloc: Alloc, stop: AllocChanged) -> Permit | None:
        for version in versions_lately(job, stop) if len(job.versions) > 1 else ():
            if may_replace(self._history, job, version, alloc, stop):
                told = f"version {version.version} of {job.id} needed a new alloc"
                return Permit(Cause.UPDATE, job.submissions[version.version].earliest, told)
        return None


def successor(alloc: Alloc) -> Alloc | None:
    """The alloc that was placed under its name by the very write that stopped it."""
    if alloc.stopped is None or alloc.job is None:
        return None
    # A service's canary shares a name, but runs beside the alloc that has it.
    later = (
        new
        for new in alloc.slot[alloc.turn + 1 :]
        if alloc.job.per_node or new.first.canary == alloc.stopped.canary
    )
    return next((new for new in later if new.first.index == alloc.stopped.index), None)


def versions_lately(job: Job, stop: AllocChanged) -> list[JobChanged]:
    """Returns the job versions that the plan behind a write may have been made for."""
    states = (s for s in job.during(stop.earliest - GRACE, stop.at) if s.index <= stop.index)
    return list({state.version: state for state in states}.values())


def _canary_is_over(job: Job, alloc: Alloc, stop: AllocChanged) -> Iterator[Permit]:
    latest = job.as_of(stop.index) or job.first
    if latest.version > alloc.first.version:
        yield Permit(Cause.CANARY, alloc.first.earliest, f"{job.id} got a later version")
    for deployment in job.deployments:
        failure = deployment.when(lambda state: state.status == "failed")
        if failure and failure.version == stop.version and failure.index <= stop.index:
            yield Permit(Cause.CANARY, failure.earliest, "the canary's deployment failed")


def _node_changed(history: History, job: Job, alloc: Alloc, stop: AllocChanged) -> Iterator[Permit]:
    node, version = history.nodes.get(alloc.node_id), job.submissions.get(stop.version)
    if node is None or version is None or not (group := job.policy(alloc.group, stop.version)):
        return
    born = node.as_of(alloc.first.index) or node.first
    for state in node.during(stop.earliest - GRACE, stop.at):
        is_new = born.index < state.index <= stop.index and state.offer != born.offer
        if is_new and not surely_suits(state, version, group):
            yield Permit(Cause.NODE_CHANGED, state.earliest, f"{alloc.node} registered otherwise")
