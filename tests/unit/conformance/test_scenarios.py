"""The scenarios are fit to be compared, and the docs keep up with them."""

import pytest
from conformance.cases import FOLDER, ROWS, read_case, read_cases
from conformance.comparison import compare
from conformance.outcome import outcome_of

from simoom.engine.result import RunOptions
from simoom.engine.runner import run_scenario
from simoom.errors import BadInput
from simoom.explore.compare.deliberate import deliberate_differences
from simoom.explore.compare.divergence import JobStory

CASES = read_cases()
DOCS = FOLDER.parents[1] / "docs" / "conformance.md"


def test_at_least_thirty_scenarios_cover_every_row():
    assert len(CASES) >= 30
    assert {row for case in CASES for row in case.rows} == set(ROWS)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_the_outcome_does_not_depend_on_the_seed(case):
    runs = (run_scenario(case.scenario, RunOptions(seed=seed)) for seed in range(5))
    outcomes = [outcome_of(run.history, case.details) for run in runs]

    for outcome in outcomes:
        assert compare(case, {"sim": outcome}).problems == ()
        assert outcome.chains == outcomes[0].chains


@pytest.mark.parametrize(
    "case", [case for case in CASES if case.deliberate and not case.details], ids=lambda c: c.name
)
def test_explore_knows_each_deliberate_difference_that_it_could_see(case):
    history = run_scenario(case.scenario, RunOptions()).history
    stories = (JobStory(history, job.id) for job in history.jobs)

    assert case.name in {name for story in stories for name in deliberate_differences(story)}


def test_the_docs_explain_each_row_and_each_deliberate_difference():
    text = DOCS.read_text(encoding="utf-8")
    listed = text.split("## Deliberate differences")[1].split("\n## ")[0]

    assert [row for row in ROWS if f"| `{row}` |" not in text] == []
    assert [case.name for case in CASES if f"`{case.name}`" in listed] == [
        case.name for case in CASES if case.deliberate
    ]


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ("", "missing required field `x-rows`"),
        ("x-rows: [curent]", "Did you mean 'current'"),
        ("x-rows: [current]\nx-deliberate: {names: {}}", "missing required field `why`"),
        (
            "x-rows: [current]\nx-deliberate: {why: w, names: {n: {reference: a, nomad: a}}}",
            "the same chain on both sides",
        ),
    ],
)
def test_a_scenario_with_bad_keys_is_refused(tmp_path, keys, cause):
    text = (FOLDER / "current-is-left-alone.chaos.yaml").read_text()
    path = tmp_path / "bad.chaos.yaml"
    path.write_text(text.replace("x-rows: [current]", keys))

    with pytest.raises(BadInput, match=f"bad.chaos.yaml: .*{cause}"):
        read_case(path)
