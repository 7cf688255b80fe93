"""What `simoom doctor` does: say whether containers can run here, and if not, why."""

from contextlib import closing
from dataclasses import dataclass

import docker

from simoom.errors import SimoomError
from simoom.history.records import ClusterShape
from simoom.targets.docker import leftovers
from simoom.targets.docker.engine import asking_docker, connect
from simoom.targets.docker.image import inspect, node_image
from simoom.targets.docker.reference import ReferenceProfile
from simoom.targets.docker.up_and_down import ready_cluster
from simoom.targets.tools.settings import base_image, offline
from simoom.targets.tools.toxiproxy import toxiproxy_download


@dataclass(frozen=True)
class Diagnosis:
    name: str
    ok: bool
    detail: str


def engine_problem() -> str | None:
    """Why containers cannot run here. It downloads, builds and starts nothing."""
    try:
        with closing(connect()) as api:
            return next((each.detail for each in _parts(api) if not each.ok), None)
    except SimoomError as error:
        return str(error)


def examine() -> list[Diagnosis]:
    """If the parts are there, it goes on to build the image and try a cluster."""
    try:
        api = connect()
    except SimoomError as error:
        return [Diagnosis("Docker engine", False, str(error))]
    with closing(api):
        with asking_docker("give its version"):
            version = api.version()
        detail = f"{version['Version']}, {version['Arch']}, Linux {version['KernelVersion']}"
        findings = [Diagnosis("Docker engine", True, detail), *_parts(api), _leftovers(api)]
        if all(each.ok for each in findings):
            findings += _trial(api)
    return findings


def _parts(api: docker.APIClient) -> list[Diagnosis]:
    base = inspect(api, base_image())
    with asking_docker("give its version"):
        architecture = base["Architecture"] if base else api.version()["Arch"]
    toxiproxy = toxiproxy_download(architecture)
    return [
        _part("Base image", base_image(), base is not None, "Bring it with `docker load`"),
        _part(
            "Toxiproxy",
            str(toxiproxy.destination),
            toxiproxy.destination.is_file(),
            f"Put {toxiproxy.url} there",
        ),
    ]


def _part(name: str, where: str, is_there: bool, remedy: str) -> Diagnosis:
    if is_there:
        return Diagnosis(name, True, where)
    if offline():
        return Diagnosis(name, False, f"{where} is missing, and SIMOOM_OFFLINE is set. {remedy}.")
    return Diagnosis(name, True, f"{where} will be fetched when it is first needed")


def _leftovers(api: docker.APIClient) -> Diagnosis:
    clusters = leftovers.find_clusters(api)
    kept = sum(each.is_kept for each in clusters)
    dead = sum(each.is_dead for each in clusters)
    detail = (
        f"{len(clusters) - kept - dead} running, {kept} kept (`simoom down` removes those), "
        f"{dead} left by dead runs (`simoom clean`)"
    )
    return Diagnosis("Clusters", True, detail if clusters else "none")


def _trial(api: docker.APIClient) -> list[Diagnosis]:
    try:
        image = Diagnosis("Node image", True, node_image(api).name)
    except SimoomError as error:
        return [Diagnosis("Node image", False, str(error))]
    try:
        with ready_cluster(ReferenceProfile(), ClusterShape(clients=1)) as cluster:
            refusals = cluster.run(cluster.refusals())
    except SimoomError as error:
        return [image, Diagnosis("Trial cluster", False, str(error))]
    return [
        image,
        Diagnosis("Trial cluster", True, "a client joined its server"),
        _ability("Clock shifts", "shift_clock", refusals),
        _ability("Full disks", "fill_disk", refusals),
    ]


def _ability(name: str, step: str, refusals: dict[str, str | None]) -> Diagnosis:
    """Only scenarios with that step need it, so its lack is no failure."""
    why = refusals[step]
    return Diagnosis(name, True, f"{step} is unsupported here: {why}" if why else f"{step} works")
