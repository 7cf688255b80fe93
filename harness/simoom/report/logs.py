"""The machines' logs of a stored run, with each line put on the cluster's clock.

On `sim` a line starts with its cluster time. In a container it has the agent's time of day, so the
run's epoch is taken off, and whatever `shift_clock` had added by then.
"""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime
from math import inf
from pathlib import Path
from typing import NamedTuple

from simoom.history.history import History
from simoom.history.machines import Machine

_CLUSTER_TIME = re.compile(r" *([0-9]{1,9}\.[0-9]{6}) ")
_ISO = r"([0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9:.]{8,18}(?:Z|[+-][0-9]{2}:?[0-9]{2}))"
_TIME_OF_DAY = re.compile(rf" *{_ISO}:? ")
_JSON_TIME = re.compile(rf'"@timestamp": ?"{_ISO}"')
# Nomad prints this banner, with no time, before the first line of a new start.
_BANNER = re.compile(r"==> (WARNING|Loaded|No configuration|Starting)")
_DISORDER_SECONDS = 0.25  # Threads may write their lines a little out of order.


class LogLine(NamedTuple):
    at: float
    machine: str
    text: str
    has_time: bool  # If not, it has the time of the line that it belongs with.


class Logs(NamedTuple):
    lines: list[LogLine]  # Of all machines, oldest first.
    times_are_estimated: bool


class _Parsed(NamedTuple):
    text: str
    at: float | None = None
    unix: float | None = None


def read_logs(files: dict[str, Path], history: History, epoch: float | None) -> Logs:
    """`files` is by machine. Without an `epoch`, it is estimated from when the agents started."""
    parsed = {machine: _parse(path) for machine, path in files.items()}
    if epoch is None:
        epoch = history.epoch
    estimate = _estimated_epoch(parsed, history) if epoch is None else None
    lines = [
        line
        for machine, log in parsed.items()
        for line in _timed(log, history.machine(machine), epoch or estimate or 0.0)
    ]
    return Logs(sorted(lines, key=lambda line: line.at), estimate is not None)


def _parse(path: Path) -> list[_Parsed]:
    lines = path.read_text(encoding="utf-8-sig", errors="replace").split("\n")
    return [_parse_line(line) for line in lines if line.strip()]


def _parse_line(line: str) -> _Parsed:
    if found := _CLUSTER_TIME.match(line):
        return _Parsed(line[found.end() :], at=float(found[1]))
    leading = _TIME_OF_DAY.match(line)
    if found := leading or (_JSON_TIME.search(line) if line.startswith("{") else None):
        try:
            unix = datetime.fromisoformat(found[1]).timestamp()
        except ValueError:
            return _Parsed(line)
        return _Parsed(line[leading.end() :] if leading else line, unix=unix)
    return _Parsed(line)


def _estimated_epoch(logs: dict[str, list[_Parsed]], history: History) -> float | None:
    """An agent logs soon after it starts, so the quickest of them comes nearest to the truth."""
    estimates = []
    for machine, log in logs.items():
        first = next((line.unix for line in log if line.unix is not None), None)
        started = history.machine(machine).agent.when(lambda agent: agent.state == "up")
        if first is not None and started:
            estimates.append(first - started.at)
    return min(estimates, default=None)


def _timed(log: Sequence[_Parsed], machine: Machine, epoch: float) -> Iterator[LogLine]:
    """In the file's order, with times that never run backwards."""
    clock = _AgentClock(machine)
    latest = 0.0
    banner: list[str] = []
    for text, at, unix in log:
        if unix is not None:
            at = clock.cluster_time(unix - epoch, not_before=latest)
        if at is None and (banner or _BANNER.match(text)):
            banner.append(text)
            continue
        latest = max(latest, at or 0.0)
        yield from (LogLine(latest, machine.name, line, False) for line in banner)
        banner.clear()
        yield LogLine(latest, machine.name, text, at is not None)
    yield from (LogLine(latest, machine.name, line, False) for line in banner)


class _AgentClock:
    """Undoes the shifts of one agent's clock, for readings that are given in their order."""

    def __init__(self, machine: Machine) -> None:
        shifts = machine.clock.changes
        starts = [-inf, *(shift.earliest for shift in shifts)]
        ends = [*(shift.at for shift in shifts), inf]
        offsets = [0.0, *(shift.offset for shift in shifts)]
        self._periods = list(zip(starts, ends, offsets, strict=True))

    def cluster_time(self, reading: float, not_before: float) -> float:
        for position, (start, end, offset) in enumerate(self._periods):
            earliest = max(start, not_before) - _DISORDER_SECONDS
            if earliest <= reading - offset <= end + _DISORDER_SECONDS:
                del self._periods[:position]
                break
        return reading - self._periods[0][2]
