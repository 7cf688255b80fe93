"""Writes the files of a new release, which every later one must open.

cd tests && python -m compatibility.store_release compatibility/VERSION
"""

import shutil
import sqlite3
import sys
import tempfile
from pathlib import Path

from simoom.engine.result import RunOptions
from simoom.engine.runner import run_scenario
from simoom.scenario.reader import read_scenario
from simoom_faults.agent import StopAgent
from support.command_line import simoom
from support.reference_cluster import ReferenceCluster


def store_history(folder):
    with tempfile.TemporaryDirectory() as out:
        options = RunOptions(defects=("reconnect-by-score-only",), out=Path(out))
        result = run_scenario(read_scenario(folder / "stored.chaos.yaml"), options)
        shutil.copy(result.history_path, folder)


def dump(image):
    """As SQL, so that a review can read it."""
    connection = sqlite3.connect(":memory:")
    connection.deserialize(image)
    [version] = connection.execute("PRAGMA user_version").fetchone()
    return "\n".join([f"PRAGMA user_version = {version};", *connection.iterdump(), ""])


def store_databases(folder):
    """A running service, a finished batch job, and a cordoned node."""
    with ReferenceCluster(clients=1) as cluster:
        cluster.start()
        cluster.start("batch", script='{"runs_for": 1}', job={"ID": "report", "Name": "report"})
        node = cluster.node("client-1")["ID"]
        cluster.put(f"node/{node}/eligibility", {"Eligibility": "ineligible"})
        for machine, name in (("client-1", "agent.sql"), ("server-1", "server.sql")):
            cluster.inject(StopAgent(machine))
            (folder / name).write_text(dump(cluster.run(cluster.machine(machine).read_state())))
        (folder / "client-id").write_text(node)


def store_corpus(folder):
    with tempfile.TemporaryDirectory() as out:
        simoom("explore", "--seeds", "0:2", "--corpus", folder / "corpus", "--out", out)


if __name__ == "__main__":
    store_history(Path(sys.argv[1]))
    store_databases(Path(sys.argv[1]))
    store_corpus(Path(sys.argv[1]))
