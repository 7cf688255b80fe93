from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from simoom_faults.agent import KillAgent, StartAgent, StopAgent
from simoom_faults.disk import CorruptState, FillDisk, FreeDisk, Wipe
from simoom_faults.network import Heal, Partition
from simoom_faults.power import Reboot
from simoom_system import wire
from simoom_system.agent.database import read_state
from simoom_system.model.base import nanoseconds
from support.agent_rig import NODE, AgentRig, hook, restart, stops_after, task

FILL, FREE = FillDisk(NODE), FreeDisk(NODE)


def stored_state(rig, alloc):
    rig.inject(KillAgent(NODE))
    state = read_state(rig.disk, rig.server.node_id).tasks[alloc]["main"].state
    rig.disk.revoke()
    return state


def test_heartbeats_and_true_reports_go_on(rig):
    service, batch = rig.place(), rig.place(task(runs_for=3), type="batch")
    rig.inject(FILL)
    beats = len(rig.server.heard(wire.Heartbeat))
    rig.sleep(120)
    assert len(rig.server.heard(wire.Heartbeat)) - beats >= 119
    assert (rig.server.status(service), rig.server.status(batch)) == ("running", "complete")


def test_a_new_alloc_stays_pending_until_the_disk_is_freed(rig):
    rig.inject(FILL)
    alloc = rig.place(task(restart_policy=restart(0)), then_sleep=60)
    assert (rig.runs(), rig.server.status(alloc)) == ([], "pending")
    rig.inject(FREE)
    rig.sleep(1)
    assert (len(rig.alive()), rig.server.status(alloc)) == (1, "running")


def test_a_restart_waits_for_the_disk_and_spends_one_attempt(rig):
    alloc = rig.place(task(runs_for=5, exit_code=1, restart_policy=restart(1, delay=10)))
    rig.sleep(6)
    rig.inject(FILL)  # With nothing owed, so that the launch is the first write to fail.
    rig.sleep(60)
    assert (len(rig.runs()), rig.server.status(alloc)) == (1, "pending")
    rig.inject(FREE)
    rig.sleep(1)
    assert len(rig.alive()) == 1
    assert rig.server.updates[alloc].task_states["main"].restarts == 1


@pytest.mark.parametrize("order", ["stop", "evict"])
def test_a_stop_keeps_its_delay_and_its_kill_timeout(rig, order):
    times = {"shutdown_delay": nanoseconds(2), "kill_timeout": nanoseconds(3)}
    alloc = rig.place(task(ignores_stop=True, **times))
    rig.inject(FILL)
    asked = rig.now()
    rig.server.change(alloc, desired_status=order)
    rig.sleep(10)
    [run] = rig.runs()
    assert (run.signalled - asked, run.ended - asked) == pytest.approx((2, 5), abs=0.1)
    assert rig.server.status(alloc) == "complete"


def test_what_is_owed_is_written_once_the_disk_is_freed(rig):
    alloc = rig.place(task(runs_for=3), type="batch")
    rig.inject(FILL)
    rig.sleep(5)
    rig.inject(FREE)
    rig.sleep(1)
    assert stored_state(rig, alloc).succeeded


def test_an_agent_that_starts_on_a_full_disk_adopts_its_tasks_and_can_stop_them(rig):
    kept, stopped = rig.place(), rig.place()
    rig.restart_after(FILL, CorruptState(NODE, "garbage"))
    rig.server.stop(stopped)
    rig.sleep(1)
    assert (len(rig.runs()), [run.alloc for run in rig.alive()]) == (2, [kept])
    rig.inject(FREE)
    rig.sleep(1)
    assert stored_state(rig, kept).state == "running"


@pytest.mark.parametrize("meanwhile", [(), (FREE,)], ids=["still full", "freed"])
@pytest.mark.parametrize(("exit_code", "status"), [(0, "complete"), (1, "failed")])
def test_an_end_that_was_neither_written_nor_reported_stands(rig, meanwhile, exit_code, status):
    flaky = task(runs_for=3, exit_code=exit_code, restart_policy=restart(1))
    alloc = rig.place(flaky, type="batch", then_sleep=5 if exit_code else 1)
    runs = len(rig.runs())
    rig.inject(Partition(NODE, "refuse"))
    rig.inject(FILL)
    rig.sleep(5)
    rig.restart_after(Heal(), *meanwhile)
    rig.inject(FREE)
    rig.sleep(30)
    assert (len(rig.runs()), rig.server.status(alloc)) == (runs, status)


