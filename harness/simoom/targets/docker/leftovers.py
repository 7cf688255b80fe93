"""Finding and removing clusters by their labels. Nothing without our label is ever touched."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

import docker

from simoom.targets.docker import labels
from simoom.targets.docker.engine import PARALLEL_CALLS, asking_docker
from simoom.targets.docker.removal import remove_container, remove_network

# Labels cannot be changed, so a cluster is marked as kept in the name of its gateway.
KEPT_GATEWAY = "gateway-kept"
# A live cluster has a running gateway from its first seconds on; a dead one's lease stops that.
STARTING_SECONDS = 300


@dataclass
class Found:
    id: str
    labels: dict[str, str]
    containers: list[dict[str, Any]] = field(default_factory=list)
    networks: list[dict[str, Any]] = field(default_factory=list)

    @property
    def is_kept(self) -> bool:
        names = (name for each in self.containers for name in each["Names"] or ())
        return any(name == f"/{labels.name_of(self.id, KEPT_GATEWAY)}" for name in names)

    @property
    def is_dead(self) -> bool:
        if self.is_kept:
            return False
        is_still = not any(each["State"] in ("running", "paused") for each in self.containers)
        is_old = labels.age_seconds(self.labels) > STARTING_SECONDS
        return labels.owner_is_dead(self.labels) or (is_still and is_old)

    def __str__(self) -> str:
        return f"cluster {self.id}"


def find_clusters(api: docker.APIClient, id: str | None = None) -> list[Found]:
    filters = {"label": labels.CLUSTER if id is None else f"{labels.CLUSTER}={id}"}
    found: dict[str, Found] = {}

    def cluster_of(thing: dict[str, Any]) -> Found:
        its_id = thing["Labels"][labels.CLUSTER]
        return found.setdefault(its_id, Found(its_id, thing["Labels"]))

    with asking_docker("list clusters"):
        for network in api.networks(filters=filters):
            cluster_of(network).networks.append(network)
        for container in api.containers(all=True, filters=dict(filters)):
            if _was_made_by_us(container):
                cluster_of(container).containers.append(container)
    return list(found.values())


def _was_made_by_us(container: dict[str, Any]) -> bool:
    """One that somebody runs from a `docker commit` of a node has the node's labels too."""
    prefix = f"/{labels.name_of(container['Labels'][labels.CLUSTER], '')}"
    return any(name.startswith(prefix) for name in container["Names"] or ())


def remove_clusters(api: docker.APIClient, clusters: list[Found]) -> None:
    containers = [each for cluster in clusters for each in cluster.containers]
    networks = [each for cluster in clusters for each in cluster.networks]
    with asking_docker("remove a cluster"), ThreadPoolExecutor(PARALLEL_CALLS) as pool:
        list(pool.map(lambda each: remove_container(api, each["Id"]), containers))
        list(pool.map(lambda each: remove_network(api, each["Id"]), networks))


def sweep(api: docker.APIClient) -> list[Found]:
    """Remove what dead runs have left."""
    # An owner may keep its cluster and exit between our listing it and our asking after its PID.
    suspects = [each.id for each in find_clusters(api) if each.is_dead]
    dead = [each for id in suspects for each in find_clusters(api, id) if each.is_dead]
    remove_clusters(api, dead)
    return dead
