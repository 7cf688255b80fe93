"""What `simoom up` and `down` do: clusters that run no scenario."""

import asyncio
import json
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

from simoom.errors import HarnessError
from simoom.history.records import SERVER, Aborted, AgentChanged, AnyRecord, ClusterShape
from simoom.targets.docker import leftovers
from simoom.targets.docker.engine import connect
from simoom.targets.docker.profile import Profile
from simoom.targets.docker.target import ContainerTarget
from simoom.targets.interface import TargetSetup

READY_WITHIN_SECONDS = 60


def up(
    profile: Profile,
    shape: ClusterShape,
    defects: tuple[str, ...] = (),
    server_config: str = "",
    client_config: str = "",
) -> str:
    """Leave a cluster up with every node ready, and say how to reach it."""
    with ready_cluster(profile, shape, defects, server_config, client_config) as cluster:
        notice = cluster.close(keep=True)
    if notice is None:
        raise HarnessError(cluster.failure or "the cluster could not be kept")
    return notice


def down(cluster: str | None = None) -> list[str]:
    """Remove what `up` and `--keep` left, or only the cluster with this ID."""
    with closing(connect()) as api:
        kept = [each for each in leftovers.find_clusters(api, cluster) if each.is_kept]
        leftovers.remove_clusters(api, kept)
    return [str(each) for each in kept]


@contextmanager
def ready_cluster(
    profile: Profile,
    shape: ClusterShape,
    defects: tuple[str, ...] = (),
    server_config: str = "",
    client_config: str = "",
) -> Iterator[ContainerTarget]:
    records: list[AnyRecord] = []
    setup = TargetSetup(
        shape=shape,
        seed=0,
        defects=defects,
        record=records.append,
        server_config=server_config,
        client_config=client_config,
    )
    with closing(ContainerTarget(setup, profile)) as cluster:
        cluster.run(_start_and_await_nodes(cluster, shape.clients, records))
        yield cluster


async def _start_and_await_nodes(
    cluster: ContainerTarget, clients: int, records: list[AnyRecord]
) -> None:
    await cluster.start()
    ready = 0
    with suppress(TimeoutError):
        async with asyncio.timeout(READY_WITHIN_SECONDS):
            while (ready := await _count_ready(cluster)) < clients:
                if trouble := _trouble(records):
                    raise HarnessError(trouble)
                await asyncio.sleep(0.1)
            return
    raise HarnessError(
        f"{max(ready, 0)} of {clients} clients were ready after {READY_WITHIN_SECONDS}s"
    )


async def _count_ready(cluster: ContainerTarget) -> int:
    with suppress(ConnectionError):
        reply = await cluster.api(SERVER).request("GET", "/v1/nodes")
        if reply.status == 200:
            return sum(node["Status"] == "ready" for node in json.loads(reply.body))
    return -1


def _trouble(records: list[AnyRecord]) -> str | None:
    for record in records:
        if isinstance(record, Aborted):
            return record.message
        if isinstance(record, AgentChanged) and record.crashed:
            return f"the agent of {record.node} exited: {record.detail}"
    return None
