"""The index page: every run's verdict, the worst first, with links to its pages."""

import time
from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from simoom.checks.known import on_nomad
from simoom.engine.folder import HISTORY_FILE
from simoom.errors import BadInput
from simoom.history.file import read_history
from simoom.report.allure.program import REPORT_FOLDER, report_opens_from_disk
from simoom.report.collection import Collection, collect_judged, walk
from simoom.report.comparison.choice import runs_to_compare
from simoom.report.comparison.page import compare, comparison_path, write_comparison
from simoom.report.index_notice import announce_run, is_foreign_index
from simoom.report.pages import link, write_page
from simoom.report.publish import logging_write_errors
from simoom.report.stored import (
    ENDINGS,
    INDEX_FILE,
    LOGS_FILE,
    TIMELINE_FILE,
    StoredRun,
    Summary,
    saved_scenario,
)
from simoom.report.text import problem_lines, set_aside_summary

# A short command must not wait long for the index of a large folder, which keeps its notices.
MOST_FOLDERS_REFRESHED = 3000


@dataclass(frozen=True)
class _Entry:
    summary: Summary
    links: dict[str, str]
    comparisons: dict[str, str]  # Links, by what the other run was.

    @property
    def finished(self) -> str:
        return _local_time(self.summary.finished_at)

    @property
    def findings(self) -> list[str]:
        """A line for each violated check, or else the reason for the verdict; then the rest."""
        judgement = self.summary.judgement
        counts = Counter(found.check for found in judgement.violations)
        lines: dict[str, str] = {}
        for found in judgement.violations:
            count = f" ({counts[found.check]} times), first" if counts[found.check] > 1 else ""
            line = f"{found.check}{count} at {found.finding.at:.1f}s: {found.finding.message}"
            lines.setdefault(found.check, line)
        reason = self.summary.test_failure or judgement.reason
        texts = [*lines.values(), reason, *problem_lines(judgement)]
        if judgement.set_aside:
            texts.append(set_aside_summary(judgement))
        return [text.partition("\n")[0] for text in texts if text]


def refresh_index(results: Path) -> None:
    """For the end of a command that made runs. A failure here changes no exit code."""
    with logging_write_errors(f"the index in {results}"):
        found = list(islice(walk(results), MOST_FOLDERS_REFRESHED + 1))
        if len(found) <= MOST_FOLDERS_REFRESHED and not is_foreign_index(results):
            collection = collect_judged(results, [folder for folder, is_run in found if is_run])
            if collection.summaries or collection.answers:
                write_index(results, collection)


def write_index(results: Path, collection: Collection) -> Path:
    comparisons = _write_comparisons(results, collection)
    entries = [
        _Entry(summary, _links(results, folder, summary), comparisons[folder])
        for folder, summary in collection.summaries.items()
    ]
    entries.sort(key=lambda entry: entry.summary.finished_at)
    latest = {entry.summary.case: entry for entry in entries}
    earlier = [entry for entry in entries if latest[entry.summary.case] is not entry]
    counts = Counter(entry.summary.ending for entry in latest.values())
    allure = results / REPORT_FOLDER / "index.html"
    built_at = allure.stat().st_mtime if report_opens_from_disk(allure) else None
    write_page(
        results / INDEX_FILE,
        "index.html",
        folder=results.resolve().name,
        written=_local_time(time.time()),
        latest=sorted(latest.values(), key=_worst_first),
        earlier=sorted(earlier, key=_worst_first),
        changed=sum(
            old.summary.ending != latest[old.summary.case].summary.ending for old in earlier
        ),
        counts={ending: counts[ending] for ending in ENDINGS if counts[ending]},
        answers=sorted(collection.answers, key=lambda answer: list(ENDINGS).index(answer.ending)),
        timeline_of=lambda folder: "./" + link(results, results / folder / TIMELINE_FILE),
        problems=collection.problems,
        unjudged=len(collection.unjudged),
        allure_link=link(results, allure) if built_at else None,
        not_in_allure=sum(entry.summary.finished_at > built_at for entry in entries if built_at),
        tested_nomad=any(on_nomad(entry.summary.header) for entry in entries),
    )
    _announce_latecomers(results, collection)
    return results / INDEX_FILE


def _announce_latecomers(results: Path, collection: Collection) -> None:
    """Another process may have added its notice to the page that has just been replaced."""
    late = [run for run, is_run in walk(results) if is_run and run not in collection.summaries]
    for folder, summary in collect_judged(results, late).summaries.items():
        announce_run(results, folder, summary)


def _write_comparisons(results: Path, collection: Collection) -> dict[Path, dict[str, str]]:
    """Returns each run's links to them."""
    links: dict[Path, dict[str, str]] = defaultdict(dict)
    for folders in runs_to_compare(collection.summaries):
        runs = [(folder, collection.summaries[folder]) for folder in folders]
        path = comparison_path(results, runs[1][1].name, folders)
        newest = max(summary.finished_at for _, summary in runs)
        try:
            if not path.exists() or path.stat().st_mtime < newest:
                stored = (StoredRun(s, read_history(run / HISTORY_FILE), run) for run, s in runs)
                write_comparison(path, compare(*stored))
        except BadInput as error:
            collection.problems.append(str(error))
            continue
        for (folder, summary), (_, other) in zip(runs, reversed(runs), strict=True):
            links[folder][_what_differs(other, summary)] = link(results, path)
    return links


def _what_differs(other: Summary, summary: Summary) -> str:
    """Such as `the pass on nomad:1.9.7`."""
    theirs, ours = other.header, summary.header
    noun = {"inconclusive": "inconclusive run", "test-failed": "failed test"}.get(other.ending)
    words = [f"the {noun or ENDINGS[other.ending].lower()}"]
    if theirs.target != ours.target:
        words.append(f"on {theirs.target}")
    if theirs.defects != ours.defects:
        words.append(f"with {', '.join(theirs.defects) or 'no defect'}")
    if theirs.seed != ours.seed:
        words.append(f"of seed {theirs.seed}")
    return " ".join(words)


def _links(results: Path, folder: Path, summary: Summary) -> dict[str, str]:
    files = {
        "timeline": folder / TIMELINE_FILE,
        "logs": folder / LOGS_FILE if (folder / LOGS_FILE).exists() else None,
        "history": folder / HISTORY_FILE,
        "scenario": saved_scenario(folder, summary.header),
    }
    return {name: link(results, path) for name, path in files.items() if path}


def _local_time(unix: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(unix))


def _worst_first(entry: _Entry) -> tuple[int, str, str, int]:
    summary = entry.summary
    rank = list(ENDINGS).index(summary.ending)
    return rank, summary.name, summary.header.target, summary.header.seed
