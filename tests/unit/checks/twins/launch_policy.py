from datetime import datetime

from msgspec.structs import replace

from simoom.history import records as r
from simoom.history.policy import Periodic
from support.histories import Tale, rules
from unit.checks.twins.registry import twins

NOON = datetime.fromisoformat("2026-01-05T12:00:00Z").timestamp()
TWICE = "1,2 12 * * *"  # At 60s and at 120s.


def periodic(cron=TWICE, epoch=NOON, tale=None, **block):
    tale = tale or Tale()
    tale.add(r.WallClock, unix=epoch)
    tale.job(kind="batch", periodic=Periodic(crons=(cron,), **block))
    return tale


def launches(tale, at, named=None, epoch=NOON, **fields):
    unix = int(epoch + (at if named is None else named))
    return tale.at(at).child(f"web/periodic-{unix}", launch_time=unix, **fields)


def parameterized():
    tale = Tale()
    tale.job(kind="batch", parameterized=True)
    return tale.at(10)


def dispatches(tale, child, token=None, accepted=True):
    tale.asks("dispatch", "web", accepted, child, terms=r.Terms(token=token))


@twins(rules.LAUNCH_IS_DUE, right=[(60, 60), (63, 63)], wrong=[(58, 60), (80, 80)])
def a_job_that_is_due_at_60s_launches_at_and_is_named(times):
    tale = periodic("1 12 * * *")
    launches(tale, *times)
    return tale


@twins(rules.LAUNCH_IS_DUE, right="Asia/Kolkata", wrong="UTC")
def a_job_for_17_31_launches_at_12_01_utc_in_the_zone(zone):
    tale = periodic("31 17 * * *", time_zone=zone)
    launches(tale, 60)
    return tale


@twins(rules.LAUNCH_IS_DUE, right=[True, None], wrong=False)
def a_launch_is_forced_and_the_answer_is(accepted):
    tale = periodic("0 0 * * *")
    tale.at(30).asks("launch", "web", accepted)
    launches(tale, 30)
    return tale


@twins(rules.LAUNCH_IS_DUE, right=1, wrong=2)
def one_due_time_gives_launches(count):
    tale = periodic("1 12 * * *")
    child = launches(tale, 60)
    for version in range(1, count):
        tale.at(61).job_says(child, version=version)
    return tale


@twins(rules.LAUNCH_IS_DUE, right=60, wrong=55)
def a_job_launches_at_60s_and_is_stopped_at(moment):
    tale = periodic()
    if moment < 60:
        tale.at(moment).stop_job()
    launches(tale, 60)
    tale.stop_job()
    return tale


@twins(rules.LAUNCH_IS_DUE, right=(130, 1), wrong=[(110, 1), (130, 2)])
def a_server_is_down_from_100s_until_and_then_launches(case):
    back, count = case
    tale = periodic()
    launches(tale, 60)
    tale.at(100).agent(r.SERVER, "down")
    tale.at(back).agent(r.SERVER, "up")
    for turn in range(count):
        launches(tale, back + 1 + turn)
    return tale


@twins(rules.LAUNCH_IS_DUE, right=r.SERVER, wrong="client-1")
def a_launch_comes_30s_early_with_the_clock_ahead_on(node):
    tale = periodic("1 12 * * *")
    tale.at(10).add(r.ClockShifted, node=node, offset=30.0)
    launches(tale, 30, named=60)
    return tale


@twins(rules.LAUNCH_IS_DUE, right=3600, wrong=20)
def a_job_is_launched_at_once_when_the_clock_jumps_ahead_by(seconds):
    tale = periodic("1 12 * * *")
    tale.at(10).add(r.ClockShifted, node=r.SERVER, offset=float(seconds))
    launches(tale, 12, named=12 + seconds)
    if seconds < 50:
        launches(tale, 60 - seconds, named=60)
    return tale


@twins(rules.NO_OVERLAP, right=["allowed", "over", "forced"], wrong=["running", "blocked"])
def a_second_launch_comes_with_the_first(state):
    tale = periodic(prohibit_overlap=state != "allowed")
    first = launches(tale, 60)
    if state == "blocked":
        tale.eval(job=first, status="blocked")
    else:
        alloc = tale.launch("client-1", job=first)
    if state == "over":
        tale.at(100).exits(alloc, 0)
    if state == "forced":
        tale.at(120).asks("launch", "web")
    launches(tale, 120)
    return tale


@twins(rules.NO_OVERLAP, right=False, wrong=True)
def a_server_that_was_down_over_a_due_time_launches_beside_a_child(launches_again):
    tale = periodic(prohibit_overlap=True)
    tale.launch("client-1", job=launches(tale, 60))
    tale.at(60.5).agent(r.SERVER, "down")
    tale.at(130).agent(r.SERVER, "up")
    if launches_again:  # It is seen only once the stream is back.
        tale.at(131, slack=71).child("web/periodic-late", launch_time=int(NOON + 130))
    return tale


