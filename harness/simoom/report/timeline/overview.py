"""The top lane: violations, steps, who led, and how many processes each job had."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import accumulate

from simoom.checks.findings import Violation
from simoom.history.children import submitted_as
from simoom.history.history import History, Step
from simoom.history.records import Gap
from simoom.report.cluster import Term, resolved_machines, terms
from simoom.report.timeline.scale import Scale
from simoom.report.timeline.shapes import Bar, Block, Lane, Row, pack, period

_FLAG_PERCENT = 12  # Of the chart's width: about what a violation's flag needs.
_GAP_PERCENT = 0.5  # Anything narrower between two gaps would not show.
_MOST_ROWS = 4
_GAPS = {
    "server": "the server's changes went unseen",
    "runs": "processes went unseen",
    "file": "records are missing from the file",
    "clock": "the host stalled",
    "processor": "the host was short of processor time",
}


def overview_lane(history: History, violations: Sequence[Violation], scale: Scale) -> Lane:
    blocks, end = [], scale.end
    if violations:
        flags = [_flag(number, found, scale) for number, found in enumerate(violations, 1)]
        rows = pack(flags, lambda flag: _room_for(flag, scale), _MOST_ROWS)
        blocks.append(Block("Violations", [Row("", row) for row in rows]))
    parents = {step.started.parent for step in history.steps}
    steps = [
        _step(step, end)._replace(job=job_of_step(step, history))
        for step in history.steps
        if step.started.step not in parents
    ]
    rows = pack(steps, lambda bar: (bar.start, bar.end), _MOST_ROWS)
    blocks.append(Block("Steps", [Row("", row) for row in rows]))
    if leaders := [term_bar(term, term.leader or "no leader", end) for term in terms(history)]:
        blocks.append(Block("Leader", [Row("", leaders)]))
    blocks += _process_counts(history, end)
    if gaps := [Row("", bars) for of in _GAPS if (bars := _gaps(history, of, scale))]:
        blocks.append(Block("In doubt", gaps))
    return Lane(blocks, style="overview")


def job_of_step(step: Step, history: History) -> str | None:
    """The submitted job that the step acts on, if it names a job or an alloc."""
    options = step.started.options
    if alloc := history.allocs.get(str(options.get("alloc"))):
        return submitted_as(alloc.first.job)
    job = options.get("job")
    return submitted_as(job) if any(job == known.id for known in history.jobs) and job else None


def term_bar(term: Term, label: str, end: float) -> Bar:
    what = f"{term.leader} leads" if term.leader else "No server leads a majority"
    style = "term" if term.leader else "term none"
    return Bar(term.start, term.end, style, label, f"{what}\n{period(term.start, term.end, end)}")


def _flag(number: int, violation: Violation, scale: Scale) -> Bar:
    at = violation.finding.at
    details = f"{violation.check} at {at:.3f}s\n{violation.finding.message}"
    style = "flag leftwards" if scale.percent(at) > 100 - _FLAG_PERCENT else "flag"
    return Bar(at, at, style, f"{number}. {violation.check}", details)


def _room_for(flag: Bar, scale: Scale) -> tuple[float, float]:
    left = scale.percent(flag.start) - (_FLAG_PERCENT if "leftwards" in flag.style else 0)
    return left, left + _FLAG_PERCENT


def _step(step: Step, end: float) -> Bar:
    started, ended = step.started, step.ended
    until = ended.at if ended else end
    whose = " (closing)" if started.closing else ""
    lines = [f"Step {started.step}{whose}: {started.text}", period(started.at, until, end)]
    lines += [f"{option}: {names}" for option, names in resolved_machines(started).items()]
    label, style = f"{started.step} {started.text}{whose}", "step"
    if ended is None or ended.outcome != "done":
        outcome = ended.outcome if ended else "unfinished"
        lines.append(f"{outcome}: {ended.message}" if ended and ended.message else outcome)
        label = f"{started.step} {outcome}: {started.text}"
        style = "step skipped" if outcome == "skipped" else "step bad"
    return Bar(started.at, until, style, label, "\n".join(lines))


def _gaps(history: History, of: str, scale: Scale) -> list[Bar]:
    """A starved machine reports every second, so gaps that touch are drawn as one."""
    stretches: list[tuple[float, list[Gap]]] = []
    for gap in sorted((gap for gap in history.of(Gap) if gap.of == of), key=lambda g: g.earliest):
        if (
            stretches
            and scale.percent(gap.earliest) <= scale.percent(stretches[-1][0]) + _GAP_PERCENT
        ):
            until, gaps = stretches.pop()
            stretches.append((max(until, gap.at), [*gaps, gap]))
        else:
            stretches.append((gap.at, [gap]))
    bars = []
    for until, gaps in stretches:
        start, nodes = gaps[0].earliest, sorted({node for gap in gaps for node in gap.nodes})
        lines = [_GAPS[of], ", ".join(nodes), period(start, until, scale.end), gaps[0].reason]
        bars.append(Bar(start, until, "belief unknown", _GAPS[of], "\n".join(filter(None, lines))))
    return bars


def _process_counts(history: History, end: float) -> list[Block]:
    changes: dict[str, Counter[float]] = defaultdict(Counter)
    for run in history.runs:
        job = submitted_as(run.job)
        changes[job][run.start] += 1
        if run.ended:
            changes[job][max(run.start, run.ended.at)] -= 1
    blocks = []
    for job, deltas in changes.items():
        moments = sorted(at for at, delta in deltas.items() if delta)
        counts = accumulate(deltas[at] for at in moments)
        bars = [
            Bar(
                start,
                until,
                "count" if count else "count none",
                str(count),
                f"Live processes of {job}: {count}\n{period(start, until, end)}",
            )
            for start, until, count in zip(moments, [*moments[1:], end], counts, strict=False)
        ]
        blocks.append(Block(job, [Row("live processes", bars)], job))
    return blocks
