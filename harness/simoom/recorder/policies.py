"""A job's policy as the target obeys it, read from the job that was sent or the server's copy."""

import hashlib
from functools import lru_cache
from typing import Any

from msgspec import json

from simoom.history.policy import (
    Affinity,
    Constraint,
    Disconnect,
    EphemeralDisk,
    GroupPolicy,
    JobPolicy,
    Migrate,
    Periodic,
    Reschedule,
    Restart,
    Scaling,
    Script,
    Service,
    Spread,
    TaskPolicy,
    Update,
)
from simoom.jobspec.defaults import with_defaults
from simoom.recorder import job_payloads as api
from simoom.recorder.decoding import Unreadable, decode
from simoom.targets.capabilities import Spelling

# What Nomad, and the reference system, fill in for a group that asks for none.
_USUAL_DISKS = (api.Disk(), api.Disk(SizeMB=0))


def job_policy(job: api.JobSpec, spellings: frozenset[Spelling]) -> JobPolicy:
    """Returns the policy of a job that the server published. Raises `Unreadable`."""
    spec = {name: getattr(job, name) for name in api.JobSpec.__struct_fields__}
    return _policy_of(json.encode(spec), spellings)


@lru_cache(maxsize=2048)
def _policy_of(spec: bytes, spellings: frozenset[Spelling]) -> JobPolicy:
    """Cached, since a spec comes again with each change of its job's status, and in later runs."""
    job = decode(spec, api.JobSpec)
    return JobPolicy(
        kind=job.Type,
        groups=tuple(_group(job, group, spellings) for group in job.TaskGroups),
        priority=job.Priority,
        datacenters=tuple(job.Datacenters or ()),
        pool=job.NodePool or None,
        periodic=_periodic(job.Periodic),
        parameterized=job.ParameterizedJob is not None and not job.Dispatched,
    )


def policy_as_sent(
    job: dict[str, Any], spellings: frozenset[Spelling], default_priority: int = 50
) -> JobPolicy:
    """Returns the policy that a submission asks for, with no help from the server."""
    sent = with_defaults({"Priority": default_priority, **job})
    spec = {name: sent[name] for name in api.JobSpec.__struct_fields__ if name in sent}
    return _policy_of(json.encode(spec), spellings)


def _seconds(nanoseconds: int | None) -> float:
    return (nanoseconds or 0) / 1e9


def _periodic(block: api.PeriodicBlock | None) -> Periodic | None:
    if block is None:
        return None
    return Periodic(
        crons=tuple(filter(None, (block.Spec, *(block.Specs or ())))),
        time_zone=block.TimeZone or "UTC",
        prohibit_overlap=block.ProhibitOverlap,
        enabled=block.Enabled,
    )


def _group(job: api.JobSpec, group: api.Group, spellings: frozenset[Spelling]) -> GroupPolicy:
    constraints = [_constraint(each, of_job=True) for each in job.Constraints or ()]
    for own in (group.Constraints, *(task.Constraints for task in group.Tasks)):
        constraints += (_constraint(each, of_job=False) for each in own or ())
    by_name = sorted(group.Tasks, key=lambda task: task.Name)
    return GroupPolicy(
        name=group.Name,
        count=group.Count,
        tasks=tuple(_task(task, group) for task in group.Tasks),
        reschedule=_reschedule(group.ReschedulePolicy or api.Reschedule()),
        update=_update(job, group.Update),
        migrate=_migrate(group.Migrate),
        disconnect=_disconnect(group, spellings),
        shutdown_delay=_seconds(group.ShutdownDelay),
        constraints=tuple(constraints),
        affinities=tuple(
            Affinity(_constraint(each, of_job=False), each.Weight)
            for own in (job.Affinities, group.Affinities, *(task.Affinities for task in by_name))
            for each in own or ()
        ),
        spreads=tuple(_spread(each) for each in (*(job.Spreads or ()), *(group.Spreads or ()))),
        host_volumes=tuple(
            sorted(each.Source for each in (group.Volumes or {}).values() if each.Type == "host")
        ),
        static_ports=tuple(port.Value for port in _static_ports(group)),
        ephemeral_disk=_ephemeral_disk(group.EphemeralDisk),
        services=_services(group),
        scaling=_scaling(group),
        max_run_duration=_seconds(group.MaxRunDuration) or None,
        fingerprint=_fingerprint(job, group),
    )


def _ephemeral_disk(block: api.Disk | None) -> EphemeralDisk | None:
    if block is None or not (block.Sticky or block.Migrate):
        return None
    return EphemeralDisk(sticky=block.Sticky, migrate=block.Migrate)


def _services(group: api.Group) -> tuple[Service, ...]:
    owners = [(None, group.Services), *((task.Name, task.Services) for task in group.Tasks)]
    return tuple(
        Service(service.Name, task)
        for task, services in owners
        for service in services or ()
        if service.Provider == "nomad"
    )


