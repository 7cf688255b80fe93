import pytest

from simoom.checks.built_in.no_needless_stop import no_needless_stop
from simoom.checks.built_in.reconnect_choice import reconnect_choice
from simoom.checks.findings import Violated
from simoom.history.policy import Disconnect
from simoom.history.records import ClockShifted
from support.histories import Tale, verdict
from unit.checks.twins.registry import missed

WRONG = ["web.app[0] kept the wrong alloc"]


def away(reconcile="best_score", *, dies=False, kind="service", lost_after=600):
    tale = Tale(clients=3)
    tale.job(kind=kind, disconnect=Disconnect(lost_after=lost_after, reconcile=reconcile))
    original = tale.launch("client-1")
    (tale.at(10).power_off if dies else tale.at(10).cut)("client-1")
    tale.at(14).miss(original)
    return tale, original


def come_back(tale, original, *, died=False, status="running"):
    (tale.at(40).power_on if died else tale.at(40).heal)("client-1")
    if died and status == "running":
        tale.at(40.1).start(original)
    tale.at(40.3).report_back(original, status)
    tale.at(40.4)


# reconcile, the original died, the replacement's state, its score, and who may stay
TABLE = [
    ("best_score", False, "running", 0.5, "original"),
    ("best_score", False, "running", 0.6, "replacement"),
    ("best_score", False, "running", None, "either"),
    ("best_score", False, "pending", 0.6, "original"),
    ("best_score", True, "running", 0.4, "replacement"),
    ("best_score", True, "pending", 0.5, "either"),
    ("longest_running", False, "running", 0.6, "original"),
    ("longest_running", True, "running", 0.4, "replacement"),
    ("keep_replacement", False, "running", 0.4, "replacement"),
    ("keep_replacement", False, "pending", 0.4, "replacement"),
    ("keep_replacement", True, "pending", 0.4, "replacement"),
    ("keep_original", False, "running", 0.6, "original"),
    ("keep_original", True, "running", 0.6, "original"),
    ("keep_original", True, "pending", 0.6, "either"),
]


@pytest.mark.parametrize("kept", ["original", "replacement"])
@pytest.mark.parametrize(("reconcile", "died", "state", "score", "may_stay"), TABLE)
def test_the_table(reconcile, died, state, score, may_stay, kept):
    tale, original = away(reconcile, dies=died)
    put = tale.at(20).launch if state == "running" else tale.at(20).place
    replacement = put("client-2", previous=original, score=score)
    come_back(tale, original, died=died)
    tale.stop(replacement if kept == "original" else original)
    assert tale.violations(reconnect_choice) == ([] if may_stay in (kept, "either") else WRONG)


@pytest.mark.parametrize(("offset", "wrong"), [(-30, []), (-10, WRONG), (30, WRONG)])
def test_under_longest_running_a_clock_may_make_the_replacement_seem_older(offset, wrong):
    tale, original = away("longest_running")
    tale.add(ClockShifted, node="client-2", offset=offset)
    tale.at(20).launch("client-2", previous=original)
    come_back(tale, original)
    tale.stop(original)
    assert tale.violations(reconnect_choice) == wrong


@pytest.mark.parametrize(("stopped_at", "wrong"), [(41, []), (100, WRONG), (None, WRONG)])
def test_a_kept_original_need_not_start_again_if_it_is_soon_stopped(stopped_at, wrong):
    tale, original = away("keep_original", dies=True)
    replacement = tale.at(20).launch("client-2", previous=original)
    come_back(tale, original, died=True, status="pending")
    tale.stop(replacement)
    if stopped_at:
        tale.at(stopped_at).step("stop_alloc", alloc=original)
        tale.stop(original)
    assert tale.violations(reconnect_choice) == wrong


@pytest.mark.parametrize("kept", ["original", "replacement"])
def test_under_keep_original_nothing_is_chosen_before_a_dead_original_starts_again(kept):
    tale, original = away("keep_original", dies=True)
    replacement = tale.at(20).launch("client-2", previous=original)
    come_back(tale, original, died=True, status="pending")
    tale.stop(replacement if kept == "original" else original)
    assert tale.outcome(reconnect_choice) == "violated"


@pytest.mark.parametrize(("on_at", "could_know"), [(40.1, True), (40.3, False)])
def test_a_power_cut_is_known_only_from_a_report_of_the_next_boot(on_at, could_know):
    tale, original = away()
    replacement = tale.at(20).launch("client-2", previous=original)
    tale.at(40).heal("client-1")
    tale.at(on_at - 0.001).power_off("client-1")
    tale.at(on_at).power_on("client-1")
    tale.at(40.3).report_back(original)
    tale.at(40.4).stop(replacement)
    assert tale.violations(reconnect_choice) == WRONG * could_know