@twins(rules.DUE_IS_LAUNCHED, right=[(60, 120)], wrong=[(60,), (120,)])
def a_job_that_is_due_at_60s_and_120s_launches_at(times):
    tale = periodic(prohibit_overlap=True)
    for time in times:
        launches(tale, time)
    return tale


@twins(rules.DUE_IS_LAUNCHED, right=["stopped", "disabled", "updated"], wrong="left alone")
def a_job_never_launches_after_it_was(what):
    tale = periodic().at(30)
    if what == "stopped":
        tale.stop_job()
    elif what == "disabled":
        tale.job(periodic=Periodic(crons=(TWICE,), enabled=False))
    elif what == "updated":
        tale.job(periodic=Periodic(crons=("@daily",)))
    return tale


@twins(rules.DUE_IS_LAUNCHED)
def a_server_that_was_down_over_a_due_time_makes_up_for_it(does):
    tale = periodic()
    launches(tale, 60)
    tale.at(100).agent(r.SERVER, "down")
    tale.at(130).agent(r.SERVER, "up")
    if does:
        launches(tale, 131)
    return tale


@twins(rules.DUE_IS_LAUNCHED, right=[(-30, 3), (30, 3)], wrong=[(-30, 0), (30, 0)])
def a_job_for_three_minutes_in_a_row_has_its_clock_shifted_and_launches(case):
    offset, count = case
    tale = periodic("1-3 12 * * *")
    tale.at(10).add(r.ClockShifted, node=r.SERVER, offset=float(offset))
    for named in range(60, 60 * count + 1, 60):
        launches(tale, named - offset, named)
    return tale


@twins(rules.CHILD_SHOWS)
def a_forced_launch_gives_a_child(does):
    tale = periodic("0 0 * * *")
    tale.at(30).asks("launch", "web")
    if does:
        launches(tale, 30)
    return tale


@twins(rules.CHILD_SHOWS)
def a_dispatch_gives_a_child(does):
    tale = parameterized()
    dispatches(tale, "web/dispatch-1")
    if does:
        tale.child("web/dispatch-1")
    return tale


@twins(rules.CHILD_SHOWS, right="a", wrong=["b", None])
def a_dispatch_is_answered_with_the_child_of_token_a_and_has_the_token(token):
    tale = parameterized()
    dispatches(tale, "web/dispatch-1", "a")
    tale.child("web/dispatch-1", token="a")
    dispatches(tale.at(20), "web/dispatch-1", token)
    return tale


@twins(rules.DISPATCH_IS_ASKED, right=[(True, 1), (None, 1)], wrong=[(False, 1), (None, 2)])
def a_dispatch_has_the_answer_and_children(case):
    accepted, count = case
    tale = parameterized()
    dispatches(tale, "web/dispatch-0", accepted=accepted)
    for number in range(count):
        tale.child(f"web/dispatch-{number}")
    return tale


@twins(rules.ONE_CHILD_A_TOKEN, right=["another token", "a purge"], wrong="nothing")
def two_dispatches_give_two_children_and_are_told_apart_by(what):
    tale = parameterized()
    dispatches(tale, "web/dispatch-1", "a")
    tale.child("web/dispatch-1", token="a")
    if what == "a purge":
        tale.at(15).purge("web/dispatch-1")
    token = "b" if what == "another token" else "a"
    dispatches(tale.at(20), "web/dispatch-2", token)
    tale.child("web/dispatch-2", token=token)
    return tale


@twins(rules.CHILD_IS_ITS_PARENT, right=2, wrong=1)
def after_an_update_to_a_count_of_2_a_child_has(count):
    tale = parameterized()
    tale.job(count=2)
    dispatches(tale.at(20), "web/dispatch-1")
    tale.child("web/dispatch-1", groups=(replace(tale.groups_of(0)[0], count=count),))
    return tale


@twins(rules.WORK_IS_PLACED)
def a_parent_has_no_alloc_and_its_child_gets_one(does):
    tale = parameterized()
    dispatches(tale, "web/dispatch-1")
    child = tale.child("web/dispatch-1")
    if does:
        tale.launch("client-1", job=child)
    return tale


@twins(rules.PLACEMENT_FILLS_A_VACANCY, right="web/dispatch-1", wrong="web")
def an_alloc_is_placed_for(job):
    tale = parameterized()
    tale.child("web/dispatch-1")
    tale.launch("client-1", job=job)
    return tale


@twins(rules.CHILD_IS_ITS_PARENT, right=["new", "with meta"], wrong="old")
def after_an_update_a_dispatched_child_has_the_fingerprint(fingerprint):
    tale = Tale()
    tale.job(kind="batch", parameterized=True, fingerprint="old")
    tale.at(10).job(fingerprint="new")
    dispatches(tale.at(20), "web/dispatch-1")
    tale.child("web/dispatch-1", groups=(replace(tale.groups_of(0)[0], fingerprint=fingerprint),))
    return tale
