"""A node's allocs: the processes that really ran, and under them what the server believed."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from simoom.history.children import name_as_submitted, submitted_as
from simoom.history.history import History
from simoom.history.objects import CLIENT_TERMINAL, Alloc
from simoom.history.records import AllocChanged, ServiceChanged
from simoom.history.runs import Run
from simoom.history.series import Series
from simoom.report.timeline.shapes import Bar, Block, Row, pack, period, stretches


@dataclass
class _AllocOnNode:
    """An alloc as the server reported it, and its processes. Either may be missing."""

    id: str
    alloc: Alloc | None = None
    runs: list[Run] = field(default_factory=list)
    services: list[Series[ServiceChanged]] = field(default_factory=list)

    def extent(self) -> tuple[float, float]:
        moments = [at for run in self.runs for at in (run.start, run.gone_by)]
        if self.alloc:
            last, removed = self.alloc.last, self.alloc.removed
            gone = removed.at if removed else float("inf")
            over = self.alloc.when(lambda change: change.status in CLIENT_TERMINAL)
            moments += [
                self.alloc.first.at,
                over.at if over and last.status in CLIENT_TERMINAL else gone,
            ]
        return min(moments), max(moments)


def alloc_blocks(history: History, involved: Collection[str], end: float) -> dict[str, list[Block]]:
    """By node. Allocs of one name, a job's children's too, share a block unless they overlap."""
    entries: dict[tuple[str, str, str], dict[str, _AllocOnNode]] = defaultdict(dict)
    for id, alloc in history.allocs.items():
        entries[_place(alloc.first)][id] = _AllocOnNode(id, alloc)
    for run in history.runs:
        entries[_place(run)].setdefault(run.alloc, _AllocOnNode(run.alloc)).runs.append(run)
    for service in history.services.values():
        if owner := history.allocs.get(service.first.alloc):
            entries[_place(owner.first)][owner.id].services.append(service)
    blocks: dict[str, list[Block]] = defaultdict(list)
    for (node, job, name), of_one_name in entries.items():
        for row in pack(of_one_name.values(), _AllocOnNode.extent):
            rows = [*_process_rows(row, involved, end), Row("server says", _status_bars(row, end))]
            rows += _service_rows(row, end)
            is_involved = any(entry.id in involved for entry in row)
            title = job if name.startswith(job) else name
            blocks[node].append(Block(title, rows, job, is_involved, name.removeprefix(title)))
    suspects = {block.job for of_node in blocks.values() for block in of_node if block.involved}
    for of_node in blocks.values():
        of_node.sort(key=lambda block: block.job not in suspects)
    return blocks


def _place(work: AllocChanged | Run) -> tuple[str, str, str]:
    return work.node, submitted_as(work.job), name_as_submitted(work.name, work.job)


def _service_rows(entries: list[_AllocOnNode], end: float) -> list[Row]:
    bars = []
    for service in (service for entry in entries for service in entry.services):
        first, until = service.first, service.removed.at if service.removed else end
        details = f"The service {first.name} is registered\n{period(first.at, until, end)}"
        bars.append(Bar(first.at, until, "belief running", first.name, details))
    return [Row("service", row) for row in pack(bars, lambda bar: (bar.start, bar.end))]


def _process_rows(
    entries: list[_AllocOnNode], involved: Collection[str], end: float
) -> Iterator[Row]:
    by_task: dict[str, list[Run]] = defaultdict(list)
    for entry in entries:
        for run in entry.runs:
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
                    bars.append(Bar(run.ended.at, room_until, "end-note", _how_it_ended(run)))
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
        details.append(f"ended: {_how_it_ended(run)}{doubt}")
    style = "process involved" if involved else "process"
    return Bar(run.start, until, style, run.alloc[:8], "\n".join(details))


def _how_it_ended(run: Run) -> str:
    assert run.ended is not None
    if run.ended.cause == "exited":
        return f"exit {run.ended.exit_code}"
    return "lost power" if run.ended.cause == "power" else run.ended.cause


def _status_bars(entries: list[_AllocOnNode], end: float) -> list[Bar]:
    bars = []
    for entry, following in zip(entries, [*entries[1:], None], strict=True):
        if entry.alloc is None:
            start, until = entry.extent()
            details = f"The server never told of alloc {entry.id}"
            bars.append(Bar(start, until, "belief bad", "never heard of it", details))
            continue
        removed = entry.alloc.removed
        known_until = removed.at if removed else end
        room_until = following.extent()[0] if following else end
        for label, change, until in stretches(entry.alloc.changes, _status_label, known_until):
            details = _status_details(change, label, period(change.at, until, end))
            style = f"belief {change.status}"
            bars.append(Bar(change.at, min(until, room_until), style, label, details))
        if removed and removed.at < room_until:
            bars.append(Bar(removed.at, room_until, "end-note", "collected"))
    return bars


def _status_label(change: AllocChanged) -> str:
    words: list[str] = [change.status]
    if change.desired != "run":
        words.append(f"desired {change.desired}")
    if change.canary:
        words.append("canary")
    if change.version:
        words.append(f"v{change.version}")
    return ", ".join(words)


def _status_details(change: AllocChanged, label: str, when: str) -> str:
    lines = [f"The server says {change.name} is {label}", f"alloc {change.id}", when]
    if change.previous:
        lines.append(f"replaces {change.previous[:8]}")
    for name, task in change.tasks.items():
        if task.events:
            lines.append(f"task {name}: {', '.join(event.type for event in task.events)}")
    if change.description:
        lines.append(f'"{change.description}"')
    return "\n".join(lines)
