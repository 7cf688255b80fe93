from math import inf

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from simoom.history import records
from simoom.history.children import launch_time, submitted_as
from simoom.history.records import SERVER
from simoom.history.spans import Spans, crowded
from simoom_faults import fault
from support.histories import Tale

span_lists = st.lists(st.tuples(st.integers(0, 12), st.integers(0, 12)), max_size=6)


def seconds_of(spans):
    return {second for start, end in spans for second in range(start, end)}


@settings(derandomize=True, deadline=None, database=None)
@given(span_lists, span_lists, st.integers(0, 2))
def test_spans_behave_as_sets_of_moments(first, second, more_than):
    a, b, in_a, in_b = Spans(first), Spans(second), seconds_of(first), seconds_of(second)
    assert seconds_of(a | b) == in_a | in_b
    assert seconds_of(a & b) == in_a & in_b
    assert seconds_of(a - b) == in_a - in_b
    assert {moment for moment in range(13) if moment in a} == in_a
    assert a.seconds() == len(in_a)
    assert seconds_of(crowded(first, more_than)) == {
        moment for moment in in_a if sum(s <= moment < e for s, e in first) > more_than
    }


def test_a_node_is_reachable_only_while_surely_nothing_is_in_the_way():
    tale = Tale()
    tale.at(10, slack=1).cut("client-1", direction="out")
    tale.at(20, slack=1).heal("client-1")
    tale.at(30).agent(SERVER, "paused")
    tale.at(40).agent(SERVER, "up")
    tale.at(60).power_on("client-1")
    tale.at(50).power_off("client-1")  # Heard of late.
    reachable = tale.history().machines["client-1"].reachable
    assert list(reachable) == [(0, 9), (20, 30), (40, 50), (60, inf)]


def test_slack_separates_what_was_surely_so_from_what_may_have_been():
    tale = Tale()
    tale.job()
    id = tale.place("client-1")
    tale.at(5, slack=1).says(id, "running")
    tale.at(9, slack=2).says(id, "failed")
    alloc = tale.history().allocs[id]
    assert list(alloc.surely(lambda state: state.status == "running")) == [(5, 7)]
    assert list(alloc.possibly(lambda state: state.status == "running")) == [(4, 9)]
    assert [state.status for state in alloc.during(8, 8)] == ["running", "failed"]


def test_the_servers_index_outranks_the_times_of_its_records():
    tale = Tale()
    tale.job()
    id = tale.at(5, slack=2).place("client-1")
    tale.at(4).says(id, "running")
    tale.records[-2:] = reversed(tale.records[-2:])
    changes = tale.history().allocs[id].changes
    assert [(state.status, state.at) for state in changes] == [("pending", 4), ("running", 4)]


def test_a_replacement_is_named_or_else_the_next_of_its_name_and_version():
    tale = Tale()
    tale.job()
    first = tale.place("client-1")
    named = tale.place("client-2", previous=first)
    unnamed = tale.place("client-1")
    tale.place("client-1", number=1)
    tale.job(fingerprint="new")
    tale.place("client-2")
    tale.place("client-2", canary=True)
    allocs = tale.history().allocs.values()
    assert {a.id: a.replaces.id for a in allocs if a.replaces} == {named: first, unnamed: named}


def test_a_job_submitted_after_a_purge_is_another_job():
    tale = Tale()
    tale.job()
    tale.place("client-1")
    tale.at(10).remove("job", "web")
    tale.at(20).job()
    tale.place("client-1")
    old, new = tale.history().jobs
    assert [era for job in (old, new) for _, era in job.eras] == [(0, 10), (20, inf)]
    assert [alloc.replaces for alloc in new.allocs] == [None]


def test_the_history_knows_every_effect_that_a_fault_may_have():
    assert records.Effect == fault.Effect


@pytest.mark.parametrize(
    ("job", "submitted", "launched_at"),
    [
        ("team/web", "team/web", None),
        ("team/web/periodic-1700000000", "team/web", 1700000000),
        ("web/dispatch-1700000000-0a1b2c3d", "web", None),
        ("web/dispatch-1700000000-0a1b2c3d/periodic-1700000060", "web", 1700000060),
    ],
)
def test_a_childs_id_tells_its_origin(job, submitted, launched_at):
    assert (submitted_as(job), launch_time(job)) == (submitted, launched_at)
