"""How far a submitted job has come."""

from simoom.engine.view import View
from simoom.history.records import DeploymentChanged


def rollout_awaits(view: View, job_id: str) -> str | None:
    """Says what the rollout is waiting for, or None if it is over or cannot go on by itself."""
    job, evals = view.jobs.get(job_id), view.open_evals[job_id].values()
    if job is None:
        return None
    if _is_being_scheduled(view, job_id):
        return "an evaluation is pending"
    deployment = view.deployments.get(job_id)
    if deployment and deployment.job_created == job.created:
        if deployment.version == job.version and deployment.status == "failed":
            return None
        waits_for_room = any(e.status == "blocked" for e in evals)
        running = deployment.status in ("initializing", "running")
        if running and not waits_for_room and not _awaits_promotion(deployment):
            return "its deployment is still running"
    unstarted = len(view.unstarted[job_id])
    return f"{unstarted} of its allocs have not started" if unstarted else None


def deployment_is_current(view: View, job_id: str) -> bool:
    """False while the scheduler may still create a deployment for the job's newest version."""
    job, deployment = view.jobs.get(job_id), view.deployments.get(job_id)
    if (
        job
        and deployment
        and (deployment.job_created, deployment.version) == (job.created, job.version)
    ):
        return True
    return not _is_being_scheduled(view, job_id)


def _is_being_scheduled(view: View, job_id: str) -> bool:
    evals = view.open_evals[job_id].values()
    return any(e.status == "pending" and e.wait_until is None for e in evals)


def _awaits_promotion(deployment: DeploymentChanged) -> bool:
    waiting = [g for g in deployment.groups.values() if g.desired_canaries and not g.promoted]
    automatic = all(group.auto_promote for group in waiting)
    return not automatic and all(group.healthy >= group.desired_canaries for group in waiting)
