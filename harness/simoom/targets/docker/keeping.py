"""Leaving a cluster up, for somebody to use by hand."""

from simoom.targets.docker import leftovers
from simoom.targets.docker.context import ClusterContext
from simoom.targets.docker.gateway import Gateway
from simoom.targets.docker.machine import ContainerMachine
from simoom.targets.docker.profile import HTTP_PORT
from simoom.targets.docker.toxiproxy import CONTROL_PORT
from simoom.targets.docker.wiring import LOOPBACK
from simoom_node import layout


async def keep_cluster(
    context: ClusterContext, gateways: list[Gateway], machines: list[ContainerMachine]
) -> str:
    """Says how to reach it. The first machine is a server."""
    containers = [each.container for each in machines] + [each.container for each in gateways]
    for container in containers:
        if container.channel:
            await container.channel.ask("release")
    gateway, kept_name = gateways[0].container, context.name_of(leftovers.KEPT_GATEWAY)
    await context.docker("keep the cluster", lambda api: api.rename(gateway.id, kept_name))
    node = context.name_of(machines[-1].name)
    lines = [
        f"Cluster {context.id} is up.",
        f"  export NOMAD_ADDR={_url(machines[0], HTTP_PORT)}",
        *(
            f"  {machine.name}: API at {_url(machine, HTTP_PORT)}, "
            f"Toxiproxy at {_url(machine, CONTROL_PORT)}"
            for machine in machines
            if machine.links and machine.is_reachable
        ),
        f"An agent's log:  docker exec {node} tail -f {layout.AGENT_LOG}",
        f"A reboot:        docker restart {node}",
        "Remove it with:  simoom down",
    ]
    return "\n".join(lines)


def _url(machine: ContainerMachine, port: int) -> str:
    return f"http://{LOOPBACK}:{machine.published(port)}"
