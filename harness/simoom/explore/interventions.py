"""An operator's moves that the server refuses unless the moment is right, so each looks first."""

from collections.abc import Callable

from simoom.explore import pauses
from simoom.explore.situation import Move, Situation, Steps
from simoom.history.records import AllocChanged, JobChanged
from simoom.scenario import steps

_ACTIVE = ("running", "paused")
_VERSIONS_BACK = 3
_TOKENS = (None, "first", "first", "second")


def _jobs(now: Situation, which: Callable[[JobChanged], object]) -> list[tuple[str, JobChanged]]:
    """With their labels. An eval on its way could start or end a deployment at any moment."""
    jobs = ((label, now.view.jobs.get(id)) for id, label in now.first_releases.items())
    return [
        (label, job)
        for label, job in jobs
        if job and not job.stopped and which(job) and not now.awaits_an_eval(job.id)
    ]


def scale(now: Situation) -> Steps:
    def is_scalable(job: JobChanged) -> bool:
        is_plain = job.kind in ("service", "batch") and not now.is_parent(job.id)
        return is_plain and now.deployment_status(job.id) not in _ACTIVE

    if jobs := _jobs(now, is_scalable):
        label, job = now.random.choice(jobs)
        group = now.random.choice(job.groups)
        count = now.random.choice([n for n in (0, 1, 2, 2, 3, 4) if n != group.count])
        yield steps.Scale(label, group.name, count=count)


def revert(now: Situation, back: int | None = None) -> Steps:
    if jobs := _jobs(now, lambda job: job.version):
        label, job = now.random.choice(jobs)
        back = back or now.random.randint(1, _VERSIONS_BACK)
        yield steps.Revert(label, max(0, job.version - back))


def _deploying(now: Situation, *statuses: str) -> list[str]:
    jobs = _jobs(now, lambda job: now.is_led and now.deployment_status(job.id) in statuses)
    return [label for label, _ in jobs]


def pause_deployments(now: Situation, only: str | None = None) -> Steps:
    labels = (label for label in _deploying(now, "running") if only in (None, label))
    return map(steps.PauseDeployment, labels)


def resume_deployments(now: Situation) -> Steps:
    return map(steps.ResumeDeployment, _deploying(now, "paused"))


def fail_deployments(now: Situation) -> Steps:
    return map(steps.FailDeployment, _deploying(now, *_ACTIVE))


def hold_deployments(now: Situation) -> Steps:
    if paused := list(pause_deployments(now)):
        yield from paused
        yield from pauses.eventful_while(now)
        yield from now.random.choice((resume_deployments, fail_deployments))(now)


def restart_alloc(
    now: Situation,
    which: Callable[[AllocChanged], bool] = lambda alloc: True,
    task: str = "",
    *,
    one_task: bool = False,
) -> Steps:
    """Restarts a whole alloc, or one task: with `task`, one of that name if there is one."""
    runs = [run for run in now.lasting_runs(which) if now.is_surely_in_touch(run.node)]
    if runs := [run for run in runs if run.task == task] or runs:
        run = now.random.choice(runs)
        if (label := (yield from now.label(run))) and now.view.runs[run.id].alive:
            yield steps.RestartAlloc(label, run.task if task or one_task else None)


def restart_task(now: Situation) -> Steps:
    return restart_alloc(now, one_task=True)


def launch(now: Situation) -> Steps:
    for label, _ in _jobs(now, lambda job: job.periodic and job.periodic.enabled)[:1]:
        yield steps.Launch(label)


def dispatch(now: Situation) -> Steps:
    for label, _ in _jobs(now, lambda job: job.parameterized)[:1]:
        yield steps.Dispatch(label, now.random.choice(_TOKENS), now.random.choice((1, 1, 3)))


def start_a_child(now: Situation) -> Steps:
    yield from launch(now)
    yield from dispatch(now)


def return_to_a_snapshot(now: Situation) -> Steps:
    yield steps.SaveSnapshot()
    yield from pauses.eventful_while(now)
    if now.is_led:
        yield steps.RestoreSnapshot()


# All of these need a leader to answer.
INTERVENTIONS: dict[Move, int] = {
    scale: 1,
    revert: 1,
    hold_deployments: 1,
    fail_deployments: 1,
    restart_alloc: 1,
    restart_task: 1,
    launch: 1,
    dispatch: 2,
    return_to_a_snapshot: 1,
}
