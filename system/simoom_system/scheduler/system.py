"""Reconciling a system or sysbatch job: node by node, and nothing moves.

A node holds one alloc of a group, so an update stops the old one to start the new, and so does a
canary. The pace is worked out from the allocs alone: each of the deployment's that is not yet
healthy takes up one of `max_parallel` turns. An extra eval or a restart thus changes nothing.

A deployment waits only for nodes that can be updated now. One that is cut off, cordoned or full is
passed over, and if the deployment has succeeded by the time it can, another begins.
"""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from simoom_system.model.alloc import Allocation
from simoom_system.model.constraints import suits
from simoom_system.model.job import Job, TaskGroup, UpdateStrategy
from simoom_system.model.node import Node
from simoom_system.scheduler.draft import MIGRATED, NOT_NEEDED, UPDATED, Draft, Request
from simoom_system.scheduler.placement import NodePlacer
from simoom_system.scheduler.reconnect import settle
from simoom_system.scheduler.rollout import Rollout
from simoom_system.scheduler.slots import alloc_name
from simoom_system.scheduler.updates import needs_new_alloc, update_in_place


def reconcile_system_job(
    draft: Draft, rollout: Rollout, job: Job, by_group: Mapping[str, Sequence[Allocation]]
) -> None:
    groups = [_Group(draft, rollout, job, group) for group in job.task_groups]
    for group in groups:
        group.survey(by_group[group.name])
    placer = NodePlacer(draft)  # After every group's stops, which may make room for another.
    for group in groups:
        group.advance(placer)


