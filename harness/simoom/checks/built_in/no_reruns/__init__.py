"""Work that is over stays over: a report sent twice, or a payment made twice, cannot be undone."""

from collections.abc import Iterator

from simoom.checks.breaches import verdict_on
from simoom.checks.built_in.no_reruns.finished import again_in_a_new_alloc, again_in_one_alloc
from simoom.checks.built_in.no_reruns.given_up import again_after_giving_up
from simoom.checks.built_in.no_reruns.terminal import start_after_the_end
from simoom.checks.findings import Finding
from simoom.checks.gaps import Gaps
from simoom.history.history import History


def no_reruns(history: History) -> Iterator[Finding]:
    """A terminal alloc starts nothing, and finished batch work does not run again."""
    for alloc in history.allocs.values():
        findings = start_after_the_end(history, alloc), again_in_one_alloc(history, alloc)
        if any(findings):
            yield from verdict_on(alloc, findings)
    for job in history.jobs:
        if job.is_batch:
            for slot in job.slots.values():
                yield from again_in_a_new_alloc(history, slot)
                yield from again_after_giving_up(history, job, slot)
    yield from history.view(Gaps).in_either()
