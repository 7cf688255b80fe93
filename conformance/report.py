"""The table, what went wrong, and the figure."""

from collections import Counter
from collections.abc import Iterator, Sequence
from textwrap import indent

from conformance.cases import ROWS
from conformance.comparison import Comparison
from conformance.outcome import NoVerdict, Outcome
from simoom.printable import printable
from simoom.report.matrix import columns


def report(comparisons: Sequence[Comparison], targets: Sequence[str]) -> str:
    failures = (_failure(comparison) for comparison in comparisons if comparison.problems)
    return "\n\n".join([_table(comparisons, targets), *failures, _figure(comparisons, targets)])


def _table(comparisons: Sequence[Comparison], targets: Sequence[str]) -> str:
    rows = [
        [
            each.case.name,
            *map(_cell, map(each.outcomes.get, targets)),
            each.result,
            " ".join(each.case.rows),
        ]
        for each in comparisons
    ]
    return columns([["scenario", *targets, "outcome", "rows"], *rows])


def _cell(outcome: Outcome | NoVerdict | None) -> str:
    if outcome is None:
        return "unsupported"
    if isinstance(outcome, NoVerdict):
        return "no verdict"
    if not outcome.violated:
        return "pass"
    return "violation (known)" if outcome.known else "violation"


def _failure(comparison: Comparison) -> str:
    def lines() -> Iterator[str]:
        for problem in comparison.problems:
            yield f"{comparison.case.name}: {printable(problem.headline)}"
            if problem.chains:
                yield indent(columns(problem.chains), "  ")

    return "\n".join(lines())


def _figure(comparisons: Sequence[Comparison], targets: Sequence[str]) -> str:
    results = Counter(comparison.result for comparison in comparisons)
    covered = {row for each in comparisons if not each.problems for row in each.case.rows}
    return (
        f"{results['same']} of {len(comparisons)} scenarios have the same outcome on "
        f"{', '.join(targets)}. "
        f"Deliberate differences: {results['deliberate']}. Failed: {results['FAILED']}. "
        f"Rows covered: {len(covered)} of {len(ROWS)}."
    )
