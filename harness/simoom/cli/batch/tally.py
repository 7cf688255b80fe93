"""Reporting a batch: each outcome as it comes, and then the whole."""

from collections import Counter
from collections.abc import Iterable

from simoom.cli.batch.runs import Outcome, Run
from simoom.cli.exits import exit_code
from simoom.cli.output import complain, show, show_json, show_run
from simoom.report.matrix import Cell, matrix

_MOST_SEEDS_LISTED = 20


class Tally:
    """Of the seeds with the same verdict and violated checks, it prints only the first in full."""

    def __init__(self, firsts: Iterable[Run], *, as_json: bool) -> None:
        self._as_json = as_json
        self._cells = {(run.label, run.options.target): Cell() for run in firsts}
        self._seeds_by_ending: dict[tuple[str, str, str], list[int]] = {}
        self._counted: set[str] = set()

    def add(self, run: Run, outcome: Outcome) -> None:
        self._cells[run.label, run.options.target].add(outcome.verdict, known=outcome.known)
        if run.by_name or outcome.verdict != "unsupported":
            self._counted.add(outcome.verdict)
        if self._as_json:
            show_json(outcome.fields)
        if not self._as_json and not outcome.failed_to_start:
            self._show_if_new(run, outcome)
        elif outcome.kept:
            complain(outcome.kept)

    def sum_up(self) -> None:
        verdicts = sum((cell.verdicts for cell in self._cells.values()), Counter[str]())
        if verdicts.total() < 2 or not self._seeds_by_ending:
            return
        show()
        recurring = [
            f"{label} on {target}: {ending} with seeds {_listed(seeds)}\n"
            for (label, target, ending), seeds in self._seeds_by_ending.items()
            if ending != "pass" and len(seeds) > 1
        ]
        if recurring:
            show("".join(recurring))
        show(matrix(self._cells))
        counts = ", ".join(f"{count} {verdict}" for verdict, count in verdicts.most_common())
        show(f"\n{verdicts.total()} runs: {counts}")

    @property
    def exit_code(self) -> int:
        return exit_code(self._counted)

    def _show_if_new(self, run: Run, outcome: Outcome) -> None:
        ending: str = outcome.verdict
        if outcome.violated:
            ending += f" of {', '.join(outcome.violated)}"
        first_of_all = not self._seeds_by_ending
        seeds = self._seeds_by_ending.setdefault((run.label, run.options.target, ending), [])
        seeds.append(run.options.seed)
        if len(seeds) == 1 or outcome.kept:
            if not first_of_all:
                show()
            show_run(outcome.text, outcome.verdict)


def _listed(seeds: list[int]) -> str:
    more = ", ..." if len(seeds) > _MOST_SEEDS_LISTED else ""
    return ", ".join(map(str, seeds[:_MOST_SEEDS_LISTED])) + more
