"""The reference system, as the node image carries it."""

import msgspec

from simoom.targets.capabilities import DOCKER, REFERENCE_SPELLINGS, Need
from simoom.targets.docker.profile import CONFIG_DIR, CRASH_FILE, DATA_DIR, Launch, NodeSpec, Role
from simoom.targets.interface import Api, TargetSetup
from simoom.targets.preemption_setting import preempting_types
from simoom.targets.reference_config import agent_config, server_config
from simoom_faults.machine import StateFormat
from simoom_system import config


class ReferenceProfile:
    nomad_version: str | None = None
    spellings = REFERENCE_SPELLINGS
    capabilities = DOCKER
    state_format: StateFormat = "sqlite"
    alloc_dir = config.ALLOC_DIRECTORY

    def state_path(self, role: Role) -> str:
        return config.SERVER_DATABASE if role == "server" else config.AGENT_DATABASE

    def launch(self, setup: TargetSetup, node: NodeSpec) -> Launch:
        if node.release is not None:
            DOCKER.require([Need("releases", node.release)])
        return Launch(
            program="python3",
            arguments=(
                *("-m", "simoom_system", "server" if node.role == "server" else "agent"),
                f"{CONFIG_DIR}/config.json",
                *("--data-dir", DATA_DIR),
                *("--crash-file", CRASH_FILE),
            ),
            files={"config.json": msgspec.json.encode(_config(setup, node)).decode()},
        )

    async def server_is_ready(self, api: Api) -> bool:
        return (await api.request("GET", "/v1/nodes")).status == 200


def _config(setup: TargetSetup, node: NodeSpec) -> config.ServerConfig | config.AgentConfig:
    if node.client:
        return agent_config(setup.shape, node.client, node.defects)
    preempting = preempting_types(setup.server_config)
    return server_config(setup.shape, node.name, node.defects, preempting)
