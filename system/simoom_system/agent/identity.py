"""Who this node is. The ID is kept outside the state DB, so that it outlasts it."""

from functools import partial

from simoom_system.agent.backlog import Backlog, WriteOrder
from simoom_system.config import AgentConfig
from simoom_system.host.interface import Host
from simoom_system.model.base import new_id
from simoom_system.wire import Register

_ID_FILE = "client/client-id"


def load_node_id(host: Host, backlog: Backlog) -> str:
    """Returns the node's ID. A new one is written as soon as the disk has room."""
    node_id = (host.disk.read(_ID_FILE) or b"").decode(errors="replace").strip()
    if not node_id:
        node_id = new_id(host.random("node-id"))
        backlog.write(
            WriteOrder.FILE, _ID_FILE, partial(host.disk.write, _ID_FILE, node_id.encode())
        )
    return node_id


def registration(node_id: str, config: AgentConfig) -> Register:
    drivers = tuple(dict.fromkeys(("raw_exec", *config.drivers)))
    found = {"unique.hostname": config.name, "kernel.name": "linux"}
    found |= {f"driver.{driver}": "1" for driver in drivers}
    return Register(
        node_id=node_id,
        name=config.name,
        datacenter=config.datacenter,
        attributes=found | config.attributes,
        cpu_mhz=config.cpu_mhz,
        memory_mb=config.memory_mb,
        pool=config.pool,
        node_class=config.node_class,
        meta=config.meta,
        reserved_cpu_mhz=config.reserved_cpu_mhz,
        reserved_memory_mb=config.reserved_memory_mb,
        host_volumes=config.host_volumes,
        drivers=drivers,
    )
