"""What the scheduler is given, and what it gives back."""

from collections.abc import Callable, Sequence

from msgspec import Struct, field

from simoom_system.defects import Defect
from simoom_system.model.alloc import Allocation
from simoom_system.model.deployment import Deployment
from simoom_system.model.evaluation import Evaluation, PlacementFailure
from simoom_system.model.job import Job
from simoom_system.scheduler.fleet import Fleet


class Snapshot(Struct, frozen=True, kw_only=True):
    evaluation: Evaluation
    job: Job | None  # None once purged.
    allocs: Sequence[Allocation]  # All under the job's ID, oldest first.
    deployments: Sequence[Deployment] = ()
    fleet: Fleet
    now: int
    new_id: Callable[[], str]
    defects: frozenset[Defect] = frozenset()
    preempts: bool = False  # Whether jobs of this type may evict others.
    allocs_on: Callable[[str], Sequence[Allocation]] = lambda _node_id: ()  # Of every job.


class NodePlan(Struct):
    stops: list[Allocation] = field(default_factory=list)  # Every change to a terminal alloc.
    placements: list[Allocation] = field(default_factory=list)  # New, updated or marked.
    # Other jobs' allocs whose room the placements take. Some may be stopping already.
    evictions: list[Allocation] = field(default_factory=list)


class Plan(Struct):
    nodes: dict[str, NodePlan] = field(default_factory=dict)
    followups: list[Evaluation] = field(default_factory=list)
    deployments: list[Deployment] = field(default_factory=list)
    unplaced: dict[str, PlacementFailure] = field(default_factory=dict)

    def on(self, node_id: str) -> NodePlan:
        return self.nodes.setdefault(node_id, NodePlan())
