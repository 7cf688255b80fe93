"""What a job needs of a node beyond what a cluster file has keys for.

A snapshot notes such things among a client's attributes, and here they become constraints.
"""

from collections.abc import Collection, Iterator
from typing import Any

from simoom.history.records import ClientShape
from simoom.jobspec.gateways import make_room_for_proxies
from simoom.jobspec.levels import levels
from simoom.jobspec.source import ApiJob, copy_of
from simoom.losses.sizes import too_small

_Block = dict[str, Any]

NODE_ID = "unique.node.id"
NODE_NAME = "unique.node.name"  # A client's own name must be a hostname, and unlike any other.
RAW_EXEC = "driver.raw_exec"  # "0" on a node without it, since every client is given it.
RESERVED_PORTS = "reserved_ports"  # As Nomad writes them: "22,8500-8600".

_STANDING_FOR = {"${node.unique.id}": NODE_ID, "${node.unique.name}": NODE_NAME}


def read_only(volume: str) -> str:
    return f"host_volume.{volume}.read_only"


def with_node_rules(job: ApiJob, clients: Collection[ClientShape]) -> ApiJob:
    """Returns a copy of the job with constraints for what else it needs of a real node."""
    job = copy_of(job)
    for target, attribute in _STANDING_FOR.items():
        if clients and all(attribute in client.attributes for client in clients):
            _retarget(job, target, f"${{attr.{attribute}}}")
    for group in job["TaskGroups"]:
        make_room_for_proxies(group)
        for attribute, unfit in dict.fromkeys(_unfit_values(group, clients)):
            rule = {"LTarget": f"${{attr.{attribute}}}", "Operand": "!=", "RTarget": unfit}
            group.setdefault("Constraints", []).append(rule)
    return job


def _retarget(job: ApiJob, old: str, new: str) -> None:
    for _, block in levels(job):
        for kind in ("Constraints", "Affinities", "Spreads"):
            for rule in block.get(kind, ()):
                rule.update({key: new for key, value in rule.items() if value == old})


def _unfit_values(group: _Block, clients: Collection[ClientShape]) -> Iterator[tuple[str, str]]:
    """Yields each attribute and value that some client has, and that rules the group out."""
    unfit = [(read_only(v["Source"]), "true") for v in host_volumes(group) if not v.get("ReadOnly")]
    if any(task.get("Driver") == "raw_exec" for task in group["Tasks"]):
        unfit.append((RAW_EXEC, "0"))
    ports = [port.get("Value") for network in networks(group) for port in _static(network)]
    for client in clients:
        yield from (each for each in unfit if client.attributes.get(each[0]) == each[1])
        yield from too_small(group, client)
        reserved = client.attributes.get(RESERVED_PORTS)
        if reserved and any(_is_among(port, reserved) for port in ports):
            yield RESERVED_PORTS, reserved


def _static(network: _Block) -> list[_Block]:
    return list(network.get("ReservedPorts", ()))


def _is_among(port: object, ranges: str) -> bool:
    for each in ranges.split(","):
        ends = [int(end) for end in each.split("-") if end.strip().isdecimal()]
        if ends and isinstance(port, int) and ends[0] <= port <= ends[-1]:
            return True
    return False


def networks(group: _Block) -> list[_Block]:
    """Returns the group's networks, and those that old jobs put among a task's resources."""
    of_tasks = (task.get("Resources", {}).get("Networks", ()) for task in group["Tasks"])
    return [*group.get("Networks", ()), *(network for each in of_tasks for network in each)]


def host_volumes(group: _Block) -> list[_Block]:
    return [each for each in _volumes(group) if each.get("Type") == "host" and each.get("Source")]


def _volumes(group: _Block) -> list[_Block]:
    volumes = group.get("Volumes")
    found = volumes.values() if isinstance(volumes, dict) else ()
    return [volume for volume in found if isinstance(volume, dict)]


def unmodelled_needs(group: _Block) -> Iterator[str]:
    """Yields needs that no cluster file describes, each as the end of "another node ..."."""
    for volume in _volumes(group):
        if volume.get("Type") == "csi":
            yield f"can mount the CSI volume {volume.get('Source')}"
    for task in group["Tasks"]:
        for device in task.get("Resources", {}).get("Devices", ()):
            yield f"has a free device {device.get('Name')}"
    for network in networks(group):
        if str(network.get("Mode")).startswith("cni/"):
            yield f"has the network {network['Mode']}"
        for port in (*_static(network), *network.get("DynamicPorts", ())):
            if (name := port.get("HostNetwork", "default")) != "default":
                yield f"has the host network {name}"
