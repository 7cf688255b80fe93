"""What makes a job invalid."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct, structs

from simoom_system.model.base import SECOND
from simoom_system.model.constraints import constraint_problem
from simoom_system.model.cron import schedule_problems
from simoom_system.model.job import (
    Affinity,
    Constraint,
    Job,
    ReschedulePolicy,
    RestartPolicy,
    Spread,
    Task,
    TaskGroup,
    UpdateStrategy,
)

MAX_COUNT = 50_000
_HIGHEST_PORT = 65535


class InvalidJob(ValueError):
    pass


def problems(job: Job) -> Iterator[str]:
    if not job.id or " " in job.id or "\0" in job.id:
        yield "its ID must be given, and hold no space or null character"
    if not 1 <= job.priority <= 100:
        yield "priority must be between 1 and 100"
    if not job.task_groups:
        yield "it has no task groups"
    if job.is_parent and not job.runs_to_completion:
        yield "only a batch or sysbatch job can be periodic or parameterized"
    if job.periodic and job.periodic.enabled:
        yield from schedule_problems(job.periodic)
    if parameters := job.parameterized_job:
        yield from _repeated("meta key", [*parameters.meta_required, *parameters.meta_optional])
    yield from _repeated("group", [group.name for group in job.task_groups])
    yield from _constraints(job.constraints)
    yield from _preferences(job.affinities, job.spreads)
    for group in job.task_groups:
        yield from (f"group {group.name!r}: {problem}" for problem in _group(group, job))


def _group(group: TaskGroup, job: Job) -> Iterator[str]:
    if group.count > (most := 1 if job.on_every_node else MAX_COUNT):
        yield f"count cannot exceed {most} in a {job.type} job"
    if not group.tasks:
        yield "it needs a task"
    if sum(task.leader for task in group.tasks) > 1:
        yield "only one task may be the leader"
    if group.disconnect.stop_on_client_after and group.disconnect.lost_after:
        yield "lost_after and stop_on_client_after cannot both be set"
    if group.disconnect.stop_on_client_after and job.on_every_node:
        yield "stop_on_client_after is only for service and batch jobs"
    yield from _out_of_range(
        group, group.disconnect, group.reschedule_policy, group.update, group.migrate
    )
    yield from _repeated("task", [task.name for task in group.tasks])
    yield from _constraints(group.constraints)
    yield from _preferences(group.affinities, group.spreads)
    if ports := group.static_ports:
        yield from _repeated("static port", list(map(str, ports)))
        if not 0 < min(ports) <= max(ports) <= _HIGHEST_PORT:
            yield f"a static port must be between 1 and {_HIGHEST_PORT}"
    yield from _restart(group.restart_policy)
    if group.reschedule_policy:
        yield from _reschedule(group.reschedule_policy)
    if group.update and group.update.max_parallel:
        yield from _update(group.update)
    for task in group.tasks:
        yield from (f"task {task.name!r}: {problem}" for problem in _task(task, group))


def _task(task: Task, group: TaskGroup) -> Iterator[str]:
    if "/" in task.name or "\0" in task.name or task.name in (".", ".."):
        yield "its name must be fit to name a directory"
    yield from _out_of_range(task, task.resources)
    yield from _constraints(task.constraints)
    yield from _preferences(task.affinities, ())
    if task.restart_policy != group.restart_policy:
        yield from _restart(task.restart_policy)


def _restart(policy: RestartPolicy) -> Iterator[str]:
    # Nomad takes a negative number of attempts for none.
    yield from _out_of_range(structs.replace(policy, attempts=abs(policy.attempts)))
    if policy.interval < 5 * SECOND:
        yield "restart interval cannot be less than 5s"


def _reschedule(policy: ReschedulePolicy) -> Iterator[str]:
    if not policy.attempts and not policy.unlimited:
        return
    if policy.attempts and policy.unlimited:
        yield "reschedule attempts above 0 need unlimited = false"
    if policy.delay < 5 * SECOND:
        yield "reschedule delay cannot be less than 5s"
    if not policy.unlimited and policy.interval < 15 * SECOND:
        yield "reschedule interval cannot be less than 15s"
    if policy.delay_function not in ("constant", "exponential", "fibonacci"):
        yield "reschedule delay_function must be constant, exponential or fibonacci"
    elif policy.delay_function != "constant" and policy.max_delay < policy.delay:
        yield "reschedule max_delay cannot be less than delay"


def _update(update: UpdateStrategy) -> Iterator[str]:
    if update.auto_promote and not update.canary:
        yield "auto_promote needs a canary count above 0"
    if update.min_healthy_time >= update.healthy_deadline:
        yield "min_healthy_time must be less than healthy_deadline"
    if 0 < update.progress_deadline <= update.healthy_deadline:
        yield "healthy_deadline must be less than progress_deadline"


def _constraints(constraints: Iterable[Constraint]) -> Iterator[str]:
    return filter(None, map(constraint_problem, constraints))


def _preferences(affinities: Sequence[Affinity], spreads: Sequence[Spread]) -> Iterator[str]:
    yield from _constraints(affinities)
    for affinity in affinities:
        if not 0 < abs(affinity.weight) <= 100:
            yield "an affinity's weight must be between -100 and 100, and not 0"
    for spread in spreads:
        percents = [target.percent for target in spread.spread_target]
        if not 0 < spread.weight <= 100:
            yield "a spread's weight must be between 1 and 100"
        if min(percents, default=0) < 0 or sum(percents) > 100:
            yield "a spread's percents cannot be negative, or above 100 in all"
        yield from _repeated("spread target", [target.value for target in spread.spread_target])


def _out_of_range(*blocks: Struct | None) -> Iterator[str]:
    for block in blocks:
        if block is not None:
            for name, value in structs.asdict(block).items():
                if isinstance(value, int) and value < 0:
                    yield f"{name} cannot be negative"
                elif isinstance(value, int) and value >= 2**63:
                    yield f"{name} is too large"


def _repeated(kind: str, names: list[str]) -> Iterator[str]:
    return (f"{kind} {name!r} is defined twice" for name, n in Counter(names).items() if n > 1)
