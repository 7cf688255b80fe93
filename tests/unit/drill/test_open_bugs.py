import pytest

from simoom.bugs.table import BUGS
from simoom.drill.faults import FAULTS
from simoom.drill.open_bugs import bugs_of
from simoom.drill.overview import Drilled, differences
from simoom.drill.results import Result
from support.drills import block, drill_of, job_text, run_trial, save_job, trial_of

NEWEST = "nomad:1.11.3"


def test_each_risk_names_real_faults():
    named = {fault for bug in BUGS if bug.risk for fault in bug.risk.faults}
    assert named and named <= {fault.name for fault in FAULTS}


@pytest.mark.parametrize(
    ("policy", "bug"),
    [
        (['stop_on_client_after = "30s"'], "fence-holds-against-other-evals"),
        (['lost_after = "1h"', "replace = false"], "pending-alloc-is-not-replaced"),
        (['lost_after = "1h"'], "reboot-keeps-replacement"),
    ],
)
def test_a_bug_shows_only_for_the_policy_that_it_breaks(tmp_path, policy, bug):
    def shown(*in_group):
        subject = drill_of(save_job(tmp_path, job_text(*in_group))).setting.subject
        return [each.scenario for each in bugs_of(subject)]

    assert bug in shown(block("disconnect", *policy))
    assert bug not in shown()


def test_a_comparison_shows_every_cell_that_differs_although_the_verdicts_agree(tmp_path):
    """The reference stands in for each release, with the job as that release would obey it."""
    path = save_job(tmp_path, job_text('max_client_disconnect = "1h"'))
    obeyed = save_job(tmp_path, job_text(block("disconnect", 'lost_after = "1h"')), "old.nomad")

    def drilled(release, job):
        drill = drill_of(path, release)
        result = run_trial(trial_of(drill_of(job), "short-glitch"))
        trial = trial_of(drill, "short-glitch")
        return Drilled(drill, [Result(trial, result.as_json() | trial.fields(result, path))])

    table = differences([drilled("nomad:1.9.7", obeyed), drilled(NEWEST, path)])
    assert table.headings[2:] == ["nomad:1.9.7", NEWEST]
    assert ["short glitch", "survivor", "original", "replacement"] in [r.cells for r in table.rows]
    assert "verdict" not in [row.cells[1] for row in table.rows]
