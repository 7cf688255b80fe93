"""Puts an agent together."""

from simoom_system import wire
from simoom_system.agent.allocs import Allocs
from simoom_system.agent.backlog import Backlog
from simoom_system.agent.clock import monotonic
from simoom_system.agent.context import Context
from simoom_system.agent.database import StateDatabase
from simoom_system.agent.heartbeat import Heartbeats
from simoom_system.agent.heartbeat_stop import HeartbeatStop
from simoom_system.agent.identity import load_node_id, registration
from simoom_system.agent.pulls import Puller
from simoom_system.agent.reports import Reporter
from simoom_system.agent.restore import trusted_state
from simoom_system.agent.routes import Routes
from simoom_system.agent.survivors import Survivors
from simoom_system.config import AgentConfig
from simoom_system.host.interface import Host


async def run_agent(host: Host, config: AgentConfig) -> None:
    """Run until cancelled. Tasks are left running."""
    backlog = Backlog(host.log, on_cleared=lambda: allocs.wake_all())
    node_id = load_node_id(host, backlog)
    host.log(f"starting {config.name} as node {node_id}")
    state = trusted_state(host, config, node_id)

    def on_lease(lease: wire.Lease, sent_at: float) -> None:
        heartbeat_stop.last_contact = monotonic()
        if lease.sync_index is None:
            allocs.note_good_contact(sent_at)
        else:
            puller.sync()

    heartbeats = Heartbeats(host, config.servers, registration(node_id, config), on_lease)
    heartbeat_stop = HeartbeatStop(config, heartbeats.beat_at_least_every)
    survivors = Survivors(host, config, backlog, heartbeat_stop, lambda: allocs.wake_all())
    database = StateDatabase(host, backlog, node_id, state)
    context = Context(host, config, backlog, database, heartbeat_stop, survivors)
    reporter = Reporter(
        host,
        node_id,
        heartbeats,
        on_accepted=lambda alloc_ids: allocs.accepted(alloc_ids),
        on_good_contact=lambda since: allocs.note_good_contact(since),
    )
    allocs: Allocs = Allocs(context, reporter)
    puller = Puller(host, node_id, heartbeats, allocs, reporter)

    survivors.search(node_id)
    allocs.restore(state)
    heartbeat_stop.enforce()
    heartbeats.link.dial()
    await host.network.serve_http(Routes(config, node_id, allocs, reporter).handle)
    await puller.run()
