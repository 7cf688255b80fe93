"""What a leader does for agents. Every call is answered without a task."""

import asyncio
from collections.abc import Callable
from functools import partial

from simoom_system import wire
from simoom_system.model.alloc import Allocation
from simoom_system.server.heartbeats import Heartbeats
from simoom_system.server.orders import Orders
from simoom_system.server.reports import Reports
from simoom_system.server.store import Store
from simoom_system.server.write import Write

Respond = Callable[[wire.Reply], None]


class AllocLists:
    """Each node's list of allocs, and the pulls that wait for it to change."""

    def __init__(self, store: Store) -> None:
        self._state = store.state
        self._start_index = store.state.index  # Any list may have changed up to here.
        self._indexes: dict[str, int] = {}
        self._waiting: dict[str, dict[Respond, asyncio.TimerHandle]] = {}
        self.orders = Orders(self._answer_all)
        store.observe(self._written)

    def pull(self, pull: wire.Pull, respond: Respond) -> None:
        index = self._indexes.get(pull.node_id, self._start_index)
        if pull.after_index is None or index > pull.after_index or self.orders.of(pull.node_id):
            respond(self._list(pull.node_id))
        else:
            loop = asyncio.get_running_loop()
            timer = loop.call_later(pull.wait_seconds, self._answer, pull.node_id, respond)
            self._waiting.setdefault(pull.node_id, {})[respond] = timer

    def fetch(self, fetch: wire.Fetch) -> wire.Fetched:
        allocs = [alloc for alloc in map(self._state.allocs.get, fetch.alloc_ids) if alloc]
        return wire.Fetched(allocs)

    def close(self) -> None:
        self.orders.close()
        for pulls in self._waiting.values():
            for timer in pulls.values():
                timer.cancel()

    def _written(self, write: Write) -> None:
        if not (write.allocs or write.removed):
            return
        changed = map(self._state.allocs.__getitem__, write.allocs)
        node_ids = [alloc.node_id for alloc in changed if alloc.alloc_modify_index == write.index]
        # A deletion advances the index too: https://github.com/hashicorp/nomad/issues/28394
        node_ids += [each.node_id for each in write.removed if isinstance(each, Allocation)]
        for node_id in node_ids:
            self._indexes[node_id] = write.index
            self._answer_all(node_id)

    def _answer_all(self, node_id: str) -> None:
        for respond in list(self._waiting.get(node_id, ())):
            self._answer(node_id, respond)

    def _answer(self, node_id: str, respond: Respond) -> None:
        self._waiting[node_id].pop(respond).cancel()
        respond(self._list(node_id))

    def _list(self, node_id: str) -> wire.AllocList:
        entries = [
            wire.AllocEntry(alloc.id, alloc.alloc_modify_index, alloc.client_terminal)
            for alloc in self._state.allocs_by_node.of(node_id)
        ]
        return wire.AllocList(self._state.index, entries, self.orders.of(node_id))


class AgentService:
    def __init__(self, store: Store, heartbeats: Heartbeats) -> None:
        self._store = store
        self._nodes = store.state.nodes
        self._heartbeats = heartbeats
        self._reports = Reports(store)
        self._lists = AllocLists(store)
        self.orders = self._lists.orders

    def serve(self, request: wire.Request, respond: Respond) -> None:
        if isinstance(request, wire.Heartbeat):
            node = self._nodes.get(request.node_id)
            # Most calls are these. They write nothing, so no slow commit need hold them up.
            if node and node.status == "ready" and self._store.is_committed(node.modify_index):
                respond(self._heartbeats.beat(node))
                return
        self._store.follow_wall_clock()
        self._serve(request, partial(self._respond_once_committed, respond))

    def close(self) -> None:
        self._heartbeats.close()
        self._lists.close()

    def _serve(self, request: wire.Request, respond: Respond) -> None:
        if isinstance(request, wire.Register):
            respond(self._heartbeats.register(request))
        elif isinstance(request, wire.Fetch):
            respond(self._lists.fetch(request))
        elif isinstance(request, wire.Obeyed):
            self.orders.settle(request.order_id, request.problem)
            respond(wire.Accepted())
        elif (node := self._nodes.get(request.node_id)) is None:
            respond(wire.UnknownNode())
        elif isinstance(request, wire.Heartbeat):
            respond(self._heartbeats.beat(node))
        elif isinstance(request, wire.Report):
            respond(self._reports.take(node, request))
        else:
            self._lists.pull(request, respond)

    def _respond_once_committed(self, respond: Respond, reply: wire.Reply) -> None:
        store = self._store
        store.after_commit(store.state.index, lambda stands: respond(reply) if stands else None)
