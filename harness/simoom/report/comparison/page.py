"""A comparison of two stored runs, as a page and in plain text."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from simoom.engine.folder import file_name
from simoom.printable import printable
from simoom.report.comparison.events import STEPS, VIOLATIONS, events_of
from simoom.report.comparison.matching import Pair, pair_events
from simoom.report.pages import link, run_title, write_page
from simoom.report.stored import (
    ENDINGS,
    INDEX_FILE,
    LOGS_FILE,
    TIMELINE_FILE,
    StoredRun,
)
from simoom.report.violations import job_of

COMPARISONS_FOLDER = "comparisons"

_MOST_ROWS = 5000
_LONGEST_STEM = 40


class FirstDifference(NamedTuple):
    job: str | None  # None for the first of all.
    pairs: list[Pair]

    @property
    def caption(self) -> str:
        return (
            f"First difference in {self.job}, which has a violation"
            if self.job
            else "First difference"
        )


@dataclass(frozen=True)
class Comparison:
    runs: tuple[StoredRun, StoredRun]
    pairs: list[Pair]

    @property
    def differences(self) -> list[Pair]:
        return [pair for pair in self.pairs if pair.differs]

    @property
    def caveat(self) -> str | None:
        """One run may have ended early, but up to there the steps should be the same."""
        steps = (
            [
                step.started.text
                for step in run.history.steps
                if step.started.parent is None and not step.started.closing
            ]
            for run in self.runs
        )
        if all(ours == theirs for ours, theirs in zip(*steps, strict=False)):
            return None
        return "These runs took different steps, so a difference need not be the scheduler's."

    @property
    def first_differences(self) -> list[FirstDifference]:
        """The very first, and the first in each job that a violation is about."""
        differences = self.differences
        firsts = [FirstDifference(None, _with_counterpart(differences))] if differences else []
        jobs = (
            job_of(found.finding, run.history)
            for run in self.runs
            for found in run.summary.judgement.violations
        )
        for job in filter(None, dict.fromkeys(jobs)):
            of_job = [pair for pair in differences if pair.event.job == job]
            if of_job and of_job[0] is not differences[0]:
                firsts.append(FirstDifference(job, _with_counterpart(of_job)))
        return firsts


def _with_counterpart(differences: list[Pair]) -> list[Pair]:
    """The first, and what the other run did to that job instead during the same step."""
    first = differences[0]
    for other in differences:
        is_alike = (other.event.job, other.event.step) == (first.event.job, first.event.step)
        if is_alike and other.only_in != first.only_in and other.other_at is None:
            return [first, other]
    return [first]


def compare(left: StoredRun, right: StoredRun) -> Comparison:
    events = [events_of(run.history, run.summary.judgement) for run in (left, right)]
    return Comparison((left, right), pair_events(*events))


def comparison_path(results: Path, name: str, folders: Iterable[Path]) -> Path:
    """One page for each pair of run folders, called after their scenario."""
    key = hashlib.sha256(b"\n".join(os.fsencode(os.path.relpath(run, results)) for run in folders))
    stem = file_name(name[:_LONGEST_STEM])
    return results / COMPARISONS_FOLDER / f"{stem}-{key.hexdigest()[:12]}.html"


def write_comparison(path: Path, comparison: Comparison, *, links_to_index: bool = True) -> None:
    sides = []
    for run in comparison.runs:
        assert run.folder is not None
        logs = run.folder / LOGS_FILE
        sides.append(
            {
                "summary": run.summary,
                "title": run_title(run.summary, run.folder),
                "timeline": link(path.parent, run.folder / TIMELINE_FILE),
                "logs": link(path.parent, logs) if logs.exists() else None,
            }
        )
    firsts = comparison.first_differences
    pairs = comparison.pairs
    if len(pairs) > _MOST_ROWS:
        kept = {*comparison.differences[:_MOST_ROWS], *(first.pairs[0] for first in firsts)}
        pairs = [pair for pair in pairs if pair in kept or pair.event.subject.kind == STEPS]
    index = path.parent.parent / INDEX_FILE
    path.parent.mkdir(exist_ok=True)
    write_page(
        path,
        "comparison.html",
        sides=sides,
        pairs=pairs,
        left_out=len(comparison.pairs) - len(pairs),
        differences=len(comparison.differences),
        firsts=firsts,
        caveat=comparison.caveat,
        jobs=sorted({pair.event.job for pair in pairs if pair.event.job}),
        styles={STEPS: "step", VIOLATIONS: "alarm"},
        index_link=link(path.parent, index) if links_to_index else None,
    )


def comparison_lines(comparison: Comparison) -> Iterator[str]:
    for letter, run in zip("AB", comparison.runs, strict=True):
        assert run.folder is not None
        yield printable(
            f"{letter}: {run_title(run.summary, run.folder)}: {ENDINGS[run.summary.ending]}"
        )
    if comparison.caveat:
        yield comparison.caveat
    for first in comparison.first_differences:
        yield printable(f"{first.caption}:")
        for pair in first.pairs:
            yield printable(f"  {pair.description}")
    differing, total = len(comparison.differences), len(comparison.pairs)
    yield f"{differing} of {total} events differ." if differing else f"All {total} events agree."
