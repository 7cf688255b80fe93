"""One page with the logs of all machines in time order, among the steps and the violations."""

from collections import Counter
from collections.abc import Iterator, Sequence
from heapq import nsmallest
from html import escape
from pathlib import Path

from markupsafe import Markup

from simoom.printable import printable
from simoom.report.logs import LogLine, read_logs
from simoom.report.pages import run_title, write_page
from simoom.report.stored import LOGS_FILE, StoredRun, logs_of
from simoom.report.violations import violations_shown

MOST_LINES = 20_000  # A browser takes about a second to lay out so many.
_LONGEST_LINE = 2000
_STYLES = {"[DEBUG]": "debug", "[TRACE]": "debug", "[WARN] ": "warn", "[ERROR]": "error"}


def write_log_page(run: StoredRun, folder: Path, index_link: str | None) -> None:
    """Writes nothing if the run has no logs."""
    files = logs_of(folder, run.history)
    if not files:
        return
    logs = read_logs(files, run.history, run.summary.epoch)
    moments = [found.finding.at for found in violations_shown(run.summary.judgement)]
    lines = _nearest(logs.lines, moments or [run.history.ends_at])
    left_out = Counter(line.machine for line in logs.lines)
    left_out.subtract(line.machine for line in lines)
    rows = [*_step_rows(run), *map(_log_row, lines), *_violation_rows(run)]
    rows.sort(key=lambda row: row[0])
    write_page(
        folder / LOGS_FILE,
        "logs.html",
        title=run_title(run.summary, folder),
        summary=run.summary,
        index_link=index_link,
        files={machine: path.name for machine, path in files.items()},
        left_out=+left_out,
        times_are_estimated=logs.times_are_estimated,
        rows=Markup("\n".join(html for _, html in rows)),
    )


def _nearest(lines: list[LogLine], moments: Sequence[float]) -> list[LogLine]:
    if len(lines) <= MOST_LINES:
        return lines

    def distance(position: int) -> float:
        return min(abs(lines[position].at - moment) for moment in moments)

    return [lines[place] for place in sorted(nsmallest(MOST_LINES, range(len(lines)), distance))]


def _log_row(line: LogLine) -> tuple[float, str]:
    text = line.text.expandtabs(4)
    if len(text) > _LONGEST_LINE:
        text = f"{text[:_LONGEST_LINE]}…"
    return _row(line.at, _STYLES.get(text[:7], ""), line.machine, text, has_time=line.has_time)


def _step_rows(run: StoredRun) -> Iterator[tuple[float, str]]:
    for step in run.history.steps:
        yield _row(step.started.at, "mark", f"step {step.started.step}", step.started.text)


def _violation_rows(run: StoredRun) -> Iterator[tuple[float, str]]:
    for number, found in enumerate(violations_shown(run.summary.judgement), 1):
        text = f"{found.check}: {found.finding.message}"
        yield _row(found.finding.at, "mark alarm", f"violation {number}", text)


def _row(at: float, style: str, who: str, text: str, *, has_time: bool = True) -> tuple[float, str]:
    """Built without the template, which would take several times as long over so many."""
    time = f"{at:.3f}s" if has_time else ""
    cells = f"<i>{time}</i> <b>{escape(who)}</b> <span>{escape(printable(text))}</span>"
    return at, f'<div class="{style}" data-at="{at:.6f}">{cells}</div>'
