"""Live nodes as the clients of a cluster file."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from typing import Any

from simoom.errors import BadInput
from simoom.jobspec import Masks
from simoom.losses import needs, sizes
from simoom.scenario.client_reader import CLIENT_KEYS
from simoom.scenario.machine_names import read_client_name
from simoom.scenario.value import Value
from simoom.snapshot.payloads import Node, Reserved
from simoom.snapshot.secrets import may_be_secret

_LONGEST_STEM = 54  # A hostname has 63 characters, and a number or a prefix may be added.
_NAMES_A_DRIVER = re.compile(r"driver\.[^.]+")


def client_names(nodes: Sequence[Node]) -> dict[str, str]:
    """Returns each node's client name by its ID: its own, if that is valid and not taken."""
    taken = {node.name for node in nodes}
    names: dict[str, str] = {}  # The ID of each.
    for node in sorted(nodes, key=lambda node: (node.name, node.id)):
        name = node.name
        if name in names or not _is_fit(name):
            stem = re.sub("[^a-z0-9]+", "-", name.lower())[:_LONGEST_STEM].strip("-") or "node"
            stem = stem if _is_fit(stem) and _is_fit(f"{stem}-2") else f"node-{stem}"
            choices = (f"{stem}-{number}" if number > 1 else stem for number in count(1))
            taken.add(name := next(each for each in choices if each not in taken))
        names[name] = node.id
    return {node_id: name for name, node_id in names.items()}


def _is_fit(name: str) -> bool:
    try:
        read_client_name(Value.of(name), "a name")
    except BadInput:
        return False
    return True


def client_keys(node: Node, masks: Masks) -> dict[str, Any]:
    own, reserved = node.node_resources, node.reserved_resources or Reserved()
    held_back = {
        "cpu": min(reserved.cpu.cpu_shares, own.cpu.cpu_shares),
        "memory": min(reserved.memory.memory_mb, own.memory.memory_mb),
    }
    drivers = [
        name for name, each in (node.drivers or {}).items() if each.detected and each.healthy
    ]
    keys = {
        "datacenter": node.datacenter,
        "pool": "" if node.node_pool == "default" else node.node_pool,
        "class": node.node_class,
        "cpu": max(own.cpu.cpu_shares, 1),
        "memory": max(own.memory.memory_mb, 1),
        "reserved": {resource: amount for resource, amount in held_back.items() if amount},
        "host_volumes": sorted({*(node.host_volumes or ())} - {*unfit_volumes(node)}),
        "drivers": sorted(drivers),
        "meta": _masked(node.meta or {}, masks),
        "attributes": _attributes(node, masks) | _stand_in_attributes(node, drivers),
    }
    return {key: value for key, value in keys.items() if value}


def unfit_volumes(node: Node) -> Iterator[str]:
    """Yields the host volumes whose names a cluster file would refuse."""
    for name in node.host_volumes or ():
        try:
            CLIENT_KEYS["host_volumes"](Value.of(name), "`host_volumes`")
        except BadInput:
            yield name


def _attributes(node: Node, masks: Masks) -> dict[str, str]:
    """Returns the masked attributes, without the drivers: `drivers` lists the healthy ones."""
    found = node.attributes or {}
    return _masked({key: found[key] for key in found if not _NAMES_A_DRIVER.fullmatch(key)}, masks)


def _stand_in_attributes(node: Node, drivers: list[str]) -> dict[str, str]:
    attributes = {needs.NODE_ID: node.id, needs.NODE_NAME: node.name}
    if "raw_exec" not in drivers:
        attributes[needs.RAW_EXEC] = "0"
    reserved = node.reserved_resources or Reserved()
    if disk_mb := node.node_resources.disk.disk_mb:
        attributes[sizes.DISK_MB] = str(max(disk_mb - reserved.disk.disk_mb, 0))
    if node.node_max_allocs:
        attributes[sizes.MAX_ALLOCS] = str(node.node_max_allocs)
    networks = reserved.networks
    if networks and networks.reserved_host_ports:
        attributes[needs.RESERVED_PORTS] = networks.reserved_host_ports
    for name, volume in (node.host_volumes or {}).items():
        if volume.read_only:
            attributes[needs.read_only(name)] = "true"
    return attributes


def _masked(values: Mapping[str, str], masks: Masks) -> dict[str, str]:
    return {
        key: masks.mask(value) if may_be_secret(key, value) else value
        for key, value in sorted(values.items())
    }
