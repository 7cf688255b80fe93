"""Overload only ever makes things late."""

import pytest

from simoom.checks.expect import expect
from simoom.history.records.steps import Claimed, Query
from support.histories import Tale

LIVE = {"alive": (True,)}


def claiming(query, *, overloaded, **bounds):
    """One run on client-1, a claim made at 10s, and overload on these machines until 100s."""
    tale = Tale()
    tale.job()
    tale.step("submit")
    first = tale.launch("client-1")
    tale.at(100).gap("processor", since=5, nodes=overloaded)
    tale.at(10).add(Claimed, step=99, query=query, wording="some", **bounds)
    return tale, first


@pytest.mark.parametrize(
    ("overloaded", "outcome"), [((), "violated"), (("client-2",), "undecided")]
)
def test_it_excuses_what_did_not_come_in_time(overloaded, outcome):
    tale, _ = claiming(Query("runs", LIVE, 2), overloaded=overloaded, within=20.0)
    assert tale.outcome(expect) == outcome


def test_it_does_not_excuse_a_stop_that_came_too_early():
    everywhere = ("server-1", "client-1", "client-2")
    tale, first = claiming(Query("runs", LIVE), overloaded=everywhere, within=1.0, hold=7.0)
    tale.at(12).wind_up(first)
    assert tale.outcome(expect) == "violated"


@pytest.mark.parametrize(
    ("query", "bounds"), [(Query("runs", {}, 2), {}), (Query("runs", {}, 0, 0), {"within": 20.0})]
)
def test_it_does_not_excuse_what_ran_too_often(query, bounds):
    tale, first = claiming(query, overloaded=("client-1",), **bounds)
    tale.at(12).end(first, "killed")
    tale.at(13).start(first)
    assert tale.outcome(expect) == "violated"


@pytest.mark.parametrize(
    ("overloaded", "stops_at", "outcome"),
    [("client-1", 22, "undecided"), ("client-1", 60, "violated"), ("client-2", 22, "violated")],
)
def test_it_excuses_an_overlap_that_a_late_stop_explains(overloaded, stops_at, outcome):
    tale, first = claiming(Query("runs", LIVE, 2), overloaded=(overloaded,))
    tale.at(20).launch("client-2")
    tale.at(stops_at).wind_up(first)
    assert tale.outcome(expect) == outcome


@pytest.mark.parametrize(
    ("overloaded", "is_cut", "outcome"),
    [
        ("client-1", False, "undecided"),
        ("server-1", False, "undecided"),
        ("client-2", False, "violated"),
        ("client-1", True, "violated"),
    ],
)
def test_it_excuses_what_follows_from_a_late_heartbeat(overloaded, is_cut, outcome):
    tale, first = claiming(Query("allocs", {"status": ("lost",)}), overloaded=(overloaded,))
    if is_cut:
        tale.at(15).cut("client-1")
    tale.at(20).miss(first, "lost")
    assert tale.outcome(expect) == outcome


@pytest.mark.parametrize(("back_at", "outcome"), [(130, "undecided"), (150, "violated")])
def test_it_excuses_an_outage_only_for_as_long_as_it_may_have_drawn_that_out(back_at, outcome):
    tale, first = claiming(Query("runs", LIVE, 0, 0), overloaded=("client-1",), hold=30.0)
    tale.at(20).end(first, "killed")
    tale.at(back_at).start(first)
    assert tale.outcome(expect) == outcome
