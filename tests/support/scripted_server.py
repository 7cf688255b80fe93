"""A server that decides nothing: a test says what is placed, and reads what the agent reported."""

import asyncio
from functools import partial
from types import SimpleNamespace

from msgspec.structs import replace

from simoom_system import wire
from simoom_system.model.alloc import Allocation
from simoom_system.model.job import Job, TaskGroup


class ScriptedServer:
    """Serves one node. Its state outlasts a restart of its process."""

    def __init__(self, ttl_seconds=1.0):
        self.ttl_seconds = ttl_seconds
        self.node_id = None
        self.index = 0
        self.sync_index = None
        self.refuses_reports = False
        self.allocs = {}
        self.updates = {}
        self.requests = []
        self._pulls = []

    async def run(self, host, config=None):
        await host.network.listen(self.accept)
        await asyncio.Event().wait()

    def accept(self, connection):
        return SimpleNamespace(received=partial(self._received, connection), closed=lambda: None)

    def place(self, *tasks, type="service", group=None, **fields):
        alloc_id = f"alloc-{self.index + 1}"
        groups = (TaskGroup(name="app", tasks=tasks, **(group or {})),)
        self.allocs[alloc_id] = Allocation(
            id=alloc_id,
            name="web.app[0]",
            node_id=self.node_id,
            node_name="client-1",
            job_id="web",
            job=Job(id="web", name="web", type=type, task_groups=groups),
            task_group="app",
            create_index=self.index + 1,
            **fields,
        )
        self.change(alloc_id)
        return alloc_id

    def change(self, alloc_id, **fields):
        alloc = replace(self.allocs[alloc_id], alloc_modify_index=self.index + 1, **fields)
        self.allocs[alloc_id] = alloc
        self._publish()

    def stop(self, alloc_id):
        self.change(alloc_id, desired_status="stop")

    def forget(self, alloc_id):
        del self.allocs[alloc_id]
        self._publish()

    def status(self, alloc_id):
        return self.allocs[alloc_id].client_status

    def heard(self, kind):
        return [request for request in self.requests if isinstance(request, kind)]

    def _publish(self):
        self.index += 1
        pulls, self._pulls = self._pulls, []
        for answer in pulls:
            answer(self._listing())

    def _listing(self):
        entries = [
            wire.AllocEntry(alloc.id, alloc.alloc_modify_index, alloc.client_terminal)
            for alloc in self.allocs.values()
        ]
        return wire.AllocList(self.index, entries)

    def _received(self, connection, message):
        call = wire.decode_call(message)
        self.requests.append(call.request)

        def answer(reply):
            connection.send(wire.encode(wire.Answer(call.number, reply)))

        match call.request:
            case wire.Register(node_id=self.node_id) | wire.Heartbeat(node_id=self.node_id):
                answer(wire.Lease(self.ttl_seconds, self.sync_index))
            case wire.Register(node_id=node_id):
                self.node_id, self.allocs = node_id, {}
                answer(wire.Lease(self.ttl_seconds))
            case wire.Fetch(alloc_ids=ids):
                found = [self.allocs[each] for each in ids if each in self.allocs]
                answer(wire.Fetched(found))
            case wire.Pull(node_id=self.node_id, after_index=after) if after == self.index:
                self._pulls.append(answer)
            case wire.Pull(node_id=self.node_id):
                answer(self._listing())
            case wire.Report(node_id=self.node_id) as report:
                answer(wire.Refused("down") if self.refuses_reports else self._take(report))
            case _:
                answer(wire.UnknownNode())

    def _take(self, report):
        for update in report.updates:
            self.updates[update.id] = update
            if alloc := self.allocs.get(update.id):
                self.allocs[update.id] = replace(
                    alloc, client_status=update.client_status, task_states=update.task_states
                )
        if report.synced_index is not None and report.synced_index >= (self.sync_index or 0):
            self.sync_index = None
        return wire.Accepted()
