"""Whether `snapshot` and `drill --lose node` foretell what real Nomad does.

python benchmarks/losses_on_nomad.py [RELEASE]

Three servers and five unlike clients run ten jobs, in containers. For each client in turn, this
takes a snapshot and drills it, cuts the client's power, and counts what Nomad fails to bring back.
The client then returns. Exits 1 unless all five forecasts name the same groups and numbers.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

from simoom.history.records import ClientShape, ClusterShape, Reserved
from simoom.interrupts import interruptible
from simoom.jobspec import ApiJob, JobSource, Masks, TaskScript, adapt, read_job
from simoom.targets.docker.target import ContainerTarget
from simoom.targets.interface import TargetSetup
from simoom.targets.names import profile_for

Groups = Counter[str]  # Allocs by NAMESPACE/JOB.GROUP.

CLIENTS = (
    ClientShape(name="db", datacenter="east", meta={"rack": "r1"}, host_volumes=("pg", "files")),
    ClientShape(
        name="app-1",
        datacenter="east",
        meta={"rack": "r1"},
        host_volumes=("files",),
        reserved=Reserved(memory=512),
    ),
    ClientShape(name="app-2", datacenter="east", meta={"rack": "r2"}, memory=2048),
    ClientShape(name="edge", datacenter="west", meta={"rack": "r3"}, memory=1024),
    ClientShape(name="cruncher", datacenter="east", pool="batch", node_class="fast", cpu=8000),
)
PREEMPTION = (
    "server { default_scheduler_config { preemption_config { service_scheduler_enabled = true } } }"
)
SETTLE_WITHIN_SECONDS = 90.0
STILL_FOR_SECONDS = 2.0


def job(
    name: str, settings: str = "", group: str = "", memory: int = 32, priority: int = 80
) -> str:
    return f"""job "{name}" {{
      priority = {priority}
      {settings}
      group "app" {{
        {group}
        task "main" {{
          driver = "raw_exec"
          resources {{ memory = {memory} }}
        }}
      }}
    }}"""


def volume(source: str) -> str:
    return f'volume "data" {{\n type = "host"\n source = "{source}"\n}}'


EAST = 'datacenters = ["east"]'
JOBS = (
    job("postgres", group=volume("pg")),
    job("wiki", group=volume("files")),
    job("cdn", 'datacenters = ["west"]'),
    job("report", 'type = "batch"\n node_pool = "batch"'),
    job("proxy", EAST, 'count = 3\n network {\n port "http" { static = 8080 }\n}'),
    job("quorum", EAST, 'count = 2\n constraint { distinct_property = "${meta.rack}" }'),
    job("search", memory=2500),
    job("cache", memory=2100, priority=20),
    job("wiki", 'namespace = "finance"', 'disconnect {\n lost_after = "1h"\n replace = false\n}'),
    job("logs", 'type = "system"\n node_pool = "all"'),
)
ALLOCS = 17


class Nomad:
    def __init__(self, target: ContainerTarget) -> None:
        self._target = target
        self.address = target.api("server-1").address

    def call(self, path: str, body: object = None) -> Any:
        """A GET, over all namespaces, unless there is a body."""
        api = self._target.api("server-1")
        request = (
            api.request("GET", path, {"namespace": ["*"]})
            if body is None
            else api.request("PUT", path, body=json.dumps(body).encode())
        )
        reply = self._target.run(request)
        if reply.status != 200:
            sys.exit(f"{path}: {reply.status} {reply.body.decode()}")
        return json.loads(reply.body or "null")

    def ready(self) -> set[str]:
        return {node["Name"] for node in self.call("/v1/nodes") if node["Status"] == "ready"}

    def running(self) -> Groups:
        return Counter(
            f"{alloc['Namespace']}/{alloc['JobID']}.{alloc['TaskGroup']}"
            for alloc in self.call("/v1/allocations")
            if (alloc["DesiredStatus"], alloc["ClientStatus"]) == ("run", "running")
        )

    def is_busy(self) -> bool:
        evals = (each for each in self.call("/v1/evaluations") if each["Status"] == "pending")
        return any(each["TriggeredBy"] != "max-disconnect-timeout" for each in evals) or any(
            alloc["ClientStatus"] == "pending" for alloc in self.call("/v1/allocations")
        )

    def settle(self, what: str, is_so: Callable[[], bool]) -> None:
        deadline = time.monotonic() + SETTLE_WITHIN_SECONDS
        still_since = time.monotonic()
        while time.monotonic() - still_since < STILL_FOR_SECONDS:
            if time.monotonic() > deadline:
                sys.exit(f"gave up waiting for {what}; ready: {self.ready()}; {self.running()}")
            time.sleep(0.5)
            if not is_so() or self.is_busy():
                still_since = time.monotonic()


def as_sent(text: str) -> ApiJob:
    written = read_job(JobSource(text, "job"), described=True)
    adapted = adapt(written, TaskScript(runs_for=3600.0), Masks(), described=CLIENTS)
    return adapted.job | {"Namespace": written.get("Namespace", "default")}


def simoom(*arguments: object) -> str:
    environment = {key: value for key, value in os.environ.items() if not key.startswith("NOMAD_")}
    command = [sys.executable, "-m", "simoom", *map(str, arguments), "--json"]
    done = subprocess.run(command, capture_output=True, text=True, env=environment, check=False)
    if done.returncode not in (0, 1):
        sys.exit(done.stderr)
    return done.stdout


def forecast(nomad: Nomad, client: str) -> list[dict[str, Any]]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        simoom("snapshot", "--address", nomad.address, "--out", folder)
        cluster = "--cluster", folder / "cluster.yaml"
        lines = simoom(
            "drill", folder / "jobs", *cluster, "--lose", "node", "--out", folder / "out"
        )
    [loss] = (loss for loss in map(json.loads, lines.splitlines()) if loss["lost"] == [client])
    return list(loss["stranded"])


def agrees(target: ContainerTarget, nomad: Nomad, client: str) -> bool:
    everyone = {each.name for each in CLIENTS}
    nomad.settle(
        "all to run", lambda: nomad.ready() == everyone and nomad.running().total() == ALLOCS
    )
    before, foretold = nomad.running(), Groups()
    print(f"{client}:")
    for each in forecast(nomad, client):
        group = f"{each.get('namespace', 'default')}/{each['job']}.{each['group']}"
        foretold[group] += each["missing"]
        print(f"  foretold  {each['missing']} of {group}: {each['why']}")
    target.run(target.machines[client].power_off())
    nomad.settle(f"the loss of {client}", lambda: nomad.ready() == everyone - {client})
    seen = before - nomad.running() - Groups({"default/logs.app": 1})  # It goes with its node.
    verdict = "the same" if seen == foretold else "DIFFERENT"
    print(f"  on Nomad  {dict(sorted(seen.items()))}: {verdict}", flush=True)
    return seen == foretold


def main() -> int:
    began = time.monotonic()
    release = sys.argv[1] if sys.argv[1:] else "1.11.3"
    shape = ClusterShape(
        servers=3, clients=len(CLIENTS), described=CLIENTS, heartbeat=2.0, heartbeat_grace=5.0
    )
    setup = TargetSetup(
        shape=shape, seed=0, defects=(), record=lambda _: None, server_config=PREEMPTION
    )
    target = ContainerTarget(setup, profile_for(f"nomad:{release}"))
    agreed = 0
    try:
        target.run(target.start())
        nomad = Nomad(target)
        nomad.settle("the clients", lambda: len(nomad.ready()) == len(CLIENTS))
        nomad.call("/v1/namespace/finance", {"Name": "finance"})
        for text in JOBS:
            nomad.call("/v1/jobs", {"Job": as_sent(text)})
        for client in CLIENTS:
            agreed += agrees(target, nomad, client.name)
            if client != CLIENTS[-1]:
                target.run(target.machines[client.name].power_on())
    finally:
        target.close()
    took = time.monotonic() - began
    print(f"{agreed} of {len(CLIENTS)} forecasts came true on Nomad {release}, in {took:.0f}s")
    return int(agreed < len(CLIENTS))


if __name__ == "__main__":
    with interruptible():
        sys.exit(main())
