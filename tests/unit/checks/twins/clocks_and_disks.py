"""What a full disk or a wrong clock excuses, beside what it does not."""

from functools import partial

from simoom.history.policy import Disconnect, Reschedule
from simoom.history.records import SERVER, AgentHolds, ClockShifted, DiskChanged, TaskReport
from support.histories import MAIN, Tale, rules
from unit.checks.twins.registry import missed, running, twins
from unit.checks.twins.rollout_policy import Rollout
from unit.checks.twins.task_lifecycle import TIDY, WARM

AFTER_30S = Reschedule(unlimited=True, delay=30)


def disk(tale, full, node="client-1"):
    tale.add(DiskChanged, node=node, full=full)
    return tale


def shift(tale, node, offset):
    tale.add(ClockShifted, node=node, offset=offset)
    return tale


def restart(tale):
    tale.agent("client-1", "down")
    tale.after(1).agent("client-1", "up")
    return tale


@twins(rules.TASKS_RUN, right=[("client-1", 114)], wrong=[("client-1", 116), ("client-2", 101)])
def with_a_disk_full_until_100s_a_new_alloc_on_client_1_starts_at(node_and_moment):
    node, moment = node_and_moment
    tale = disk(Tale(), True, node)
    tale.job()
    alloc = tale.place("client-1")
    disk(tale.at(100), False, node).at(moment).start(alloc)
    tale.says(alloc, "running")
    return tale


@twins(rules.TASKS_RUN, right=True, wrong=False)
def a_restart_delay_begins_again_on_a_disk_that_was_full_if_the_agent_restarts(restarts):
    tale, alloc = running()
    disk(tale, True).end(alloc, "exited", 1)
    tale.says(alloc, "pending")
    if restarts:
        restart(tale.at(98))
    disk(tale.at(100), False).at(118).start(alloc)
    tale.says(alloc, "running")
    return tale


@twins(rules.HOOKS_RUN, right=101, wrong=160)
def with_a_disk_full_until_100s_the_poststart_task_starts_at(moment):
    tale = Tale()
    tale.job(tasks=(MAIN, WARM))
    alloc = tale.launch("client-1")
    disk(disk(tale, True).at(100), False).at(moment).start(alloc, "warm")
    return tale


@twins(rules.HOOKS_RUN, right=101, wrong=160)
def with_a_disk_full_until_100s_the_poststop_task_starts_at(moment):
    tale, alloc = running(tasks=(MAIN, TIDY))
    disk(tale, True).stop_job()
    tale.stop(alloc)
    tale.end(alloc, "stopped", 0)
    disk(tale.at(100), False).at(moment).start(alloc, "tidy")
    tale.after(1).end(alloc, "exited", 0, task="tidy")
    tale.says(alloc, "complete")
    return tale


only_nomad_on_a_full_disk = partial(
    twins, right=("1.11.3", True), wrong=[("1.11.3", False), (None, True)]
)


@only_nomad_on_a_full_disk(rules.HOOKS_RUN)
def a_poststop_task_is_reported_failed_unlaunched(case):
    release, on_a_full_disk = case
    tale, alloc = running(tasks=(MAIN, TIDY))
    disk(tale, on_a_full_disk).stop_job()
    tale.stop(alloc)
    tale.end(alloc, "stopped", 0)
    tale.says(alloc, "failed", tasks={"tidy": TaskReport(state="dead", failed=True)})
    return disk(tale.at(100), False).on(release)


@only_nomad_on_a_full_disk(rules.RESTARTS_ARE_USED)
def an_alloc_fails_on_arrival_with_restart_attempts_left(case):
    release, on_a_full_disk = case
    tale = disk(Tale(nomad_version=release), on_a_full_disk)
    tale.job()
    tale.says(tale.at(10).place("client-1"), "failed")
    return tale


@twins(rules.RESTARTS_ARE_USED, right=[(10, 34)], wrong=[(10, 36), (21, 22)])
def with_a_disk_full_until_20s_an_alloc_is_placed_and_fails_unlaunched_at(moments):
    placed_at, failed_at = moments
    tale = disk(Tale(nomad_version="1.11.3"), True)
    disk(tale.at(20), False).at(0).job()
    alloc = tale.at(placed_at).place("client-1")
    tale.at(failed_at).says(alloc, "failed")
    return tale


@twins(rules.RESTARTS_ARE_USED, right="client-1", wrong="client-2")
def a_failed_launch_is_reported_long_after_the_disk_was_freed_and_a_cut_ends_for(node):
    tale = disk(Tale(nomad_version="1.11.3"), True)
    tale.job()
    alloc = tale.at(10).place("client-1")
    tale.cut(node)
    disk(tale.at(20), False).at(60).heal(node)
    tale.at(61).says(alloc, "failed")
    return tale


