"""Users' jobs as the scheduler is given them, and the way back to the names that users know."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from simoom.errors import BadInput
from simoom.history.records import ClientShape
from simoom.jobspec import ApiJob, Masks, TaskScript, adapt, unobeyed
from simoom.jobspec.defaults import BATCH_TYPES, SYSTEM_TYPES, count_of
from simoom.jobspec.source import copy_of
from simoom.jobspec.spelling import without_legacy_keys
from simoom.losses.cluster_file import ClusterNow, RunningAlloc
from simoom.losses.needs import host_volumes, networks, unmodelled_needs, with_node_rules
from simoom.losses.sizes import CORES, capacity, disk_mb, unknown_sizes
from simoom.losses.wording import job_label
from simoom.targets.sim.what_if.loading import GroupKey, Placed

_Block = dict[str, Any]

MOST_ALLOCS = 100_000

_LIMITS = ("simoom_max", "simoom-max")


class Named(NamedTuple):
    namespace: str
    job: str
    group: str

    def as_fields(self) -> dict[str, Any]:
        return self._asdict() | ({"namespace": None} if self.namespace == "default" else {})


@dataclass
class Workload:
    jobs: dict[str, ApiJob] = field(default_factory=dict)  # By file, each with an ID of its own.
    running: list[Placed] = field(default_factory=list)
    names: dict[GroupKey, Named] = field(default_factory=dict)
    only_if: dict[GroupKey, list[str]] = field(default_factory=dict)
    sticky: dict[GroupKey, str] = field(default_factory=dict)  # The volume that holds it.
    disk_mb: dict[GroupKey, int] = field(default_factory=dict)
    launched: list[GroupKey] = field(default_factory=list)  # On a schedule, or on demand.
    remarks: list[str] = field(default_factory=list)


def workload_of(files: Sequence[tuple[Path, ApiJob]], cluster: ClusterNow) -> Workload:
    _refuse_duplicates(files)
    _refuse_too_many(files)
    builder = _Builder(cluster)
    for path, job in files:
        builder.add(path, job)
    return builder.finish()


def _namespace(job: ApiJob) -> str:
    return str(job.get("Namespace") or "default")


def _refuse_duplicates(files: Sequence[tuple[Path, ApiJob]]) -> None:
    seen: dict[tuple[str, str], Path] = {}
    for path, job in files:
        if (first := seen.setdefault((_namespace(job), job["ID"]), path)) != path:
            raise BadInput(
                f"{path}: the job {job_label(_namespace(job), job['ID'])!r} is in {first} too. "
                "With --lose all jobs run together, so leave one of them out"
            )


def _refuse_too_many(files: Sequence[tuple[Path, ApiJob]]) -> None:
    allocs = 0
    for path, job in files:
        if (allocs := allocs + sum(map(count_of, job["TaskGroups"]))) > MOST_ALLOCS:
            raise BadInput(f"{path}: with this job there are more than {MOST_ALLOCS:,} allocs")


class _Builder:
    def __init__(self, cluster: ClusterNow) -> None:
        self._workload = Workload()
        self._clients = cluster.setup.shape.client_shapes
        self._knows_allocs = cluster.allocs is not None
        self._unclaimed: dict[tuple[str, str], list[RunningAlloc]] = {}
        for alloc in cluster.allocs or ():
            self._unclaimed.setdefault((alloc.namespace, alloc.job_and_group), []).append(alloc)
        self._idle: list[str] = []
        self._limited: list[str] = []
        self._core_mhz = max(
            (
                (client.cpu or cluster.setup.shape.cpu) // cores
                for client in self._clients
                if (cores := capacity(client, CORES))
            ),
            default=0,
        )

    def add(self, path: Path, original: ApiJob) -> None:
        label = job_label(_namespace(original), original["ID"])
        ignored = unobeyed(original, frozenset({"block"}), "current Nomad")
        self._workload.remarks += (f"{label}: {remark}" for remark in ignored)
        if any(key.lower().startswith(_LIMITS) for key in original.get("Meta") or ()):
            self._limited.append(label)
        job = without_legacy_keys(original)
        own_id = f"job-{len(self._workload.jobs)}"
        job["TaskGroups"] = [
            part for group in job["TaskGroups"] for part in self._parts(job, own_id, group)
        ]
        if not job["TaskGroups"]:
            self._idle.append(label)
            return
        # A pool without clients is a reason to be unplaced here, and no mistake.
        empty_pool = ClientShape(name="none", pool=str(job.get("NodePool") or "default"))
        try:
            ruled = with_node_rules(job, self._clients)
            for group in ruled["TaskGroups"]:
                self._simplify(group)
            adapted = adapt(ruled, TaskScript(), Masks(), described=[*self._clients, empty_pool])
        except BadInput as error:
            raise BadInput(f"{path}: {error}") from None
        for remark in adapted.set_aside:
            if rule := remark.partition(": the constraint on ${")[2]:
                for group in job["TaskGroups"]:
                    needs = self._workload.only_if[GroupKey(own_id, group["Name"])]
                    needs.append(f"meets its constraint on ${{{rule}")
        self._workload.jobs[str(path)] = adapted.job | {"ID": own_id}

    def finish(self) -> Workload:
        for first, *_ in self._unclaimed.values():
            raise first.written.refuse(
                f"the alloc {first.written.written!r} of the namespace {first.namespace!r} "
                "belongs to none of the jobs. With --lose every job takes its room, so give all "
                "the job files, or remove their allocs here"
            )
        if self._idle:
            idle = ", ".join(self._idle)
            self._workload.remarks.append(f"Left out, since nothing of them is running: {idle}")
        if self._limited:
            self._workload.remarks.append(
                f"Only a drill without --lose judges the limits of {', '.join(self._limited)}"
            )
        return self._workload

    def _parts(self, job: ApiJob, own_id: str, group: _Block) -> Iterator[_Block]:
        """Yields the group, or a group for each of its allocs if they have `per_alloc` volumes."""
        named = Named(_namespace(job), job["ID"], group["Name"])
        allocs = self._unclaimed.pop((named.namespace, f"{named.job}.{named.group}"), [])
        group["Count"] = count_of(group)
        numbers: Sequence[int] = range(group["Count"])
        is_template = "Periodic" in job or "ParameterizedJob" in job
        if is_template and not allocs:
            group["Count"], numbers = 0, ()
        elif self._knows_allocs and job.get("Type") in BATCH_TYPES:
            if not allocs:
                return
            if job.get("Type") not in SYSTEM_TYPES:  # The others have finished.
                group["Count"], numbers = len(allocs), sorted({each.number for each in allocs})
        needs = list(dict.fromkeys(unmodelled_needs(group)))
        needs += (f"has {size}" for size in unknown_sizes(group, self._clients))
        if not any(volume.get("PerAlloc") for volume in host_volumes(group)):
            self._note(key := GroupKey(own_id, group["Name"]), named, group, allocs, needs)
            self._workload.launched += [key] * (is_template and _is_enabled(job))
            yield group
            return
        if any(rule["Operand"].startswith("distinct_") for rule in group.get("Constraints", ())):
            needs.append("meets the group's distinct_hosts or distinct_property")
        for number in numbers:
            part = _with_own_volumes(group, number)
            own = [alloc for alloc in allocs if alloc.number == number]
            self._note(GroupKey(own_id, part["Name"]), named, part, own, needs)
            yield part

    def _simplify(self, group: _Block) -> None:
        group["Networks"] = networks(group)
        for task in group["Tasks"]:
            resources = task.get("Resources", {})
            if resources.get("Cores") and self._core_mhz:
                resources["CPU"] = resources.pop("Cores") * self._core_mhz

    def _note(
        self,
        key: GroupKey,
        named: Named,
        group: _Block,
        allocs: list[RunningAlloc],
        needs: list[str],
    ) -> None:
        self._workload.names[key] = named
        self._workload.only_if[key] = list(needs)
        self._workload.disk_mb[key] = disk_mb(group)
        self._workload.running += _numbered(key, allocs)
        if sticky := [each["Source"] for each in host_volumes(group) if each.get("Sticky")]:
            self._workload.sticky[key] = sticky[0]
            group["Disconnect"] = {"Replace": False}


def _is_enabled(job: ApiJob) -> bool:
    return job.get("Periodic", {}).get("Enabled") is not False


def _with_own_volumes(group: _Block, number: int) -> _Block:
    part = copy_of(group) | {"Name": f"{group['Name']}[{number}]", "Count": 1}
    for volume in host_volumes(part):
        if volume.pop("PerAlloc", False):
            volume["Source"] += f"[{number}]"
    return part


def _numbered(key: GroupKey, allocs: list[RunningAlloc]) -> Iterator[Placed]:
    """Yields the allocs with unique indexes: Nomad may repeat one, and the reference may not."""
    uses = Counter(alloc.number for alloc in allocs)
    spare = (number for number in count() if number not in uses)
    for alloc in allocs:
        uses[alloc.number] -= 1
        yield Placed(key, next(spare) if uses[alloc.number] else alloc.number, alloc.client)
