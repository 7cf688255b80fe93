"""How the reference server and agents are set up for a cluster, on `sim` and on `docker`."""

from collections.abc import Iterable

from simoom.history.records import AgentSettings, ClientShape, ClusterShape
from simoom_system.config import AgentConfig, ServerConfig
from simoom_system.defects import Defect


def server_config(
    shape: ClusterShape,
    name: str,
    defects: Iterable[str],
    preempting: tuple[str, ...] = AgentSettings().preempting,
) -> ServerConfig:
    return ServerConfig(
        name=name,
        servers=tuple(shape.server_names),
        defects=frozenset(map(Defect, defects)),
        min_heartbeat_ttl_seconds=shape.heartbeat,
        heartbeat_grace_seconds=shape.heartbeat_grace,
        failover_heartbeat_ttl_seconds=shape.failover_heartbeat,
        preempting=preempting,
    )


def agent_config(shape: ClusterShape, client: ClientShape, defects: Iterable[str]) -> AgentConfig:
    return AgentConfig(
        name=client.name,
        servers=tuple(shape.server_names),
        defects=frozenset(map(Defect, defects)),
        datacenter=client.datacenter,
        pool=client.pool,
        node_class=client.node_class,
        meta=client.meta,
        cpu_mhz=client.cpu or shape.cpu,
        memory_mb=client.memory or shape.memory,
        reserved_cpu_mhz=client.reserved.cpu,
        reserved_memory_mb=client.reserved.memory,
        host_volumes=client.host_volumes,
        attributes=client.attributes,
        drivers=client.drivers,
    )
