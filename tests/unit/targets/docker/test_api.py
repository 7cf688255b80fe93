import asyncio
from contextlib import closing

import pytest

from simoom.targets.docker.api import NodeApi, new_session


def asking(reply, ask):
    async def answer(reader, writer):
        with closing(writer):
            await reader.readuntil(b"\r\n\r\n")
            writer.write(reply)

    async def is_serving():
        return True

    async def read():
        async with await asyncio.start_server(answer, "127.0.0.1", 0) as server:
            port = server.sockets[0].getsockname()[1]
            async with new_session() as session:
                return await ask(NodeApi("server-1", session, port, is_serving))

    return asyncio.run(read())


def lines_from(reply):
    async def read_stream(api):
        async with api.stream("/v1/event/stream", {"topic": ["*"]}) as lines:
            return [line async for line in lines]

    return asking(reply, read_stream)


def test_a_redirect_is_the_answer_and_is_not_followed():
    redirect = b"HTTP/1.1 307 Elsewhere\r\nLocation: /ui/\r\nContent-Length: 0\r\n\r\n"

    assert asking(redirect, lambda api: api.request("GET", "/")).status == 307


def test_the_stream_of_nomad_1_11_2_is_read_despite_its_http_version():
    assert lines_from(b"HTTP/0.0 200 OK\r\n\r\n{}\n{}\n") == [b"{}\n", b"{}\n"]


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (b"", "broke"),
        (b'HTTP/1.0 200 OK\r\n\r\n{}\n{"Index"', "broke within a line"),
        (b"HTTP/1.0 500 Oops\r\n\r\nNo cluster leader\n", "answered 500: No cluster leader"),
    ],
)
def test_a_stream_that_fails_says_how(reply, cause):
    with pytest.raises(ConnectionError, match=cause):
        lines_from(reply)
