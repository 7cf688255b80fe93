import asyncio

import aiohttp
import pytest

from simoom_system.host.interface import HttpRequest, HttpResponse
from simoom_system.host.sockets import TcpNetwork
from support.loopback import free_addresses


class Inbox(asyncio.Queue):
    def received(self, message):
        self.put_nowait(message)

    def closed(self):
        self.put_nowait("closed")


def run(story):
    http, rpc = free_addresses(2)
    network = TcpNetwork(http=http, listen=rpc, server=rpc)

    async def told():
        try:
            await story(network, http, rpc)
        finally:
            network.stop_listening()

    asyncio.run(asyncio.wait_for(told(), 30))


def test_messages_arrive_whole_and_in_order_and_then_the_close():
    async def story(network, *_):
        inbox = Inbox()
        with pytest.raises(ConnectionError):
            await network.connect(Inbox(), "server-1")
        await network.listen(lambda _: inbox)
        connection = await network.connect(Inbox(), "server-1")
        messages = [b"first", b"", b"x" * 3_000_000, b"last"]
        for message in messages:
            connection.send(message)
        connection.close()
        assert [await inbox.get() for _ in range(5)] == [*messages, "closed"]

    run(story)


def test_an_absurd_length_ends_the_connection():
    async def story(network, _, rpc):
        inbox = Inbox()
        await network.listen(lambda _: inbox)
        _, writer = await asyncio.open_connection(*rpc)
        writer.write(b"GET / HTTP/1.1\r\n")
        assert await inbox.get() == "closed"
        writer.close()

    run(story)


def test_http_keeps_the_path_encoded_and_ends_a_stream_when_its_reader_leaves():
    async def story(network, http, _):
        requests, stream_ended = [], asyncio.Event()

        async def lines():
            try:
                yield b"{}\n"
                await asyncio.Event().wait()
            finally:
                stream_ended.set()

        async def handle(request):
            requests.append(request)
            body = lines() if request.path == "/stream" else b"made"
            return HttpResponse(201, body, {"X-Nomad-Index": "7"})

        await network.serve_http(handle)
        async with aiohttp.ClientSession(f"http://{http.host}:{http.port}") as session:
            async with session.put("/job/a%2Fb?topic=x&topic=y", data=b"body") as reply:
                assert (reply.status, reply.headers["X-Nomad-Index"]) == (201, "7")
                assert await reply.read() == b"made"
            async with session.get("/stream") as reply:
                assert await reply.content.readline() == b"{}\n"
        assert requests[0] == HttpRequest("PUT", "/job/a%2Fb", {"topic": ["x", "y"]}, b"body")
        await stream_ended.wait()

    run(story)
