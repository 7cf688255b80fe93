"""Each switch shows its symptom, and the same story without it does not."""

import pytest

from simoom_faults.agent import StopAgent
from simoom_faults.disk import CorruptState
from support.agent_rig import NODE, AgentRig, stops_after, task

PERSIST, AS_NEW = "persist-destroyed-alloc", "restore-without-local-state"


@pytest.mark.parametrize(
    ("defects", "runs"), [([], 1), ([PERSIST], 1), ([AS_NEW], 1), ([PERSIST, AS_NEW], 2)]
)
def test_collected_work_runs_again_only_with_both_switches(defects, runs):
    with AgentRig(*defects) as rig:
        rig.place(task(runs_for=0.1), type="batch")
        rig.get("/v1/client/gc")
        rig.sleep(61)
        rig.restart_after()
        assert len(rig.runs()) == runs


@pytest.mark.parametrize(("defects", "runs"), [([], 1), ([AS_NEW], 2)])
def test_finished_work_without_task_records(defects, runs):
    with AgentRig(*defects) as rig:
        rig.place(task(runs_for=0.1), type="batch")
        rig.restart_after(CorruptState(NODE, "drop-task-state"))
        assert len(rig.runs()) == runs


@pytest.mark.parametrize("defects", [[], ["pull-terminal-allocs"]])
def test_finished_allocs_come_back_and_delay_new_work(defects):
    with AgentRig(*defects) as rig:
        done = [rig.server.place(task(runs_for=0.1), type="batch") for _ in range(500)]
        rig.sleep(10)
        rig.get("/v1/client/gc")
        rig.inject(StopAgent(NODE))
        rig.server.place(task())
        restarted = rig.now()
        rig.restart_after()
        rig.sleep(10)
        [new] = rig.runs()[500:]
        assert (new.started - restarted > 1) == rig.holds(done[0]) == bool(defects)


@pytest.mark.parametrize(("defects", "alive"), [([], 1), (["startup-grace-inverted"], 0)])
def test_a_restart_on_a_healthy_network(defects, alive):
    with AgentRig(*defects) as rig:
        rig.place(group=stops_after(10), then_sleep=30)
        assert len(rig.alive()) == 1
        rig.restart_after()
        assert len(rig.alive()) == alive


@pytest.mark.parametrize(("defects", "left"), [([], 0), (["ignore-surviving-tasks"], 1)])
def test_a_stop_after_the_db_is_deleted(defects, left):
    with AgentRig(*defects) as rig:
        alloc = rig.place()
        rig.restart_after(CorruptState(NODE, "delete"))
        rig.sleep(30)
        rig.server.stop(alloc)
        rig.sleep(30)
        assert (len(rig.runs()), len(rig.alive())) == (1, left)


@pytest.mark.parametrize("how", ["garbage", "truncate"])
@pytest.mark.parametrize(("defects", "crashes"), [([], 0), (["exit-on-damaged-state"], 1)])
def test_a_start_on_an_unreadable_db(how, defects, crashes):
    with AgentRig(*defects) as rig:
        rig.place()
        rig.restart_after(CorruptState(NODE, how))
        assert (len(rig.crashes()), len(rig.alive())) == (crashes, 1)