@twins(rules.RESTARTS_ARE_USED, right=False, wrong=True)
def an_alloc_fails_on_a_full_disk_with_attempts_left_and_its_task_had_run(had_run):
    tale = disk(Tale(nomad_version="1.11.3"), True)
    tale.job()
    alloc = tale.at(10).place("client-1")
    if had_run:
        tale.start(alloc)
        tale.at(11).end(alloc, "exited", 1)
    tale.at(12).says(alloc, "failed")
    return tale


@twins(rules.RESTARTS_ARE_USED)
def an_alloc_fails_on_arrival_and_its_task_runs_only_later(on_a_full_disk):
    tale = disk(Tale(nomad_version="1.11.3"), on_a_full_disk)
    tale.job()
    alloc = tale.at(10).place("client-1")
    tale.says(alloc, "failed")
    tale.at(20).start(alloc)
    return tale


@twins(rules.RESTART_NEEDS_NO_SERVER, right=201, wrong=220)
def with_a_disk_full_until_200s_a_task_behind_a_cut_is_restarted_at(moment):
    tale, alloc = missed("unknown", disconnect=Disconnect(lost_after=3600))
    disk(tale.at(60), True).end(alloc, "exited", 1)
    disk(tale.at(200), False).at(moment).start(alloc)
    return tale


@twins(rules.UNWANTED_IS_ENDED, right=51, wrong=101)
def with_a_disk_full_until_100s_a_stopped_alloc_ends_at(moment):
    tale, alloc = running()
    disk(tale, True).stop_job()
    tale.stop(alloc)
    disk(tale.at(100), False).at(moment).wind_up(alloc)
    return tale


@twins(rules.FINISHED_STAYS_FINISHED, right="lost", wrong=["written", "no restart", "reported"])
def work_that_succeeded_on_a_full_disk_runs_again_when_the_record_was(fate):
    tale, alloc = running(kind="batch")
    disk(tale, True).at(55).end(alloc, "exited", 0)
    if fate == "reported":
        tale.says(alloc, tasks={"main": TaskReport(state="dead")})
    if fate == "written":
        disk(tale.at(57), False)
    if fate != "no restart":
        restart(tale.at(60))
    disk(tale.at(62), False).at(63).start(alloc)
    return tale


@twins(rules.COLLECTED_STAYS_GONE)
def with_51_finished_allocs_one_loses_its_directory_at_a_start_after_a_full_disk(was_full):
    tale = Tale()
    tale.job(kind="batch", count=51)
    allocs = tuple(tale.launch("client-1", number=number) for number in range(51))
    disk(tale.at(10), was_full)
    for alloc in allocs:
        tale.exits(alloc, 0)
    disk(restart(tale.at(70)), False)
    tale.at(74).add(
        AgentHolds, node="client-1", after="start", runners=allocs, directories=allocs[1:]
    )
    return tale


def nomad():
    return Tale(nomad_version="1.11.3")


def _rescheduled_after(seconds, node, offset, policy=AFTER_30S):
    """It fails at 51s, and the clock is shifted just before or, if it is the server's, after."""
    tale, alloc = running(nomad(), reschedule=policy)
    if node != SERVER:
        shift(tale, node, offset)
    tale.at(51).exits(alloc, 1)
    if node == SERVER:
        shift(tale.at(52), node, offset)
    tale.at(51 + seconds).stop(alloc)
    tale.launch("client-1", previous=alloc)
    return tale


@twins(
    rules.DELAY_IS_KEPT,
    right=[("client-1", -20), (SERVER, 20)],
    wrong=[("client-1", -10), ("client-1", 20), ("client-2", -20), (SERVER, 10), (SERVER, -20)],
)
def under_a_delay_of_30s_a_failed_alloc_is_replaced_after_10s_with_the_shift(node_and_offset):
    return _rescheduled_after(10, *node_and_offset)


@twins(
    rules.WORK_IS_PLACED,
    right=[("client-1", 60), (SERVER, -60)],
    wrong=[("client-1", 30), ("client-1", -60), (SERVER, -30), (SERVER, 60)],
)
def under_a_delay_of_30s_a_failed_alloc_is_replaced_after_90s_with_the_shift(node_and_offset):
    return _rescheduled_after(90, *node_and_offset)


