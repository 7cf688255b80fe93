"""Leases, and the node states that follow from keeping or missing them.

A heartbeat of a ready node only moves a deadline in memory. The node's timer is left to ring at
the old one, and is set again from there. Deadlines are on the monotonic clock.
"""

import asyncio
import math
from random import Random

from simoom_system.config import ServerConfig
from simoom_system.defects import Defect
from simoom_system.model.alloc import Allocation
from simoom_system.model.node import Node, NodeStatus
from simoom_system.server.nodes import evaluate_jobs_of, registered, set_status
from simoom_system.server.store import Store
from simoom_system.wire import Lease, Register

_MARGIN_SECONDS = 0.001  # No node is missed before its time, however that is rounded.
_FROZEN_SECONDS = 1.0


class Heartbeats:
    def __init__(self, store: Store, config: ServerConfig, random: Random) -> None:
        self._store = store
        self._nodes = store.state.nodes
        self._loop = asyncio.get_running_loop()
        self._config = config
        self._random = random
        self._deadlines: dict[str, float] = {}
        self._timers: dict[str, tuple[float, asyncio.TimerHandle]] = {}  # With when each is due.
        for node in self._nodes.values():
            if node.status != "down":
                self._expect(node.id, config.failover_heartbeat_ttl_seconds)

    def register(self, request: Register) -> Lease:
        known = self._nodes.get(request.node_id)
        node = registered(request, known)
        with self._store.write("NodeRegistration") as write:
            if known is None:
                set_status(write, node, "initializing")
            elif node != known:
                write.put_node(node)
                evaluate_jobs_of(write, node)
        return self.beat(self._nodes[node.id])

    def beat(self, node: Node) -> Lease:
        if node.away:
            # Its `unknown` allocs must be heard from before anything is placed beside them:
            # https://github.com/hashicorp/nomad/pull/15808
            hasty = Defect.READY_BEFORE_ALLOC_SYNC in self._config.defects
            self._set(node, "ready" if hasty and node.status == "disconnected" else "initializing")
            node = self._nodes[node.id]
        return Lease(
            self._grant(node.id), node.sync_index if node.status == "initializing" else None
        )

    def close(self) -> None:
        for _, timer in self._timers.values():
            timer.cancel()

    def _grant(self, node_id: str) -> float:
        ttl = self._config.min_heartbeat_ttl_seconds * (1 + self._random.random())
        self._expect(node_id, ttl + self._config.heartbeat_grace_seconds)
        return ttl

    def _expect(self, node_id: str, within_seconds: float) -> None:
        deadline = self._deadlines[node_id] = self._loop.time() + within_seconds
        due, timer = self._timers.get(node_id, (math.inf, None))
        if deadline < due:
            if timer:
                timer.cancel()
            self._check_at(node_id, deadline)

    def _check_at(self, node_id: str, due: float) -> None:
        timer = self._loop.call_at(due + _MARGIN_SECONDS, self._check, node_id)
        self._timers[node_id] = due, timer

    def _check(self, node_id: str) -> None:
        now, (due, _) = self._loop.time(), self._timers.pop(node_id)
        if now < self._deadlines[node_id]:
            self._check_at(node_id, self._deadlines[node_id])
        elif now - due > _FROZEN_SECONDS:
            # The server itself was frozen, and the heartbeat may be lying unread.
            self._grant(node_id)
        else:
            self._store.follow_wall_clock()
            self._missed(self._nodes[node_id], self._store.now())

    def _missed(self, node: Node, now: int) -> None:
        allocs = self._store.state.allocs_by_node.of(node.id)
        if node.status != "initializing" and any(_may_reconnect(alloc, now) for alloc in allocs):
            self._grant(node.id)
            self._set(node, "disconnected")
        else:
            del self._deadlines[node.id]
            self._set(node, "down")

    def _set(self, node: Node, status: NodeStatus) -> None:
        if node.status != status:
            with self._store.write("NodeStatusUpdate") as write:
                set_status(write, node, status)


def _may_reconnect(alloc: Allocation, now: int) -> bool:
    if alloc.terminal or not alloc.group.disconnect.lost_after:
        return False
    return not alloc.away or now < alloc.expires_at
