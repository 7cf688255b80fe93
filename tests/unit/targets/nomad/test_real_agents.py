"""Real agents in containers. SIMOOM_TEST_RELEASES="1.3.14 1.7.7" chooses other releases."""

import asyncio
import json
import os
from contextlib import contextmanager, suppress

import pytest

from simoom.history.records import ClusterShape, RunStarted
from simoom.targets.docker.target import ContainerTarget
from simoom.targets.interface import TargetSetup
from simoom.targets.nomad.profile import NomadProfile
from simoom_faults.agent import StartAgent, StopAgent

pytestmark = pytest.mark.nomad

RELEASES = os.environ.get("SIMOOM_TEST_RELEASES", "1.9.7 1.11.3").split()
STAND_IN = {"command": "/opt/simoom/bin/stand-in", "args": ["{}", "origin"]}
GROUP = {"Name": "app", "Tasks": [{"Name": "server", "Driver": "raw_exec", "Config": STAND_IN}]}
JOB = {"ID": "web", "Datacenters": ["dc1"], "TaskGroups": [GROUP]}
AWKWARD_TEXT = 'a "quote", a \\ and ${ left open'
EXTRA = f"""
    client {{
      gc_max_allocs = 7
      options {{ "env.denylist" = "A" }}
      meta {{ note = {json.dumps(AWKWARD_TEXT)} }}
    }}
"""


class Agents:
    def __init__(self, release):
        self.records = []
        setup = TargetSetup(
            shape=ClusterShape(clients=1, cpu=1234, memory=2345),
            seed=0,
            defects=(),
            record=self.records.append,
            server_config="server { num_schedulers = 1 }",
            client_config=EXTRA,
        )
        self.target = ContainerTarget(setup, NomadProfile(release))

    async def ask(self, path, machine="server-1", method="GET", body=b""):
        reply = await self.target.api(machine).request(method, f"/v1/{path}", body=body)
        assert reply.status == 200, reply.body
        return json.loads(reply.body)

    async def until(self, path, holds):
        async with asyncio.timeout(60):
            while True:
                with suppress(ConnectionError):
                    reply = await self.target.api("server-1").request("GET", f"/v1/{path}")
                    if reply.status == 200 and any(map(holds, json.loads(reply.body))):
                        return
                await asyncio.sleep(0.1)

    async def run_job(self):
        await self.target.start()
        await self.until("nodes", lambda node: node["Status"] == "ready")
        await self.ask("jobs", method="PUT", body=json.dumps({"Job": JOB}).encode())
        await self.until("allocations", lambda alloc: alloc["ClientStatus"] == "running")
        async with asyncio.timeout(60):
            while not any(isinstance(record, RunStarted) for record in self.records):
                await asyncio.sleep(0.1)


@contextmanager
def running_a_job(release):
    agents = Agents(release)
    try:
        agents.target.run(agents.run_job())
        yield agents, agents.target.run
    finally:
        agents.target.close()


@pytest.mark.parametrize("release", RELEASES)
def test_a_release_runs_a_job_and_holds_the_safe_settings_beside_the_extra_ones(release):
    with running_a_job(release) as (agents, run):
        server, client = (
            run(agents.ask("agent/self", name))["config"] for name in agents.target.machines
        )
        [stub] = run(agents.ask("nodes"))
        node = run(agents.ask(f"node/{stub['ID']}"))
        log = run(agents.target.logs())["client-1"]
        state = run(agents.target.machines["client-1"].read_state())
        directories = run(agents.target.machines["client-1"].alloc_directories())
        [alloc] = run(agents.ask("allocations"))

    for config in (server, client):
        assert config["DisableUpdateCheck"] and config["DisableAnonymousSignature"]
        [consul] = config.get("Consuls") or [config["Consul"]]
        assert {consul[key] for key in ("AutoAdvertise", "ServerAutoJoin", "ClientAutoJoin")} == {
            False
        }
    [skipped] = [line for line in log.splitlines() if "skipped_fingerprinters" in line]
    assert all(name in skipped for name in ("env_aws", "env_gce", "env_azure", "consul"))
    assert list(node["Drivers"]) == ["raw_exec"]
    assert server["AdvertiseAddrs"]["RPC"] == "127.0.0.1:4647"

    assert (server["Server"]["NumSchedulers"], client["Client"]["GCMaxAllocs"]) == (1, 7)
    assert server["Server"]["EventBufferSize"] == 100_000
    assert node["Meta"]["note"] == AWKWARD_TEXT
    assert (node["Name"], stub["Version"]) == ("client-1", release)
    assert node["NodeResources"]["Memory"]["MemoryMB"] == 2345
    assert node["NodeResources"]["Cpu"]["CpuShares"] == 1234
    assert directories == [alloc["ID"]]
    assert alloc["ID"].encode() in state


def test_a_task_lives_through_an_upgrade_of_the_server_and_its_client():
    with running_a_job("1.9.7") as (agents, run):
        client = agents.target.machines["client-1"]
        before = run(client.task_processes())
        for name in agents.target.machines:
            run(StopAgent(node=name).inject(agents.target))
            run(StartAgent(node=name, release="1.11.3").inject(agents.target))
            run(agents.until("operator/keyring/keys", bool))  # The server leads again.
        run(agents.until("nodes", lambda node: node["Version"] == "1.11.3"))
        assert run(agents.ask("agent/self"))["member"]["Tags"]["build"] == "1.11.3"
        assert run(client.task_processes()) == before != []
