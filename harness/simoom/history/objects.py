"""Jobs and allocs as the server told of them, tied to each other and to their runs."""

from bisect import bisect_left
from collections.abc import Iterable
from functools import cached_property
from math import inf

from simoom.history.policy import GroupPolicy, JobType, TaskPolicy
from simoom.history.records import AllocChanged, DeploymentChanged, JobChanged, Record
from simoom.history.runs import Run
from simoom.history.series import Series
from simoom.history.spans import Span, Spans

CLIENT_TERMINAL = ("complete", "failed", "lost")
DEPLOYMENT_ENDED = ("successful", "failed", "cancelled")
AWAY = ("disconnected", "down")


class Job(Series[JobChanged]):
    """One job from its first submission to its purge. Submitted again, it is another."""

    def __init__(self, changes: list[JobChanged]) -> None:
        super().__init__(changes)
        self.id = changes[0].id
        self.kind = changes[0].kind
        self.is_batch = self.kind in ("batch", "sysbatch")
        self.per_node = self.kind in ("system", "sysbatch")
        self.parent: Job | None = None
        self.children: list[Job] = []  # Launched or dispatched, oldest first.
        self.versions = {
            change.version: {group.name: group for group in change.groups} for change in changes
        }
        self.allocs: list[Alloc] = []
        self.deployments: list[Series[DeploymentChanged]] = []
        # The allocs that took turns at one piece of work, oldest first: by name and, for a job
        # that runs on every node, by node ID.
        self.slots: dict[tuple[str, str], list[Alloc]] = {}

    def __repr__(self) -> str:
        return f"<Job {self.id}>"

    @cached_property
    def is_template(self) -> bool:
        """Whether it is periodic or parameterized, so that only its children have allocs."""
        return self.first.periodic is not None or self.first.parameterized

    def policy(self, group: str, version: int) -> GroupPolicy | None:
        return self.versions.get(version, {}).get(group)

    @cached_property
    def groups(self) -> "dict[str, list[Alloc]]":
        """Its allocs, for each group of any version."""
        groups: dict[str, list[Alloc]] = {g: [] for named in self.versions.values() for g in named}
        for alloc in self.allocs:
            groups.setdefault(alloc.group, []).append(alloc)
        return groups

    @cached_property
    def stopped(self) -> Spans:
        """When it was surely stopped or purged."""
        spans = [
            (on.at, off.earliest if off and off is not self.removed else inf)
            for on, off in self.stretches(lambda job: job.stopped)
        ]
        return Spans([*spans, (self.removed.at if self.removed else inf, inf)])

    @cached_property
    def milestones(self) -> list[JobChanged]:
        """Each change that brought a new version, or a stop."""
        firsts: list[JobChanged] = []
        for change in self.changes:
            if not firsts or (change.version, change.stopped) != (
                firsts[-1].version,
                firsts[-1].stopped,
            ):
                firsts.append(change)
        return firsts

    @cached_property
    def submissions(self) -> dict[int, JobChanged]:
        """The first record of each version."""
        return {change.version: change for change in reversed(self.milestones)}

    @cached_property
    def eras(self) -> list[tuple[JobChanged, Span]]:
        """Each version that was not stopped, and when it was surely the latest."""
        firsts = self.milestones
        ends: list[Record | None] = [*firsts[1:], self.removed]
        return [
            (change, (change.at, end.earliest if end else inf))
            for change, end in zip(firsts, ends, strict=True)
            if not change.stopped
        ]


