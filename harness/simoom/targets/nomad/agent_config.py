"""The configuration files of one Nomad agent. Every supported release reads the same ones.

Nomad merges a folder's files in the order of their names, and a later value wins. A scenario's
extra settings stand between our defaults and the settings that must hold, so those would win even
if a way round `extra_config` were found.
"""

from simoom.history.records import ClusterShape
from simoom.targets.docker.profile import DATA_DIR, HTTP_PORT, RPC_PORT, Role
from simoom.targets.nomad import hcl
from simoom.targets.nomad.extra_config import check_agent_config

SAFE_ENVIRONMENT = {"CHECKPOINT_DISABLE": "1"}
# Without this list, a client asks the metadata address of each cloud whether it is there.
FINGERPRINTERS = "arch,cpu,host,memory,network,nomad,signal,storage"
# The stream skips silently past what has left the buffer, which holds 100 writes by default.
EVENT_BUFFER_WRITES = 100_000
# The server's own address and, on a client, that of its Toxiproxy. Clients switch to whatever the
# server advertises, so any other address would be a way round the faults.
RPC_ADDRESS = f"127.0.0.1:{RPC_PORT}"
SERF_PORT = 4648

DEFAULTS: dict[Role, hcl.Settings] = {
    "server": {"log_level": "DEBUG"},
    "client": {
        "log_level": "DEBUG",
        # Otherwise a full disk on the host makes the agent collect allocs at once.
        "client": {"gc_disk_usage_threshold": 100, "gc_inode_usage_threshold": 100},
    },
}


def agent_files(name: str, role: Role, shape: ClusterShape, extra: str) -> dict[str, str]:
    required = {**_common(name), **(_server(shape) if role == "server" else _client(shape))}
    files = {
        "1-defaults.hcl": hcl.block_of(DEFAULTS[role]),
        "2-scenario.hcl": check_agent_config(extra, role),
        "3-required.hcl": hcl.block_of(required),
    }
    return {file: hcl.write(block) for file, block in files.items() if block.items}


def _common(name: str) -> hcl.Settings:
    return {
        "name": name,
        "datacenter": "dc1",
        "data_dir": DATA_DIR,
        "bind_addr": "0.0.0.0",
        "ports": {"http": HTTP_PORT, "rpc": RPC_PORT, "serf": SERF_PORT},
        "advertise": {
            "http": f"127.0.0.1:{HTTP_PORT}",
            "rpc": RPC_ADDRESS,
            "serf": f"127.0.0.1:{SERF_PORT}",
        },
        "disable_update_check": True,
        "disable_anonymous_signature": True,
        "consul": {"auto_advertise": False, "server_auto_join": False, "client_auto_join": False},
    }


def _server(shape: ClusterShape) -> hcl.Settings:
    return {
        "server": {
            "enabled": True,
            "bootstrap_expect": 1,
            "min_heartbeat_ttl": _duration(shape.heartbeat),
            "heartbeat_grace": _duration(shape.heartbeat_grace),
            "failover_heartbeat_ttl": _duration(shape.failover_heartbeat),
            "event_buffer_size": EVENT_BUFFER_WRITES,
        }
    }


def _client(shape: ClusterShape) -> hcl.Settings:
    return {
        "client": {
            "enabled": True,
            "servers": (RPC_ADDRESS,),
            "network_interface": "lo",
            "cpu_total_compute": shape.cpu,
            "memory_total_mb": shape.memory,
            "options": {"fingerprint.allowlist": FINGERPRINTERS, "driver.allowlist": "raw_exec"},
        },
        ("plugin", "raw_exec"): {"config": {"enabled": True}},
    }


def _duration(seconds: float) -> str:
    return f"{round(seconds * 1e6)}us" if seconds % 1 else f"{seconds:.0f}s"
