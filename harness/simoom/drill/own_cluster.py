"""The user's own cluster, from a snapshot or from a file that they wrote."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from simoom.errors import BadInput
from simoom.history.records import ClientShape, ClusterShape
from simoom.jobspec import ApiJob
from simoom.jobspec.levels import levels
from simoom.jobspec.source import copy_of
from simoom.losses.cluster_file import read_cluster_now
from simoom.scenario.cluster_reader import cluster_mapping
from simoom.scenario.value import Value

_TIMES = ("heartbeat", "heartbeat_grace")
_OF_THE_MACHINE = re.compile(r"\$\{(attr\.[^}]+)\}")
_RULES = (("Constraints", "LTarget"), ("Affinities", "LTarget"), ("Spreads", "Attribute"))


@dataclass(frozen=True, kw_only=True)
class OwnCluster:
    path: Path
    shape: ClusterShape  # Described, and without the clients that take no work.
    times: dict[str, float]  # The heartbeat settings that the file gives.
    server_config: str
    client_config: str


def read_own_cluster(path: Path) -> OwnCluster:
    now = read_cluster_now(path)
    shape = now.setup.shape
    clients = tuple(client for client in shape.client_shapes if client.name not in now.ineligible)
    if not clients:
        raise BadInput(f"{path}: no client is eligible for work")
    times = {key: getattr(shape, key) for key in _TIMES}
    # A scenario's quick heartbeats are no default for a cluster in production.
    if any(seconds == getattr(ClusterShape(), key) for key, seconds in times.items()):
        given = cluster_mapping(Value.of(str(path)), Path()).entries("a cluster file")
        times = {key: seconds for key, seconds in times.items() if key in given}
    return OwnCluster(
        path=path,
        shape=replace(shape, clients=len(clients), described=clients),
        times=times,
        server_config=now.setup.server_config,
        client_config=now.setup.client_config,
    )


def attributes_of(client: ClientShape) -> dict[str, str]:
    """Returns what the client will register, under the names that constraints use."""
    return {
        "node.unique.id": client.name,
        "node.unique.name": client.name,
        "node.datacenter": client.datacenter,
        "node.pool": client.pool,
        "node.class": client.node_class,
        "attr.unique.hostname": client.name,
        "attr.kernel.name": "linux",
        **{f"attr.driver.{driver}": "1" for driver in ("raw_exec", *client.drivers)},
        **{f"attr.{name}": value for name, value in client.attributes.items()},
        **{f"meta.{name}": value for name, value in client.meta.items()},
    }


def with_attributes_as_meta(job: ApiJob, shape: ClusterShape) -> tuple[ApiJob, ClusterShape]:
    """Turns the attributes that the job asks for into meta, which a container can be given."""
    if not any(client.attributes or client.drivers for client in shape.described):
        return job, shape
    job = copy_of(job)
    asked = list(_ask_meta_instead(job))
    clients = []
    for client in shape.described:
        has = attributes_of(client)
        meta = client.meta | {name: has[name] for name in asked if name in has}
        clients.append(replace(client, meta=meta, attributes={}, drivers=()))
    return job, replace(shape, described=tuple(clients))


def _ask_meta_instead(job: ApiJob) -> Iterator[str]:
    for _, block in levels(job):
        for key, side in _RULES:
            for rule in block.get(key, ()):
                if found := _OF_THE_MACHINE.fullmatch(rule.get(side, "")):
                    rule[side] = f"${{meta.{found[1]}}}"
                    yield found[1]
