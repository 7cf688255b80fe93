"""What `simoom doctor` does: say whether containers can run here, and if not, why."""

import shutil
from contextlib import closing
from dataclasses import dataclass

import docker

from simoom.errors import SimoomError
from simoom.history.records import ClusterShape
from simoom.targets.docker import leftovers
from simoom.targets.docker.engine import asking_docker, connect
from simoom.targets.docker.image import inspect, node_image
from simoom.targets.docker.published_ports import network_problem
from simoom.targets.docker.reference import ReferenceProfile
from simoom.targets.docker.up_and_down import ready_cluster
from simoom.targets.tools.settings import base_image, offline
from simoom.targets.tools.toxiproxy import toxiproxy_download


@dataclass(frozen=True)
class Diagnosis:
    name: str
    ok: bool
    detail: str


_UNDER_PODMAN = Diagnosis(
    "Podman",
    False,
    "Simoom is built for Docker's own engine, and does not support Podman in its place. "
    "Install Docker and point DOCKER_HOST at its socket, or use --target sim.",
)


def engine_problem() -> str | None:
    """Why containers cannot run here. It downloads, builds and starts nothing."""
    try:
        with closing(connect()) as api:
            return next((each.detail for each in _prerequisites(api) if not each.ok), None)
    except SimoomError as error:
        return str(error)


def examine() -> list[Diagnosis]:
    """Check the prerequisites. If they are met, build the image and try a cluster."""
    try:
        api = connect()
    except SimoomError as error:
        absent = Diagnosis("Docker engine", False, str(error))
        has_only_podman = shutil.which("podman") and not shutil.which("dockerd")
        return [absent, _UNDER_PODMAN] if has_only_podman else [absent]
    with closing(api):
        with asking_docker("give its version"):
            version = api.version()
        detail = f"{version['Version']}, {version['Arch']}, Linux {version['KernelVersion']}"
        is_podman = any("Podman" in part["Name"] for part in version.get("Components") or ())
        engine = Diagnosis("Docker engine", True, f"Podman {detail}" if is_podman else detail)
        findings = [engine, *_prerequisites(api), _leftovers(api)]
        if all(each.ok for each in findings):
            findings += _trial(api)
            if is_podman and not findings[-1].ok:
                findings.append(_UNDER_PODMAN)
    return findings


def _prerequisites(api: docker.APIClient) -> list[Diagnosis]:
    base = inspect(api, base_image())
    with asking_docker("give its version"):
        architecture = base["Architecture"] if base else api.version()["Arch"]
    toxiproxy = toxiproxy_download(architecture)
    unreachable = network_problem(api)
    return [
        *([Diagnosis("Published ports", False, unreachable)] if unreachable else []),
        _download("Base image", base_image(), base is not None, "Bring it with `docker load`"),
        _download(
            "Toxiproxy",
            str(toxiproxy.destination),
            toxiproxy.destination.is_file(),
            f"Put {toxiproxy.url} there",
        ),
    ]


def _download(name: str, where: str, is_there: bool, remedy: str) -> Diagnosis:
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
        _optional_step("Clock shifts", "shift_clock", refusals),
        _optional_step("Full disks", "fill_disk", refusals),
    ]


def _optional_step(name: str, step: str, refusals: dict[str, str | None]) -> Diagnosis:
    """Only scenarios with that step need it, so its lack is no failure."""
    why = refusals[step]
    return Diagnosis(name, True, f"{step} is unsupported here: {why}" if why else f"{step} works")
