"""Who this node is. The ID is kept outside the state DB, so that it outlasts it."""

from simoom_system.config import AgentConfig
from simoom_system.host.interface import Host
from simoom_system.model.base import new_id
from simoom_system.wire import Register

_ID_FILE = "client/client-id"


def load_node_id(host: Host) -> str:
    node_id = (host.disk.read(_ID_FILE) or b"").decode(errors="replace").strip()
    if not node_id:
        node_id = new_id(host.random("node-id"))
        host.disk.write(_ID_FILE, node_id.encode())
    return node_id


def registration(node_id: str, config: AgentConfig) -> Register:
    attributes = {"unique.hostname": config.name, "kernel.name": "linux", "driver.raw_exec": "1"}
    return Register(
        node_id, config.name, config.datacenter, attributes, config.cpu_mhz, config.memory_mb
    )
