"""Starting a server."""

import asyncio

from simoom_system.config import SERVER_DATABASE, ServerConfig
from simoom_system.host.interface import Host
from simoom_system.server.api.forwarding import Forwarder
from simoom_system.server.api.router import Router
from simoom_system.server.database import Database
from simoom_system.server.lone_log import LoneLog
from simoom_system.server.member import Member
from simoom_system.server.replica import Replica, start_afresh
from simoom_system.server.sessions import Sessions


async def run_server(host: Host, config: ServerConfig) -> None:
    log = host.shared_log or LoneLog(config.name)
    if log.was_damaged() or not host.disk.exists(SERVER_DATABASE):
        database = await start_afresh(host)
    else:
        database = Database(host.disk.open_database(SERVER_DATABASE))
    replica = Replica(host, database)
    host.log(f"{config.name} starts at index {replica.index}")
    member = Member(host, config, replica, log)
    for entry in log.join(member):
        replica.events.publish(entry)
    router = Router(member, Forwarder(host, member))
    await host.network.listen(Sessions(host, member, router.handle_as_leader).accept)
    await host.network.serve_http(router.handle)
    await asyncio.Event().wait()
