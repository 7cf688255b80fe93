"""Writing a snapshot's folder: all of it, or none."""

import json
import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from itertools import count
from pathlib import Path

import yaml

from simoom.engine.folder import file_name
from simoom.errors import BadInput
from simoom.interrupts import interrupts_held
from simoom.jobspec import ApiJob
from simoom.losses.cluster_file import read_cluster_now
from simoom.printable import printable
from simoom.snapshot.contents import Contents, with_fewer_attributes

CLUSTER_FILE = "cluster.yaml"
JOBS_FOLDER = "jobs"

_UNFINISHED = ".unfinished"


class _Dumper(yaml.SafeDumper):
    def represent_str(self, data: str) -> yaml.ScalarNode:
        return self.represent_scalar("tag:yaml.org,2002:str", data, "|" if "\n" in data else None)


_Dumper.add_representer(str, _Dumper.represent_str)


def require_unused(folder: Path) -> None:
    try:
        is_used = any(folder.iterdir())
    except FileNotFoundError:
        return
    except OSError as error:
        raise BadInput(f"{folder}: cannot write a snapshot there: {error.strerror}") from None
    if is_used:
        raise BadInput(f"{folder}: this folder is not empty. Remove it, or give another with --out")


def write_snapshot(contents: Contents, folder: Path) -> Contents:
    """Returns what was written."""
    require_unused(folder)
    is_new, staging = not folder.exists(), folder / _UNFINISHED
    try:
        staging.mkdir(parents=True)
    except OSError as error:
        raise BadInput(f"{folder}: cannot write a snapshot there: {error.strerror}") from None
    try:
        (staging / JOBS_FOLDER).mkdir()
        for job, path in zip(contents.jobs, _job_paths(contents.jobs), strict=True):
            (file := staging / JOBS_FOLDER / path).parent.mkdir(exist_ok=True)
            file.write_text(json.dumps({"Job": job}, indent=2) + "\n")
        try:
            _write_cluster(contents, staging / CLUSTER_FILE)
        except BadInput:
            _write_cluster(contents := with_fewer_attributes(contents), staging / CLUSTER_FILE)
        with interrupts_held():
            for name in (JOBS_FOLDER, CLUSTER_FILE):
                (staging / name).rename(folder / name)
    finally:
        shutil.rmtree(staging)
        if is_new:
            with suppress(OSError):  # Unless it failed, the folder is not empty.
                folder.rmdir()
    return contents


def _write_cluster(contents: Contents, path: Path) -> None:
    """Raises `BadInput` if a drill would not take it."""
    taken = f"Taken by `simoom snapshot` at {datetime.now(UTC):%Y-%m-%d %H:%M} UTC"
    comments = "".join(f"# {printable(line)}.\n" for line in (taken, *contents.remarks))
    text = yaml.dump(contents.cluster, Dumper=_Dumper, sort_keys=False)
    path.write_text(comments + text, encoding="utf-8")
    read_cluster_now(path)


def _job_paths(jobs: Sequence[ApiJob]) -> Iterator[str]:
    taken: set[str] = set()  # In lower case, which some file systems do not tell from upper.
    for job in jobs:
        stem = f"{file_name(job['Namespace']).lower()}/{file_name(job['ID'])}"
        choices = (f"{stem}-{number}" if number > 1 else stem for number in count(1))
        name = next(each for each in choices if each.lower() not in taken)
        taken.add(name.lower())
        yield f"{name}.nomad.json"
