"""What happens to one job of a packed scenario: an operator's step, or the end of a task."""

from collections.abc import Iterator, Sequence
from functools import partial

from simoom.checks.claims import rows
from simoom.explore.situation import Move, Situation, Steps
from simoom.history.records import JobChanged
from simoom.jobspec.defaults import BATCH_TYPES, SYSTEM_TYPES
from simoom.scenario import steps
from simoom_faults.step import Step
from simoom_faults.tasks import KillExecutor, KillTask

Weighted = Iterator[tuple[float, Step | Move]]


def act_on(now: Situation, job_id: str, node: str) -> Steps:
    """One thing that the job's state allows. An alloc on the node is preferred to its others."""
    options = list(_on_tasks(now, job_id, node))
    if now.is_led:
        options += _on_job(now, job_id)
    if options:
        weights, verbs = zip(*options, strict=True)
        [verb] = now.random.choices(verbs, weights)
        yield from [verb] if isinstance(verb, Step) else verb(now)


def _on_job(now: Situation, job_id: str) -> Weighted:
    labels = [label for label, entry in now.jobs.items() if entry.id == job_id]
    label, job = labels[0], now.view.jobs.get(job_id)
    if job is None or job.stopped:
        yield 10, steps.Submit(label, wait=False)
        yield 2, steps.Submit(labels[-1], wait=False)
        if job is not None:
            yield 2, steps.StopJob(label, purge=True)
        return
    yield 1.5, steps.StopJob(label, purge=now.chance(0.4))
    yield 0.7, partial(_stop_and_resubmit, label)
    yield 3.5, steps.Submit(labels[-1], wait=False)
    yield 5, partial(_update, label)
    if job.version:
        yield 1, steps.Revert(label, now.random.randrange(job.version))
    if job.periodic:
        yield 8, steps.Launch(label)
    elif job.parameterized:
        token = now.random.choice((None, "first", "first", "second"))
        yield 20, steps.Dispatch(label, token, 2 if token and now.chance(0.4) else 1)
    else:
        yield 1, steps.Evaluate(label)
        yield from _on_rollout(now, label, job)


def _on_rollout(now: Situation, label: str, job: JobChanged) -> Weighted:
    status = now.deployment_status(job.id)
    if now.awaits_promotion(job.id):
        yield 20, steps.Promote(label)
    if status == "running":
        yield 3, steps.PauseDeployment(label)
    if status == "paused":
        yield 20, steps.ResumeDeployment(label)
    if status in ("running", "paused"):
        yield 2, steps.FailDeployment(label)
    if job.kind not in SYSTEM_TYPES:
        group = now.random.choice(job.groups)
        count = now.random.choice([n for n in (0, 1, 1, 2, 2, 3, 3) if n != group.count])
        is_declared = any(each["Name"] == group.name for each in now.jobs[label].job["TaskGroups"])
        if status in ("running", "paused") or not is_declared:  # `scale` would be refused.
            yield 2, steps.Submit(label, count=count, wait=False)
        else:
            yield 3, steps.Scale(label, group.name, count=count)
    if job.kind in BATCH_TYPES and job.status == "dead":
        yield 8, partial(_update, label)


def _on_tasks(now: Situation, job_id: str, node: str) -> Weighted:
    runs = now.lasting_runs(lambda alloc: alloc.job.partition("/")[0] == job_id)
    if not runs:
        return
    there = [run for run in runs if run.node == node]
    run = now.random.choice(there if there and now.chance(0.7) else runs)
    yield 6, partial(_on_alloc, KillTask, run)
    yield 0.05, partial(_on_alloc, KillExecutor, run)
    if now.is_led:
        yield 2.5, partial(_on_alloc, steps.StopAlloc, run)
    if now.is_surely_in_touch(run.node, after_seconds=12):
        yield 2, partial(_on_alloc, steps.RestartAlloc, run)


def _on_alloc(
    verb: type[KillTask | KillExecutor | steps.StopAlloc | steps.RestartAlloc],
    run: rows.Run,
    now: Situation,
) -> Steps:
    if label := (yield from now.label(run)):
        has_siblings = len(now.view.latest_runs[run.alloc]) > 1
        task: Sequence[str] = [run.task] * (has_siblings and verb is not steps.StopAlloc)
        yield verb(label, *task)


def _update(label: str, now: Situation) -> Steps:
    yield steps.Submit(label, env=now.next_release(), wait=False)


def _stop_and_resubmit(label: str, now: Situation) -> Steps:
    yield steps.StopJob(label, purge=now.chance(0.6))
    yield steps.Submit(label, wait=False)