class Alloc(Series[AllocChanged]):
    def __init__(self, changes: list[AllocChanged], job: Job | None, runs: list[Run]) -> None:
        super().__init__(changes)
        placed = changes[0]
        self.id = placed.id
        self.name = placed.name
        self.group = placed.group
        self.node = placed.node
        self.node_id = placed.node_id
        self.job = job
        self.runs = runs
        self.stopped = next((change for change in changes if change.desired != "run"), None)
        self.statuses = {change.status for change in changes}  # All that it ever had.
        self.slot: list[Alloc] = [self]
        self.turn = 0  # Its place in the slot.
        self.replaces: Alloc | None = None
        self.replacements: list[Alloc] = []  # An original that wins a reconnect can get more.

    def __repr__(self) -> str:
        return f"<Alloc {self}>"

    def __str__(self) -> str:
        return f"{self.name} ({self.id[:8]})"

    @cached_property
    def scores(self) -> set[float | None]:
        return {change.score for change in self.changes}

    @cached_property
    def task_runs(self) -> dict[str, list[Run]]:
        """By task, oldest first. A task that never ran is left out."""
        runs: dict[str, list[Run]] = {}
        for run in self.runs:
            runs.setdefault(run.task, []).append(run)
        return runs

    def just_before(self, write: AllocChanged) -> AllocChanged:
        """Returns its state just before that write."""
        return self.as_of(write.index - 1) or self.first

    def is_gone_by(self, moment: float) -> bool:
        """Whether the server may have forgotten it by then."""
        return self.removed is not None and self.removed.earliest <= moment

    def first_called(self, *statuses: str) -> AllocChanged | None:
        if self.statuses.isdisjoint(statuses):
            return None
        return self.when(lambda state: state.status in statuses)

    def replaced_at(self, since: AllocChanged) -> float:
        """Returns when it first got a replacement after that change, or infinity."""
        turn = bisect_left(self.replacements, since.index, key=lambda new: new.first.index)
        return self.replacements[turn].first.at if turn < len(self.replacements) else inf

    def policy(self, moment: float = inf) -> GroupPolicy | None:
        """Returns its group's policy, in the version that the alloc had then."""
        version = (self.at(moment) or self.first).version
        return self.job.policy(self.group, version) if self.job else None

    def policies(self, start: float = -inf, end: float = inf) -> list[GroupPolicy]:
        """Returns its group's policy in each version that the alloc may have had in that time."""
        if self.job is None:
            return []
        if self.first.version == self.last.version:
            group = self.job.policy(self.group, self.first.version)
            return [group] if group else []
        versions = sorted({c.version for c in self.during(start, end) or [self.first]})
        return [group for version in versions if (group := self.job.policy(self.group, version))]

    def task_policies(self, name: str) -> list[TaskPolicy]:
        """Returns the task's policy in each version that the alloc has had."""
        return [task for group in self.policies() for task in group.tasks if task.name == name]

    def task(self, name: str) -> TaskPolicy | None:
        group = self.policy() or self.policy(-inf)
        return next((task for task in group.tasks if task.name == name), None) if group else None


def link_children(jobs: Iterable[Job]) -> None:
    """Tie each child to the last job of its parent's ID that was created before it."""
    latest: dict[str | None, Job] = {}
    for job in sorted(jobs, key=lambda job: job.first.created):
        if parent := latest.get(job.first.parent):
            job.parent = parent
            parent.children.append(job)
        latest[job.id] = job


def slot_of(alloc: AllocChanged, kind: JobType) -> tuple[str, str]:
    """Allocs take turns at one piece of work: by name and, in a system or sysbatch job, by node."""
    return alloc.name, alloc.node_id if kind in ("system", "sysbatch") else ""


def replaces_unnamed(new: AllocChanged, first: AllocChanged, latest: AllocChanged) -> bool:
    """Whether an alloc that names no previous one replaces the last in its slot.

    Some releases leave the link out. `first` and `latest` are states of that last alloc.
    """
    return not new.canary and first.version <= new.version <= latest.version


def link_replacements(job: Job, allocs: dict[str, Alloc]) -> None:
    """Fill the job's slots, and tie each alloc to the one that it replaces.

    That is the alloc that it names as previous, or else the one that `replaces_unnamed` finds.
    """
    for alloc in job.allocs:
        slot = job.slots.setdefault(slot_of(alloc.first, job.kind), [])
        original = _named_original(alloc.changes, allocs)
        if original is None and slot:
            last = slot[-1]
            if not last.replacements and replaces_unnamed(alloc.first, last.first, last.last):
                original = last
        if original is not None:
            alloc.replaces = original
            original.replacements.append(alloc)
        alloc.slot, alloc.turn = slot, len(slot)
        slot.append(alloc)


def _named_original(changes: Iterable[AllocChanged], allocs: dict[str, Alloc]) -> Alloc | None:
    return next((allocs.get(change.previous) for change in changes if change.previous), None)
