"""Many runs at a glance: a table of scenarios by targets."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from rich.cells import cell_len

from simoom.checks.findings import Verdict
from simoom.printable import printable

_WITHOUT_VERDICT: tuple[Verdict, ...] = ("inconclusive", "unsupported", "error")


@dataclass
class Cell:
    """The runs of one scenario on one target."""

    verdicts: Counter[Verdict] = field(default_factory=Counter)
    known: int = 0

    def add(self, verdict: Verdict, *, known: bool) -> None:
        self.verdicts[verdict] += 1
        self.known += known

    def __str__(self) -> str:
        runs, violations = self.verdicts.total(), self.verdicts["violation"]
        known = ""
        if self.known:
            known = " (known)" if self.known == violations else f" ({self.known} known)"
        if runs == 0:
            return "not run"
        if runs == 1:
            return next(self.verdicts.elements()) + known
        parts = [f"{count} {name}" for name in _WITHOUT_VERDICT if (count := self.verdicts[name])]
        # With no verdict at all, "0/5" would read as five passes.
        if violations or self.verdicts["pass"]:
            parts.insert(0, f"{violations}/{runs} violated{known}")
        return ", ".join(parts)


def matrix(cells: Mapping[tuple[str, str], Cell]) -> str:
    """`cells` is keyed by scenario and target."""
    scenarios = dict.fromkeys(scenario for scenario, _ in cells)
    targets = dict.fromkeys(target for _, target in cells)
    rows = [
        [scenario, *(str(cells.get((scenario, target), Cell())) for target in targets)]
        for scenario in scenarios
    ]
    return columns([["scenario", *targets], *rows])


def columns(rows: Sequence[Sequence[str]]) -> str:
    """Aligned, and never wrapped or cut, so that it can be pasted into a bug report."""
    table = [[printable(text) for text in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*table, strict=True)]
    return "\n".join(
        "  ".join(
            text + " " * (width - cell_len(text)) for text, width in zip(row, widths, strict=True)
        ).rstrip()
        for row in table
    )
