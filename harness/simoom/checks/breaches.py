"""Turning an event that has no permit into a finding, and many findings into one verdict."""

from collections.abc import Collection, Iterable, Iterator

from simoom.checks import stories
from simoom.checks.findings import Finding, Held, Undecided, Violated
from simoom.checks.gaps import Gaps, doubt
from simoom.checks.rules import Rule
from simoom.history.history import History
from simoom.history.objects import Alloc, Job
from simoom.history.records import Record


def breach(
    history: History,
    rule: Rule,
    claim: str,
    event: Record,
    *lines: stories.Line | None,
    of: Alloc | Job | None = None,
    since: float | None = None,
    nodes: Collection[str] = (),
    lateness_excuses: bool = False,
) -> Violated | Undecided:
    """Returns a violation, or a doubt if the permit could lie in a gap from `since` on.

    Overload only ever makes things late. It is a doubt only where something that came late, such
    as a heartbeat, would have been a permit.
    """
    job = of.job if isinstance(of, Alloc) else of
    start = event.earliest if since is None else min(since, event.earliest)
    nodes = (of.node, *nodes) if isinstance(of, Alloc) else nodes
    allocs = (of.id,) if isinstance(of, Alloc) else ()
    gaps = history.view(Gaps)
    if gap := gaps.over(
        start, event.at, job.id if job else None, nodes, or_overload=lateness_excuses
    ):
        return doubt(gap, claim, event.at, *allocs)
    job_id, node = job.id if job else None, next(iter(nodes), None)
    return Violated(event.at, claim, stories.story(*lines), rule.promise, allocs, job_id, node)


def verdict_on(subject: object, findings: Iterable[Finding | None]) -> Iterator[Finding]:
    """Yields the subject's violations, or else its doubts, or else that it held.

    No violation is left out for coming second, or a known bug could hide a new one.
    """
    violations: dict[object, Finding] = {}
    doubts: list[Finding] = []
    for finding in findings:
        if isinstance(finding, Violated):
            violations.setdefault((finding.at, finding.promise, finding.allocs), finding)
        elif isinstance(finding, Undecided):
            doubts.append(finding)
    yield from violations.values() or doubts or [Held(str(subject))]
