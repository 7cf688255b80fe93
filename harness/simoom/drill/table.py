"""One job's drill on one target, as the answer that the terminal and the pages show."""

import os
import time
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from simoom.checks.requirement import REQUIREMENT
from simoom.drill.open_bugs import bugs_of
from simoom.drill.plan import Drill
from simoom.drill.remarks import remarks
from simoom.drill.results import Result, Shown, cell_of, rank
from simoom.durations import format_duration
from simoom.engine.folder import saved_scenario_path
from simoom.printable import printable
from simoom.report.answers import Answer, Row, Table, format_answer
from simoom.report.publish import identity_of
from simoom.targets.names import capabilities_of


def headline(drill: Drill) -> str:
    shape, subject = drill.setting.layout.shape, drill.setting.subject
    heartbeat, grace = map(format_duration, (shape.heartbeat, shape.heartbeat_grace))
    clients = f"{shape.clients} client{'s' * (shape.clients > 1)}"
    if cluster := drill.cluster:
        clients = f"{shape.clients} of the {cluster.shape.clients} clients in {cluster.path}"
    seeds = f", {drill.seeds} seeds" if drill.seeds > 1 else ""
    return (
        f"{drill.path} on {drill.target}: {subject.kind} job {subject.entry.id}, "
        f"{clients}, heartbeat {heartbeat} with {grace} grace{seeds}"
    )


def answer_of(
    drill: Drill, results: Sequence[Result], out: Path, idle: Collection[str] = ()
) -> Answer:
    """`idle` names the user's checks that judged nothing."""
    subject = drill.setting.subject
    endings = [result.ending for result in results]
    if idle or len(results) < drill.runs:
        endings.append("inconclusive")
    sections = {
        "Requirements not met": list(_unmet(results)),
        "Requirements not judged": list(_undecided(results)),
        "Your checks that judged nothing": list(idle),
        "Remarks": [*remarks(drill, results), *_on_the_measure(drill)],
        "Changed for the drill": list(subject.changes),
        "Set aside": list(subject.set_aside),
    }
    is_reference = capabilities_of(drill.target).scheduler == "reference"
    return Answer(
        identity=identity_of(drill.path, Path.cwd()),
        target=drill.target,
        headline=headline(drill),
        ending=min(endings, key=rank),
        tables=[_faults(drill, results, out), _bugs(drill)],
        sections={title: lines for title, lines in sections.items() if lines},
        tested_nomad=not is_reference,
        finished_at=time.time(),
    )


def format_drill(drill: Drill, results: Sequence[Result], out: Path) -> str:
    """Returns the drill's report. Of runs that ended alike, only the first is shown in full."""
    stories: dict[tuple[object, ...], str] = {}
    for result in results:
        if _needs_telling(result):
            is_general = result.fields["never_placed"] or result.ending in ("error", "unsupported")
            cause = None if result.fields["never_placed"] else result.fields["reason"]
            cell = (cause,) if is_general else (result.trial.fault, result.trial.column)
            stories.setdefault((*cell, result.ending, *result.violated), result.told)
    parts = [
        format_answer(answer_of(drill, results, out)),
        *stories.values(),
        "\n".join(map(printable, _closing(drill, results))),
    ]
    return "\n\n".join(filter(None, parts))


def fault_titles(drill: Drill) -> list[str]:
    return list(dict.fromkeys(trial.fault.title for trial in drill.trials))


def _faults(drill: Drill, results: Sequence[Result], out: Path) -> Table:
    rows = []
    for title in fault_titles(drill):
        row, condition = Row([title]), None
        for column in drill.columns:
            cell = cell_of(results, title, column)
            if cell.results and (history := cell.worst.fields["history"]):
                row.runs[len(row.cells)] = os.path.relpath(Path(history).parent, out)
            row.cells += cell.shown
            condition = condition or cell.only_if
        row.cells.append(f"* {condition}" if condition else "")
        rows.append(row)
    headings = ["fault", *Shown._fields * len(drill.columns), ""]
    parts = [("", 1), *((column.title, len(Shown._fields)) for column in drill.columns), ("", 1)]
    if not any(row.cells[-1] for row in rows):
        return Table(headings[:-1], [Row(row.cells[:-1], row.runs) for row in rows], parts[:-1])
    return Table(headings, rows, parts)


def _bugs(drill: Drill) -> Table:
    rows = [
        Row([f"it {bug.risk.harm}", f"{bug.risk.when}\n  {bug.scenario}: {bug.source}"])
        for bug in bugs_of(drill.setting.subject)
    ]
    return Table(["Nomad's open bugs", "when, whether or not a run above met it"], rows)


def _unmet(results: Sequence[Result]) -> Iterator[str]:
    """The worst run of each fault, for each limit."""
    worst: dict[tuple[str, bool], tuple[float, str]] = {}
    for result in results:
        trial = result.trial
        for message in result.unmet:
            is_outage = message.startswith("the outage")
            seconds = result.outage if is_outage else result.overlap
            bugs = f", {trial.column.title}" if trial.column.defects else ""
            line = f"{trial.fault.title}{bugs}: {message} (seed {result.fields['seed']})"
            key = trial.fault.title, is_outage
            if key not in worst or seconds > worst[key][0]:
                worst[key] = seconds, line
    return (line for _, line in worst.values())


def _undecided(results: Sequence[Result]) -> Iterator[str]:
    faults: dict[str, dict[str, None]] = {}
    for result in results:
        if _is_undecided(result):
            reason = result.fields["reason"].removeprefix(f"{REQUIREMENT}: ")
            faults.setdefault(reason, {})[result.trial.fault.title] = None
    return (f"{', '.join(titles)}: {reason}" for reason, titles in faults.items())


def _is_undecided(result: Result) -> bool:
    return (result.fields["reason"] or "").startswith(f"{REQUIREMENT}: ")


def _needs_telling(result: Result) -> bool:
    """Whether the run needs its story. The table covers requirements and known bugs."""
    if result.ending == "violation":
        explained = {REQUIREMENT, *result.trial.bugs}
        return bool(result.fields["errors"]) or not explained.issuperset(result.violated)
    return result.ending not in ("pass", "known") and not _is_undecided(result)


def _on_the_measure(drill: Drill) -> Iterator[str]:
    required = drill.requirements
    yield from drill.left_out
    if required.another_node_has and drill.cluster is None:
        yield "give --cluster to learn whether another node can take it"
    if drill.cluster:
        yield "it has the cluster to itself here. --lose finds the room that other jobs leave"
    for what, limit in (("an outage", required.max_outage), ("running twice", required.max_twice)):
        if limit is not None:
            yield f"the limit on {what} is {format_duration(limit)}"
    if required.start_time:
        yield f"outages include {format_duration(required.start_time)} for a task's own start"


def _closing(drill: Drill, results: Sequence[Result]) -> Iterator[str]:
    if drill.seeds == 1:
        yield "Each time is that of one run; --repeat shows how it varies."
    if capabilities_of(drill.target).scheduler == "reference":
        yield "This ran Simoom's reference system and did not test Nomad."
    if stored := next((result for result in results if result.fields["history"]), None):
        folder = Path(stored.fields["history"]).parent
        yield "Each run's folder holds its scenario, to edit and give to `simoom run`. The first:"
        yield f"  {saved_scenario_path(folder, stored.trial.scenario.name)}"
