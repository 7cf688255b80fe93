"""Clients that differ, and the settings by which a job tells them apart."""

from collections.abc import Callable, Sequence
from random import Random
from typing import Any

from simoom.history.records import ClientShape, ClusterShape
from simoom.jobspec.defaults import SYSTEM_TYPES

Block = dict[str, Any]

DATACENTER, CLASS, RACK = "${node.datacenter}", "${node.class}", "${meta.rack}"
_DATACENTERS = ("dc1", "east", "east", "west")
_RACKS = ("r1", "r2", "r3")
_VOLUMES = ("pgdata", "logs")


def harmless_keys(random: Random, cluster: ClusterShape) -> Block:
    """A client with the cluster's room, that any job without placement settings may use."""
    keys: Block = {
        "datacenter": random.choice(_DATACENTERS),
        "class": random.choice(("", "ssd", "gpu")),
        "meta": {"rack": random.choice(_RACKS)} if random.random() < 0.8 else {},
        "host_volumes": [volume for volume in _VOLUMES if random.random() < 0.4],
    }
    if random.random() < 0.5:
        cpu, memory = random.choice((100, 500)), random.choice((256, 1024))
        keys |= {"cpu": cluster.cpu + cpu, "memory": cluster.memory + memory}
        keys["reserved"] = {"cpu": cpu, "memory": memory}
    return {key: value for key, value in keys.items() if value and value != "dc1"}


def any_keys(random: Random, cluster: ClusterShape) -> Block:
    keys = harmless_keys(random, cluster)
    if random.random() < 0.2:
        keys["pool"] = "storage"
    if random.random() < 0.3:
        keys["cpu"] = keys.get("cpu", cluster.cpu) + cluster.cpu
        keys["memory"] = keys.get("memory", cluster.memory) + cluster.memory
    return keys


def other_keys(random: Random, client: ClientShape) -> Block:
    """One change, for its next start."""
    changes: list[Block] = [
        {"datacenter": "west" if client.datacenter == "east" else "east"},
        {"pool": "storage" if client.pool == "default" else "default"},
        {"class": "gpu" if client.node_class == "ssd" else "ssd"},
        {"meta": {"rack": "r2" if client.meta.get("rack") == "r1" else "r1"}},
        {"host_volumes": [each for each in _VOLUMES if each not in client.host_volumes]},
    ]
    return random.choice(changes)


def described(
    random: Random, cluster: ClusterShape, keys: Callable[[Random, ClusterShape], Block]
) -> tuple[ClientShape, ...]:
    return tuple(client.changed(keys(random, cluster)) for client in cluster.client_shapes)


def rule_on(attribute: str, value: str, operand: str = "=") -> Block:
    return {"LTarget": attribute, "Operand": operand} | ({"RTarget": value} if value else {})


def volumes(*sources: str) -> Block:
    return {"Volumes": {each: {"Name": each, "Type": "host", "Source": each} for each in sources}}


def ports(*numbers: int) -> Block:
    reserved = [{"Label": f"p{number}", "Value": number} for number in numbers]
    return {"Networks": [{"ReservedPorts": reserved}]}


def placed(random: Random, job: Block, clients: Sequence[ClientShape]) -> Block:
    """The job with placement settings that at least one of the clients meets."""
    home, job = random.choice(clients), dict(job)
    if home.pool != "default":
        job["NodePool"] = random.choice((home.pool, home.pool, "all"))
    if random.random() < 0.4:
        job["Datacenters"] = sorted({home.datacenter, random.choice(_DATACENTERS)})
    if random.random() < 0.5:
        job["Priority"] = random.choice((70, 90) if job["Type"] == "system" else (20, 45, 70))
    weighs = job["Type"] not in SYSTEM_TYPES
    job["TaskGroups"] = [_demands(random, home, weighs) | group for group in job["TaskGroups"]]
    return job


def _demands(random: Random, home: ClientShape, weighs: bool) -> Block:
    traits = {DATACENTER: home.datacenter, CLASS: home.node_class, RACK: home.meta.get("rack")}
    attribute, value = random.choice([(key, value) for key, value in traits.items() if value])
    demands: list[Block] = [{"Constraints": [rule_on(attribute, value)]}, ports(8080), {}]
    demands += map(volumes, home.host_volumes)
    if weighs:
        weight = random.choice((100, 50, -50))
        demands.append({"Affinities": [rule_on(attribute, value) | {"Weight": weight}]})
        demands.append({"Spreads": [{"Attribute": attribute, "Weight": 50}]})
    return random.choice(demands) | random.choice(demands)
