"""What the runners of one agent share."""

from dataclasses import dataclass

from simoom_system.agent.backlog import Backlog
from simoom_system.agent.database import StateDatabase
from simoom_system.agent.heartbeat_stop import HeartbeatStop
from simoom_system.agent.survivors import Survivors
from simoom_system.config import AgentConfig
from simoom_system.host.interface import Host


@dataclass(frozen=True)
class Context:
    host: Host
    config: AgentConfig
    backlog: Backlog
    database: StateDatabase
    heartbeat_stop: HeartbeatStop
    survivors: Survivors
