from signal import SIGINT, SIGKILL

import pytest

from simoom.history.records import RunEnded, RunSignalled, RunStarted
from simoom.targets.sim.processes import STAND_IN
from simoom_faults.agent import KillAgent, StartAgent
from simoom_faults.power import PowerOff, Reboot
from support.sim import Sim, stand_in

ENV = {
    "NOMAD_ALLOC_ID": "a1",
    "NOMAD_ALLOC_NAME": "web.app[0]",
    "NOMAD_JOB_ID": "web",
    "NOMAD_GROUP_NAME": "app",
    "NOMAD_TASK_NAME": "server",
}
EXIT_FILE = "alloc/a1/exit"


@pytest.fixture
def sim():
    with Sim(clients=2) as sim:
        sim.sleep(1)
        sim.machine("client-1").disk.make_directory("alloc/a1")
        yield sim


def launch(sim, command, node="client-1"):
    return sim.within(node, lambda host: host.processes.launch(command, ENV, EXIT_FILE))


def processes(sim):
    return sim.machine("client-1").host.processes


def exit_file(sim):
    return sim.machine("client-1").disk.read(EXIT_FILE)


def endings(sim):
    return [(ended.cause, ended.exit_code) for ended in sim.recorded(RunEnded)]


def test_a_task_runs_its_script_and_its_executor_leaves_the_exit_code(sim):
    process = launch(sim, stand_in('{"runs_for": 5, "exit_code": 3}'))
    sim.within("client-1", lambda host: host.processes.ended(process.executor))
    [started], [ended] = sim.recorded(RunStarted), sim.recorded(RunEnded)
    assert (started.run, started.name, started.task) == ("client-1/1", "web.app[0]", "server")
    assert 1.02 <= started.at <= 1.06
    assert sim.target.from_unix(process.started_at) == pytest.approx(started.at, abs=2e-6)
    assert ended.at == pytest.approx(started.at + 5)
    assert (endings(sim), exit_file(sim)) == ([("exited", 3)], b"3")


def test_a_script_can_differ_by_node(sim):
    command = [STAND_IN, '{"by_node": {"client-2": {"runs_for": 1}}}', "origin"]
    launch(sim, command)
    launch(sim, command, "client-2")
    sim.sleep(100)
    assert [ended.run for ended in sim.recorded(RunEnded)] == ["client-2/1"]


def test_a_task_stops_when_asked(sim):
    processes(sim).signal(launch(sim, stand_in('{"runs_for": 5, "exit_code": 3}')).task, SIGINT)
    sim.sleep(10)
    assert len(sim.recorded(RunSignalled)) == 1
    assert (endings(sim), exit_file(sim)) == ([("stopped", 0)], b"0")


def test_a_task_that_ignores_stop_needs_sigkill(sim):
    task = launch(sim, stand_in('{"ignores_stop": true}')).task
    processes(sim).signal(task, SIGINT)
    sim.sleep(60)
    assert processes(sim).is_alive(task)
    processes(sim).signal(task, SIGKILL)
    sim.sleep(1)
    assert (endings(sim), exit_file(sim)) == ([("killed", None)], b"-9")


def test_a_task_outlives_its_executor_but_then_leaves_no_exit_code(sim):
    processes(sim).signal(launch(sim, stand_in('{"runs_for": 5}')).executor, SIGKILL)
    assert [each.executor for each in processes(sim).tasks()] == [None]
    sim.sleep(10)
    assert (endings(sim), exit_file(sim)) == ([("exited", 0)], None)


def test_no_exit_file_brings_back_a_removed_directory(sim):
    launch(sim, stand_in('{"runs_for": 5}'))
    sim.machine("client-1").disk.remove("alloc/a1")
    sim.sleep(10)
    assert sim.machine("client-1").disk.entries("alloc") == []


def test_the_next_agent_finds_a_task_whose_launch_the_last_one_did_not_see_through(sim):
    async def tasks(host):
        return host.processes.tasks()

    sim.machine("client-1").host.spawn(processes(sim).launch(stand_in(), ENV, EXIT_FILE))
    sim.sleep(0.001)
    sim.inject(KillAgent("client-1"))
    sim.inject(StartAgent("client-1"))
    assert [each.env for each in sim.within("client-1", tasks)] == [ENV]


def test_a_power_cut_during_a_launch_starts_nothing(sim):
    sim.machine("client-1").host.spawn(processes(sim).launch(stand_in(), ENV, EXIT_FILE))
    sim.sleep(0.001)
    sim.inject(PowerOff("client-1"))
    sim.sleep(1)
    assert sim.recorded(RunStarted) == []


def test_a_pid_comes_round_again_after_a_reboot_but_is_another_process(sim):
    old = launch(sim, stand_in()).task
    sim.inject(Reboot("client-1"))
    new = launch(sim, stand_in()).task
    processes(sim).signal(old, SIGKILL)
    assert old.pid == new.pid
    assert processes(sim).is_alive(new) and not processes(sim).is_alive(old)
    assert endings(sim) == [("power", None)]


@pytest.mark.parametrize("command", [["/bin/sleep", "1"], [STAND_IN, "not json"]])
def test_only_the_stand_in_can_be_launched(sim, command):
    with pytest.raises(OSError, match="stand-in"):
        launch(sim, command)


def test_a_slow_task_ends_so_long_after_the_first_signal(sim):
    task = launch(sim, stand_in('{"stops_after": 3}')).task
    for _ in range(2):
        processes(sim).signal(task, SIGINT)
        sim.sleep(2)
    [first, _], [ended] = sim.recorded(RunSignalled), sim.recorded(RunEnded)
    assert (ended.cause, ended.at - first.at) == ("stopped", pytest.approx(3, abs=0.01))


def test_a_task_can_fail_to_start_on_one_node(sim):
    command = [STAND_IN, '{"by_node": {"client-1": {"fails_to_start": true}}}', "origin"]
    with pytest.raises(OSError, match="fail to start"):
        launch(sim, command)
    launch(sim, command, "client-2")
    assert [run.node for run in sim.recorded(RunStarted)] == ["client-2"]


def test_a_run_finds_the_mark_of_an_earlier_one_on_its_disk(sim):
    for node in ("client-1", "client-1", "client-2"):
        launch(sim, [STAND_IN, '{"marks": true}', "origin"], node)
    assert [run.found_mark for run in sim.recorded(RunStarted)] == [False, True, False]
