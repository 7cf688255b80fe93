from itertools import pairwise

import pytest
from msgspec.structs import replace
from pytest import approx

from simoom_faults.tasks import KillExecutor, KillTask
from simoom_system import wire
from simoom_system.model.base import SECOND
from simoom_system.model.job import MigrateStrategy, Task, UpdateStrategy
from support.agent_rig import hook, restart, task

UPDATE = {"update": UpdateStrategy(min_healthy_time=10 * SECOND, healthy_deadline=30 * SECOND)}


def test_a_service_runs_until_it_is_stopped_and_that_is_no_success(rig):
    alloc = rig.place()
    assert rig.server.status(alloc) == "running"
    rig.server.stop(alloc)
    rig.sleep(1)
    assert [run.cause for run in rig.runs()] == ["stopped"]
    assert rig.server.status(alloc) == "complete"
    assert not rig.server.updates[alloc].task_states["main"].succeeded


def test_batch_work_that_exits_0_runs_once(rig):
    alloc = rig.place(task(runs_for=1), type="batch", then_sleep=120)
    assert len(rig.runs()) == 1
    assert rig.server.updates[alloc].task_states["main"].succeeded


def test_a_service_restarts_after_any_exit_until_its_attempts_are_spent(rig):
    alloc = rig.place(task(runs_for=1, restart_policy=restart(2, delay=8)), then_sleep=60)
    gaps = [later.started - earlier.ended for earlier, later in pairwise(rig.runs())]
    assert len(gaps) == 2
    assert all(8 <= gap <= 10.1 for gap in gaps)
    assert rig.server.status(alloc) == "failed"


def test_mode_delay_waits_out_the_interval(rig):
    rig.place(task(runs_for=1, restart_policy=restart(1, interval=60, mode="delay")), then_sleep=61)
    first, _, third = rig.runs()
    assert third.started - first.started == approx(60, abs=0.2)


def test_a_task_that_cannot_start_fails_its_alloc(rig):
    alloc = rig.place(Task(name="main", driver="docker", restart_policy=restart(1)), then_sleep=5)
    assert rig.server.status(alloc) == "failed"


def test_a_stop_waits_out_both_shutdown_delays_and_then_the_kill_timeout(rig):
    stubborn = task(ignores_stop=True, shutdown_delay=3 * SECOND, kill_timeout=600 * SECOND)
    alloc = rig.place(stubborn, group={"shutdown_delay": 2 * SECOND})
    asked = rig.now()
    rig.server.stop(alloc)
    rig.sleep(60)
    [run] = rig.runs()
    assert run.signalled - asked == approx(5, abs=0.1)
    assert (run.ended - run.signalled, run.cause) == (approx(30, abs=0.1), "killed")


def test_lifecycle_hooks_run_in_order_and_sidecars_stop_when_left_alone(rig):
    alloc = rig.place(
        task("after", runs_for=1, lifecycle=hook("poststop")),
        task("warm", runs_for=1, lifecycle=hook("poststart")),
        task("main", runs_for=5),
        task("proxy", lifecycle=hook("prestart", sidecar=True)),
        task("init", runs_for=2, lifecycle=hook("prestart")),
        type="batch",
        then_sleep=15,
    )
    runs = {run.task: run for run in rig.runs()}
    assert runs["proxy"].started < runs["init"].ended < runs["main"].started < runs["warm"].started
    assert runs["main"].ended < runs["proxy"].signalled < runs["after"].started
    assert rig.server.status(alloc) == "complete"


def test_a_failed_prestart_task_keeps_the_main_task_from_starting(rig):
    init = task("i", runs_for=1, exit_code=1, lifecycle=hook("prestart"), restart_policy=restart(0))
    alloc = rig.place(init, task(), then_sleep=5)
    assert [run.task for run in rig.runs()] == ["i"]
    assert rig.server.status(alloc) == "failed"


def test_the_leader_stops_first_then_the_others_then_sidecars_and_poststop_still_runs(rig):
    alloc = rig.place(
        task("proxy", lifecycle=hook("prestart", sidecar=True)),
        task("other", ignores_stop=True),
        task("leader", ignores_stop=True, leader=True),
        task("after", runs_for=1, lifecycle=hook("poststop")),
    )
    rig.server.stop(alloc)
    rig.sleep(20)
    runs = {run.task: run for run in rig.runs()}
    assert runs["leader"].ended < runs["other"].signalled
    assert runs["other"].ended < runs["proxy"].signalled < runs["after"].started


def test_a_finished_leader_stops_the_rest(rig):
    rig.place(task("leader", runs_for=1, leader=True), task("other"), type="batch", then_sleep=3)
    assert {run.task: run.cause for run in rig.runs()} == {"leader": "exited", "other": "stopped"}


def test_an_alloc_waits_for_its_predecessor(rig):
    alloc = rig.place(waits_for="predecessor", then_sleep=30)
    assert rig.runs() == []
    rig.server.change(alloc, waits_for="")
    rig.sleep(1)
    assert len(rig.alive()) == 1


def test_an_alloc_stopped_before_it_arrives_runs_only_its_poststop_task(rig):
    after = task("after", runs_for=1, lifecycle=hook("poststop"))
    alloc = rig.place(task(), after, desired_status="stop", then_sleep=3)
    assert ([run.task for run in rig.runs()], rig.server.status(alloc)) == (["after"], "complete")


