"""The lines of each machine's log that a report quotes."""

import re
from collections.abc import Sequence

from simoom.report.issue.failure import Failure
from simoom.report.logs import LogLine, read_logs
from simoom.report.stored import logs_of

_MOST_LINES = 40  # Of each machine.
_LONGEST_LINE = 500
_AFTERMATH_SECONDS = 3.0
_GO_CRASH = re.compile(r"panic: |fatal error: ")


def log_excerpts(failure: Failure) -> dict[str, str]:
    """By machine: the last lines up to the violation that are about its allocs or its machine."""
    history, finding = failure.history, failure.finding
    logs = read_logs(logs_of(failure.folder, history), history, failure.epoch)
    about: dict[str, list[LogLine]] = {machine: [] for machine in history.machines}
    for line in logs.lines:
        names_an_alloc = any(id in line.text for id in finding.allocs)
        is_wanted = names_an_alloc if finding.allocs else line.machine == finding.node
        if is_wanted and line.at <= finding.at + _AFTERMATH_SECONDS:
            about[line.machine].append(line)
    return {
        machine: "\n".join(map(_quoted, _most_telling(lines)))
        for machine, lines in about.items()
        if lines
    }


def _most_telling(lines: Sequence[LogLine]) -> Sequence[LogLine]:
    """A crash prints hundreds of lines, and its cause is in the first."""
    crashes = [place for place, line in enumerate(lines) if _GO_CRASH.match(line.text)]
    return lines[crashes[-1] :][:_MOST_LINES] if crashes else lines[-_MOST_LINES:]


def _quoted(line: LogLine) -> str:
    text = line.text.expandtabs(4)[:_LONGEST_LINE]
    return f"{line.at:7.3f}s {text}" if line.has_time else text
