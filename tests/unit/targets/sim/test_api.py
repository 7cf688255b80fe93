import asyncio

import pytest

from simoom.targets.interface import ApiReply, NotSent
from simoom_faults.agent import KillAgent, Pause, Resume
from simoom_faults.network import Partition
from simoom_system.host.interface import HttpResponse
from support.sim import Sim, idle


async def server(host, config):
    database = host.disk.open_database("state.db")
    database.execute("CREATE TABLE ticks (at)")
    lines = asyncio.Queue()

    async def follow():
        try:
            while True:
                yield await lines.get()
        finally:
            host.log("stream closed")

    async def handle(request):
        host.log(request.path)
        if request.path == "/stream":
            return HttpResponse(200, follow())
        if request.path == "/missing":
            return HttpResponse(404, b"no such path")
        if request.path == "/slow":
            await asyncio.sleep(10)
        if request.path == "/publish":
            database.execute("INSERT INTO ticks VALUES (1)")
            database.commit()
            lines.put_nowait(request.body)
        return HttpResponse(200, request.body.upper(), {"X-Nomad-Index": "7"})

    await host.network.serve_http(handle)
    await idle(host, config)


@pytest.fixture
def sim():
    with Sim(server=server) as sim:
        sim.sleep(1)
        yield sim


def test_a_request_takes_no_time_and_crosses_no_faulty_link(sim):
    sim.inject(Partition("server-1"))
    assert sim.request("PUT", "/echo", body=b"hi") == ApiReply(200, b"HI", index=7)
    assert sim.now() == 1


def test_with_nothing_listening_a_request_is_certainly_not_sent(sim):
    sim.inject(KillAgent("server-1"))
    for machine in ("server-1", "client-1"):
        with pytest.raises(NotSent):
            sim.request("GET", "/echo", machine=machine)


def test_a_death_midway_leaves_the_outcome_unknown(sim):
    async def story():
        asking = asyncio.create_task(sim.target.api("server-1").request("GET", "/slow"))
        await asyncio.sleep(1)
        await KillAgent("server-1").inject(sim.target)
        await asking

    with pytest.raises(ConnectionError) as failure:
        sim.run(story())
    assert not isinstance(failure.value, NotSent)


def test_a_paused_server_does_not_answer_but_acts_once_it_is_resumed(sim):
    sim.inject(Pause("server-1"))
    with pytest.raises(TimeoutError):
        sim.run(asyncio.wait_for(sim.target.api("server-1").request("GET", "/echo"), 5))
    assert "/echo" not in sim.log("server-1")
    sim.inject(Resume("server-1"))
    assert "/echo" in sim.log("server-1")


def test_a_stream_shows_a_change_at_the_instant_of_its_commit(sim):
    async def story():
        api = sim.target.api("server-1")
        async with api.stream("/stream", {}) as lines:
            await api.request("PUT", "/publish", body=b"one\ntwo\n")
            return await anext(lines), await anext(lines), sim.now()

    assert sim.run(story()) == (b"one\n", b"two\n", 1)
    sim.sleep(1)
    assert "stream closed" in sim.log("server-1")


def test_a_stream_breaks_with_its_server_after_what_was_already_said(sim):
    heard = []

    async def story():
        api = sim.target.api("server-1")
        async with api.stream("/stream", {}) as lines:
            await api.request("PUT", "/publish", body=b"last\n")
            await sim.target.catch_up()
            await KillAgent("server-1").inject(sim.target)
            async for line in lines:
                heard.append(line)

    with pytest.raises(ConnectionError):
        sim.run(story())
    assert heard == [b"last\n"]


def test_an_error_reply_is_not_taken_for_a_stream(sim):
    async def story():
        async with sim.target.api("server-1").stream("/missing", {}) as lines:
            await anext(lines)

    with pytest.raises(ConnectionError, match="404"):
        sim.run(story())
