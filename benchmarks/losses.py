"""How long `drill --lose node` takes on a large cluster, against a tenth of its size.

python benchmarks/losses.py [--nodes 200] [--workers 2]

Each 20 nodes hold 100 allocs. There are three datacenters, racks of ten, two pools and four sizes
of node, each node with 40 attributes. One system job runs everywhere. Of the other allocs, a third
belong to three services that grow with the cluster (one spread over datacenters, one on distinct
hosts with a static port), and the rest to small jobs: services of random sizes, databases on host
volumes, services that wait out `lost_after`, and batch work of low priority that may be evicted.
Allocs lie on nodes drawn at random, so hardly any two nodes share a run.

Exits 1 if the larger size takes five minutes or 1 GB, counting all processes.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

import yaml

MOST_SECONDS = 300
MOST_MB = 1024
NODES_PER_UNIT = 20
SIZES = ((4000, 8192), (4000, 8192), (6000, 12288), (8000, 16384), (3000, 6144))
PREEMPTION = (
    "server { default_scheduler_config { preemption_config { service_scheduler_enabled = true } } }"
)
_RSS_UNITS_PER_MB = 2**20 if sys.platform == "darwin" else 2**10


@dataclass
class Work:
    name: str
    count: int
    cpu: int
    memory: int
    job: dict[str, Any] = field(default_factory=dict)
    group: dict[str, Any] = field(default_factory=dict)

    def as_job(self) -> dict[str, Any]:
        resources = {"CPU": self.cpu, "MemoryMB": self.memory}
        task = {"Name": "main", "Driver": "docker", "Resources": resources}
        count = 1 if self.job.get("Type") == "system" else self.count
        group = {"Name": "app", "Count": count, "Tasks": [task], **self.group}
        return {"ID": self.name, "TaskGroups": [group], **self.job}


class Measured(NamedTuple):
    wall_seconds: float
    cpu_seconds: float
    most_mb: float


def client(number: int, random: Random) -> dict[str, Any]:
    cpu, memory = random.choice(SIZES)
    return {
        "datacenter": f"dc{number % 3 + 1}",
        "pool": "batch" if number % 5 == 4 else "default",
        "meta": {"rack": f"r{number // 10}"},
        "cpu": cpu,
        "memory": memory,
        "reserved": {"cpu": 200, "memory": 512},
        "drivers": ["docker"],
        "host_volumes": [],
        "attributes": {f"unique.fact-{fact}": f"{random.getrandbits(32):x}" for fact in range(40)},
    }


def workload(units: int, random: Random) -> Iterator[Work]:
    yield Work("logs", NODES_PER_UNIT * units, 100, 128, {"Type": "system", "NodePool": "all"})
    port = {"Networks": [{"ReservedPorts": [{"Label": "https", "Value": 443}]}]}
    distinct = {"Constraints": [{"Operand": "distinct_hosts", "RTarget": "true"}]}
    yield Work("ingress", 5 * units, 500, 512, {"Priority": 80}, port | distinct)
    yield Work("web", 12 * units, 600, 1024, {"Spreads": [{"Attribute": "${node.datacenter}"}]})
    yield Work("api", 10 * units, 800, 1536)
    for unit in range(units):
        for number, count in enumerate((1, 1, 2, 2, 2, 3, 3, 4, 5, 6)):
            size = random.choice(((250, 256), (500, 1024), (1000, 2048), (1500, 4096)))
            where = {"Datacenters": [f"dc{random.randint(1, 3)}"]} if number % 3 == 0 else {}
            yield Work(f"service-{unit}-{number}", count, *size, where)
        for number in range(3):
            name = f"db-{unit}-{number}"
            volumes = {"Volumes": {"data": {"Type": "host", "Source": name}}}
            yield Work(name, 1, 1000, 4096, {"Priority": 90}, volumes)
        yield Work(f"edge-{unit}", 5, 300, 512, group={"Disconnect": {"LostAfter": 3600 * 10**9}})
        yield Work(f"spare-{unit}", 6, 1000, 2048, {"Type": "batch", "Priority": 20})
        yield Work(f"crunch-{unit}", 10, 1000, 2048, {"Type": "batch", "NodePool": "batch"})


def hardest_first(work: Work) -> tuple[bool, bool, int]:
    return work.name not in ("logs", "ingress"), "Datacenters" not in work.job, -work.memory


def write_cluster(folder: Path, nodes: int) -> int:
    """Returns the number of allocs."""
    random = Random(0)
    clients = {f"node-{number}": client(number, random) for number in range(nodes)}
    used = {name: Counter(keys["reserved"]) for name, keys in clients.items()}
    allocs: dict[str, list[str]] = {name: [] for name in clients}

    def takes(name: str, work: Work) -> bool:
        keys, is_alone = clients[name], work.name in ("logs", "ingress")
        return (
            work.job.get("NodePool", "default") in (keys["pool"], "all")
            and keys["datacenter"] in work.job.get("Datacenters", [keys["datacenter"]])
            and used[name]["cpu"] + work.cpu <= keys["cpu"]
            and used[name]["memory"] + work.memory <= keys["memory"]
            and not (is_alone and any(each.startswith(work.name) for each in allocs[name]))
        )

    (folder / "jobs").mkdir()
    works = workload(nodes // NODES_PER_UNIT, random)
    for work in sorted(works, key=hardest_first):
        (folder / "jobs" / f"{work.name}.nomad.json").write_text(json.dumps(work.as_job()))
        for number in range(work.count):
            name = random.choice([name for name in clients if takes(name, work)])
            used[name].update(cpu=work.cpu, memory=work.memory)
            allocs[name].append(f"{work.name}.app[{number * (work.name != 'logs')}]")
            if "Volumes" in work.group:
                clients[name]["host_volumes"].append(work.name)
    cluster = {
        "clients": clients,
        "server_config": PREEMPTION,
        "now": {"allocs": {"default": allocs}},
    }
    (folder / "cluster.yaml").write_text(yaml.safe_dump(cluster))
    return sum(map(len, allocs.values()))


def measure(nodes: int, workers: int) -> Measured:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        allocs = write_cluster(folder, nodes)
        command = [sys.executable, "-m", "simoom", "drill", "jobs", "--cluster", "cluster.yaml"]
        command += ["--lose", "node", "--workers", str(workers), "--json"]
        began = time.perf_counter()
        with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE) as drill:
            assert drill.stdout
            losses = [json.loads(line) for line in drill.stdout]
            _, _, usage = os.wait4(drill.pid, 0)
        wall_seconds = time.perf_counter() - began
    if len(losses) != nodes or losses[0]["unplaced_before"]:
        sys.exit(f"{nodes} nodes: the drill gave {len(losses)} losses, or left work unplaced")
    # The system tells the peak of the largest process alone. Workers have a tracker beside them.
    most_mb = usage.ru_maxrss / _RSS_UNITS_PER_MB * (1 if workers == 1 else workers + 2)
    measured = Measured(wall_seconds, usage.ru_utime + usage.ru_stime, most_mb)
    print(
        f"{nodes} nodes, {allocs} allocs: {measured.wall_seconds:.1f}s "
        f"({measured.cpu_seconds:.1f}s of CPU), at most {most_mb:.0f} MB; "
        f"{sum(loss['same_as'] is None for loss in losses)} runs, "
        f"{sum(bool(loss['stranded']) for loss in losses)} losses strand work, "
        f"{sum(bool(loss['evicted']) for loss in losses)} evict some",
        flush=True,
    )
    return measured


def main() -> int:
    parser = argparse.ArgumentParser()
    parser.add_argument("--nodes", type=int, default=200, help="a multiple of 20")
    parser.add_argument("--workers", type=int, default=2)
    arguments = parser.parse_args()
    tenth = max(arguments.nodes // 10, NODES_PER_UNIT)
    small, large = (measure(nodes, arguments.workers) for nodes in (tenth, arguments.nodes))
    print(
        f"{arguments.nodes / tenth:g} times the size takes "
        f"{large.wall_seconds / small.wall_seconds:.1f} times as long, and "
        f"{large.cpu_seconds / small.cpu_seconds:.1f} times the CPU"
    )
    return int(large.wall_seconds >= MOST_SECONDS or large.most_mb >= MOST_MB)


if __name__ == "__main__":
    sys.exit(main())
