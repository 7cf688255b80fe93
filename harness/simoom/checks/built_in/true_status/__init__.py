"""Operators, autoscalers and the scheduler itself act on statuses, so each must be true."""

from collections.abc import Iterator
from itertools import chain

from simoom.checks.breaches import verdict_on
from simoom.checks.built_in.true_status.endings import untrue_endings
from simoom.checks.built_in.true_status.exits import untrue_exits
from simoom.checks.built_in.true_status.jobs import untrue_job_status
from simoom.checks.built_in.true_status.lags import lagging_statuses, lagging_tasks
from simoom.checks.built_in.true_status.services import untrue_services
from simoom.checks.findings import Finding
from simoom.checks.gaps import Gaps
from simoom.history.history import History


def true_status(history: History) -> Iterator[Finding]:
    """What the server says of an alloc, a task or a job is what happened."""
    lagging = history.view(lagging_statuses)
    for job in history.jobs:
        yield from verdict_on(job.id, untrue_job_status(history, job))
        for alloc in job.allocs:
            findings = [*untrue_endings(history, job, alloc), *untrue_exits(history, alloc)]
            findings += lagging.get(alloc, ())
            services = untrue_services(history, alloc)
            yield from verdict_on(alloc, chain(findings or lagging_tasks(history, alloc), services))
    yield from history.view(Gaps).in_either()
