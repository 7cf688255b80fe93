"""The levels of a job at which a constraint, an affinity or a spread may stand."""

from collections.abc import Iterator
from typing import Any

from simoom.jobspec.source import ApiJob


def levels(job: ApiJob) -> Iterator[tuple[str, dict[str, Any]]]:
    """The job, its groups and their tasks, each with its name in a remark."""
    yield f"job {job['ID']}", job
    for group in job["TaskGroups"]:
        yield f"group {group['Name']}", group
        yield from ((f"task {task['Name']}", task) for task in group["Tasks"])
