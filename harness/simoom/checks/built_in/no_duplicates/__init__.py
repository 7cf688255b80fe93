"""Two processes doing one piece of work.

Some overlap is what a job asks for: a replacement runs beside an original that is out of reach.
So there are three cases. On one machine nothing excuses it. Across machines, `replace = false` and
`stop_on_client_after` promise none. Otherwise it is wrong once the scheduler could have ended it.
"""

from collections.abc import Iterator
from itertools import chain

from simoom.checks.breaches import verdict_on
from simoom.checks.built_in.no_duplicates.copies import beyond_count, lasting_duplicates
from simoom.checks.built_in.no_duplicates.starts import early_starts
from simoom.checks.findings import Finding, Held, Violated
from simoom.checks.gaps import Gaps
from simoom.history.history import History
from simoom.history.runs import Run
from simoom.history.spans import INSTANT, crowded

Work = tuple[str, str, str]  # The job, the name and, for a job on every node, the machine.


def no_duplicates(history: History) -> Iterator[Finding]:
    """No work runs twice at once, beyond what its job allows."""
    per_node = {job.id for job in history.jobs if job.per_node}
    work: dict[Work, list[Run]] = {}
    for run in history.runs:
        machine = run.node if run.job in per_node else ""
        work.setdefault((run.job, run.name, machine), []).append(run)

    doubled: set[str] = set()
    for (_, name, _), runs in work.items():
        if not crowded([(run.started.earliest, run.gone_by + INSTANT) for run in runs], 1):
            yield Held(name)
            continue
        for finding in verdict_on(
            name, chain(early_starts(history, runs), lasting_duplicates(history, runs))
        ):
            yield finding
            if isinstance(finding, Violated):
                doubled.update(finding.allocs)
    for job in history.jobs:
        for group in () if job.per_node else job.groups:
            for finding in beyond_count(history, job, group):
                if not isinstance(finding, Violated):
                    yield finding
                elif doubled.isdisjoint(finding.allocs):  # Or it would say the same again.
                    doubled.update(finding.allocs)
                    yield finding
    yield from history.view(Gaps).in_either()
