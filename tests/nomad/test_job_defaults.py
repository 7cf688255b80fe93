"""The defaults that Simoom fills in, beside those of a real server."""

import asyncio
import json
from contextlib import suppress

import pytest

from simoom.history.records import SERVER, ClusterShape
from simoom.jobspec import JobSource, Masks, TaskScript, adapt, read_job, with_defaults
from simoom.jobspec.spelling import without_legacy_keys
from simoom.recorder.client import Refused, route, send
from simoom.targets.interface import TargetSetup
from simoom.targets.names import open_target
from support.drills import REAL_JOBS, needs_real_jobs

pytestmark = [pytest.mark.nomad, needs_real_jobs]

TARGET = "nomad:1.11.3"
JOBS = [
    "auto-promote",
    "catalogue",
    "consul-snapshot",
    "csi-hostpath",
    "lifecycle-batch",
    "lost-max-disconnect",
    "minecraft-server",
    "promtail",
    "reschedule-canary",
    "sysbatch-dispatch",
]
# The server merges a job's own into its groups, and they are compared there.
POLICIES_OF_A_JOB = ("Update", "Migrate", "Reschedule")
POLICIES_OF_A_GROUP = ("Update", "Migrate", "ReschedulePolicy", "Disconnect", "ShutdownDelay")


@pytest.fixture(scope="module")
def registered():
    """A function from a job to the server's copy of it. The one client is too small to run any."""
    shape = ClusterShape(clients=1, memory=10)
    target = open_target(TARGET, TargetSetup(shape=shape, seed=0, defects=(), record=[].append))

    async def start():
        await target.start()
        async with asyncio.timeout(120):
            while True:
                with suppress(ConnectionError, Refused):
                    if json.loads(await send(target.api(SERVER), "GET", route("nodes"))):
                        return
                await asyncio.sleep(0.1)

    async def register(job):
        api = target.api(SERVER)
        await send(api, "PUT", route("jobs"), {"Job": job})
        return json.loads(await send(api, "GET", route("job", job["ID"])))

    try:
        target.run(start())
        yield lambda job: target.run(register(job))
    finally:
        target.close()


def differences(ours, theirs, path="Job"):
    """Of the fields that we have. The server has many more."""
    if isinstance(ours, dict) and isinstance(theirs, dict):
        for key, value in ours.items():
            yield from differences(value, theirs.get(key), f"{path}.{key}")
    elif isinstance(ours, list) and isinstance(theirs, list) and len(ours) == len(theirs):
        for index, pair in enumerate(zip(ours, theirs, strict=True)):
            yield from differences(*pair, f"{path}[{index}]")
    elif ours != theirs:
        yield f"{path}: we have {ours!r}, and the server {theirs!r}"


def does_something(policy):
    return any(policy.values()) if isinstance(policy, dict) else bool(policy)


@pytest.mark.parametrize("name", JOBS)
def test_every_scheduling_field_is_what_nomad_makes_of_it(registered, name):
    written = read_job(JobSource.from_file(REAL_JOBS / f"{name}.nomad.hcl"))
    job = adapt(written, TaskScript(), Masks()).job | {"ID": name}
    theirs = registered(job)
    filled = with_defaults(without_legacy_keys(job))
    ours = {key: value for key, value in filled.items() if key not in POLICIES_OF_A_JOB}
    assert list(differences(ours, theirs)) == []
    for group, their_group in zip(ours["TaskGroups"], theirs["TaskGroups"], strict=True):
        lacking = [key for key in POLICIES_OF_A_GROUP if key not in group]
        assert [key for key in lacking if does_something(their_group.get(key))] == []
