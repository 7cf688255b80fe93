"""The configuration files of one Nomad agent. Every supported release reads the same ones.

Nomad merges a folder's files in the order of their names, and a later value wins. A scenario's
extra settings stand between our defaults and the settings that must hold, so those would win even
if a way round `extra_config` were found.
"""

from typing import Any

from simoom.history.records import SERVER, ClientShape, ClusterShape
from simoom.targets.docker.profile import DATA_DIR, HTTP_PORT, VOLUMES_DIR, Role
from simoom.targets.docker.wiring import LOOPBACK, Wiring
from simoom.targets.nomad import hcl
from simoom.targets.nomad.extra_config import check_agent_config
from simoom.targets.nomad.settings import Given

SAFE_ENVIRONMENT = {"CHECKPOINT_DISABLE": "1"}
# Without this list, a client asks the metadata address of each cloud whether it is there.
FINGERPRINTERS = "arch,cpu,host,memory,network,nomad,signal,storage"
# The stream skips silently past what has left the buffer, which holds 100 writes by default.
EVENT_BUFFER_WRITES = 100_000
# At these levels the log would not say who leads.
QUIET_LOG_LEVELS = ("warn", "error", "off")
# Nomad fills this in. A client fetches a migrating ephemeral disk from another's HTTP address.
OWN_ADDRESS = (
    '{{ GetAllInterfaces | exclude "flags" "loopback" | include "type" "IPv4" | attr "address" }}'
)

_SAFE: hcl.Settings = {
    "disable_update_check": True,
    "disable_anonymous_signature": True,
    "consul": {"auto_advertise": False, "server_auto_join": False, "client_auto_join": False},
}

DEFAULTS: dict[Role, hcl.Settings] = {
    "server": {"log_level": "DEBUG"},
    "client": {
        "log_level": "DEBUG",
        # Otherwise a full disk on the host makes the agent collect allocs at once.
        "client": {"gc_disk_usage_threshold": 100, "gc_inode_usage_threshold": 100},
        # Each task's executor would otherwise read all of /proc every second, for its statistics.
        "telemetry": {"collection_interval": "1m"},
    },
}


def agent_files(
    name: str, client: ClientShape | None, shape: ClusterShape, extra: str
) -> dict[str, str]:
    """With no `client`, those of a server."""
    role: Role = "client" if client else "server"
    given = check_agent_config(extra, role)
    own = _client(client, shape) if client else _server(name, shape, given)
    common: hcl.Settings = {"name": name, "data_dir": DATA_DIR, "bind_addr": "0.0.0.0", **_SAFE}
    return _files(role, given, {**common, **own})


def plain_agent_files(
    client: ClientShape | None, shape: ClusterShape, extra: str, data_dir: str
) -> dict[str, str]:
    """The same for a machine without Simoom, which reaches the servers by their host names."""
    role: Role = "client" if client else "server"
    given = check_agent_config(extra, role)
    servers = tuple(shape.server_names)
    settings: dict[str | tuple[str, ...], Any] = {
        "data_dir": data_dir,
        **_SAFE,
        "advertise": dict.fromkeys(("http", "rpc", "serf"), OWN_ADDRESS),
    }
    if client:
        settings |= _as_client(client, shape, servers, volumes=data_dir)
    else:
        settings |= _as_server(shape, join=servers if shape.servers > 1 else ())
    return _files(role, given, settings)


def _files(role: Role, given: hcl.Block, required: hcl.Settings) -> dict[str, str]:
    files = {
        "1-defaults.hcl": hcl.block_of(DEFAULTS[role]),
        "2-scenario.hcl": given,
        "3-required.hcl": hcl.block_of(required),
    }
    return {file: hcl.write(block) for file, block in files.items() if block.items}


def _addresses(wiring: Wiring, server: str, http_host: str = LOOPBACK) -> hcl.Settings:
    """Agents switch to whatever a server advertises, so any other address would avoid faults."""
    ports = wiring.bound_ports
    return {
        "ports": {"http": HTTP_PORT, "rpc": ports["rpc"], "serf": ports["gossip"]},
        "advertise": {
            "http": f"{http_host}:{HTTP_PORT}",
            "rpc": str(wiring.advertised(server, "rpc")),
            "serf": str(wiring.advertised(server, "gossip")),
        },
    }


def _server(name: str, shape: ClusterShape, given: hcl.Block) -> hcl.Settings:
    wiring = Wiring(shape.server_names)
    peers = (each for each in shape.server_names if each != name)
    join = tuple(str(wiring.advertised(peer, "gossip")) for peer in peers)
    settings = {"datacenter": "dc1", **_addresses(wiring, name), **_as_server(shape, join)}
    settings["server"]["event_buffer_size"] = EVENT_BUFFER_WRITES
    if join and Given(given).log_level() in QUIET_LOG_LEVELS:
        settings["log_level"] = "INFO"
    return settings


def _as_server(shape: ClusterShape, join: tuple[str, ...]) -> dict[str | tuple[str, ...], Any]:
    server: dict[str, Any] = {
        "enabled": True,
        "bootstrap_expect": shape.servers,
        "min_heartbeat_ttl": _duration(shape.heartbeat),
        "heartbeat_grace": _duration(shape.heartbeat_grace),
        "failover_heartbeat_ttl": _duration(shape.failover_heartbeat),
    }
    if not join:
        return {"server": server}
    server["server_join"] = {"retry_join": join, "retry_interval": "1s"}
    # A majority is then always one of all the servers, however long some have been away.
    return {"server": server, "autopilot": {"cleanup_dead_servers": False}}


def _client(client: ClientShape, shape: ClusterShape) -> hcl.Settings:
    wiring = Wiring(shape.server_names)
    servers = tuple(str(wiring.advertised(server)) for server in shape.server_names)
    return {
        # Nobody dials a client's RPC or gossip address, but Nomad wants them.
        **_addresses(Wiring([SERVER]), SERVER, OWN_ADDRESS),
        **_as_client(client, shape, servers, VOLUMES_DIR),
    }


def _as_client(
    client: ClientShape, shape: ClusterShape, servers: tuple[str, ...], volumes: str
) -> hcl.Settings:
    reserved = {"cpu": client.reserved.cpu, "memory": client.reserved.memory}
    # What is not described is left to `client_config`, and old releases refuse `node_pool`.
    described: hcl.Settings = {
        "node_pool": "" if client.pool == "default" else client.pool,
        "node_class": client.node_class,
        "meta": dict(client.meta.items()),
        "reserved": {key: amount for key, amount in reserved.items() if amount},
        **{("host_volume", name): {"path": volumes} for name in client.host_volumes},
    }
    return {
        "datacenter": client.datacenter,
        "client": {
            "enabled": True,
            "servers": servers,
            "network_interface": "lo",
            "cpu_total_compute": client.cpu or shape.cpu,
            "memory_total_mb": client.memory or shape.memory,
            "options": {"fingerprint.allowlist": FINGERPRINTERS, "driver.allowlist": "raw_exec"},
            **{key: value for key, value in described.items() if value},
        },
        ("plugin", "raw_exec"): {"config": {"enabled": True}},
    }


def _duration(seconds: float) -> str:
    return f"{round(seconds * 1e6)}us" if seconds % 1 else f"{seconds:.0f}s"
