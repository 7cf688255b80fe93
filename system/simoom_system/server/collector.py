"""Garbage collection. It forgets nothing that a later eval would need to decide the same way."""

import asyncio

from simoom_system.model.alloc import Allocation
from simoom_system.model.base import HOUR, SECOND
from simoom_system.model.job import Job
from simoom_system.server.jobs import tracked_versions
from simoom_system.server.state import version_key
from simoom_system.server.store import Store
from simoom_system.server.write import Write

_INTERVAL_SECONDS = 300.0


async def collect_periodically(store: Store) -> None:
    while True:
        await asyncio.sleep(_INTERVAL_SECONDS)
        store.follow_wall_clock()
        collect(store, waive_ages=False)


def collect(store: Store, *, waive_ages: bool) -> None:
    with store.write("GarbageCollection") as write:
        collection = _Collection(write, waive_ages)
        collection.jobs()
        collection.evals()
        collection.deployments()
        collection.nodes()
        collection.versions()


class _Collection:
    def __init__(self, write: Write, waive_ages: bool) -> None:
        self._write = write
        self._state = write.state
        self._waive_ages = waive_ages

    def jobs(self) -> None:
        state = self._state
        for job in list(state.jobs.values()):
            if job.status != "dead" or not self._aged(job.submit_time, 4 * HOUR):
                continue
            evals, allocs = state.evals_by_job.of(job.id), state.allocs_by_job.of(job.id)
            if (
                all(each.finished and self._aged(each.modify_time, HOUR) for each in evals)
                and all(_has_ended(a) and self._aged(a.modify_time, HOUR) for a in allocs)
                and not any(each.active for each in state.deployments_by_job.of(job.id))
            ):
                self._write.remove(*allocs, *evals, *state.deployments_by_job.of(job.id), job)

    def evals(self) -> None:
        """An eval goes with the last of the allocs that it placed."""
        placed: dict[str, list[Allocation]] = {}
        for alloc in self._state.allocs.values():
            placed.setdefault(alloc.eval_id, []).append(alloc)
        for evaluation in list(self._state.evals.values()):
            age = 24 * HOUR if evaluation.type in ("batch", "sysbatch") else HOUR
            if not evaluation.finished or not self._aged(evaluation.modify_time, age):
                continue
            allocs = placed.get(evaluation.id, [])
            spent = [a for a in allocs if self._aged(a.modify_time, age) and self._is_spent(a)]
            self._write.remove(*spent)
            if len(spent) == len(allocs):
                self._write.remove(evaluation)

    def deployments(self) -> None:
        in_use = {
            alloc.deployment_id for alloc in self._state.allocs.values() if not alloc.terminal
        }
        for deployment in list(self._state.deployments.values()):
            job = self._state.jobs.get(deployment.job_id)
            # Without its record, the version that failed would be rolled out again.
            holds_back = deployment.status == "failed" and deployment.rolls_out(job)
            needed = deployment.active or deployment.id in in_use or holds_back
            if not needed and self._aged(deployment.modify_time, HOUR):
                self._write.remove(deployment)

    def nodes(self) -> None:
        for node in list(self._state.nodes.values()):
            if (
                node.status == "down"
                and self._aged(node.status_updated_at * SECOND, 24 * HOUR)
                and all(map(_has_ended, self._state.allocs_by_node.of(node.id)))
            ):
                self._write.remove(node)

    def versions(self) -> None:
        state = self._state
        needed = {version_key(alloc.spec) for alloc in state.allocs.values()}
        for job in state.jobs.values():
            needed.update(map(version_key, tracked_versions(state, job)))
        for key in [key for key in state.versions if key not in needed]:
            self._write.remove_version(key)

    def _aged(self, since: int, age: int) -> bool:
        return self._waive_ages or self._write.now - since >= age

    def _is_spent(self, alloc: Allocation) -> bool:
        job = self._state.jobs.get(alloc.job_id)
        return _has_ended(alloc) and not (job and _still_counts(alloc, job))


def _has_ended(alloc: Allocation) -> bool:
    return alloc.client_terminal and not alloc.fenced_until


def _still_counts(ended: Allocation, job: Job) -> bool:
    if job.stop or ended.job_create_index != job.create_index or not job.group(ended.task_group):
        return False
    if job.runs_to_completion:  # https://github.com/hashicorp/nomad/issues/17397
        return ended.job_version == job.version
    if job.on_every_node:
        return False
    return ended.client_status == "failed" and not ended.server_terminal
