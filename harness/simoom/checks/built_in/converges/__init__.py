"""Whether wanted work comes to run, at its latest version.

That takes a chain of duties, and each is judged by itself with a grace of its own, so that a
finding names who is late: the server notices a node leave or return (`nodes`), places what is
missing (`placements`) and rolls out a new version (`versions`); the agent starts what it is given
and reports what runs (`processes`).
"""

from collections.abc import Iterator

from simoom.checks.built_in.converges.nodes import judge_nodes
from simoom.checks.built_in.converges.placements import judge_placements
from simoom.checks.built_in.converges.processes import judge_processes
from simoom.checks.built_in.converges.versions import judge_versions
from simoom.checks.findings import Finding
from simoom.checks.gaps import Gaps
from simoom.history.history import History


def converges(history: History) -> Iterator[Finding]:
    """Wanted work comes to run at its latest version, and the server knows what runs."""
    yield from judge_nodes(history)
    for job in history.jobs:
        yield from judge_placements(history, job)
        yield from judge_versions(history, job)
        yield from judge_processes(history, job)
    yield from history.view(Gaps).in_either()
