"""What `simoom up`, `down`, `clean` and `doctor` do."""

import asyncio
import json
import shutil
from contextlib import closing, suppress
from dataclasses import dataclass

import docker
from docker.errors import APIError

from simoom.errors import HarnessError, SimoomError
from simoom.history.records import SERVER, Aborted, AgentChanged, AnyRecord, ClusterShape
from simoom.targets.docker import labels, remains
from simoom.targets.docker.engine import asking_docker, connect
from simoom.targets.docker.image import REPOSITORY, inspect, node_image
from simoom.targets.docker.reference import ReferenceProfile
from simoom.targets.docker.target import ContainerTarget
from simoom.targets.interface import TargetSetup
from simoom.targets.tools.settings import base_image, cache_folder, offline
from simoom.targets.tools.toxiproxy import toxiproxy_download

READY_WITHIN_SECONDS = 60
# Spelt out, because SIMOOM_CACHE may name a folder in which `nomad` is somebody's checkout.
CACHED = (
    *("nomad/[0-9]*/a??64/nomad", "nomad/[0-9]*/a??64/nomad.lock"),
    *("toxiproxy/[0-9]*/a??64/toxiproxy-server", "toxiproxy/[0-9]*/a??64/toxiproxy-server.lock"),
    *("node/wheels/python3.*-manylinux_*", "node/image.lock", "node/programs.lock"),
)


@dataclass(frozen=True)
class Diagnosis:
    name: str
    ok: bool
    detail: str


def up(target: str, clients: int, defects: tuple[str, ...]) -> str:
    """Leave a cluster up with every node ready, and say how to reach it."""
    from simoom.targets.names import profile_for

    records: list[AnyRecord] = []
    shape = ClusterShape(clients=clients)
    setup = TargetSetup(shape=shape, seed=0, defects=defects, record=records.append)
    cluster = ContainerTarget(setup, profile_for(target))
    try:
        cluster.run(_start_and_await_nodes(cluster, clients, records))
        notice = cluster.close(keep=True)
    finally:
        cluster.close()
    if notice is None:
        raise HarnessError(_trouble(records) or "the cluster could not be kept")
    return notice


def down(cluster: str | None = None) -> list[str]:
    """Remove what `up` and `--keep` left, or only the cluster with this ID."""
    with closing(connect()) as api:
        kept = [each for each in remains.find_clusters(api, cluster) if each.is_kept]
        remains.remove_clusters(api, kept)
    return [str(each) for each in kept]


def clean(*, caches: bool) -> list[str]:
    """Remove the remains of dead runs. With `caches`, also whatever no cluster is using."""
    if caches and _engine_is_absent():
        return _remove_downloads()
    with closing(connect()) as api:
        removed = [str(each) for each in remains.sweep(api)]
        if caches:
            removed += _remove_engine_caches(api) + _remove_downloads()
    return removed


def _engine_is_absent() -> bool:
    try:
        connect().close()
    except HarnessError:
        return True
    return False


def engine_problem() -> str | None:
    """Why containers cannot run here. It downloads, builds and starts nothing."""
    try:
        with closing(connect()) as api:
            return next((each.detail for each in _parts(api) if not each.ok), None)
    except SimoomError as error:
        return str(error)


def doctor() -> list[Diagnosis]:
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
    clusters = remains.find_clusters(api)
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
    records: list[AnyRecord] = []
    setup = TargetSetup(shape=ClusterShape(clients=1), seed=0, defects=(), record=records.append)
    try:
        with closing(ContainerTarget(setup, ReferenceProfile())) as cluster:
            cluster.run(_start_and_await_nodes(cluster, 1, records))
    except SimoomError as error:
        return [image, Diagnosis("Trial cluster", False, str(error))]
    return [image, Diagnosis("Trial cluster", True, "a client joined its server")]


async def _start_and_await_nodes(
    cluster: ContainerTarget, clients: int, records: list[AnyRecord]
) -> None:
    await cluster.start()
    ready = 0
    with suppress(TimeoutError):
        async with asyncio.timeout(READY_WITHIN_SECONDS):
            while (ready := await _count_ready(cluster)) < clients:
                if trouble := _trouble(records):
                    raise HarnessError(trouble)
                await asyncio.sleep(0.1)
            return
    raise HarnessError(
        f"{max(ready, 0)} of {clients} clients were ready after {READY_WITHIN_SECONDS}s"
    )


async def _count_ready(cluster: ContainerTarget) -> int:
    with suppress(ConnectionError):
        reply = await cluster.api(SERVER).request("GET", "/v1/nodes")
        if reply.status == 200:
            return sum(node["Status"] == "ready" for node in json.loads(reply.body))
    return -1


def _trouble(records: list[AnyRecord]) -> str | None:
    for record in records:
        if isinstance(record, Aborted):
            return record.message
        if isinstance(record, AgentChanged) and record.crashed:
            return f"the agent of {record.node} exited: {record.detail}"
    return None


def _remove_engine_caches(api: docker.APIClient) -> list[str]:
    """The engine refuses to remove what a container uses, so a live cluster keeps its own."""
    ours = {"label": labels.CACHE}
    removed = []
    with asking_docker("remove its caches"):
        for image in api.images(filters=dict(ours)):
            # Somebody's own image, built on ours, inherits the label but not the name.
            tags = [tag for tag in image["RepoTags"] or () if tag != "<none>:<none>"]
            for name in [tag for tag in tags if tag.startswith(f"{REPOSITORY}:")]:
                with suppress(APIError):
                    api.remove_image(name)
                    removed.append(f"image {name}")
        for volume in api.volumes(filters=dict(ours))["Volumes"] or ():
            with suppress(APIError):
                api.remove_volume(volume["Name"])
                removed.append(f"volume {volume['Name']}")
    return removed


def _remove_downloads() -> list[str]:
    cache = cache_folder()
    found = sorted(path for pattern in CACHED for path in cache.glob(pattern))
    for path in found:
        try:
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink()
        except OSError as error:
            raise HarnessError(f"Could not remove {path}: {error.strerror}") from None
        with suppress(OSError):  # At the first folder that still holds something.
            for parent in path.relative_to(cache).parents[:-1]:
                (cache / parent).rmdir()
    return [str(path) for path in found if path.suffix != ".lock"]
