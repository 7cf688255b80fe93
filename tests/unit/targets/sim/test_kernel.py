import asyncio
import gc
import weakref

import pytest

from simoom.errors import HarnessError
from support.sim import Sim


@pytest.fixture
def sim():
    with Sim(clients=0) as sim:
        yield sim


def test_time_moves_only_inside_a_call_and_by_exactly_what_was_slept(sim):
    sim.sleep(3600)
    sim.sleep(0.25)
    assert sim.now() == 3600.25


def test_timers_fire_by_time_and_ties_in_the_order_they_were_set(sim):
    fired = []
    for name, delay in [("c", 2), ("a", 1), ("d", 2), ("b", 1)]:
        sim.target.world.loop.call_later(delay, fired.append, name)
    sim.sleep(5)
    assert fired == ["a", "b", "c", "d"]


def test_time_outs_task_groups_and_queues_work_on_virtual_time(sim):
    async def story():
        queue = asyncio.Queue()

        async def produce(delay):
            await asyncio.sleep(delay)
            queue.put_nowait(delay)

        with pytest.raises(TimeoutError):
            async with asyncio.timeout(10), asyncio.TaskGroup() as group:
                for delay in (7, 3, 60):
                    group.create_task(produce(delay))
        return await asyncio.gather(queue.get(), asyncio.wait_for(queue.get(), 1)), queue.empty()

    assert sim.run(story()) == ([3, 7], True)
    assert sim.now() == 10


def test_cancelled_timers_do_not_pile_up(sim):
    survivor = []
    sim.target.world.loop.call_later(7200, survivor.append, "fired")
    for _ in range(10_000):
        sim.target.world.loop.call_later(3600, print).cancel()
    assert len(sim.target.world.kernel.timers) < 300
    sim.sleep(7201)
    assert survivor == ["fired"]


def test_sleeping_out_a_rounding_error_moves_the_clock(sim):
    sim.sleep(1000)
    sim.sleep(1e-15)
    assert sim.now() > 1000


def test_waiting_for_what_can_never_happen_is_an_error(sim):
    with pytest.raises(HarnessError, match="nothing is left to happen"):
        sim.run(asyncio.Event().wait())


def test_a_livelock_is_an_error_that_names_the_process(sim):
    async def spin(host):
        while True:
            await asyncio.sleep(0)

    sim.target.world.kernel.livelock_limit = 1000
    with pytest.raises(HarnessError, match=r"spins at 0\.000s.*server-1"):
        sim.within("server-1", spin)


def test_an_exception_in_a_harness_callback_ends_the_call(sim):
    sim.target.world.loop.call_later(1, lambda: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        sim.sleep(5)
    assert sim.now() == 1


def test_a_forgotten_harness_task_that_fails_is_not_lost(sim):
    async def fail():
        raise LookupError

    async def forget():
        asyncio.get_running_loop().create_task(fail())
        await asyncio.sleep(1)
        gc.collect()
        await asyncio.sleep(1)

    with pytest.raises(LookupError):
        sim.run(forget())


def test_ctrl_c_inside_a_process_reaches_the_caller_and_is_no_crash():
    async def interrupted(host, config):
        await asyncio.sleep(1)
        raise KeyboardInterrupt

    with Sim(server=interrupted) as sim:
        with pytest.raises(KeyboardInterrupt):
            sim.sleep(5)
        with pytest.raises(RuntimeError, match="no running event loop"):
            asyncio.get_running_loop()
        assert "started" in sim.run(sim.target.logs())["server-1"]
        assert sim.crashes() == []


def test_a_generator_dropped_midway_is_closed_on_its_own_loop(sim):
    closed_at = []

    async def numbers():
        try:
            yield 1
        finally:
            await asyncio.sleep(2)
            closed_at.append(sim.now())

    async def take_one(host):
        async for number in numbers():
            return number
        return None

    assert sim.within("server-1", take_one) == 1
    sim.sleep(5)
    assert closed_at == [2]


def test_a_closed_target_runs_nothing_and_can_be_collected():
    with Sim(clients=2) as sim:
        sim.sleep(1)
    with pytest.raises(HarnessError, match="closed"):
        sim.sleep(1)
    kernel = weakref.ref(sim.target.world.kernel)
    del sim
    gc.collect()
    assert kernel() is None
