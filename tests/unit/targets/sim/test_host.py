import asyncio
import gc
from contextlib import asynccontextmanager, suppress

import pytest

from simoom.history.records import AgentChanged, RunStarted
from simoom_faults.agent import KillAgent, Pause, RestartAgent, Resume, StopAgent
from simoom_faults.power import PowerOff
from support.sim import Sim, idle, stand_in

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("fault", [KillAgent("client-1"), PowerOff("client-1")])
def test_a_killed_process_has_no_last_word(fault, capsys):
    unwound = []

    async def stubborn(host, name):
        try:
            await asyncio.sleep(3600)
        finally:
            unwound.append(name)
            host.disk.write("goodbye", b"!")
            host.log("goodbye")
            asyncio.get_running_loop().call_soon(unwound.append, "callback")
            host.spawn(stubborn(host, "spawned"))
            with suppress(BaseException):
                await host.processes.launch(stand_in(), {}, "exit")
            await asyncio.sleep(1)

    @asynccontextmanager
    async def guard():
        try:
            yield
        finally:
            unwound.append("guard")
            await asyncio.sleep(1)

    async def ticks():
        try:
            yield
        finally:
            unwound.append("generator")
            await asyncio.sleep(1)

    async def agent(host, config):
        generator = ticks()
        await anext(generator)
        async with guard(), asyncio.timeout(7200), asyncio.TaskGroup() as group:
            group.create_task(stubborn(host, "child"))
            await stubborn(host, "main")

    with Sim(agent=agent) as sim:
        sim.sleep(1)
        sim.inject(fault)
        assert sorted(unwound) == ["child", "generator", "guard", "main"]
        gc.collect()
        sim.sleep(10_000)
        assert len(unwound) == 4
        assert not sim.machine("client-1").disk.exists("goodbye")
        assert "goodbye" not in sim.log("client-1")
        assert sim.recorded(RunStarted) == []
        assert sim.crashes() == []
    assert capsys.readouterr().err == ""


def test_a_process_killed_before_its_first_step_never_runs():
    ran = []

    async def agent(host, config):
        ran.append(config.name)

    with Sim(agent=agent) as sim:
        sim.inject(KillAgent("client-1"))
        sim.sleep(1)
    gc.collect()
    assert ran == []


def test_a_graceful_stop_lets_it_clean_up():
    async def agent(host, config):
        try:
            await idle(host, config)
        finally:
            await asyncio.sleep(2)
            host.disk.write("goodbye", b"!")

    with Sim(agent=agent) as sim:
        sim.sleep(1)
        sim.inject(StopAgent("client-1"))
        assert sim.machine("client-1").disk.read("goodbye") == b"!"
        assert sim.records[-1] == AgentChanged(at=3, node="client-1", state="down")


def test_a_pause_holds_timers_until_the_resume_and_keeps_their_order():
    fired = []

    async def server(host, config):
        for delay in (3, 2, 20):
            asyncio.get_running_loop().call_later(
                delay, lambda delay=delay: fired.append((delay, sim.now()))
            )
        await idle(host, config)

    sim = Sim(server=server)
    with sim:
        sim.sleep(1)
        sim.inject(Pause("server-1"))
        sim.sleep(9)
        assert fired == []
        sim.inject(Resume("server-1"))
        sim.sleep(15)
    assert fired == [(2, 10), (3, 10), (20, 20)]


async def fail(*_):
    raise ValueError("boom")


async def fail_in_a_spawned_task(host, config):
    host.spawn(fail())
    await idle(host, config)


async def fail_in_a_bare_task(host, config):
    asyncio.get_running_loop().create_task(fail())
    await idle(host, config)


async def fail_in_a_timer(host, config):
    asyncio.get_running_loop().call_later(1, lambda: fail().send(None))
    await idle(host, config)


async def fail_in_a_task_group(host, config):
    async with asyncio.TaskGroup() as group:
        group.create_task(fail())


@pytest.mark.parametrize(
    "agent",
    [fail, fail_in_a_spawned_task, fail_in_a_bare_task, fail_in_a_timer, fail_in_a_task_group],
)
def test_an_exception_crashes_that_process_alone(agent):
    with Sim(agent=agent) as sim:
        sim.sleep(5)
        assert sim.crashes() == ["exit status 1: ValueError: boom"]
        assert "Traceback" in sim.log("client-1")
        assert sim.run(sim.machine("server-1").agent_state()) == "up"


def test_an_exception_that_is_awaited_and_handled_is_no_crash():
    async def agent(host, config):
        database = host.disk.open_database("state.db")
        database.execute("CREATE TABLE notes (text)")

        async def commit_and_fail():
            database.execute("INSERT INTO notes VALUES (1)")
            database.commit()
            await fail()

        task = asyncio.create_task(commit_and_fail())
        await asyncio.wait([task])
        host.log(f"handled {task.exception()}")
        await idle(host, config)

    with Sim(agent=agent) as sim:
        sim.sleep(5)
        assert "handled boom" in sim.log("client-1")
        assert sim.crashes() == []


def test_exiting_unasked_is_a_crash():
    async def returns(host, config):
        pass

    async def exits(host, config):
        raise SystemExit(3)

    with Sim(server=returns, agent=exits) as sim:
        sim.sleep(1)
        assert sim.crashes() == [
            "exited unasked: its main coroutine returned",
            "exit status 1: SystemExit: 3",
        ]


def draws(seed, purposes):
    drawn = []

    async def agent(host, config):
        drawn.extend((purpose, host.random(purpose).random()) for purpose in purposes)
        await idle(host, config)

    with Sim(agent=agent, seed=seed) as sim:
        sim.sleep(1)
        sim.inject(RestartAgent("client-1"))
        sim.sleep(1)
    return [value for purpose, value in drawn if purpose == "ids"]


def test_a_random_stream_follows_the_seed_alone_and_goes_on_after_a_restart():
    first_life, second_life = draws(1, ["ids"])
    assert first_life != second_life
    assert draws(1, ["jitter", "ids"]) == [first_life, second_life]
    assert draws(2, ["ids"]) != [first_life, second_life]
