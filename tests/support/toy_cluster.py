"""Real containers around a toy scheduler, so that a test decides every byte and process."""

import asyncio
import json
import time
from contextlib import closing
from pathlib import Path

from simoom.history.records import ClusterShape
from simoom.targets.docker.engine import connect
from simoom.targets.docker.profile import CONFIG_DIR, Launch
from simoom.targets.docker.target import ContainerTarget
from simoom.targets.docker.wiring import Wiring
from simoom.targets.interface import NotSent, TargetSetup


class ToyProfile:
    nomad_version = None
    spellings = frozenset()
    state_format = "bolt"
    alloc_dir = "alloc"

    def state_path(self, role):
        return "client/state.db"

    def launch(self, setup, node):
        ports = Wiring(setup.shape.server_names).bound_ports.values()
        return Launch(
            program="python3",
            arguments=(f"{CONFIG_DIR}/toy.py", *map(str, ports if node.role == "server" else ())),
            environment={"DEFECTS": ",".join(node.defects)},
            files={"toy.py": Path(__file__).with_name("toy_scheduler.py").read_text()},
        )

    async def server_is_ready(self, api):
        return (await api.request("GET", "/received")).status == 200


class ToyCluster:
    def __init__(self, clients=1, profile=None, **shape):
        self.records = []
        shape = ClusterShape(clients=clients, **shape)
        setup = TargetSetup(shape=shape, seed=0, defects=(), record=self.records.append)
        self.target = ContainerTarget(setup, profile or ToyProfile())
        self.run = self.target.run

    def __enter__(self):
        try:
            self.run(self.target.start())
        except BaseException:
            self.target.close()
            raise
        return self

    def __exit__(self, *_):
        self.target.close()

    def container(self, name):
        return f"simoom-{self.target.cluster_id}-{name}"

    def inject(self, *faults):
        for fault in faults:
            self.run(fault.inject(self.target))

    def ask(self, node, action, **query):
        async def when_listening():
            async with asyncio.timeout(30):
                while True:
                    try:
                        arguments = {key: [str(value)] for key, value in query.items()}
                        return await self.target.api(node).request("GET", f"/{action}", arguments)
                    except NotSent:
                        await asyncio.sleep(0.02)

        return json.loads(self.run(when_listening()).body)

    def of(self, kind, **fields):
        return [
            record
            for record in list(self.records)
            if isinstance(record, kind)
            and all(getattr(record, key) == value for key, value in fields.items())
        ]

    def awaited(self, kind, **fields):
        return eventually(lambda: self.of(kind, **fields))[0]


def eventually(look, within_seconds=30):
    deadline = time.monotonic() + within_seconds
    while not (found := look()):
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.05)
    return found


def leftovers(cluster_id):
    """By name and not by label, so that something unlabelled shows too."""
    with closing(connect()) as api:
        names = [each["Names"][0] for each in api.containers(all=True)]
        names += [each["Name"] for each in (*api.networks(), *(api.volumes()["Volumes"] or ()))]
    return [name for name in names if cluster_id in name]
