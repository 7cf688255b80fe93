"""All that only a leader does. Each part picks its work up again from the stored state."""

from functools import partial

from simoom_system.config import ServerConfig
from simoom_system.host.interface import Host
from simoom_system.host.log import Log
from simoom_system.server.collector import collect_periodically
from simoom_system.server.deployments import DeploymentWatcher
from simoom_system.server.drainer import Drainer
from simoom_system.server.heartbeats import Heartbeats
from simoom_system.server.launches import Launcher
from simoom_system.server.replica import Replica
from simoom_system.server.rpc import AgentService
from simoom_system.server.store import Store
from simoom_system.server.worker import Worker
from simoom_system.server.write import Write


class Term:
    def __init__(self, host: Host, config: ServerConfig, replica: Replica, log: Log) -> None:
        self.store = store = Store(host, replica, log)
        store.observe(partial(_log_decisions, host))
        worker = Worker(store, config.defects, config.preempting)
        self.agents = AgentService(store, Heartbeats(store, config, host.random("heartbeats")))
        DeploymentWatcher(store)
        Drainer(store)
        Launcher(store)
        self._tasks = [host.spawn(worker.run()), host.spawn(collect_periodically(store))]

    def end(self) -> None:
        self.store.close()
        self.agents.close()
        for task in self._tasks:
            task.cancel()


def _log_decisions(host: Host, write: Write) -> None:
    """Log what the server decided. The event stream has the rest."""
    for node_id, old_node in write.nodes.items():
        node = write.state.nodes[node_id]
        if old_node is None or old_node.status != node.status:
            host.log(f"node {node.name} is {node.status}")
    for alloc_id, old in write.allocs.items():
        alloc = write.state.allocs[alloc_id]
        if old is None:
            host.log(f"placed {alloc.name} {alloc.id[:8]} on {alloc.node_name}")
        elif old.desired_status != alloc.desired_status:
            host.log(f"stopping {alloc.name} {alloc.id[:8]}: {alloc.desired_description}")
