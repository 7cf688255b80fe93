"""Finding job files, and reading each with the variables that it declares."""

import os
import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from simoom.engine.folder import file_name
from simoom.errors import BadInput
from simoom.jobspec import ApiJob, JobSource, declared_variables, read_job
from simoom.scenario.files import find_files
from simoom.suggestions import did_you_mean
from simoom.text_files import read_text

_NAMED_AS_A_JOB = re.compile(r"(\.nomad(\.hcl|\.json|\.job)?|\Anomad\.job)\Z", re.IGNORECASE)
_ENDING = re.compile(r"(?<=.)(\.nomad(\.hcl|\.json|\.job)?|\.hcl|\.json|\.job)\Z", re.IGNORECASE)
_JOB_BLOCK = re.compile(r'^[ \t]*job[ \t]+["\w]', re.MULTILINE | re.IGNORECASE)
_JSON_GROUPS = re.compile(r'"TaskGroups"\s*:|\A\s*\{\s*"job"\s*:.*"task"\s*:', re.I | re.DOTALL)
_ANY_JOB_PART = re.compile(r'\b(job|group|task)[ \t]*"|"(Job|TaskGroups)"\s*:', re.IGNORECASE)
_LONGEST_NAME = 40  # Even in four-byte characters, a fault's name still fits after it.


@dataclass(frozen=True)
class JobFile:
    path: Path
    name: str
    job: ApiJob


def find_job_files(paths: Iterable[Path], leave_out: Collection[Path] = ()) -> list[Path]:
    """Returns each job file once, in the order given. A file named directly counts as one."""
    found: dict[str, Path] = {}
    for path in paths:
        inside = [path]
        if os.path.isdir(path):  # noqa: PTH112 (Path's own raises on an overlong name)
            inside = list(filter(_holds_a_job, find_files(path, leave_out)))
        if not inside:
            raise BadInput(f"{path}: there is no Nomad job file in this folder")
        for file in inside:
            found.setdefault(os.path.realpath(file), file)
    return list(found.values())


def _holds_a_job(path: Path) -> bool:
    """Tells job files from the variables, volumes and policies that have the same endings."""
    if path.name.startswith(".") or not _ENDING.search(path.name):
        return False
    named, ending = bool(_NAMED_AS_A_JOB.search(path.name)), path.suffix.lower()
    if not path.is_file():
        return named and not path.exists()  # A link that leads nowhere.
    try:
        text = read_text(path)
    except BadInput:
        return named or ending in (".hcl", ".job")  # Reading it will say what is wrong.
    if named:
        return bool(_ANY_JOB_PART.search(text))
    is_json = ending != ".hcl" and _JSON_GROUPS.search(text)
    return bool(is_json or (ending != ".json" and _JOB_BLOCK.search(text)))


def read_job_file(
    path: Path, name: str, variable_files: Sequence[Path], *, described: bool
) -> JobFile:
    return JobFile(path, name, read_job(JobSource.from_file(path, {}, variable_files), described))


def read_job_files(
    paths: Sequence[Path],
    variables: Mapping[str, str],
    variable_files: Sequence[Path],
    *,
    described: bool = False,
) -> tuple[list[JobFile], dict[Path, str]]:
    """Returns the jobs, and the problem of each other file. Raises BadInput if none should run."""
    jobs, problems = [], {}
    declared: dict[str, None] = {}
    may_declare_more = False
    for path, name in zip(paths, names_of(paths), strict=True):
        own = None
        try:
            source = JobSource.from_file(path, {}, variable_files)
            own = declared_variables(source) if variables else ()
            declared |= dict.fromkeys(own)
            given = {key: variables[key] for key in own if key in variables}
            jobs.append(JobFile(path, name, read_job(replace(source, variables=given), described)))
        except BadInput as error:
            problems[path] = str(error)
            may_declare_more |= own is None
    unused = [
        f"--var {key}: no job file declares this variable{did_you_mean(key, declared)}"
        for key in variables
        if key not in declared and not may_declare_more
    ]
    if unused or not jobs or not all(map(os.path.lexists, problems)):
        raise BadInput("\n".join(dict.fromkeys([*problems.values(), *unused])))
    return jobs, problems


def names_of(paths: Sequence[Path]) -> list[str]:
    """Returns a name for each file: unique, and safe as part of a path."""
    stems = [_stem(path) for path in paths]
    uses = Counter(stems)
    names: dict[str, str] = {}  # By lower case, which some file systems do not tell from upper.
    for path, stem in zip(paths, stems, strict=True):
        told_apart = stem if uses[stem] == 1 else f"{path.absolute().parent.name}-{stem}"
        name = first_choice = file_name(told_apart[:_LONGEST_NAME])
        number = 1
        while name.lower() in names:
            number += 1
            name = f"{first_choice}-{number}"
        names[name.lower()] = name
    return list(names.values())


def _stem(path: Path) -> str:
    """Returns the name without its ending. A `nomad.job` is named after its folder."""
    is_generic = path.name.lower() == "nomad.job"
    return path.absolute().parent.name if is_generic else _ENDING.sub("", path.name)
