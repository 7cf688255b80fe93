"""Several drills together: how targets differ on one job, and which job fares worst."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from simoom.drill.plan import Drill
from simoom.drill.results import Result, Shown, cell_of, rank, time_shown, verdict_shown
from simoom.drill.table import fault_titles
from simoom.report.answers import Row, Table


class Drilled(NamedTuple):
    drill: Drill
    results: list[Result]


def differences(of_one_job: Sequence[Drilled]) -> Table:
    """Returns the cells that differ between targets. For `sim`, its open-bugs column counts."""
    rows = []
    titles = dict.fromkeys(title for drill, _ in of_one_job for title in fault_titles(drill))
    for title in titles:
        cells = [cell_of(results, title, drill.columns[-1]).shown for drill, results in of_one_job]
        for heading, texts in zip(Shown._fields, zip(*cells, strict=True), strict=True):
            if len(set(texts)) > 1:
                rows.append(Row([title, heading, *texts]))
    return Table(["fault", "differs in", *(drill.target for drill, _ in of_one_job)], rows)


def summary(drilled: Sequence[Drilled], unread: Iterable[Path]) -> Table:
    """A row for each job and target, the worst first."""
    rows = [Row([str(path), "", "unreadable", "", ""]) for path in unread]
    for drill, results in sorted(drilled, key=lambda each: _badness(each.results)):
        ending = min((result.ending for result in results), key=rank)
        measured = [result for result in _without_known_bugs(results) if result.survivors]
        worst = [_longest(measured, "outage"), _longest(measured, "overlap")]
        if any(result.fields["never_placed"] for result in results):
            worst = ["never placed", ""]
        rows.append(Row([str(drill.path), drill.target, verdict_shown(ending), *worst]))
    return Table(["job", "target", "verdict", "longest outage", "longest twice"], rows)


def _without_known_bugs(results: Sequence[Result]) -> Sequence[Result]:
    """Leaves out runs that met a known bug, which hits nearly every job alike."""
    return [result for result in results if result.ending != "known"] or results


def _badness(results: Sequence[Result]) -> tuple[float, ...]:
    endings = ("pass" if result.ending == "known" else result.ending for result in results)
    of_policy = _without_known_bugs(results)
    return (
        min(map(rank, endings)),
        all(result.fields["outage_ends"] for result in of_policy),
        not any(result.fields["only_if"] for result in of_policy),
        -max(result.outage for result in of_policy),
        -max(result.overlap for result in of_policy),
    )


def _longest(results: Sequence[Result], measure: str) -> str:
    worst = max(results, key=lambda result: getattr(result, measure), default=None)
    if worst is None or not getattr(worst, measure):
        return "" if worst is None else "-"
    shown = f"{time_shown(getattr(worst, measure))} ({worst.trial.fault.title})"
    conditions = (result.fields["only_if"] for result in results if measure == "outage")
    return shown + (", if it can move" if any(conditions) and worst.fields["outage_ends"] else "")
