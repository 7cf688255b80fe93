"""Keeping the recorder on the leader.

Only the leader can commit a write, and it publishes one first, however slow its links are. While
nobody leads, nothing can change, so the recorder stays where it is until an election is won.
"""

import asyncio
import math
from functools import partial

from simoom.engine.context import RunContext
from simoom.engine.view import View
from simoom.recorder.recording import Source


async def follow_leader(context: RunContext) -> None:
    while True:
        await context.observe(lambda: context.view.leader is not None)
        await _follow_one_term(context)


async def _follow_one_term(context: RunContext) -> None:
    view = context.view
    server, term = view.leader, len(view.elections)
    assert server is not None
    machine = view.machines[server]
    source = Source(server, partial(_unpublished_since, view, server, term))

    async def follow() -> None:
        while True:
            await context.observe(lambda: view.leader == server)
            await context.recorder.follow_until_broken(source)

    context.followed_term = term
    following = context.in_background(follow())
    # A power cut, a pause or a partition breaks no connection: the stream only goes silent.
    await context.observe(lambda: machine.agent == "down" or len(view.elections) != term)
    if machine.agent == "down" or len(view.servers) == 1:
        await context.recorder.catch_up()
    following.cancel()
    await asyncio.wait([following])


def _unpublished_since(view: View, server: str, term: int) -> float:
    """Returns from when the cluster may have made changes that this server did not publish."""
    if len(view.servers) == 1:
        return math.inf
    machine = view.machines[server]
    stopped = math.inf if machine.agent == "up" else machine.agent_since
    if len(view.elections) > term:
        return min(stopped, view.stalled_before[term])
    return min(stopped, view.stalled_since)
