"""Random faults on the servers, among writes through any of them, and what must hold afterwards."""

import asyncio
import json
from contextlib import suppress
from random import Random

import pytest

from simoom_faults.agent import KillAgent, Pause, Resume, StartAgent
from simoom_faults.clock import ShiftClock
from simoom_faults.disk import FillDisk, FreeDisk, Wipe
from simoom_faults.fault import FaultDidNotLand
from simoom_faults.network import Heal, Latency, Partition, ResetConnections, Throttle
from simoom_faults.power import PowerOff, PowerOn
from support.bench import LOST_AFTER, api_job
from support.reference_cluster import ReferenceCluster
from support.sim import stand_in

LISTS = ("nodes", "jobs", "allocations", "evaluations", "deployments")
REPAIRS = (FreeDisk, PowerOn, Resume, StartAgent, Heal)


def draw_fault(random, servers, machines):
    server = random.choice(servers)
    others = [name for name in machines if name != server]
    some = tuple(random.sample(others, random.randrange(3)))
    mode = random.choice(["stall", "drop", "refuse"])
    direction = random.choice(["both", "in", "out"])
    return random.choice(
        [
            Partition(server, mode, direction, some, opened_by=random.choice(["either", "peer"])),
            Latency(server, random.choice([0.05, 0.4, 3.0]), 0.05, some),
            Throttle(server, random.choice([1, 20]), some),
            KillAgent(server, at="after-state-write"),
            Wipe(server, "data-dir"),
            ShiftClock(random.choice(machines), random.uniform(-1e5, 1e5)),
            *(kind(server) for kind in (KillAgent, PowerOff, Pause, FillDisk, ResetConnections)),
            *(kind(server) for kind in REPAIRS * 2),
        ]
    )


async def submit(api, name, replies):
    command, *args = stand_in()
    task = {"Config": {"command": command, "args": args}, "Resources": {"MemoryMB": 32}}
    job = api_job(task=task, job={"ID": name}, Disconnect=LOST_AFTER)
    with suppress(ConnectionError):
        replies[name] = await api.request("PUT", "/v1/jobs", body=json.dumps({"Job": job}).encode())


@pytest.mark.parametrize("seed", range(20))
def test_the_servers_agree_on_every_acknowledged_write_and_on_no_refused_one(seed):
    random, replies = Random(seed), {}
    with ReferenceCluster(servers=random.choice([3, 5]), clients=3, seed=seed) as cluster:
        servers, machines = [cluster.leader, *cluster.followers], list(cluster.target.machines)

        async def attempt(fault):
            with suppress(FaultDidNotLand):
                await fault.inject(cluster.target)

        async def storm():
            writes = []
            for number in range(30):
                api = cluster.target.api(random.choice(servers))
                writes.append(asyncio.create_task(submit(api, f"job-{number}", replies)))
                await asyncio.sleep(random.choice([0, 0.002, 0.004, 0.3]))
                await attempt(draw_fault(random, servers, machines))
                await asyncio.sleep(random.choice([0, 0.5, 2, 8]))
            await attempt(Heal())
            for server in servers:
                await cluster.machine(server).disarm_crash()
                for repair in REPAIRS:
                    await attempt(repair(server))
            await asyncio.gather(*writes)

        cluster.run(storm())
        cluster.sleep(60)
        held = [[cluster.get(each, via=via, stale="true") for each in LISTS] for via in servers]
        assert all(each == held[0] for each in held)
        jobs = {job["ID"] for job in cluster.get("jobs")}
        assert jobs >= {name for name, reply in replies.items() if reply.status == 200}
        assert not jobs & {n for n, reply in replies.items() if reply.body == b"No cluster leader"}
        wanted = cluster.allocs(DesiredStatus="run", ClientStatus="running")
        assert sorted(alloc["JobID"] for alloc in wanted) == sorted(jobs)
        assert sorted(run.alloc for run in cluster.running()) == sorted(a["ID"] for a in wanted)
