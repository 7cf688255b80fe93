"""The reference system in clusters that nobody attends."""

import os
import re
import secrets
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import requests

from simoom.targets.docker import cleaning, doctor, up_and_down
from simoom.targets.docker.image import node_image
from support.toy_cluster import eventually, leftovers

pytestmark = pytest.mark.docker

COMPOSE_FILE = Path(__file__).parents[4] / "compose" / "compose.yaml"


def statuses(address):
    try:
        nodes = requests.get(f"{address}/v1/nodes", timeout=10).json()
    except requests.ConnectionError:
        return None
    return {node["Name"]: node["Status"] for node in nodes}


def test_a_cluster_that_is_up_outlives_its_maker_and_a_clean_until_down(engine):
    up = [sys.executable, "-m", "simoom", "up", "--clients", "1"]
    notice = subprocess.check_output(up, text=True)
    id, address = re.search(r"Cluster (\w+) is up.*NOMAD_ADDR=(\S+)", notice, re.DOTALL).groups()
    try:
        cleaning.clean(caches=False)
        assert statuses(address) == {"client-1": "ready"}

        engine.restart(f"simoom-{id}-server-1")

        assert list(eventually(lambda: statuses(address))) == ["client-1"]
    finally:
        assert up_and_down.down(id) == [f"cluster {id}"]
    assert leftovers(id) == []


def test_compose_starts_the_same_topology(engine):
    program = ["docker-compose"] if shutil.which("docker-compose") else ["docker", "compose"]
    if not shutil.which(program[0]) or subprocess.run([*program, "version"]).returncode:
        pytest.skip("Docker Compose is not installed")
    project = f"simoom-test-{secrets.token_hex(4)}"
    settings = {**os.environ, "SIMOOM_IMAGE": node_image(engine).name, "SIMOOM_API_PORT": ""}

    def compose(*arguments):
        command = [*program, "--file", COMPOSE_FILE, "--project-name", project, *arguments]
        return subprocess.check_output(command, env=settings, text=True, timeout=120).strip()

    try:
        compose("up", "--detach")
        server, toxiproxy = (f"http://{compose('port', 'gateway', p)}" for p in ("4646", "8471"))
        eventually(lambda: statuses(server) == {"client-1": "ready", "client-2": "ready"})

        requests.post(f"{toxiproxy}/proxies/server-1", json={"enabled": False}, timeout=10)

        eventually(lambda: statuses(server) == {"client-1": "down", "client-2": "ready"})
    finally:
        compose("down")
    assert leftovers(project) == []


def test_the_doctor_tries_a_cluster():
    findings = doctor.examine()
    assert [finding for finding in findings if not finding.ok] == []
    assert [finding.name for finding in findings[-3:]] == [
        "Trial cluster",
        "Clock shifts",
        "Full disks",
    ]
    assert findings[-1].detail == "fill_disk works"
