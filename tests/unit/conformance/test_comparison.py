"""What counts as a difference, and what never counts as agreement."""

from dataclasses import replace

import pytest
from conformance.cases import Deliberate, Sides, read_cases
from conformance.comparison import compare
from conformance.outcome import NoVerdict, Outcome, outcome_of

from simoom.engine.result import RunOptions
from simoom.engine.runner import run_scenario
from simoom.history.history import History
from simoom.history.records import Gap, RunStarted
from simoom.scenario.steps import Query, Wait

NOMAD = "nomad:1.11.3"
NAME = "web.app[0]"
KEPT = "v0 run/running runs=1"
MOVED = "v0 stop/lost runs=1 -> v0 run/running runs=1"

[PLAIN] = read_cases(["lost-node-returns"])
LISTED = replace(PLAIN, deliberate=Deliberate("On purpose.", {NAME: Sides(KEPT, MOVED)}))


def history_of(name, *defects, then=()):
    [case] = read_cases([name])
    scenario = replace(case.scenario, steps=(*case.scenario.steps, *then))
    return run_scenario(scenario, RunOptions(defects=defects)).history


def outcomes(sim, docker, nomad):
    chains = {"sim": sim, "docker": docker, NOMAD: nomad}
    return {target: Outcome({NAME: chain}) for target, chain in chains.items()}


def headlines(comparison):
    return [problem.headline for problem in comparison.problems]


@pytest.mark.parametrize(
    ("name", "chains"),
    [
        ("failed-attempts-spent", ["v0 stop/failed runs=2 -> v0 run/failed runs=2"]),
        ("stop-purge-and-resubmit", ["v0 stop/complete runs=1; v0 run/running runs=1"]),
        ("stop-removed-group", ["v1 run/running runs=1", "v0 stop/complete runs=1"]),
    ],
)
def test_a_chain_tells_links_versions_statuses_and_runs(name, chains):
    assert list(outcome_of(history_of(name)).chains.values()) == chains


def test_work_for_every_node_is_compared_node_by_node():
    chains = outcome_of(history_of("per-node-join-and-loss")).chains

    assert chains["logs.app[0] on client-1"] == "v0 stop/lost runs=1"
    assert chains["logs.app[0] on client-2"] == KEPT


def test_children_are_numbered_in_place_of_their_times():
    assert list(outcome_of(history_of("verb-dispatch-and-launch")).chains) == [
        "export/dispatch-1.app[0]",
        "export/dispatch-2.app[0]",
        "report/periodic-1.app[0]",
        "report/periodic-2.app[0]",
    ]


def test_a_defect_shows_as_a_difference_in_the_chain():
    [case] = read_cases(["reconnect-best-score"])
    sound = outcome_of(history_of(case.name))
    broken = outcome_of(history_of(case.name, "skip-any-with-next-alloc"))

    assert compare(case, {"sim": sound, NOMAD: sound}).result == "same"
    assert f"{NAME} differs" in headlines(compare(case, {"sim": broken, NOMAD: sound}))


def test_one_run_more_is_a_difference():
    history = history_of("lost-node-returns")
    [first, *_] = history.of(RunStarted)
    again = RunStarted(
        **{key: getattr(first, key) for key in first.__struct_fields__} | {"run": "again"}
    )
    doubled = History(history.header, [again, *history.records])

    comparison = compare(PLAIN, {"sim": outcome_of(history), NOMAD: outcome_of(doubled)})

    assert f"{NAME} differs" in headlines(comparison)


def test_a_name_that_one_target_lacks_is_a_difference():
    more = Outcome({NAME: KEPT, "web.app[1]": KEPT})

    [problem] = compare(PLAIN, {"sim": Outcome({NAME: KEPT}), NOMAD: more}).problems

    assert problem.chains == (("sim", "no alloc"), (NOMAD, KEPT))


@pytest.mark.parametrize(
    ("case", "chains", "result"),
    [
        (PLAIN, (KEPT, KEPT, KEPT), "same"),
        (PLAIN, (KEPT, KEPT, MOVED), "FAILED"),
        (PLAIN, (KEPT, MOVED, KEPT), "FAILED"),
        (LISTED, (KEPT, KEPT, MOVED), "deliberate"),
        (LISTED, (KEPT, KEPT, KEPT), "FAILED"),
        (LISTED, (MOVED, MOVED, MOVED), "FAILED"),
        (LISTED, (KEPT, MOVED, MOVED), "FAILED"),
        (LISTED, (KEPT, KEPT, "v0 run/failed runs=1"), "FAILED"),
    ],
)
def test_only_the_very_difference_that_is_listed_is_deliberate(case, chains, result):
    assert compare(case, outcomes(*chains)).result == result


def test_runs_without_a_verdict_do_not_agree_with_each_other():
    never_true = Wait(Query("allocs", {"status": ("failed",)}), within=1)
    outcome = outcome_of(history_of("lost-node-returns", then=[never_true]))

    assert isinstance(outcome, NoVerdict)
    assert compare(PLAIN, {"sim": outcome, NOMAD: outcome}).result == "FAILED"


def test_a_violation_does_not_make_half_a_run_comparable():
    never_true = Wait(Query("allocs", {"status": ("failed",)}), within=1)
    history = history_of("fenced-is-replaced-later", "lost-later-as-inplace", then=[never_true])

    assert isinstance(outcome_of(history), NoVerdict)


def test_runs_cannot_be_counted_across_a_gap_or_without_an_end():
    history = history_of("lost-node-returns")
    gap = Gap(at=0.0, of="runs", reason="lines were lost", nodes=("client-1",))

    assert isinstance(outcome_of(History(history.header, [gap, *history.records])), NoVerdict)
    assert isinstance(outcome_of(History(history.header, history.records[:-1])), NoVerdict)


@pytest.mark.parametrize(("known", "result"), [(False, "FAILED"), (True, "same")])
def test_a_violation_fails_unless_the_scenario_knows_of_it(known, result):
    violating = Outcome({NAME: KEPT}, ("no-leaks",), known)

    assert compare(PLAIN, {"sim": Outcome({NAME: KEPT}), NOMAD: violating}).result == result