@twins(rules.ATTEMPTS_ARE_KEPT, right=3600, wrong=[600, -3600])
def one_attempt_an_hour_is_made_twice_when_the_clock_of_the_client_jumps_by(offset):
    tale, alloc = running(nomad(), reschedule=Reschedule(attempts=1, interval=3600, delay=5))
    for jump in (0, offset):
        shift(tale.after(1), "client-1", jump).after(1).exits(alloc, 1)
        tale.after(5).stop(alloc)
        alloc = tale.launch("client-1", previous=alloc)
    return tale


def _lost_at(moment, offset, shifted_at):
    tale, alloc = missed("unknown", nomad(), disconnect=Disconnect(lost_after=60))
    shift(tale.at(shifted_at), SERVER, offset).at(moment).miss(alloc, "lost")
    return tale


@twins(rules.LOST_AFTER_IS_KEPT, right=[(40, 60)], wrong=[(20, 60), (-40, 60), (3600, 90)])
def an_alloc_held_until_114s_is_lost_at_75s_when_the_servers_clock_jumps(offset_and_moment):
    return _lost_at(75, *offset_and_moment)


@twins(rules.LOST_AFTER_IS_KEPT, right=-3600, wrong=-20)
def an_alloc_held_until_114s_is_lost_at_75s_with_a_followers_clock_off_by(offset):
    tale = shift(Tale(servers=3, nomad_version="1.11.3"), "server-2", offset)
    tale, alloc = running(tale, disconnect=Disconnect(lost_after=60))
    tale.isolate("client-1")
    tale.at(54).miss(alloc, "unknown")
    tale.at(75).miss(alloc, "lost")
    return tale


@twins(rules.UNKNOWN_EXPIRES, right=[(-90, 60)], wrong=[(-30, 60), (90, 60), (-3600, 190)])
def an_alloc_held_until_114s_is_lost_at_200s_when_the_servers_clock_jumps(offset_and_moment):
    return _lost_at(200, *offset_and_moment)


def _drained_at(moment, offset):
    tale, alloc = running(nomad(), kind="batch")
    tale.drain("client-1", deadline=60)
    shift(tale.at(60), SERVER, offset).at(moment).says(alloc, migrate=True)
    tale.wind_up(alloc)
    tale.node("client-1", "ready", draining=False)
    return tale


@twins(rules.DRAIN_SPARES_BATCH, right=30, wrong=[20, -30])
def a_drain_due_at_110s_stops_batch_work_at_80s_after_a_jump_of(offset):
    return _drained_at(80, offset)


@twins(rules.DRAIN_MEETS_DEADLINE, right=-60, wrong=[-30, 60])
def a_drain_due_at_110s_stops_batch_work_at_170s_after_a_jump_of(offset):
    return _drained_at(170, offset)


def _deployment_fails_at(moment, offset):
    rollout = Rollout(tale=nomad(), progress_deadline=60).fail_first()
    shift(rollout.tale.at(70), SERVER, offset)
    return rollout.at(moment).becomes("failed").tale


@twins(rules.FAILURE_IS_EARNED, right=30, wrong=[20, -30])
def a_deployment_due_at_110s_fails_at_80s_after_a_jump_of(offset):
    return _deployment_fails_at(80, offset)


@twins(rules.DEPLOYMENT_MOVES_ON, right=-60, wrong=[-20, 60])
def a_deployment_due_at_110s_fails_at_170s_after_a_jump_of(offset):
    return _deployment_fails_at(170, offset)


@twins(
    rules.NO_EXIT_UNASKED,
    right=[("client-1", True, True), ("server-1", True, False)],
    wrong=[("client-1", True, False), ("client-1", False, True), ("server-1", False, False)],
)
def an_agent_exits_with_its_disk_full_and_having_just_started(case):
    node, is_full, is_new = case
    tale = Tale()
    tale.step("sleep")
    tale.at(50).add(DiskChanged, node=node, full=is_full)
    if is_new:
        tale.at(58).agent(node, "down")
        tale.at(59).agent(node, "up")
    tale.at(60).agent(node, "down", crashed=True)
    return tale


@twins(rules.LOST_AFTER_IS_KEPT, right="1.11.3", wrong=None)
def a_jump_of_the_clock_hurries_lost_after_on(release):
    return _lost_at(75, 40, 60).on(release)


@twins(rules.DRAIN_MEETS_DEADLINE, right="1.11.3", wrong=None)
def a_jump_of_the_clock_holds_up_a_drain_on(release):
    return _drained_at(170, -60).on(release)


@twins(rules.DELAY_IS_KEPT, right=("client-1", -20), wrong=(SERVER, 20))
def the_reference_replaces_a_failed_alloc_20s_early_with_the_shift(node_and_offset):
    return _rescheduled_after(10, *node_and_offset).on(None)
