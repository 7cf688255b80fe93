"""From an API object to the history's record of it."""

from datetime import datetime
from functools import lru_cache

from msgspec import Struct

from simoom.history.children import launch_time
from simoom.history.records import (
    AllocChanged,
    DeploymentChanged,
    DeploymentGroup,
    EvalChanged,
    JobChanged,
    NodeChanged,
    ServerChange,
    ServiceChanged,
    TaskEvent,
    TaskReport,
    WallClock,
)
from simoom.recorder import payloads
from simoom.recorder.clocks import Clocks
from simoom.recorder.offers import offer_of
from simoom.recorder.policies import job_policy
from simoom.targets.interface import Target


class Sighting(Struct, frozen=True):
    at: float
    slack: float
    write_index: int


class Translator:
    def __init__(self, target: Target, clocks: Clocks) -> None:
        self._target = target
        self._clocks = clocks
        self.offset = 0  # Of every index, since the last restore of a snapshot.
        # Clocks are shifted, and measured again and again. An unchanged time must read the same.
        self._times: dict[tuple[str, str, datetime], float] = {}

    def wall_clock(self, seen: Sighting) -> WallClock:
        return WallClock(at=seen.at, unix=round(seen.at - self._target.from_unix(0.0), 6))

    def record(self, content: payloads.ApiObject, seen: Sighting) -> ServerChange:
        if self.offset:
            seen = Sighting(seen.at, seen.slack, seen.write_index + self.offset)
        match content:
            case payloads.Allocation():
                return self._alloc(content, seen)
            case payloads.Evaluation():
                return self._evaluation(content, seen)
            case payloads.Deployment():
                return self._deployment(content, seen)
            case payloads.Job():
                return self._job(content, seen)
            case payloads.Node():
                return self._node(content, seen)
            case payloads.Service():
                return _service(content, seen)

    def _time(
        self, id: str, what: str, moment: datetime | None, seen: Sighting, client: str | None = None
    ) -> float | None:
        """Returns the cluster time of an event on `client`, or else of a deadline of the leader."""
        if moment is None or moment.year == 1:  # Go's zero time.
            return None
        key = (id, what, moment)
        if (time := self._times.get(key)) is None:
            reading = self._target.from_unix(moment.timestamp())
            if client is None:
                time = self._clocks.deadline(reading, seen.at - seen.slack, seen.at)
            else:
                time = self._clocks.past(client, reading, seen.at)
            time = self._times[key] = round(time, 6)
        return time

    def _node(self, node: payloads.Node, seen: Sighting) -> NodeChanged:
        return NodeChanged(
            at=seen.at,
            slack=seen.slack,
            index=seen.write_index,
            id=node.ID,
            node=node.Name,
            status=node.Status,
            eligible=node.SchedulingEligibility == "eligible",
            draining=node.DrainStrategy is not None,
            offer=offer_of(node),
        )

    def _job(self, job: payloads.Job, seen: Sighting) -> JobChanged:
        policy = job_policy(job, self._target.spellings)
        return JobChanged(
            at=seen.at,
            slack=seen.slack,
            index=seen.write_index,
            id=job.ID,
            created=job.CreateIndex,
            version=job.Version,
            kind=job.Type,
            status=job.Status,
            stopped=job.Stop,
            stable=job.Stable,
            groups=policy.groups,
            priority=policy.priority,
            datacenters=policy.datacenters,
            pool=policy.pool,
            periodic=policy.periodic,
            parameterized=policy.parameterized,
            parent=job.ParentID or None,
            launch_time=launch_time(job.ID) if job.ParentID else None,
            token=job.DispatchIdempotencyToken or None,
        )

    def _alloc(self, alloc: payloads.Allocation, seen: Sighting) -> AllocChanged:
        assert alloc.Job is not None, "the recorder finds out the version first"
        health = alloc.DeploymentStatus or payloads.Health()
        scores = (alloc.Metrics and alloc.Metrics.ScoreMetaData) or ()
        return AllocChanged(
            at=seen.at,
            slack=seen.slack,
            index=seen.write_index,
            id=alloc.ID,
            name=alloc.Name,
            job=alloc.JobID,
            job_created=alloc.Job.CreateIndex,
            version=alloc.Job.Version,
            group=alloc.TaskGroup,
            node=alloc.NodeName,
            node_id=alloc.NodeID,
            desired=alloc.DesiredStatus,
            status=alloc.ClientStatus,
            description=alloc.DesiredDescription,
            previous=alloc.PreviousAllocation or None,
            next=alloc.NextAllocation or None,
            eval=alloc.EvalID or None,
            followup_eval=alloc.FollowupEvalID or None,
            deployment=alloc.DeploymentID or None,
            canary=health.Canary,
            healthy=health.Healthy,
            migrate=bool(alloc.DesiredTransition and alloc.DesiredTransition.Migrate),
            score=next((s.NormScore for s in scores if s.NodeID == alloc.NodeID), None),
            tasks={
                name: TaskReport(
                    state=task.State or "pending",
                    failed=task.Failed,
                    restarts=task.Restarts,
                    started_at=self._time(alloc.ID, "start", task.StartedAt, seen, alloc.NodeName),
                    finished_at=self._time(alloc.ID, "end", task.FinishedAt, seen, alloc.NodeName),
                    events=tuple([_event(e.Type, e.ExitCode, e.Signal) for e in task.Events or ()]),
                )
                for name, task in (alloc.TaskStates or {}).items()
            },
        )

    def _evaluation(self, evaluation: payloads.Evaluation, seen: Sighting) -> EvalChanged:
        return EvalChanged(
            at=seen.at,
            slack=seen.slack,
            index=seen.write_index,
            id=evaluation.ID,
            job=evaluation.JobID,
            status=evaluation.Status,
            triggered_by=evaluation.TriggeredBy,
            previous=evaluation.PreviousEval or None,
            wait_until=self._time(evaluation.ID, "wait", evaluation.WaitUntil, seen),
            unplaced_groups=tuple(evaluation.FailedTGAllocs or ()),
        )

    def _deployment(self, deployment: payloads.Deployment, seen: Sighting) -> DeploymentChanged:
        return DeploymentChanged(
            at=seen.at,
            slack=seen.slack,
            index=seen.write_index,
            id=deployment.ID,
            job=deployment.JobID,
            job_created=deployment.JobCreateIndex,
            version=deployment.JobVersion,
            status=deployment.Status,
            groups={
                name: DeploymentGroup(
                    desired_total=group.DesiredTotal,
                    desired_canaries=group.DesiredCanaries,
                    placed=group.PlacedAllocs,
                    healthy=group.HealthyAllocs,
                    unhealthy=group.UnhealthyAllocs,
                    promoted=group.Promoted,
                    auto_promote=group.AutoPromote,
                    progress_by=self._time(deployment.ID, name, group.RequireProgressBy, seen),
                )
                for name, group in (deployment.TaskGroups or {}).items()
            },
        )


@lru_cache(maxsize=256)
def _event(type: str, exit_code: int, signal: int) -> TaskEvent:
    return TaskEvent(type, exit_code, signal) if type == "Terminated" else TaskEvent(type)


def _service(service: payloads.Service, seen: Sighting) -> ServiceChanged:
    return ServiceChanged(
        at=seen.at,
        slack=seen.slack,
        index=seen.write_index,
        id=service.ID,
        name=service.ServiceName,
        job=service.JobID,
        alloc=service.AllocID,
        node_id=service.NodeID,
    )
