"""A task's command and environment. The environment also tells a later agent whose task it is."""

from simoom_system.model.alloc import Allocation
from simoom_system.model.base import SECOND
from simoom_system.model.job import Task

ALLOC_ID = "NOMAD_ALLOC_ID"
TASK_NAME = "NOMAD_TASK_NAME"
NODE_ID = "SIMOOM_NODE_ID"
SILENCE_LIMIT = "SIMOOM_STOP_ON_CLIENT_AFTER"


def silence_limit_seconds(alloc: Allocation) -> float:
    """Returns the alloc's `stop_on_client_after`, or 0 if it has none."""
    return (alloc.group.disconnect.stop_on_client_after or 0) / SECOND


def task_command(task: Task) -> list[str]:
    """Raises `OSError`, as a command that cannot be run does."""
    command, args = task.config.get("command"), task.config.get("args") or []
    if task.driver != "raw_exec" or not isinstance(command, str) or not isinstance(args, list):
        raise OSError("only raw_exec with a `command` and a list of `args` can be run")
    return [command, *map(str, args)]


def task_environment(alloc: Allocation, task: Task, datacenter: str) -> dict[str, str]:
    job = alloc.spec
    meta = job.meta | alloc.group.meta | task.meta
    return {
        **{f"NOMAD_META_{key}": value for key, value in meta.items()},
        **task.env,
        ALLOC_ID: alloc.id,
        "NOMAD_ALLOC_NAME": alloc.name,
        "NOMAD_ALLOC_INDEX": alloc.name.rpartition("[")[2].removesuffix("]"),
        "NOMAD_JOB_ID": alloc.job_id,
        "NOMAD_JOB_NAME": job.name,
        "NOMAD_GROUP_NAME": alloc.task_group,
        TASK_NAME: task.name,
        "NOMAD_DC": datacenter,
        "NOMAD_CPU_LIMIT": str(task.resources.cpu),
        "NOMAD_MEMORY_LIMIT": str(task.resources.memory_mb),
        NODE_ID: alloc.node_id,
        SILENCE_LIMIT: str(silence_limit_seconds(alloc)),
    }
