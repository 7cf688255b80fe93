"""What must happen, and by when.

An obligation is the set of moments at which it stood unmet: from its cause until what it asks for
has happened, less whatever suspends it. It is broken once such a stretch outlasts a grace.
"""

from collections.abc import Callable, Collection, Iterable

from simoom.checks import stories
from simoom.checks.facts.contact import LEADER
from simoom.checks.findings import Undecided, Violated
from simoom.checks.graces import GRACE, Graces, Overdue
from simoom.checks.rules import Rule
from simoom.history.history import History
from simoom.history.objects import Alloc, Job
from simoom.history.spans import Span, Spans

Telling = Callable[[Overdue], Iterable[stories.Line | None]]


def demand(
    history: History,
    rule: Rule,
    claim: str,
    unmet: Iterable[Span],
    told: tuple[str, str] | Telling,
    *,
    of: Alloc | Job | None = None,
    node: str = LEADER,
    seconds: float = GRACE,
    nodes: Collection[str] = (),
    clock: Spans | None = None,
) -> Violated | Undecided | None:
    """Returns a violation if a stretch of `unmet` outlasts a grace, or a doubt, or None.

    The grace runs while `node` is in touch, or else during `clock`.

    `told` gives the story: words for the stretch's start and for its deadline, or all its lines.
    """
    job = of.job if isinstance(of, Alloc) else of
    if job and rule.needs_an_eval and job.kind in history.header.settings.unscheduled:
        return None
    overdue = history.view(Graces).overdue(
        node, unmet, seconds, claim, job=job.id if job else None, nodes=nodes, clock=clock
    )
    if not isinstance(overdue, Overdue):
        # A history of format 1 was not recorded on for the obligations that came after it.
        is_moot = overdue and overdue.until and history.header.format < rule.format
        return None if is_moot else overdue
    lines = zip(overdue, told, strict=True) if isinstance(told, tuple) else told(overdue)
    allocs = (of.id,) if isinstance(of, Alloc) else ()
    job_id, machine = job.id if job else None, next(iter(nodes), None) if node == LEADER else node
    return Violated(
        overdue.due, claim, stories.story(*lines), rule.promise, allocs, job_id, machine
    )
