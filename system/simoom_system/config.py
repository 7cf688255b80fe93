"""How a server or an agent is set up. In a container these are JSON files."""

from msgspec import Struct

from simoom_system.defects import Defect

# Paths below a machine's data directory.
SERVER_DATABASE = "server/state.db"
AGENT_DATABASE = "client/state.db"
ALLOC_DIRECTORY = "alloc"


class ServerConfig(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    name: str = "server-1"
    servers: tuple[str, ...] = ("server-1",)  # All of them, itself included.
    defects: frozenset[Defect] = frozenset()
    min_heartbeat_ttl_seconds: float = 10.0
    heartbeat_grace_seconds: float = 10.0
    failover_heartbeat_ttl_seconds: float = 300.0
    preempting: tuple[str, ...] = ("system",)  # The types of job that may evict others.


class AgentConfig(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    name: str
    defects: frozenset[Defect] = frozenset()
    servers: tuple[str, ...] = ("server-1",)
    datacenter: str = "dc1"
    pool: str = "default"
    node_class: str = ""
    meta: dict[str, str] = {}
    cpu_mhz: int = 4000
    memory_mb: int = 4096
    reserved_cpu_mhz: int = 0
    reserved_memory_mb: int = 0
    host_volumes: tuple[str, ...] = ()
    attributes: dict[str, str] = {}  # Over those that it finds by itself.
    drivers: tuple[str, ...] = ()  # Besides raw_exec.
