"""What a job needs of a node, where the drill cannot know that another node has it."""

import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from simoom.history.records import ClientShape
from simoom.jobspec import ApiJob
from simoom.jobspec.defaults import SYSTEM_TYPES, count_of
from simoom.jobspec.described import Described
from simoom.jobspec.levels import levels
from simoom.jobspec.placement import portable_rule
from simoom.losses.needs import networks
from simoom.losses.sizes import unknown_sizes

_Block = dict[str, Any]

NAMES_ONE_NODE = re.compile(r"\$\{(node|attr|meta)\.unique\.[\w.-]+\}")
_ATTRIBUTE = re.compile(r"\$\{([\w.-]+)\}")


def pins_to_one_node(rule: _Block) -> bool:
    is_equal = rule["Operand"] in ("=", "==", "is") and "${" not in rule.get("RTarget", "")
    return is_equal and NAMES_ONE_NODE.fullmatch(rule.get("LTarget", "")) is not None


def node_needs_of(job: ApiJob, clients: Collection[ClientShape]) -> tuple[str, ...]:
    """Returns what the job needs of a node, each as the end of "only if another node has"."""
    if job.get("Type") in SYSTEM_TYPES:  # Such work never moves.
        return ()
    node_needs = [] if clients else list(_datacenters_and_pool(job))
    for group in job["TaskGroups"]:
        node_needs += _volumes(group, are_known=bool(clients))
        resources = [task.get("Resources", {}) for task in group["Tasks"]]
        for block in resources if clients else [group, *resources]:
            for network in block.get("Networks", ()):
                ports = network.get("ReservedPorts", ())
                node_needs += (f"port {port.get('Value')} free" for port in ports)
        node_needs += _host_networks(group)
        node_needs += unknown_sizes(group, clients)
        for block in resources:
            node_needs += (f"the device {each.get('Name')}" for each in block.get("Devices", ()))
    described = Described(clients)
    for owner, block in levels(job):
        for rule in block.get("Constraints", ()):
            if rule["Operand"] == "distinct_hosts":
                if not clients and portable_rule(rule, ()) and _copies(job, block) > 1:
                    node_needs.append("no copy of it yet")
            elif not (described.rule(rule, owner) if clients else _is_drilled(rule)):
                node_needs.append(_what_it_asks_for(rule))
    return tuple(dict.fromkeys(node_needs))


def _datacenters_and_pool(job: ApiJob) -> Iterator[str]:
    """Yields the job's datacenters and node pool, unless they are the defaults."""
    datacenters = job.get("Datacenters") or ["*"]
    if isinstance(datacenters, list) and datacenters != ["dc1"] and "*" not in datacenters:
        yield f"the datacenter {' or '.join(map(str, datacenters))}"
    if (pool := job.get("NodePool") or "default") not in ("default", "all"):
        yield f"the node pool {pool}"


def _volumes(group: _Block, *, are_known: bool) -> Iterator[str]:
    volumes = group.get("Volumes")
    for name, written in volumes.items() if isinstance(volumes, Mapping) else ():
        given = written if isinstance(written, Mapping) else {}
        volume = {key.lower(): value for key, value in given.items()}
        source = volume.get("source") or name
        if volume.get("type") == "csi":
            yield f"access to the CSI volume {source}"
        elif volume.get("sticky"):
            yield f"the very host volume {source} to which it sticks"
        elif not are_known or volume.get("type") != "host" or volume.get("peralloc"):
            yield f"the host volume {source}"


def _host_networks(group: _Block) -> Iterator[str]:
    for network in networks(group):
        if str(network.get("Mode")).startswith("cni/"):
            yield f"the network {network['Mode']}"
        for port in (*network.get("ReservedPorts", ()), *network.get("DynamicPorts", ())):
            if (name := port.get("HostNetwork") or "default") != "default":
                yield f"the host network {name}"


def _copies(job: ApiJob, block: _Block) -> int:
    groups = (g for g in job["TaskGroups"] if block is job or block is g or block in g["Tasks"])
    return sum(map(count_of, groups))


def _is_drilled(rule: _Block) -> bool:
    """Whether the drill's own nodes obey the rule: any node meets it, or it names one node."""
    portable = portable_rule(rule, ())
    return pins_to_one_node(rule) or (portable is not None and portable["Operand"] == "=")


def _what_it_asks_for(rule: _Block) -> str:
    """Describes the rule without its value, which may have come from a secret variable."""
    found = _ATTRIBUTE.fullmatch(rule.get("LTarget", ""))
    if found is None:
        return "what its constraint asks for"
    if rule["Operand"] == "distinct_property":
        return f"a value of {found[1]} that is not used up"
    return f"a matching {found[1]}"