def _scaling(group: api.Group) -> Scaling | None:
    if (block := group.Scaling) is None:
        return None
    return Scaling(least=group.Count if block.Min is None else block.Min, most=block.Max)


def _constraint(rule: api.Constraint, *, of_job: bool) -> Constraint:
    whole_job = of_job if rule.Operand.startswith("distinct_") else None
    return Constraint(rule.LTarget, rule.Operand, rule.RTarget, whole_job)


def _spread(block: api.Spread) -> Spread:
    targets = tuple((target.Value, target.Percent) for target in block.SpreadTarget or ())
    return Spread(block.Attribute, block.Weight, targets)


def _static_ports(group: api.Group) -> list[api.Port]:
    return [port for network in group.Networks or () for port in network.ReservedPorts or ()]


def _task(task: api.Task, group: api.Group) -> TaskPolicy:
    lifecycle = task.Lifecycle or api.LifecycleBlock()
    restart = task.RestartPolicy or group.RestartPolicy
    if restart is None:
        raise Unreadable(f"the task {task.Name!r} has no restart policy")
    return TaskPolicy(
        name=task.Name,
        script=_script(task),
        restart=Restart(
            attempts=restart.Attempts,
            interval=_seconds(restart.Interval),
            delay=_seconds(restart.Delay),
            mode=restart.Mode,
        ),
        hook=lifecycle.Hook or None,
        sidecar=lifecycle.Sidecar,
        leader=task.Leader,
        kill_timeout=_seconds(task.KillTimeout),
        shutdown_delay=_seconds(task.ShutdownDelay),
        cpu=0 if task.Resources.Cores else task.Resources.CPU,
        cores=task.Resources.Cores,
        memory=task.Resources.MemoryMB,
    )


def _script(task: api.Task) -> Script:
    match task.Config:
        case {"args": [str(script), *_]}:
            return decode(script, Script)
    raise Unreadable(f"the task {task.Name!r} is no stand-in")


def _reschedule(block: api.Reschedule) -> Reschedule:
    return Reschedule(
        attempts=block.Attempts,
        interval=_seconds(block.Interval),
        delay=_seconds(block.Delay),
        delay_function=block.DelayFunction or "constant",
        max_delay=_seconds(block.MaxDelay),
        unlimited=block.Unlimited,
    )


def _update(job: api.JobSpec, block: api.UpdateBlock | None) -> Update | None:
    if block is None:
        return None
    return Update(
        max_parallel=block.MaxParallel,
        min_healthy_time=_seconds(block.MinHealthyTime),
        healthy_deadline=_seconds(block.HealthyDeadline),
        progress_deadline=_seconds(block.ProgressDeadline),
        canary=block.Canary,
        auto_promote=block.AutoPromote,
        auto_revert=block.AutoRevert,
        stagger=_stagger(job.Update or api.UpdateBlock(), block) if job.Type == "system" else None,
    )


def _stagger(of_job: api.UpdateBlock, of_group: api.UpdateBlock) -> float:
    """Releases that go by `stagger` read it from the job's own block alone."""
    paces_the_group = 0 < of_job.MaxParallel <= of_group.MaxParallel
    return _seconds(of_job.Stagger) if paces_the_group else 0.0


def _migrate(block: api.MigrateBlock | None) -> Migrate | None:
    if block is None:
        return None
    return Migrate(
        max_parallel=block.MaxParallel,
        min_healthy_time=_seconds(block.MinHealthyTime),
        healthy_deadline=_seconds(block.HealthyDeadline),
    )


def _disconnect(group: api.Group, spellings: frozenset[Spelling]) -> Disconnect:
    block = (group.Disconnect if "block" in spellings else None) or api.DisconnectBlock()
    lost_after, fence = block.LostAfter, block.StopOnClientAfter
    if "legacy-durations" in spellings:
        lost_after = lost_after or group.MaxClientDisconnect
        fence = fence or group.StopAfterClientDisconnect
    prevented = "legacy-prevent" in spellings and group.PreventRescheduleOnLost
    return Disconnect(
        lost_after=_seconds(lost_after) or None,
        replace=block.Replace is not False and not prevented,
        reconcile=block.Reconcile or "best_score",
        stop_on_client_after=_seconds(fence) or None,
    )


def _fingerprint(job: api.JobSpec, group: api.Group) -> str:
    tasks = [
        (
            task.Name,
            task.Config,
            task.Env or {},
            {**(job.Meta or {}), **(group.Meta or {}), **(task.Meta or {})},
            f"{task.Resources.Cores} cores" if task.Resources.Cores else task.Resources.CPU,
            task.Resources.MemoryMB,
        )
        for task in sorted(group.Tasks, key=lambda task: task.Name)
    ]
    disk = None if group.EphemeralDisk in _USUAL_DISKS else group.EphemeralDisk
    of_group = [each for each in (_static_ports(group), group.Volumes, disk) if each]
    return hashlib.sha256(json.encode([*tasks, *of_group], order="sorted")).hexdigest()[:12]
