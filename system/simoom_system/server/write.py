"""One change of the state, under one index. It shows in memory at once."""

from collections.abc import Callable
from typing import Any, TypeVar

from msgspec.structs import replace

from simoom_system.model.alloc import Allocation
from simoom_system.model.deployment import Deployment
from simoom_system.model.evaluation import Evaluation, Trigger
from simoom_system.model.job import Job
from simoom_system.model.node import Node
from simoom_system.server.state import State, VersionKey, version_key

Stamped = TypeVar("Stamped", Allocation, Evaluation, Deployment)


class Write:
    def __init__(
        self,
        state: State,
        now: int,
        new_id: Callable[[], str],
        kind: str,
        finish: Callable[["Write"], None] = lambda _: None,
    ) -> None:
        """`finish` is called at the end of a `with` block that has raised nothing."""
        self._finish = finish
        self.state = state
        self.now = now
        self.index = state.index + 1
        self.kind = kind  # The Type of its events.
        self.new_id = new_id
        # What it has touched. Nodes and allocs come with their state before it, None if new.
        self.nodes: dict[str, Node | None] = {}
        self.allocs: dict[str, Allocation | None] = {}
        self.jobs: dict[str, None] = {}
        self.versions: dict[VersionKey, None] = {}
        self.evals: dict[str, None] = {}
        self.deployments: dict[str, None] = {}
        self.removed: list[Node | Job | Allocation | Evaluation | Deployment] = []
        self.removed_versions: list[VersionKey] = []

    def __enter__(self) -> "Write":
        return self

    def __exit__(self, error_type: object, error: object, traceback: object) -> None:
        if error_type is None:
            self._finish(self)

    @property
    def empty(self) -> bool:
        objects = self.nodes or self.allocs or self.jobs or self.evals or self.deployments
        return not (objects or self.removed or self.versions or self.removed_versions)

    def put_node(self, node: Node) -> None:
        self.nodes.setdefault(node.id, self.state.nodes.get(node.id))
        created = node.create_index or self.index
        self.state.fleet.put(replace(node, create_index=created, modify_index=self.index))

    def put_job(self, job: Job) -> Job:
        job = replace(job, create_index=job.create_index or self.index, modify_index=self.index)
        self.jobs[job.id] = None
        self.state.set_job(job.id, job)
        return job

    def put_version(self, job: Job) -> None:
        self.versions[version_key(job)] = None
        self.state.versions[version_key(job)] = job

    def put_alloc(self, alloc: Allocation, *, for_agent: bool = True) -> None:
        """`for_agent` says that the change is the server's own, which the agent must fetch."""
        self.allocs.setdefault(alloc.id, self.state.allocs.get(alloc.id))
        noticed = self.index if for_agent else alloc.alloc_modify_index
        self.state.put_alloc(self._stamped(replace(alloc, alloc_modify_index=noticed)))

    def put_eval(self, evaluation: Evaluation) -> None:
        self.evals[evaluation.id] = None
        self.state.put_eval(self._stamped(evaluation))

    def put_deployment(self, deployment: Deployment) -> None:
        self.deployments[deployment.id] = None
        self.state.put_deployment(self._stamped(deployment))

    def evaluate(self, job: Job, trigger: Trigger, **fields: Any) -> str:
        """Create an eval, and return its ID."""
        evaluation = Evaluation(
            id=self.new_id(),
            job_id=job.id,
            type=job.type,
            priority=job.priority,
            triggered_by=trigger,
            **fields,
        )
        self.put_eval(evaluation)
        return evaluation.id

    def remove(self, *values: Node | Job | Allocation | Evaluation | Deployment) -> None:
        self.removed += values
        for value in values:
            match value:
                case Node():
                    self.state.fleet.remove(value.id)
                case Job():
                    self.state.set_job(value.id, None)
                case Allocation():
                    self.state.remove_alloc(value)
                case Evaluation():
                    self.state.remove_eval(value)
                case Deployment():
                    self.state.remove_deployment(value)

    def remove_version(self, key: VersionKey) -> None:
        self.removed_versions.append(key)
        del self.state.versions[key]

    def _stamped(self, value: Stamped) -> Stamped:
        return replace(
            value,
            create_index=value.create_index or self.index,
            create_time=value.create_time or self.now,
            modify_index=self.index,
            modify_time=self.now,
        )
