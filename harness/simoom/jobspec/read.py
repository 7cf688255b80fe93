"""From a job file to a valid job in Nomad's API form."""

from typing import Protocol

from simoom.errors import BadInput
from simoom.jobspec.from_json import JsonJob
from simoom.jobspec.json_text import is_json
from simoom.jobspec.source import ApiJob, JobSource, KeyPath
from simoom.jobspec.validate import first_problem


class _Reading(Protocol):
    job: ApiJob

    def where(self, paths: tuple[KeyPath, ...]) -> str: ...


def read_job(source: JobSource) -> ApiJob:
    """Holds only what the file sets. Durations are nanoseconds. Raises BadInput."""
    text = source.clean_text()
    reading: _Reading
    if is_json(text):
        reading = JsonJob(source, text)
    else:
        # The grammar takes a third of a second to load.
        from simoom.jobspec.from_hcl import HclJob

        reading = HclJob(source, text)
    if problem := first_problem(reading.job):
        raise BadInput(f"{reading.where(problem.paths)}: {problem.cause}")
    return reading.job


def declared_variables(source: JobSource) -> tuple[str, ...]:
    """The names that `source.variables` may hold."""
    text = source.clean_text()
    if is_json(text):
        return ()
    from simoom.jobspec.hcl.module import declared_names

    return declared_names(source, text)
