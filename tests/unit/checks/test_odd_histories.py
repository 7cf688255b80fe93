"""No check crashes on a history with holes in it. Each story of `twins` is tried with each hole."""

import pytest
from msgspec.structs import replace

from simoom.checks.findings import Violated
from simoom.checks.judge import judge
from simoom.history import records as r
from simoom.history.history import History
from unit.checks.twins.registry import all_cases, checks_of, running

CASES = all_cases()
# One telling of each story, and a wrong one, since that goes further into the checks.
STORIES = list({case.story: case for case in CASES if case.is_wrong}.values())
HOLES = {
    "jobs": lambda record: type(record) is r.JobChanged,
    "nodes": lambda record: type(record) is r.NodeChanged,
    "allocs": lambda record: type(record) is r.AllocChanged,
    "deployments": lambda record: type(record) is r.DeploymentChanged,
    "the first version": lambda record: type(record) is r.JobChanged and record.version == 0,
    "the second version": lambda record: type(record) is r.JobChanged and record.version == 1,
    "placements": lambda record: type(record) is r.AllocChanged and record.status == "pending",
    "starts": lambda record: type(record) is r.RunStarted,
    "machines": lambda record: type(record) in (r.PowerChanged, r.AgentChanged),
    "answers": lambda record: type(record) in (r.Answered, r.StepEnded),
}


@pytest.mark.parametrize("hole", HOLES)
def test_no_check_crashes_without_the_records_of(hole):
    found = {}
    for case in STORIES:
        whole = case.tell().history()
        left = [record for record in whole.records if not HOLES[hole](record)]
        if len(left) < len(whole.records) and (errors := judge(History(whole.header, left)).errors):
            found[str(case)] = errors
    assert found == {}


@pytest.mark.parametrize("case", STORIES, ids=str)
def test_a_record_that_is_cut_short_crashes_no_check_and_never_passes(case):
    whole = case.tell().history()
    for length in range(len(whole.records) - 1, 0, -5):
        judgement = judge(History(whole.header, whole.records[:length]))
        assert judgement.errors == ()
        assert judgement.verdict != "pass"


def through_a_gap(history, start, end):
    """Of what the server said in that time, only each object's last state is seen, at the end."""
    before, last, after = [], {}, []
    for record in history.records:
        if start <= record.at <= end and isinstance(record, r.ServerChange):
            last[type(record), record.id] = replace(record, at=end, slack=end - start)
        else:
            (before if record.at <= end else after).append(record)
    seen = sorted(last.values(), key=lambda record: record.index)
    nodes = {each.node for each in seen if type(each) is r.NodeChanged}
    jobs = {getattr(each, "job", each.id) for each in seen if type(each) is not r.NodeChanged}
    gap = r.Gap(
        at=end, slack=end - start, of="server", reason="a break", jobs=(*jobs,), nodes=(*nodes,)
    )
    return History(history.header, [*before, gap, *seen, *after])


@pytest.mark.parametrize("case", [case for case in CASES if not case.is_wrong], ids=str)
def test_a_gap_in_the_servers_stream_makes_no_violation_of_a_right_history(case):
    whole = case.tell().history()
    for start, end in ((49, 53), (49, 62), (53, 65), (58, 135)):
        if any(start <= marker.at <= end for marker in whole.of(r.Restored)):
            continue  # The recorder lists everything at a restore, so no gap spans one.
        history = through_a_gap(whole, start, end)
        found = [finding for check in checks_of(case.rule) for finding in check(history)]
        assert [each.message for each in found if isinstance(each, Violated)] == [], (start, end)


def test_a_version_that_was_skipped_in_a_gap_is_no_write_that_went_missing():
    tale, alloc = running()
    tale.job(fingerprint="new")
    alloc = tale.swap(alloc)
    tale.at(52).job(fingerprint="newer")
    tale.swap(alloc)
    assert judge(tale.history()).verdict == "pass"
    judgement = judge(through_a_gap(tale.history(), 49, 53))
    assert (judgement.violations, judgement.errors) == ((), ())
