import re

import pytest

from simoom.catalog import catalog
from simoom.checks.known import applicable
from simoom.drill.faults import FAULTS
from simoom.drill.open_bugs import BESIDE_ANY_POLICY, OPEN_BUGS, bugs_of
from simoom.drill.overview import Drilled, differences
from simoom.drill.results import Result
from simoom.history.records import FORMAT, ClusterShape, Header, Known
from simoom.scenario.document import read_document
from support.drills import block, drill_of, job_text, run_trial, save_job, trial_of

NEWEST = "nomad:1.11.3"


def is_open(path):
    entries = read_document(path).data.get("known")
    lists = (
        [entry.data["targets"] for entry in entries.data if "targets" in entry.data]
        if entries
        else []
    )
    patterns = tuple(pattern.data for each in lists for pattern in each.one_or_more())
    known = (Known(violates=("any",), targets=patterns),)
    header = Header(
        format=FORMAT,
        release="",
        scenario="",
        target=NEWEST,
        seed=0,
        cluster=ClusterShape(),
        nomad_version=NEWEST.removeprefix("nomad:"),
        known=known,
    )
    return bool(applicable(header))


def test_every_open_bug_of_the_catalogue_is_shown_or_bears_on_no_policy():
    listed = [*(bug.scenario for bug in OPEN_BUGS), *BESIDE_ANY_POLICY]
    assert sorted(listed) == sorted(name for name, path in catalog().items() if is_open(path))


def test_each_links_the_report_that_its_scenario_does_and_names_real_faults():
    for bug in OPEN_BUGS:
        source = re.search(r"^source: (\S+)", catalog()[bug.scenario].read_text(), re.MULTILINE)
        assert bug.link == (source[1] if source else bug.link), bug.scenario
        assert {fault.name for fault in FAULTS}.issuperset(bug.faults)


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
