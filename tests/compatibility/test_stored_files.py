"""What each release stored, opened by this one. A release's folder never changes."""

import json
import sqlite3
from pathlib import Path

import pytest

from simoom.checks.judge import judge
from simoom.engine.result import RunOptions
from simoom.engine.runner import run_scenario
from simoom.history.file import encode_line, read_history
from simoom.scenario.reader import read_scenario
from simoom_faults.agent import StartAgent, StopAgent
from simoom_faults.disk import Wipe
from simoom_faults.network import Partition
from support.reference_cluster import ReferenceCluster

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/history.jsonl"))

pytestmark = pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)


def database(path):
    connection = sqlite3.connect(":memory:")
    connection.executescript(path.read_text())
    return connection.serialize()


def restart_on(cluster, machine, dump, node_id=None):
    cluster.inject(StopAgent(machine))
    if node_id:
        cluster.inject(Wipe(machine, "data-dir"))
        disk = cluster.machine(machine).disk
        disk.write("client/client-id", node_id.encode())
        for alloc in cluster.allocs():
            disk.make_directory(f"alloc/{alloc['ID']}")
    cluster.run(cluster.machine(machine).write_state(database(dump)))
    cluster.inject(StartAgent(machine))
    cluster.sleep(2)


def test_its_scenario_runs(release):
    result = run_scenario(read_scenario(release / "stored.chaos.yaml"), RunOptions())

    assert result.judgement.verdict == "pass", result.as_json()


def test_its_history_is_read_whole_and_judged_as_it_was(release):
    history = read_history(release / "history.jsonl")
    stored = map(json.loads, (release / "history.jsonl").read_bytes().splitlines())
    read = [json.loads(encode_line(line)) for line in (history.header, *history.records)]

    assert sorted(map(sorted, stored)) == sorted(map(sorted, read))
    assert [violation.check for violation in judge(history).violations] == ["reconnect-choice"]


def test_its_server_database_is_served_whole(release):
    with ReferenceCluster(clients=1, seed=1) as cluster:
        cluster.inject(StopAgent("client-1"))
        restart_on(cluster, "server-1", release / "server.sql")

        allocs = {alloc["JobID"]: alloc["ClientStatus"] for alloc in cluster.allocs()}
        assert allocs == {"web": "running", "report": "complete"}
        assert {job["ID"] for job in cluster.get("jobs")} == {"web", "report"}
        assert [each["Status"] for each in cluster.get("deployments")] == ["successful"]
        assert cluster.evals(TriggeredBy="job-register")
        assert cluster.node("client-1")["SchedulingEligibility"] == "ineligible"


def test_its_agent_database_is_restored_with_no_server_to_ask(release):
    with ReferenceCluster(clients=1, seed=1) as cluster:
        cluster.inject(Partition("client-1"))
        restart_on(cluster, "server-1", release / "server.sql")
        restart_on(cluster, "client-1", release / "agent.sql", (release / "client-id").read_text())

        paths = [f"/v1/client/allocation/{alloc['ID']}/stats" for alloc in cluster.allocs()]
        held = [cluster.request("GET", path, machine="client-1").status for path in paths]
        assert held == [200, 200]
