"""A node's allocs: the processes that really ran, and under them what the server believed."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from simoom.history.children import name_as_submitted, submitted_as
from simoom.history.history import History
from simoom.history.objects import Alloc
from simoom.history.records import AllocChanged, ServiceChanged
from simoom.history.runs import Run
from simoom.history.series import Series
from simoom.report.timeline.shapes import Bar, Block, Row, pack, period, stretches

_TERMINAL = ("complete", "failed", "lost")


@dataclass
class _Stay:
    """One alloc on one node. Either side may be missing, and that is worth seeing."""

    id: str
    alloc: Alloc | None = None
    runs: list[Run] = field(default_factory=list)
    services: list[Series[ServiceChanged]] = field(default_factory=list)

    def extent(self) -> tuple[float, float]:
        moments = [at for run in self.runs for at in (run.start, run.gone_by)]
        if self.alloc:
            last, removed = self.alloc.last, self.alloc.removed
            gone = removed.at if removed else float("inf")
            over = self.alloc.when(lambda change: change.status in _TERMINAL)
            moments += [self.alloc.first.at, over.at if over and last.status in _TERMINAL else gone]
        return min(moments), max(moments)


def alloc_blocks(history: History, involved: Collection[str], end: float) -> dict[str, list[Block]]:
    """By node. Allocs of one name, a job's children's too, share a block unless they overlap."""
    stays: dict[tuple[str, str, str], dict[str, _Stay]] = defaultdict(dict)
    for id, alloc in history.allocs.items():
        stays[_place(alloc.first)][id] = _Stay(id, alloc)
    for run in history.runs:
        stays[_place(run)].setdefault(run.alloc, _Stay(run.alloc)).runs.append(run)
    for service in history.services.values():
        if owner := history.allocs.get(service.first.alloc):
            stays[_place(owner.first)][owner.id].services.append(service)
    blocks: dict[str, list[Block]] = defaultdict(list)
    for (node, job, name), namesakes in stays.items():
        for row in pack(namesakes.values(), _Stay.extent):
            rows = [*_process_rows(row, involved, end), Row("server says", _beliefs(row, end))]
            rows += _service_rows(row, end)
            blocks[node].append(Block(name, rows, job, any(stay.id in involved for stay in row)))
    return blocks


def _place(work: AllocChanged | Run) -> tuple[str, str, str]:
    return work.node, submitted_as(work.job), name_as_submitted(work.name, work.job)


def _service_rows(stays: list[_Stay], end: float) -> list[Row]:
    bars = []
    for service in (service for stay in stays for service in stay.services):
        first, until = service.first, service.removed.at if service.removed else end
        details = f"The service {first.name} is registered\n{period(first.at, until, end)}"
        bars.append(Bar(first.at, until, "belief running", first.name, details))
    return [Row("service", row) for row in pack(bars, lambda bar: (bar.start, bar.end))]


def _process_rows(stays: list[_Stay], involved: Collection[str], end: float) -> Iterator[Row]:
    by_task: dict[str, list[Run]] = defaultdict(list)
    for stay in stays:
        for run in stay.runs:
            by_task[run.task].append(run)
    if not by_task:
        yield Row("no process", ())
    for task, runs in by_task.items():
        for row in pack(runs, lambda run: (run.start, run.end)):
            bars: list[Bar] = []
            for run, following in zip(row, [*row[1:], None], strict=True):
                bars.append(_process(run, run.alloc in involved, end))
                if run.ended:  # How it ended is written in the room behind it.
                    room_until = following.start if following else end
                    bars.append(Bar(run.ended.at, room_until, "epitaph", _fate(run)))
            yield Row("process" if len(by_task) == 1 else f"task {task}", bars)


def _process(run: Run, involved: bool, end: float) -> Bar:
    until = min(run.gone_by, end)
    details = [
        f"Process of {run.name}, task {run.task}",
        f"pid {run.started.pid} on {run.node}, alloc {run.alloc}",
        period(run.start, until, end),
    ]
    if run.started.found_mark is not None:
        details.append("found an earlier run's mark" if run.started.found_mark else "found no mark")
    if run.signalled:
        details.append(f"asked to stop at {run.signalled.at:.3f}s")
    if run.ended:
        doubt = f", up to {run.ended.slack:.3f}s earlier" if run.ended.slack >= 0.001 else ""
        details.append(f"ended: {_fate(run)}{doubt}")
    style = "process involved" if involved else "process"
    return Bar(run.start, until, style, run.alloc[:8], "\n".join(details))


def _fate(run: Run) -> str:
    assert run.ended is not None
    if run.ended.cause == "exited":
        return f"exit {run.ended.exit_code}"
    return "lost power" if run.ended.cause == "power" else run.ended.cause


def _beliefs(stays: list[_Stay], end: float) -> list[Bar]:
    bars = []
    for stay, following in zip(stays, [*stays[1:], None], strict=True):
        if stay.alloc is None:
            start, until = stay.extent()
            details = f"The server never told of alloc {stay.id}"
            bars.append(Bar(start, until, "belief bad", "never heard of it", details))
            continue
        removed = stay.alloc.removed
        known_until = removed.at if removed else end
        room_until = following.extent()[0] if following else end
        for label, change, until in stretches(stay.alloc.changes, _belief, known_until):
            details = _belief_details(change, label, period(change.at, until, end))
            style = f"belief {change.status}"
            bars.append(Bar(change.at, min(until, room_until), style, label, details))
        if removed and removed.at < room_until:
            bars.append(Bar(removed.at, room_until, "epitaph", "collected"))
    return bars


def _belief(change: AllocChanged) -> str:
    words: list[str] = [change.status]
    if change.desired != "run":
        words.append(f"desired {change.desired}")
    if change.canary:
        words.append("canary")
    if change.version:
        words.append(f"v{change.version}")
    return ", ".join(words)


def _belief_details(change: AllocChanged, label: str, when: str) -> str:
    lines = [f"The server says {change.name} is {label}", f"alloc {change.id}", when]
    if change.previous:
        lines.append(f"replaces {change.previous[:8]}")
    for name, task in change.tasks.items():
        if task.events:
            lines.append(f"task {name}: {', '.join(event.type for event in task.events)}")
    if change.description:
        lines.append(f'"{change.description}"')
    return "\n".join(lines)
