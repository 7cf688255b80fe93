"""The user's jobs, made safe to run."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from simoom.errors import BadInput
from simoom.jobspec import JobSource, Masks, TaskScript, adapt, declared_variables, read_job
from simoom.scenario.model import ScenarioJob


def read_own_jobs(
    paths: Sequence[Path], variables: Mapping[str, str], variable_files: Sequence[Path]
) -> dict[str, ScenarioJob]:
    """By label. Each job gets those of the variables that it declares."""
    sources = [JobSource.from_file(path, {}, variable_files) for path in dict.fromkeys(paths)]
    declared = [declared_variables(source) if variables else () for source in sources]
    for name in variables:
        if not any(name in names for names in declared):
            raise BadInput(f"--var {name}: no job declares such a variable")
    masks = Masks("\n".join(source.text for source in sources))
    jobs: dict[str, ScenarioJob] = {}
    for source, names in zip(sources, declared, strict=True):
        given = {name: value for name, value in variables.items() if name in names}
        adapted = adapt(read_job(replace(source, variables=given)), TaskScript(), masks)
        label = adapted.job["ID"]
        while label in jobs:
            label += "-next"
        # A translation would show protection that the real job lacks.
        jobs[label] = ScenarioJob(adapted.job, adapted.set_aside, translate=False)
    return jobs