def test_the_poststop_task_of_an_alloc_that_never_started_waits_for_its_predecessor(rig):
    after = task("after", runs_for=1, lifecycle=hook("poststop"))
    alloc = rig.place(task(), after, waits_for="older")
    rig.server.stop(alloc)
    rig.sleep(5)
    assert rig.runs() == []
    rig.server.change(alloc, waits_for="")
    rig.sleep(1)
    assert [run.task for run in rig.runs()] == ["after"]


def test_an_update_in_place_keeps_the_process_and_takes_the_new_settings(rig):
    alloc = rig.place(task(ignores_stop=True))
    job = rig.server.allocs[alloc].job
    group = replace(job.task_groups[0], tasks=(task(ignores_stop=True, kill_timeout=SECOND),))
    rig.server.change(alloc, job=replace(job, version=1, task_groups=(group,)))
    rig.sleep(5)
    rig.server.stop(alloc)
    rig.sleep(5)
    [run] = rig.runs()
    assert run.ended - run.signalled == approx(1, abs=0.1)


def test_a_service_outlives_its_executor_and_is_still_watched(rig):
    alloc = rig.place(task(restart_policy=restart(1)))
    rig.inject(KillExecutor(alloc))
    rig.sleep(30)
    assert len(rig.runs()) == len(rig.alive()) == 1
    rig.inject(KillTask(alloc))
    rig.sleep(5)
    assert (len(rig.runs()), len(rig.alive())) == (2, 1)


def test_batch_work_without_an_executor_is_killed_before_it_can_finish_unseen(rig):
    alloc = rig.place(task(runs_for=5, restart_policy=restart(1)), type="batch")
    rig.inject(KillExecutor(alloc))
    rig.sleep(30)
    assert [run.cause for run in rig.runs()] == ["killed", "exited"]


@pytest.mark.parametrize(
    ("group", "deployment"), [(UPDATE, "first"), ({"migrate": MigrateStrategy()}, "")]
)
def test_an_alloc_is_healthy_after_min_healthy_time(rig, group, deployment):
    alloc = rig.place(group=group, deployment_id=deployment, then_sleep=9.5)
    assert rig.server.updates[alloc].healthy is None
    rig.sleep(1)
    assert rig.server.updates[alloc].healthy is True


def test_an_alloc_that_keeps_restarting_is_unhealthy_at_the_deadline(rig):
    flaky = task(runs_for=8, restart_policy=restart(100))
    alloc = rig.place(flaky, group=UPDATE, deployment_id="first", then_sleep=29.5)
    assert rig.server.updates[alloc].healthy is None
    rig.sleep(1)
    assert rig.server.updates[alloc].healthy is False


def test_a_new_deployment_is_judged_anew(rig):
    alloc = rig.place(group=UPDATE, deployment_id="first", then_sleep=15)
    rig.server.change(alloc, deployment_id="second")
    rig.sleep(5)
    assert rig.server.updates[alloc].healthy is None
    rig.sleep(6)
    assert rig.server.updates[alloc].healthy is True


def test_changes_share_a_report_and_a_quiet_node_sends_none(rig):
    before = len(rig.server.heard(wire.Report))
    allocs = [rig.server.place(task()) for _ in range(5)]
    rig.sleep(600)
    [report] = rig.server.heard(wire.Report)[before:]
    assert {each.id: each.client_status for each in report.updates} == dict.fromkeys(
        allocs, "running"
    )


@pytest.mark.parametrize("restarts", [False, True])
def test_an_alloc_starts_once_those_that_it_evicted_have_ended(rig, restarts):
    victim = rig.place(task(ignores_stop=True, kill_timeout=10 * SECOND))
    heir = rig.server.place(task(), type="system", preempted_allocations=(victim,))
    rig.server.change(victim, desired_status="evict")
    rig.sleep(2)
    if restarts:
        rig.restart_after()
    rig.sleep(15)
    old, new = rig.runs()
    assert old.ended < new.started < old.ended + 0.2
    assert (rig.server.status(victim), rig.server.status(heir)) == ("complete", "running")


def events(rig, alloc, name="main"):
    state = rig.server.updates[alloc].task_states[name]
    return [(each.type, each.exit_code) if each.exit_code else each.type for each in state.events]


def test_events_tell_each_exit_and_what_came_of_it(rig):
    crashing = task(runs_for=1, exit_code=3, restart_policy=restart(1, delay=1))
    alloc = rig.place(crashing, task("other", ignores_stop=True), then_sleep=15)
    run = ["Started", ("Terminated", 3)]
    assert events(rig, alloc) == ["Received", *run, "Restarting", *run, "Not Restarting"]
    assert events(rig, alloc, "other")[2:] == [
        "Sibling Task Failed",
        "Killing",
        ("Terminated", 137),
        "Killed",
    ]


def test_a_task_that_cannot_be_launched_fails_at_once_and_its_poststop_task_runs(rig):
    after = task("after", runs_for=1, lifecycle=hook("poststop"))
    alloc = rig.place(Task(name="main", driver="docker"), after, then_sleep=3)
    assert events(rig, alloc) == ["Received", "Driver Failure", "Not Restarting"]
    assert ([run.task for run in rig.runs()], rig.server.status(alloc)) == (["after"], "failed")
