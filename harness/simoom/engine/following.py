"""Keeping the recorder on the leader.

Only the leader can commit a write, and it publishes one first, however slow its links are. While
nobody leads, nothing can change, so the recorder stays where it is until an election is won.
"""

import asyncio
import math
from functools import partial

from simoom.engine.stage import Stage
from simoom.engine.view import View
from simoom.recorder.server import Source


async def follow_leader(stage: Stage) -> None:
    while True:
        await stage.observe(lambda: stage.view.leader is not None)
        await _follow_one_term(stage)


async def _follow_one_term(stage: Stage) -> None:
    view = stage.view
    server, term = view.leader, len(view.elections)
    assert server is not None
    machine = view.machines[server]
    source = Source(server, partial(_deaf_since, view, server, term))

    async def follow() -> None:
        while True:
            await stage.observe(lambda: view.leader == server)
            await stage.recorder.follow_until_broken(source)

    stage.followed_term = term
    following = stage.in_background(follow())
    # A power cut, a pause or a partition breaks no connection: the stream only goes silent.
    await stage.observe(lambda: machine.agent == "down" or len(view.elections) != term)
    if machine.agent == "down" or len(view.servers) == 1:
        await stage.recorder.catch_up()
    following.cancel()
    await asyncio.wait([following])


def _deaf_since(view: View, server: str, term: int) -> float:
    """From when on the cluster may have made changes that this server does not publish at once."""
    if len(view.servers) == 1:
        return math.inf
    machine = view.machines[server]
    stopped = math.inf if machine.agent == "up" else machine.agent_since
    if len(view.elections) > term:
        return min(stopped, view.stalled_before[term])
    return min(stopped, view.stalled_since)