def test_a_task_stopped_for_silence_does_not_pass_for_a_success_after_a_restart(rig):
    alloc = rig.place(task(runs_for=600), type="batch", group=stops_after(5))
    rig.inject(FILL)
    rig.inject(Partition(NODE, "refuse"))
    rig.sleep(10)
    rig.restart_after(FREE, Heal())
    rig.sleep(30)
    state = rig.server.updates[alloc].task_states["main"]
    assert (len(rig.runs()), state.state, state.succeeded) == (1, "dead", False)


def test_the_server_is_believed_about_an_end_of_which_the_disk_has_nothing(rig):
    rig.place(task("init", runs_for=3, lifecycle=hook("prestart")), task())
    rig.inject(FILL)
    rig.sleep(5)
    rig.restart_after(Wipe(NODE, "alloc-dirs"), FREE)
    rig.sleep(10)
    assert [run.task for run in rig.runs()] == ["init", "main"]


def test_a_directory_stays_until_the_db_has_forgotten_its_alloc(rig):
    alloc = rig.place(type="system")
    rig.inject(FILL)
    rig.server.stop(alloc)
    rig.sleep(1)
    assert rig.get("/v1/client/gc").status == 200
    rig.restart_after(Partition(NODE), FREE)
    assert len(rig.runs()) == 1
    rig.inject(Heal())
    rig.sleep(10)
    rig.inject(FILL)
    rig.get("/v1/client/gc")
    rig.inject(FREE)
    rig.sleep(1)
    assert rig.disk.entries("alloc") == []


def test_a_wiped_machine_stops_its_strays_and_runs_nothing_until_its_new_id_is_stored(rig):
    rig.place()
    old_id = rig.server.node_id
    rig.restart_after(Wipe(NODE, "data-dir"), FILL)
    rig.place()
    assert rig.alive() == []
    rig.inject(FREE)
    rig.sleep(1)
    assert old_id != rig.server.node_id == rig.disk.read("client/client-id").decode()
    assert len(rig.alive()) == 1


CRASH_POINTS = ["after-state-write", "after-task-start", "after-task-exit"]
faults = st.one_of(
    st.sampled_from([FILL, FREE]),
    st.sampled_from([KillAgent(NODE), StopAgent(NODE), StartAgent(NODE), Reboot(NODE)]),
    st.sampled_from([Partition(NODE, "refuse"), Heal(), StartAgent(NODE)]),
    st.builds(KillAgent, st.just(NODE), st.sampled_from(CRASH_POINTS), st.integers(0, 2)),
)
pauses = st.sampled_from([0.01, 0.05, 0.3, 1.1, 4])


@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(seed=st.integers(0, 2**16), rounds=st.lists(st.tuples(faults, pauses), max_size=10))
def test_no_order_of_faults_doubles_orphans_or_reruns_a_process(seed, rounds):
    with AgentRig(seed=seed) as rig:
        services, batches = [], []
        for fault, seconds in rounds:
            services.append(rig.server.place(task()))
            batches.append(rig.server.place(task(runs_for=1), type="batch"))
            rig.sleep(seconds)
            rig.inject(fault)
            rig.sleep(seconds)
        for fault in (FREE, Heal(), *[StartAgent(NODE)] * 3):  # A crash point may still be armed.
            rig.inject(fault)
            rig.sleep(5)

        assert sorted(run.alloc for run in rig.alive()) == sorted(services)
        assert sorted(run.alloc for run in rig.runs() if run.cause == "exited") == sorted(batches)
        for earlier, later in pairwise(sorted(rig.runs(), key=lambda run: run.alloc)):
            assert earlier.alloc != later.alloc or earlier.cause == "power"
        assert rig.crashes() == []