@pytest.mark.parametrize(
    ("stopped", "expected"),
    [((2, 1), []), ((2, 1, 0), ["web.app[0] kept neither alloc"])],
)
def test_two_that_come_back_together_may_both_give_way_to_the_older(stopped, expected):
    tale, first = away()
    second = tale.at(20).launch("client-2", previous=first)
    tale.at(25).cut("client-2")
    tale.at(29).miss(second)
    allocs = first, second, tale.at(35).launch("client-3", previous=second)
    tale.at(40).heal("client-2")
    tale.at(40.1).report_back(second)
    come_back(tale, first)
    for number in stopped:
        tale.stop(allocs[number])
    assert set(tale.violations(reconnect_choice)) == set(expected)


@pytest.mark.parametrize(("restarts_at", "lived_through"), [(5, True), (12, False)])
def test_a_task_that_restarts_once_its_node_has_left_need_not_stay(restarts_at, lived_through):
    tale = Tale()
    tale.job(disconnect=Disconnect(lost_after=600))
    original = tale.launch("client-1")
    tale.at(3).end(original, "exited", 1)
    tale.at(restarts_at).start(original)
    tale.at(10).cut("client-1")
    tale.at(14).miss(original)
    tale.at(20).launch("client-2", previous=original)
    come_back(tale, original)
    tale.stop(original)
    assert tale.violations(reconnect_choice) == WRONG * lived_through


def test_the_reboot_story_needs_no_link_between_the_allocs():
    tale, original = away(dies=True)
    replacement = tale.at(20).launch("client-2")
    come_back(tale, original, died=True)
    tale.wind_up(replacement)
    [wrong] = tale.findings(reconnect_choice, Violated)
    assert wrong.story[0] == (10, "the original died with client-1")
    assert wrong.story[-1] == (40.4, "the server stopped the replacement")
    assert wrong.promise == "Under best_score, a live replacement beats a dead original."
    assert tale.outcome(no_needless_stop) == "held", "one mistake is reported once"


def contest(**options):
    tale, original = away(**options)
    return tale, original, tale.at(20).launch("client-2", previous=original)


def test_both_may_not_stay():
    tale, original, _ = contest()
    come_back(tale, original)
    assert tale.outcome(reconnect_choice, until=45) == "undecided"
    assert tale.violations(reconnect_choice) == ["web.app[0] kept both allocs"]


def test_both_may_not_go():
    tale, original, replacement = contest()
    come_back(tale, original)
    tale.stop(replacement)
    tale.at(42).stop(original)
    tale.launch("client-3")
    assert tale.violations(reconnect_choice) == ["web.app[0] kept neither alloc"]


@pytest.mark.parametrize("stopped", [True, False])
def test_an_original_with_no_replacement_carries_on(stopped):
    tale, original = away(dies=True)
    come_back(tale, original, died=True)
    if stopped:
        tale.stop(original)
    assert tale.outcome(reconnect_choice) == verdict(stopped)


@pytest.mark.parametrize("reconcile", ["best_score", "keep_replacement"])
def test_a_failed_replacement_beats_a_live_original_only_under_keep_replacement(reconcile):
    tale, original, replacement = contest(reconcile=reconcile)
    tale.at(25).exits(replacement, 1)
    come_back(tale, original)
    tale.stop(original)
    assert tale.outcome(reconnect_choice) == verdict(reconcile == "best_score")


def test_a_failed_original_loses_outright():
    tale, original, replacement = contest(reconcile="keep_original")
    tale.at(25).end(original, "exited", 1)
    come_back(tale, original, status="failed")
    assert tale.outcome(reconnect_choice) == "held"
    tale.stop(replacement)
    assert tale.violations(reconnect_choice) == WRONG


@pytest.mark.parametrize("kept", ["original", "replacement"])
def test_an_outdated_original_loses_outright(kept):
    tale, original = away("keep_original")
    tale.at(18).job(fingerprint="new")
    replacement = tale.at(20).launch("client-2", previous=original)
    come_back(tale, original)
    tale.stop(replacement if kept == "original" else original)
    assert tale.outcome(reconnect_choice) == verdict(kept == "original")


def test_a_batch_original_that_finished_ends_its_replacement():
    tale, original, replacement = contest(kind="batch", reconcile="keep_replacement")
    tale.at(25).end(original, "exited", 0)
    come_back(tale, original, status="complete")
    assert tale.violations(reconnect_choice) == ["web.app[0] kept both allocs"]
    tale.stop(replacement)
    assert tale.outcome(reconnect_choice) == "held"


def test_an_original_that_was_lost_has_no_reconnect():
    tale, original, _ = contest(lost_after=20)
    tale.at(34).miss(original, "lost")
    come_back(tale, original)
    assert tale.outcome(reconnect_choice) == "nothing judged"


def test_an_operator_may_end_the_winner():
    tale, original, _ = contest()
    come_back(tale, original)
    tale.step("stop_alloc", alloc=original)
    tale.stop(original)
    assert tale.outcome(reconnect_choice) == "held"


@pytest.mark.parametrize("kept", ["original", "replacement"])
def test_a_death_too_late_to_be_reported_allows_either(kept):
    tale, original, replacement = contest()
    tale.at(39.9).end(original, "killed")
    come_back(tale, original)
    tale.stop(replacement if kept == "original" else original)
    assert tale.outcome(reconnect_choice) == "held"


