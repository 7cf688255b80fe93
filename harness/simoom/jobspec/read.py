"""From a job file to a valid job in Nomad's API form."""

from collections.abc import Collection

from simoom.errors import BadInput
from simoom.jobspec.from_json import JsonJob
from simoom.jobspec.gateways import add_gateway_tasks
from simoom.jobspec.hcl.syntax import Node, parse
from simoom.jobspec.hcl.tokens import Document
from simoom.jobspec.hcl_in_json import is_hcl, parse_json
from simoom.jobspec.json_text import Pairs, is_json, load_json
from simoom.jobspec.source import ApiJob, JobSource
from simoom.jobspec.validate import first_placement_problem, first_problem


def read_job(source: JobSource, described: bool = False, keep: Collection[str] = ()) -> ApiJob:
    """Returns the job with only what the file sets, and durations in nanoseconds. Raises BadInput.

    For a `described` cluster, the placement settings must be evaluable and valid too.
    So must the blocks named in `keep`.
    """
    from simoom.jobspec.from_hcl import HclJob  # Slow to load, and drawn jobs have no file.

    parsed = _parsed(source)
    reading = (
        HclJob(source, parsed, described, keep)
        if isinstance(parsed, Node)
        else JsonJob(source, parsed)
    )
    add_gateway_tasks(reading.job)
    if problem := first_problem(reading.job) or (
        first_placement_problem(reading.job) if described else None
    ):
        raise BadInput(f"{reading.where(problem.paths)}: {problem.cause}")
    return reading.job


def declared_variables(source: JobSource) -> tuple[str, ...]:
    """The names that `source.variables` may hold."""
    from simoom.jobspec.hcl.module import Module  # Slow to load.

    parsed = _parsed(source)
    return tuple(Module(source, parsed).variables) if isinstance(parsed, Node) else ()


def _parsed(source: JobSource) -> Node | Pairs:
    """A body of HCL, or else an object in the API's form."""
    document = Document(source.clean_text(), source.name, source.first_line)
    if not is_json(document.text):
        return parse(document)
    top: Pairs = load_json(document.text, source.name, source.first_line)
    return parse_json(document) if is_hcl(top) else top
