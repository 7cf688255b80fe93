"""What the steps on a job need of it: a kept block, a group, a task."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping

from simoom.scenario.limits import MAX_AT_ONCE
from simoom.scenario.scope import Scope
from simoom.scenario.steps import Dispatch, Launch, RestartAlloc, Scale
from simoom.scenario.value import Value, quote
from simoom_faults.step import Step

IMPLIED_KEEPS = {Dispatch.keyword: "parameterized", Launch.keyword: "periodic"}


def implied_keeps(steps: Value) -> dict[str, set[str]]:
    """A glance at the steps, since the jobs are read first. By the job's label."""
    implied: dict[str, set[str]] = defaultdict(set)
    for label, block in _implied(steps):
        implied[label].add(block)
    return implied


def _implied(value: Value) -> Iterator[tuple[str, str]]:
    match value.data:
        case list(items):
            for item in items:
                yield from _implied(item)
        case (
            {"together": Value() as inner}
            | {"repeat": Value() as inner}
            | {"steps": Value() as inner}
        ):
            yield from _implied(inner)
        case dict(entries):
            for keyword in entries.keys() & IMPLIED_KEEPS.keys():
                job = entries[keyword]
                job = job.data.get("job", job) if isinstance(job.data, dict) else job
                yield job.written, IMPLIED_KEEPS[keyword]


def check_job_step(step: Step, given: Mapping[str, Value], scope: Scope) -> None:
    match step:
        case Dispatch():
            if "at_once" in given:
                given["at_once"].whole_number("`at_once` of `dispatch`", 1, MAX_AT_ONCE)
            block = _kept(step, "ParameterizedJob", given, scope)
            allowed = [*block.get("MetaRequired", ()), *block.get("MetaOptional", ())]
            for key in step.meta or ():
                given["meta"].key(key).name("meta key of the parameterized block", allowed)
        case Launch():
            if not _kept(step, "Periodic", given, scope)["Enabled"]:
                raise given["job"].refuse(f"the schedule of {quote(step.job)} is not enabled")
        case Scale():
            _check_group(step, given, _groups(scope, scope.jobs[step.job].id))
        case RestartAlloc(task=str()):
            groups = (group for entry in scope.jobs.values() for group in entry.job["TaskGroups"])
            given["task"].name("task", {task["Name"] for each in groups for task in each["Tasks"]})


def _kept(
    step: Dispatch | Launch, key: str, given: Mapping[str, Value], scope: Scope
) -> Mapping[str, list[str]]:
    entry, block = scope.jobs[step.job], IMPLIED_KEEPS[step.keyword]
    if key in entry.job:
        return dict(entry.job[key])
    cause = f"`{step.keyword}` needs a job with a {block} block, and {quote(step.job)} has none"
    if any(f"keep: [{block}]" in line for line in entry.set_aside):  # It has gone out without.
        cause = f"the {block} block of {quote(step.job)} was set aside: submit it with "
        cause += f'keep=["{block}"]'
    raise given["job"].refuse(cause)


def _groups(scope: Scope, job_id: str) -> set[str]:
    versions = (entry.job for entry in scope.jobs.values() if entry.id == job_id)
    return {group["Name"] for job in versions for group in job["TaskGroups"]}


def _check_group(step: Scale, given: Mapping[str, Value], groups: Collection[str]) -> None:
    if step.group is not None:
        given["group"].name(f"group of {quote(step.job)}", groups)
    elif len(groups) > 1:
        raise given["job"].refuse(f"`scale` needs `group`, since {quote(step.job)} has several")