def test_a_replacement_that_died_unknown_to_the_server_may_lose_to_a_dead_original():
    tale, original, replacement = contest(dies=True)
    tale.at(39).power_off("client-2")
    come_back(tale, original, died=True)
    tale.stop(replacement)
    assert tale.outcome(reconnect_choice) == "held"


def test_a_replacement_may_lose_to_its_own_replacement():
    tale, original, second = contest(reconcile="keep_replacement")
    tale.at(22).cut("client-2")
    tale.at(26).miss(second)
    tale.at(31).launch("client-3", previous=second)
    come_back(tale, original)
    tale.stop(original)
    tale.at(41).heal("client-2")
    tale.report_back(second)
    tale.stop(second)
    assert tale.outcome(reconnect_choice) == "held"


@pytest.mark.parametrize("replaced", [True, False])
def test_the_winner_may_soon_lose_a_reconnect_of_its_own_but_only_to_a_replacement(replaced):
    tale, original, second = contest(reconcile="keep_replacement")
    come_back(tale, original)
    tale.wind_up(original)
    tale.at(41).cut("client-1")
    tale.cut("client-2")
    tale.at(45).miss(second)
    if replaced:
        tale.at(60).launch("client-3", previous=second)
    tale.at(70).heal("client-2")
    tale.at(70.3).report_back(second)
    tale.stop(second)
    assert tale.outcome(reconnect_choice) == verdict(not replaced)


@pytest.mark.parametrize("replaced", [True, False])
def test_of_two_that_return_together_both_may_go_only_for_a_third(replaced):
    tale, original, second = contest(reconcile="keep_replacement")
    tale.at(22).cut("client-2")
    tale.at(26).miss(second)
    tale.at(39.9).heal("client-2")
    tale.node("client-2", "initializing")
    come_back(tale, original)
    tale.stop(original)
    if replaced:
        tale.place("client-1", previous=second)
    tale.at(40.5).report_back(second)
    tale.stop(second)
    assert tale.outcome(reconnect_choice) == verdict(not replaced)


def test_a_choice_made_in_a_gap_is_not_called_wrong():
    tale, original, _ = contest()
    come_back(tale, original)
    tale.at(42).gap("server", since=40, jobs=("web",))
    tale.at(42, slack=2).stop(original)
    assert tale.outcome(reconnect_choice) == "undecided"


@pytest.mark.parametrize(("of", "outcome"), [("processor", "held"), ("server", "undecided")])
def test_a_free_choice_is_doubted_only_if_something_went_unseen(of, outcome):
    tale, original = away()
    replacement = tale.at(20).launch("client-2", previous=original, score=None)
    come_back(tale, original)
    tale.at(42).gap(of, since=40, nodes=("client-1",))
    tale.stop(replacement)
    assert tale.outcome(reconnect_choice) == outcome


@pytest.mark.parametrize("died", [True, False])
def test_a_choice_made_before_the_originals_report_is_judged_all_the_same(died):
    tale, original, replacement = contest(dies=died)
    (tale.at(40).power_on if died else tale.at(40).heal)("client-1")
    tale.at(41).node("client-1", "initializing")
    tale.stop(replacement)
    tale.at(42).says(original, "pending" if died else "running")
    assert tale.outcome(reconnect_choice) == verdict(died)


@pytest.mark.parametrize("kept", ["original", "replacement"])
@pytest.mark.parametrize(
    ("reconcile", "winner"), [("keep_replacement", "replacement"), ("best_score", "original")]
)
def test_a_failed_replacement_wins_only_under_keep_replacement(reconcile, winner, kept):
    tale, original = away(reconcile)
    replacement = tale.at(20).launch("client-2", previous=original)
    tale.at(30).exits(replacement, 1)
    come_back(tale, original)
    tale.stop(replacement if kept == "original" else original)
    assert tale.violations(reconnect_choice) == ([] if kept == winner else WRONG)


@pytest.mark.parametrize("updated", [True, False])
def test_a_later_updates_canary_is_no_rival_of_a_returned_canary(updated):
    tale = Tale()
    tale.job(disconnect=Disconnect(lost_after=600))
    original = tale.launch("client-1", canary=True)
    tale.at(10).cut("client-1")
    tale.at(14).miss(original)
    come_back(tale, original)
    if updated:
        tale.at(42).says(original, canary=False)
        tale.job(fingerprint="new")
    tale.at(43).launch("client-2", canary=True)
    assert tale.outcome(reconnect_choice) == verdict(not updated)


@pytest.mark.parametrize(("done_at", "outcome"), [(70, "held"), (90, "undecided")])
def test_a_gap_is_no_doubt_if_the_replacement_had_completed_before_it(done_at, outcome):
    tale, original = missed("unknown", kind="batch", disconnect=Disconnect(lost_after=600.0))
    replacement = tale.launch("client-2", previous=original)
    tale.at(done_at).exits(replacement, 0)
    tale.at(95).heal("client-1")
    tale.at(100).gap("server", since=88, jobs=("web",))
    tale.at(100, slack=12).report_back(original)
    tale.at(101).wind_up(original)

    assert tale.outcome(reconnect_choice) == outcome
