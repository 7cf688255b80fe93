import pytest
from pytest import approx

from simoom_faults.agent import KillAgent, Pause, Resume, StartAgent
from simoom_faults.disk import CorruptState
from simoom_faults.network import Heal, Latency, Partition, ResetConnections, Throttle
from simoom_faults.power import PowerOff, PowerOn
from simoom_faults.tasks import KillTask
from simoom_system import wire
from simoom_system.model.base import SECOND
from support.agent_rig import NODE, AgentRig, restart, stops_after, task

SERVER = "server-1"
OUTAGES = [
    *(
        (Partition(NODE, mode, direction), Heal())
        for mode in ("stall", "drop")
        for direction in ("both", "out", "in")
    ),
    (Partition(NODE, "refuse"), Heal()),
    (ResetConnections(NODE), Heal()),
    (Pause(SERVER), Resume(SERVER)),
    (KillAgent(SERVER), StartAgent(SERVER)),
    (PowerOff(SERVER), PowerOn(SERVER)),
]


@pytest.mark.parametrize(("fault", "cure"), OUTAGES, ids=repr)
@pytest.mark.parametrize("seconds", [0.5, 7, 300])
def test_new_work_runs_and_is_reported_within_seconds_of_a_heal(rig, fault, cure, seconds):
    rig.inject(fault)
    rig.sleep(seconds)
    rig.inject(cure)
    alloc = rig.place(then_sleep=3)
    assert rig.server.status(alloc) == "running"


def test_heartbeats_keep_their_pace_through_seconds_of_latency(rig):
    rig.inject(Latency(NODE, delay=6))
    alloc = rig.place(then_sleep=45)
    assert rig.server.status(alloc) == "running"
    before = len(rig.server.heard(wire.Heartbeat))
    rig.sleep(60)
    assert len(rig.server.heard(wire.Heartbeat)) - before == approx(60, abs=1)


def test_an_answer_that_takes_half_a_minute_gets_through_a_throttled_link(rig):
    rig.inject(Throttle(NODE, rate=1))
    alloc = rig.place(task(env={"BULK": "x" * 30_000}), then_sleep=45)
    assert rig.server.status(alloc) == "running"


def test_a_refused_report_is_sent_again_with_the_latest_state(rig):
    rig.server.refuses_reports = True
    alloc = rig.place(task(runs_for=3), type="batch", then_sleep=10)
    rig.server.refuses_reports = False
    rig.sleep(2)
    assert rig.server.status(alloc) == "complete"


def test_a_node_that_the_server_has_forgotten_registers_again_and_drops_its_allocs(rig):
    alloc = rig.place()
    node_id, rig.server.node_id = rig.server.node_id, None
    rig.server.forget(alloc)
    rig.sleep(3)
    assert (rig.server.node_id, rig.alive(), rig.holds(alloc)) == (node_id, [], False)


def come_back(rig, alloc, cure):
    rig.server.change(alloc, client_status="unknown", reconnect="away")
    rig.server.sync_index = rig.server.index
    rig.inject(cure)
    rig.sleep(3)
    assert rig.server.sync_index is None
    return rig.server.updates[alloc]


def test_after_a_glitch_the_report_says_that_the_process_lived_through(rig):
    alloc = rig.place(task(restart_policy=restart(1)))
    rig.inject(KillTask(alloc))  # Long before, and so beside the point.
    rig.sleep(10)
    rig.inject(Partition(NODE))
    rig.restart_after()
    update = come_back(rig, alloc, Heal())
    assert (update.client_status, update.lived_through) == ("running", True)


def test_a_process_restarted_during_the_cut_did_not_live_through(rig):
    alloc = rig.place(task(restart_policy=restart(1)))
    rig.inject(Partition(NODE))
    rig.inject(KillTask(alloc))
    rig.sleep(10)
    rig.restart_after()
    update = come_back(rig, alloc, Heal())
    assert (update.client_status, update.lived_through) == ("running", False)


def test_an_original_that_died_with_its_machine_restarts_only_once_chosen(rig):
    alloc = rig.place()
    rig.inject(PowerOff(NODE))
    update = come_back(rig, alloc, PowerOn(NODE))
    assert (update.client_status, update.lived_through, rig.alive()) == ("pending", False, [])
    rig.server.change(alloc, reconnect="restarting")
    rig.sleep(1)
    assert len(rig.alive()) == 1


def test_a_lost_alloc_is_stopped_and_its_real_status_reported(rig):
    alloc = rig.place()
    rig.server.change(alloc, client_status="lost", desired_status="stop")
    rig.sleep(1)
    assert (rig.alive(), rig.server.status(alloc)) == ([], "complete")


def test_silence_stops_every_task_at_once_without_shutdown_delay(rig):
    tasks = [task("leader", leader=True, ignores_stop=True), task(shutdown_delay=60 * SECOND)]
    allocs = [rig.place(*tasks, group=stops_after(10, shutdown_delay=60 * SECOND)) for _ in "ab"]
    rig.inject(Partition(NODE))
    cut = rig.now()
    rig.sleep(20)
    assert [9 <= run.signalled - cut <= 10.1 for run in rig.runs()] == [True] * 4
    rig.inject(Heal())
    rig.sleep(3)
    assert [rig.server.status(alloc) for alloc in allocs] == ["complete"] * 2


def test_a_limit_shorter_than_the_lease_stops_nothing_on_a_healthy_link():
    with AgentRig(ttl_seconds=20) as rig:
        rig.sleep(10)
        rig.place(group=stops_after(3), then_sleep=120)
        assert len(rig.alive()) == 1


@pytest.mark.parametrize("damage", [[], [CorruptState(NODE, "delete")]], ids=["intact", "no DB"])
def test_a_restart_starts_the_silence_clock_again(rig, damage):
    rig.place(group=stops_after(10))
    rig.inject(Partition(NODE))
    rig.sleep(5)
    restarted = rig.now()
    rig.restart_after(*damage)
    rig.sleep(20)
    [run] = rig.runs()
    assert run.signalled - restarted == approx(10, abs=0.5)
