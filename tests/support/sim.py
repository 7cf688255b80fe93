"""A simulated cluster with blocking calls, running the programs that a test gives it.

Each process has its own loop, so the test and a program may share lists but not futures or
events. A client's program begins about 0.1 s after its start; the server's at once.
"""

import asyncio

from simoom.history.records import AgentChanged, ClusterShape
from simoom.targets.interface import TargetSetup
from simoom.targets.sim.processes import STAND_IN
from simoom.targets.sim.target import SimTarget


async def idle(host, config):
    await asyncio.Event().wait()


def stand_in(usually="{}"):
    """The command of a task that behaves as this JSON says."""
    return [STAND_IN, f'{{"usually": {usually}}}', "origin"]


class Sim:
    """`server` and `agent` are `async (host, config)`, as `run_server` and `run_agent` are."""

    def __init__(self, server=idle, agent=idle, *, seed=0, defects=(), clients=1, **shape):
        self.records = []
        setup = TargetSetup(
            shape=ClusterShape(clients=clients, **shape),
            seed=seed,
            defects=tuple(defects),
            record=self.records.append,
        )
        self.target = SimTarget(setup, server, agent)
        self.run = self.target.run
        self.machine = self.target.machine
        self.now = self.target.now
        self.run(self.target.start())

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.target.close()

    def sleep(self, seconds):
        self.run(asyncio.sleep(seconds))

    def inject(self, fault):
        return self.run(fault.inject(self.target))

    def request(self, method, path, query=None, body=b"", *, machine="server-1"):
        return self.run(self.target.api(machine).request(method, path, query, body))

    def within(self, machine, work):
        """Run `work(host)` inside that machine's process, and return its result."""
        host = self.machine(machine).host
        outcome = self.target.world.loop.create_future()

        async def inside():
            try:
                outcome.set_result(await work(host))
            except Exception as error:
                outcome.set_exception(error)

        async def outside():
            host.spawn(inside())
            return await outcome

        return self.run(outside())

    def recorded(self, kind):
        return [record for record in self.records if isinstance(record, kind)]

    def crashes(self):
        return [change.detail for change in self.recorded(AgentChanged) if change.crashed]

    def log(self, machine):
        return self.machine(machine).log_text()
