"""The index page: every run's verdict, the worst first, with a link to its timeline."""

import os
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from simoom.checks.known import on_nomad
from simoom.engine.folder import HISTORY_FILE
from simoom.report.collection import Collection
from simoom.report.pages import write_page
from simoom.report.stored import ENDINGS, TIMELINE_FILE, Summary, saved_scenario
from simoom.report.text import problem_lines, set_aside_summary

INDEX_FILE = "index.html"


@dataclass(frozen=True)
class _Entry:
    summary: Summary
    links: dict[str, str]

    @property
    def finished(self) -> str:
        return time.strftime("%Y-%m-%d %H:%M", time.localtime(self.summary.finished_at))

    @property
    def findings(self) -> list[str]:
        """A line for each violated check, or else the reason for the verdict; then the rest."""
        judgement = self.summary.judgement
        lines: dict[str, str] = {}
        for found in judgement.violations:
            line = f"{found.check} at {found.finding.at:.1f}s: {found.finding.message}"
            lines.setdefault(found.check, line)
        reason = self.summary.test_failure or judgement.reason
        told = [*lines.values(), reason, *problem_lines(judgement)]
        if judgement.set_aside:
            told.append(set_aside_summary(judgement))
        return [text.partition("\n")[0] for text in told if text]


def write_index(results: Path, collection: Collection, allure_page: Path | None) -> Path:
    entries = [_entry(results, *run) for run in collection.summaries.items()]
    entries.sort(key=lambda entry: entry.summary.finished_at)
    latest = {entry.summary.case: entry for entry in entries}
    earlier = [entry for entry in entries if latest[entry.summary.case] is not entry]
    counts = Counter(entry.summary.ending for entry in latest.values())
    write_page(
        results / INDEX_FILE,
        "index.html",
        latest=sorted(latest.values(), key=_worst_first),
        earlier=sorted(earlier, key=_worst_first),
        changed=sum(
            old.summary.ending != latest[old.summary.case].summary.ending for old in earlier
        ),
        counts={ending: counts[ending] for ending in ENDINGS if counts[ending]},
        answers=sorted(collection.answers, key=lambda answer: list(ENDINGS).index(answer.ending)),
        timeline_of=lambda folder: "./" + quote(os.fsencode(Path(folder, TIMELINE_FILE))),
        problems=collection.problems,
        allure_link=_link(results, allure_page) if allure_page else None,
        tested_nomad=any(on_nomad(entry.summary.header) for entry in entries),
    )
    return results / INDEX_FILE


def _entry(results: Path, folder: Path, summary: Summary) -> _Entry:
    files = {
        "timeline": folder / TIMELINE_FILE,
        "history": folder / HISTORY_FILE,
        "scenario": saved_scenario(folder, summary.header),
    }
    return _Entry(summary, {name: _link(results, path) for name, path in files.items() if path})


def _link(results: Path, path: Path) -> str:
    return quote(os.fsencode(path.relative_to(results)))


def _worst_first(entry: _Entry) -> tuple[int, str, str, int]:
    summary = entry.summary
    rank = list(ENDINGS).index(summary.ending)
    return rank, summary.name, summary.header.target, summary.header.seed
