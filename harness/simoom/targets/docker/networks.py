"""A cluster's two networks, neither of which leads anywhere.

Subnets are chosen here. An engine's own pools hold about thirty networks, and give no say over
addresses, which must stay the same over a reboot.
"""

import secrets
from dataclasses import dataclass
from ipaddress import IPv4Network
from itertools import count

import docker
from docker.errors import APIError
from docker.types import IPAMConfig, IPAMPool

from simoom.errors import HarnessError
from simoom.targets.docker.context import ClusterContext

# Reserved for testing networks (RFC 2544), so it hides no address that the host needs.
POOL = IPv4Network("198.18.128.0/17")
INSIDE_PREFIX = 25
OUTSIDE_PREFIX = 26


@dataclass
class Network:
    name: str
    subnet: IPv4Network

    def __post_init__(self) -> None:
        self._hosts = count(2)  # The first is the engine's.

    def next_address(self) -> str:
        host = next(self._hosts)
        if host >= self.subnet.num_addresses - 1:
            raise HarnessError(f"the network {self.name} has no address left for another node")
        return str(self.subnet[host])


async def create_inside(context: ClusterContext) -> Network:
    """Every container is on this one. Being internal, it publishes no ports."""
    return await context.docker(
        "create a network",
        lambda api: _create(api, context, "inside", INSIDE_PREFIX, internal=True),
    )


async def create_outside(context: ClusterContext) -> Network:
    """Only gateways are on this one, to publish their ports."""
    return await context.docker(
        "create a network",
        lambda api: _create(api, context, "ports", OUTSIDE_PREFIX, internal=False),
    )


def _create(
    api: docker.APIClient, context: ClusterContext, part: str, prefix: int, *, internal: bool
) -> Network:
    subnets = list(POOL.subnets(new_prefix=prefix))
    secrets.SystemRandom().shuffle(subnets)
    for subnet in subnets:
        try:
            api.create_network(
                context.name_of(part),
                driver="bridge",
                internal=internal,
                options={"com.docker.network.bridge.enable_ip_masquerade": "false"},
                ipam=IPAMConfig(pool_configs=[IPAMPool(subnet=str(subnet))]),
                labels=context.labels,
            )
        except APIError as error:
            if "overlap" not in str(error.explanation):
                raise
        else:
            return Network(context.name_of(part), subnet)
    raise HarnessError(f"Every subnet of {POOL} is taken. Try `simoom down` and `simoom clean`.")
