"""Other people's job files, as they wrote them."""

import pytest

from simoom.drill.files import find_job_files
from simoom.drill.survivors import survivors
from support.drills import REAL_JOBS, drill_of, needs_real_jobs, run_trial

pytestmark = needs_real_jobs

FILES = sorted(REAL_JOBS.glob("*.nomad.hcl"))


def is_worth_its_time(trial):
    """The column with the open bugs mostly repeats the other, so each fault runs in one of them."""
    return bool(trial.bugs) or not trial.column.defects


def test_a_search_of_their_folder_finds_them_and_nothing_else():
    assert find_job_files([REAL_JOBS]) == FILES


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name.removesuffix(".nomad.hcl"))
def test_every_fault_strikes_every_group_and_raises_no_false_alarm(path):
    drill = drill_of(path)
    groups = {group.name for group in drill.setting.subject.groups}
    for trial in filter(is_worth_its_time, drill.trials):
        result = run_trial(trial)
        judgement, which = result.judgement, (trial.fault.name, trial.column.title)
        assert judgement.verdict == "pass" or judgement.known, (which, judgement)
        assert judgement.known == bool(trial.bugs), which
        assert set(survivors(result.history)) == groups, which
