"""A run as one HTML page.

Allure strips the scripts from an HTML attachment, and that is where a reviewer first meets the
page. So the chart is plain HTML, placed by percentages, and the script only adds zoom, the filter
and better tooltips.
"""

from pathlib import Path

from simoom.checks.known import on_nomad
from simoom.report.cluster import describe_cluster, resolved_machines
from simoom.report.pages import write_page
from simoom.report.stored import TIMELINE_FILE, StoredRun
from simoom.report.text import notes, problem_lines
from simoom.report.timeline.machines import machine_lanes
from simoom.report.timeline.overview import overview_lane
from simoom.report.timeline.shapes import Scale

MOST_VIOLATIONS_TOLD = 20
MOST_STEPS_LISTED = 500


def write_timeline(run: StoredRun, folder: Path) -> None:
    history, judgement = run.history, run.summary.judgement
    # One check with a hundred findings must not crowd out another's only one.
    firsts = {found.check: found for found in reversed(judgement.violations)}.values()
    chosen = list(dict.fromkeys([*firsts, *judgement.violations]))[:MOST_VIOLATIONS_TOLD]
    told = sorted(chosen, key=lambda found: found.finding.at)
    involved = {alloc for found in judgement.violations for alloc in found.finding.allocs}
    scale = Scale(max([history.ends_at, 1.0, *(found.finding.at for found in told)]))
    lanes = [overview_lane(history, told, scale.end), *machine_lanes(history, involved, scale.end)]
    steps = [
        step
        for position, step in enumerate(history.steps)
        if position < MOST_STEPS_LISTED or not step.ended or step.ended.outcome != "done"
    ]
    write_page(
        folder / TIMELINE_FILE,
        "timeline.html",
        summary=run.summary,
        header=history.header,
        cluster=describe_cluster(history.header.cluster),
        resolved_machines=resolved_machines,
        judgement=judgement,
        violations=told,
        scale=scale,
        lanes=lanes,
        jobs=sorted({block.job for lane in lanes for block in lane.blocks if block.job}),
        steps=steps,
        steps_left_out=len(history.steps) - len(steps),
        troubles=list(problem_lines(judgement)),
        notes=list(notes(history, judgement)),
        tested_nomad=on_nomad(history.header),
    )
