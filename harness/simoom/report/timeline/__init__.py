"""A run as one HTML page.

Allure strips the scripts from an HTML attachment, and that is where a reviewer first meets the
page. So the chart is plain HTML, placed by percentages. The script adds zoom, filters, tooltips,
and the links to the files beside the page, which an attachment does not have.
"""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from simoom.checks.findings import Violated, Violation
from simoom.checks.known import on_nomad
from simoom.engine.folder import HISTORY_FILE
from simoom.history.history import History
from simoom.history.records import Gap
from simoom.report.cluster import describe_cluster, resolved_machines
from simoom.report.pages import link, run_title, write_page
from simoom.report.stored import TIMELINE_FILE, StoredRun, logs_of, saved_scenario
from simoom.report.text import notes, outage_lines, problem_lines
from simoom.report.timeline.machines import MOST_FULL_LANES, machine_lanes
from simoom.report.timeline.overview import job_of_step, overview_lane
from simoom.report.timeline.scale import Scale
from simoom.report.timeline.shapes import draw
from simoom.report.violations import job_of, machines_of, violations_shown

MOST_STEPS_LISTED = 500


def write_timeline(run: StoredRun, folder: Path, index_link: str | None) -> None:
    history, judgement = run.history, run.summary.judgement
    violations = violations_shown(judgement)
    involved = {alloc for found in judgement.violations for alloc in found.finding.allocs}
    scale = _scale(history, violations)
    lanes = [overview_lane(history, violations, scale), *machine_lanes(history, involved, scale)]
    steps = [
        step
        for position, step in enumerate(history.steps)
        if position < MOST_STEPS_LISTED or not step.ended or step.ended.outcome != "done"
    ]
    scenario, logged = saved_scenario(folder, history.header), list(logs_of(folder, history))
    write_page(
        folder / TIMELINE_FILE,
        "timeline.html",
        title=run_title(run.summary, folder),
        summary=run.summary,
        header=history.header,
        index_link=index_link,
        scenario_link=link(folder, scenario) if scenario else None,
        scenario_name=scenario.name if scenario else None,
        scenario_text=scenario.read_text("utf-8-sig", errors="replace") if scenario else None,
        history_link=HISTORY_FILE,
        logged=logged,
        logs_to_offer=partial(_logs_to_offer, history, logged),
        cluster=describe_cluster(history.header.cluster),
        outage=list(outage_lines(history, judgement)),
        resolved_machines=resolved_machines,
        judgement=judgement,
        violations=violations,
        known_bugs=_known_bugs(history, violations),
        job_of=partial(job_of, history=history),
        machines_of=partial(machines_of, history=history),
        job_of_step=partial(job_of_step, history=history),
        servers=history.servers.names,
        scale=scale,
        draw=partial(draw, scale),
        lanes=lanes,
        jobs=sorted({block.job for lane in lanes for block in lane.blocks if block.job}),
        steps=steps,
        steps_left_out=len(history.steps) - len(steps),
        problems=list(problem_lines(judgement)),
        notes=list(notes(history, judgement)),
        tested_nomad=on_nomad(history.header),
    )


def _known_bugs(history: History, violations: Sequence[Violation]) -> dict[Violation, str | None]:
    """The catalogue scenario of the Nomad bug behind each violation, if there is one."""
    if not (violations and on_nomad(history.header)):
        return {}
    from simoom.bugs import diagnose  # Slow to load, and sim never needs it.

    return {each.violation: each.known for each in diagnose(history, violations)}


def _scale(history: History, violations: Sequence[Violation]) -> Scale:
    moments = [found.finding.at for found in violations]
    end = max([history.ends_at, 1.0, *moments])
    moments += [at for found in violations for at, _ in found.finding.story]
    # A starved host reports a gap every second, though nothing happens in the cluster.
    moments += [record.at for record in history.records if type(record) is not Gap]
    return Scale(end, moments)


def _logs_to_offer(history: History, logged: list[str], finding: Violated) -> list[str]:
    """In a large cluster, only those of the servers and of the machines involved."""
    if len(logged) <= MOST_FULL_LANES:
        return logged
    wanted = [*history.servers.names, *machines_of(finding, history)]
    return [machine for machine in wanted if machine in logged][:MOST_FULL_LANES]
