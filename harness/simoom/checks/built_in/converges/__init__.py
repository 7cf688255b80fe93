"""Whether wanted work comes to run, at its latest version.

That takes a chain of obligations, and each is judged by itself with a grace of its own, so that a
finding names who is late: the server notices a node leave or return (`nodes`) and places what is
missing (`placements`); the agent starts what it is given (`processes`). The two last links, that an
update reaches every alloc and that the server knows what runs, are promises of other checks too.
"""

from collections.abc import Iterator

from simoom.checks.breaches import verdict_on
from simoom.checks.built_in.converges.nodes import judge_nodes
from simoom.checks.built_in.converges.placements import judge_placements
from simoom.checks.built_in.converges.processes import idle_tasks
from simoom.checks.built_in.rollout_policy.outdated import outdated_processes
from simoom.checks.built_in.true_status.lags import lagging_statuses
from simoom.checks.findings import Finding
from simoom.checks.gaps import Gaps
from simoom.history.history import History


def converges(history: History) -> Iterator[Finding]:
    """Wanted work comes to run at its latest version, and the server knows what runs."""
    yield from judge_nodes(history)
    lagging = history.view(lagging_statuses)
    for job in history.jobs:
        if not job.is_template:
            yield from judge_placements(history, job)
        yield from history.view(outdated_processes).get(job, ())
        for alloc in job.allocs:
            yield from verdict_on(alloc, [*idle_tasks(history, alloc), *lagging.get(alloc, ())])
    yield from history.view(Gaps).in_either()
