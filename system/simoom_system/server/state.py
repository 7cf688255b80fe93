"""The cluster's state in memory, with the indexes that keep every look-up small."""

from collections import Counter
from typing import Generic, TypeVar

from simoom_system.model.alloc import Allocation
from simoom_system.model.deployment import Deployment
from simoom_system.model.evaluation import Evaluation
from simoom_system.model.job import Job
from simoom_system.scheduler.fleet import Fleet

T = TypeVar("T", Job, Allocation, Evaluation, Deployment)
VersionKey = tuple[str, int, int]


def version_key(job: Job) -> VersionKey:
    return job.id, job.create_index, job.version


def _wants_every_node(job: Job) -> bool:
    """Whether a new node needs an eval of the job. A launch that has ended needs none."""
    is_over = job.stop or (job.parent_id and job.status == "dead")
    return job.on_every_node and not is_over and not job.is_parent


class Grouping(Generic[T]):
    """Objects under a key that they share, oldest first."""

    def __init__(self) -> None:
        self._groups: dict[str, dict[str, T]] = {}

    def of(self, key: str) -> list[T]:
        group = self._groups.get(key)
        return list(group.values()) if group else []

    def put(self, key: str, value: T) -> None:
        self._groups.setdefault(key, {})[value.id] = value

    def remove(self, key: str, value: T) -> None:
        del self._groups[key][value.id]
        if not self._groups[key]:
            del self._groups[key]


class State:
    """Read it anywhere, but change it only through a `Write`."""

    def __init__(self) -> None:
        self.index = 1
        self.fleet = Fleet()
        self.nodes = self.fleet.nodes
        self.jobs: dict[str, Job] = {}
        self.versions: dict[VersionKey, Job] = {}
        self.allocs: dict[str, Allocation] = {}
        self.evals: dict[str, Evaluation] = {}
        self.deployments: dict[str, Deployment] = {}
        self.jobs_on_every_node: dict[str, Job] = {}
        self.children = Grouping[Job]()
        self.allocs_by_job = Grouping[Allocation]()
        self.allocs_by_node = Grouping[Allocation]()
        self.allocs_by_awaited = Grouping[Allocation]()
        self.evals_by_job = Grouping[Evaluation]()
        self.blocked_evals: dict[str, Evaluation] = {}  # By job, which has at most one.
        self.deployments_by_job = Grouping[Deployment]()
        self.live_allocs: Counter[str] = Counter()  # By job, as is the next.
        self.unfinished_evals: Counter[str] = Counter()

    def set_job(self, job_id: str, job: Job | None) -> None:
        if job is None:
            if (old := self.jobs.pop(job_id)).parent_id:
                self.children.remove(old.parent_id, old)
        else:
            self.jobs[job_id] = job
            if job.parent_id:
                self.children.put(job.parent_id, job)
        if job and _wants_every_node(job):
            self.jobs_on_every_node[job_id] = job
        else:
            self.jobs_on_every_node.pop(job_id, None)

    def put_alloc(self, alloc: Allocation) -> None:
        old = self.allocs.get(alloc.id)
        self.allocs[alloc.id] = alloc
        self.allocs_by_job.put(alloc.job_id, alloc)
        self.allocs_by_node.put(alloc.node_id, alloc)
        if old and old.waits_for:
            self.allocs_by_awaited.remove(old.waits_for, old)
        if alloc.waits_for:
            self.allocs_by_awaited.put(alloc.waits_for, alloc)
        self.live_allocs[alloc.job_id] += (not alloc.terminal) - bool(old and not old.terminal)
        if held := (not alloc.client_terminal) - bool(old and not old.client_terminal):
            self.fleet.use(alloc.node_id, alloc.group, held)

    def remove_alloc(self, alloc: Allocation) -> None:
        assert alloc.client_terminal
        del self.allocs[alloc.id]
        self.allocs_by_job.remove(alloc.job_id, alloc)
        self.allocs_by_node.remove(alloc.node_id, alloc)
        if alloc.waits_for:
            self.allocs_by_awaited.remove(alloc.waits_for, alloc)

    def put_eval(self, evaluation: Evaluation) -> None:
        old, job_id = self.evals.get(evaluation.id), evaluation.job_id
        self.evals[evaluation.id] = evaluation
        self.evals_by_job.put(job_id, evaluation)
        self.unfinished_evals[job_id] += (not evaluation.finished) - bool(old and not old.finished)
        if evaluation.status == "blocked":
            self.blocked_evals[job_id] = evaluation
        elif old and self.blocked_evals.get(job_id) is old:
            del self.blocked_evals[job_id]

    def remove_eval(self, evaluation: Evaluation) -> None:
        assert evaluation.finished
        del self.evals[evaluation.id]
        self.evals_by_job.remove(evaluation.job_id, evaluation)

    def put_deployment(self, deployment: Deployment) -> None:
        self.deployments[deployment.id] = deployment
        self.deployments_by_job.put(deployment.job_id, deployment)

    def remove_deployment(self, deployment: Deployment) -> None:
        del self.deployments[deployment.id]
        self.deployments_by_job.remove(deployment.job_id, deployment)
