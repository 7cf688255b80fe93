import asyncio
import time

import pytest

from simoom.history.records import AgentChanged, ClientShape, PowerChanged, RunEnded, RunStarted
from simoom.targets.interface import NotSent
from simoom_faults.agent import KillAgent, Pause, Resume, StartAgent, StopAgent
from simoom_faults.disk import CorruptState, SaveState, Wipe
from simoom_faults.network import Partition
from simoom_faults.power import PowerOff, PowerOn, Reboot
from simoom_faults.tasks import KillExecutor, KillTask

pytestmark = pytest.mark.docker

CLIENT = "client-1"


def launch(toy, alloc):
    toy.ask(CLIENT, "launch", alloc=alloc)
    return toy.awaited(RunStarted, alloc=alloc)


def test_a_task_outlives_its_agent_and_its_executor(toy):
    machine = toy.target.machines[CLIENT]
    run = launch(toy, "survivor")

    toy.inject(KillAgent(CLIENT), KillExecutor("survivor"))

    [process] = toy.run(machine.task_processes())
    assert (process.pid, process.executor_pid) == (run.pid, None)
    toy.inject(KillTask("survivor"))
    assert [ended.cause for ended in toy.of(RunEnded, run=run.run)] == ["killed"]


def test_an_agent_is_paused_resumed_and_stopped_without_a_crash(toy):
    toy.inject(Pause(CLIENT), Resume(CLIENT), StopAgent(CLIENT), StartAgent(CLIENT))
    changes = [(change.state, change.crashed) for change in toy.of(AgentChanged)]
    assert changes == [("paused", False), ("up", False), ("down", False), ("up", False)]


def test_a_power_cut_stops_the_container_and_ends_everything_at_once(toy, engine):
    run = launch(toy, "powered")
    before = toy.target.now()

    toy.inject(PowerOff(CLIENT))

    assert not engine.inspect_container(toy.container(CLIENT))["State"]["Running"]
    [off], [down], [ended] = toy.of(PowerChanged), toy.of(AgentChanged), toy.of(RunEnded)
    assert (off.on, down.state, down.crashed) == (False, "down", False)
    assert (ended.run, ended.cause) == (run.run, "power")
    assert before - toy.target.clock_error <= off.at == down.at == ended.at
    toy.inject(PowerOn(CLIENT))
    assert launch(toy, "rebooted").run != run.run
    toy.inject(KillTask("rebooted"))


def test_the_disk_is_reached_while_the_machine_is_off(toy):
    machine = toy.target.machines[CLIENT]
    toy.run(machine.write_state(b"precious" * 100_000))
    toy.inject(SaveState(CLIENT), PowerOff(CLIENT), CorruptState(CLIENT, "delete"))
    assert toy.run(machine.read_state()) is None

    toy.inject(CorruptState(CLIENT, "rollback"))

    assert not toy.run(machine.is_on())
    assert [power.on for power in toy.of(PowerChanged)] == [False]
    toy.inject(PowerOn(CLIENT))
    assert toy.run(machine.read_state()) == b"precious" * 100_000
    toy.inject(StopAgent(CLIENT), Wipe(CLIENT, "data-dir"))
    assert toy.run(machine.read_state()) is None


def test_a_reboot_does_not_hand_out_the_same_pids_again(toy):
    before = [launch(toy, f"first-life-{number}").pid for number in range(5)]

    toy.inject(Reboot(CLIENT))

    assert launch(toy, "second-life").pid > max(before)


def test_a_changed_launch_and_the_log_last_over_a_reboot(toy):
    lives = toy.run(toy.target.logs())[CLIENT].count("the toy is starting")
    toy.inject(StopAgent(CLIENT), StartAgent(CLIENT, defects=("one", "two")))
    toy.ask(CLIENT, "received")

    toy.inject(Reboot(CLIENT))

    assert toy.ask(CLIENT, "environment", name="DEFECTS") == "one,two"
    assert toy.run(toy.target.logs())[CLIENT].count("the toy is starting") == lives + 2


def test_a_power_cut_that_is_cancelled_leaves_a_machine_that_boots(toy):
    machine = toy.target.machines[CLIENT]

    async def cancel_once_it_has_halted():
        cut = asyncio.create_task(machine.power_off())
        while await machine.is_on():
            await asyncio.sleep(0)
        cut.cancel()

    toy.run(cancel_once_it_has_halted())
    toy.inject(PowerOn(CLIENT))
    assert toy.ask(CLIENT, "received") == 0


def test_a_request_is_not_sent_to_an_agent_that_is_down(toy):
    toy.inject(KillAgent(CLIENT))
    with pytest.raises(NotSent):
        toy.run(toy.target.api(CLIENT).request("GET", "/received"))


def test_a_request_whose_reply_is_lost_is_sent_once_and_not_called_unsent(toy):
    with pytest.raises(ConnectionError) as failure:
        toy.run(toy.target.api(CLIENT).request("PUT", "/anything", body=b""))
    assert not isinstance(failure.value, NotSent)
    assert toy.ask(CLIENT, "requests") == 1


def test_a_stream_opens_before_any_reply_and_has_lines_of_any_length(toy):
    api = toy.target.api(CLIENT)

    async def read():
        async with asyncio.timeout(20), api.stream("/quiet", {}), api.stream("/lines", {}) as lines:
            return [line async for line in lines]

    assert toy.run(read()) == [b"x" * 300_000 + b"\n", b"short\n"]
    assert toy.run(api.request("GET", "/received")).index == 7


def test_the_time_of_day_maps_onto_the_clusters_clock(toy):
    before, mapped, after = toy.target.now(), toy.target.from_unix(time.time()), toy.target.now()
    assert before - 1 < mapped < after + 1  # The engine may have a time of day of its own.


def test_nothing_is_privileged_or_open_beyond_loopback(toy, engine):
    for name in (CLIENT, "server-1", "gateway"):
        container = engine.inspect_container(toy.container(name))
        host, settings = container["HostConfig"], container["NetworkSettings"]
        assert (host["CapDrop"], host["Privileged"], container["Mounts"]) == (["ALL"], False, [])
        assert container["Config"]["User"] == "10001:10001"
        hosts = {each["HostIp"] for bound in settings["Ports"].values() for each in bound or ()}
        internal = [engine.inspect_network(each)["Internal"] for each in settings["Networks"]]
        expected = ({"127.0.0.1"}, [False, True]) if name == "gateway" else (set(), [True])
        assert (hosts, sorted(internal)) == expected


def test_the_agents_user_cannot_see_inits_streams(toy, engine):
    look = ["python3", "-c", "import os; os.readlink('/proc/1/fd/1')"]
    assert b"PermissionError" in engine.exec_start(engine.exec_create(toy.container(CLIENT), look))


def test_a_client_can_be_added_and_cut_off(toy):
    toy.run(toy.target.add_client(ClientShape(name="client-7")))
    assert toy.ask("client-7", "dial") == "connected"
    toy.inject(Partition("client-7", "refuse"))
    assert toy.ask("client-7", "dial") == "refused"
    assert list(toy.target.machines) == ["server-1", "client-1", "client-7"]
