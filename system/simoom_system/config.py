"""How a server or an agent is set up. In a container these are JSON files."""

from msgspec import Struct

from simoom_system.defects import Defect

# Paths below a machine's data directory.
SERVER_DATABASE = "server/state.db"
AGENT_DATABASE = "client/state.db"
ALLOC_DIRECTORY = "alloc"


class ServerConfig(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    name: str = "server-1"
    defects: frozenset[Defect] = frozenset()
    min_heartbeat_ttl_seconds: float = 10.0
    heartbeat_grace_seconds: float = 10.0
    failover_heartbeat_ttl_seconds: float = 300.0


class AgentConfig(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    name: str
    defects: frozenset[Defect] = frozenset()
    datacenter: str = "dc1"
    cpu_mhz: int = 4000
    memory_mb: int = 4096