class _Group:
    def __init__(self, draft: Draft, rollout: Rollout, job: Job, group: TaskGroup) -> None:
        self.name = group.name
        self._draft = draft
        self._rollout = rollout
        self._job = job
        self._group = group
        self._update = group.update or UpdateStrategy(max_parallel=0)
        self._current: list[Allocation] = []  # Live, within reach, and of the job's version.
        self._outdated: list[Request] = []  # Each would stop a live alloc.
        self._vacant: list[Request] = []
        self._old_version_lives = False
        self._placed: list[Request] = []

    def survey(self, allocs: Sequence[Allocation]) -> None:
        """Stop what is unwanted, update in place, and note where a new alloc is due."""
        newest = {alloc.node_id: alloc for alloc in allocs}
        for node in self._draft.snapshot.fleet.nodes.values():
            alloc = newest.get(node.id)
            if alloc is not None:
                settle(self._draft, self._job, [alloc])
                alloc = self._draft.latest(alloc)
            if alloc is not None and alloc.away and not alloc.terminal:
                self._old_version_lives |= self._is_outdated(alloc)
            else:
                self._survey_node(node, alloc)

    def _survey_node(self, node: Node, alloc: Allocation | None) -> None:
        wanted = self._group.count > 0 and suits(node, self._job, self._group)
        if alloc and not alloc.terminal and (alloc.desired_transition.migrate or not wanted):
            alloc = self._draft.stop(alloc, MIGRATED if wanted else NOT_NEEDED)
        if not wanted:
            return
        if alloc and not alloc.terminal:
            self._survey_live(node, alloc)
        elif node.takes_allocs:
            if alloc is None or not self._job.runs_to_completion:
                self._vacant.append(self._request(node, alloc))
            elif alloc.job_version != self._job.version:
                self._vacant.append(self._request(node, alloc, stops=UPDATED))

    def _survey_live(self, node: Node, alloc: Allocation) -> None:
        if alloc.job_version == self._job.version:
            self._current.append(alloc)
        elif self._is_outdated(alloc):
            self._old_version_lives = True
            if node.takes_allocs:
                self._outdated.append(self._request(node, alloc, stops=UPDATED))
        elif node.status == "ready":
            deployment_id = self._rollout.join(self._group, updating=True)
            update_in_place(self._draft, alloc, self._job, deployment_id)
            self._current.append(self._draft.latest(alloc))

    def _is_outdated(self, alloc: Allocation) -> bool:
        return needs_new_alloc(self._draft, alloc, self._job, self._group)

    def _request(self, node: Node, previous: Allocation | None, stops: str = "") -> Request:
        return Request(
            name=alloc_name(self._job, self.name, 0),
            job=self._job,
            group=self._group,
            previous=previous,
            stops_previous=stops,
            node_id=node.id,
        )

    def advance(self, placer: NodePlacer) -> None:
        # An alloc that an earlier update left unhealthy is the least loss.
        self._outdated.sort(key=lambda each: bool(each.previous and each.previous.healthy))
        if self._rollout.failed:
            self._hold(placer, self._vacant)
            return
        if self._needs_canaries:
            self._run_canaries(placer)
        else:
            self._roll(placer)
        if self._unproven:
            self._rollout.await_progress(self._group)
        if self._rollout.active and self._rollout.state(self._group):
            self._rollout.aim_for(self._group, desired_total=self._nodes)

    @property
    def _nodes(self) -> int:
        return len(self._current) + len(self._outdated) + len(self._vacant)

    @property
    def _unproven(self) -> int:
        waiting = sum(self._rollout.includes(each) and not each.healthy for each in self._current)
        return waiting + sum(bool(request.deployment_id) for request in self._placed)

    @property
    def _free_turns(self) -> int:
        if not self._update.max_parallel:
            return len(self._outdated)
        return 0 if self._rollout.paused else max(0, self._update.max_parallel - self._unproven)

    @property
    def _needs_canaries(self) -> bool:
        state = self._rollout.state(self._group)
        if state and state.desired_canaries:
            return not state.promoted
        asked = self._update.max_parallel > 0 and self._update.canary > 0
        return asked and self._old_version_lives and not self._job.stable

    def _roll(self, placer: NodePlacer) -> None:
        """Update the next nodes. One with no alloc goes at once, but counts for `max_parallel`."""
        for request in filter(placer.fits, self._vacant):
            previous = request.previous
            # A task that fails each time it has become healthy would keep a deployment going.
            proved = previous is not None and self._rollout.includes(previous) and previous.healthy
            joined = "" if proved else self._rollout.join(self._group, updating=False)
            self._place(placer, replace(request, deployment_id=joined))
        turns = self._free_turns
        for request in self._outdated:
            if turns and placer.fits(request):
                turns -= 1
                if self._update.max_parallel:
                    self._rollout.begin_again_if_successful()
                joined = self._rollout.join(self._group, updating=True)
                self._place(placer, replace(request, deployment_id=joined))

    def _run_canaries(self, placer: NodePlacer) -> None:
        """A node that never ran the group becomes a canary only if no other is left."""
        vacated = [each for each in self._vacant if each.previous]
        vacated.sort(key=lambda each: not (each.previous and self._rollout.includes(each.previous)))
        candidates = list(filter(placer.fits, vacated + self._outdated))
        live = sum(each.canary and self._rollout.includes(each) for each in self._current)
        if not live and not candidates:
            candidates = list(filter(placer.fits, self._vacant))
        desired = self._desired_canaries(at_most=live + len(candidates))
        chosen = candidates[: min(max(0, desired - live), self._free_turns)]
        for request in filter(placer.fits, chosen):
            joined = self._rollout.join(self._group, updating=True)
            self._place(placer, replace(request, deployment_id=joined, canary=True))
        if self._rollout.active and self._rollout.state(self._group):
            self._rollout.aim_for(self._group, desired_canaries=desired)
        taken = {request.node_id for request in self._placed}
        self._hold(placer, [each for each in vacated if each.node_id not in taken])

    def _desired_canaries(self, at_most: int) -> int:
        """A percentage of the nodes at the start, rounded up. It falls as nodes drop out."""
        state = self._rollout.state(self._group)
        share = -(-self._nodes * self._update.canary // 100)
        return max(1, min(at_most, (state and state.desired_canaries) or share))

    def _hold(self, placer: NodePlacer, vacant: Sequence[Request]) -> None:
        """While the update may not go on, place on each node the version that it had."""
        nodes = self._draft.snapshot.fleet.nodes
        for request in vacant:
            old = request.previous
            if old and self._is_outdated(old):
                if not suits(nodes[request.node_id], old.spec, old.group):
                    continue
                request = replace(request, job=old.spec, group=old.group)
            elif old is None and self._needs_canaries:
                continue
            if placer.fits(request):
                self._place(placer, request)

    def _place(self, placer: NodePlacer, request: Request) -> None:
        placer.place(request)
        self._placed.append(request)
