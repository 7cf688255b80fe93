"""The one image that every node runs. It is named after its inputs, and built once."""

import hashlib
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import docker
from docker.errors import APIError, NotFound

import simoom_node
import simoom_system
from simoom.errors import HarnessError, MissingTool
from simoom.targets.docker.archives import archive_of, digest_of
from simoom.targets.docker.engine import ANSWER_WITHIN_SECONDS, asking_docker
from simoom.targets.docker.scratch import scratch_container
from simoom.targets.docker.wheels import Platform, unpacked_wheels
from simoom.targets.tools.download import Architecture
from simoom.targets.tools.locks import making
from simoom.targets.tools.settings import base_image, cache_folder, offline
from simoom.targets.tools.toxiproxy import toxiproxy_binary

REPOSITORY = "simoom-node"
NODE_FOLDER = Path(simoom_node.__file__).parent
OLDEST_PYTHON = (3, 11)
NAME_THE_PLATFORM = (
    "import os, sys; print(*sys.version_info[:2], os.confstr('CS_GNU_LIBC_VERSION').split('.')[1])"
)


@dataclass(frozen=True)
class NodeImage:
    name: str
    architecture: Architecture


def node_image(api: docker.APIClient, *, fill_cache: bool = False) -> NodeImage:
    """With `fill_cache`, the wheels are fetched even if the image is there."""
    base = inspect_base(api)
    architecture = base["Architecture"]
    if architecture not in ("amd64", "arm64"):
        raise MissingTool(f"{base_image()} is for {architecture}. Nodes need amd64 or arm64.")
    files = _own_files(architecture)
    inputs = [base["Id"], *(f"{name} {digest_of(path)}" for name, path in files.items())]
    key = hashlib.sha256("\n".join(inputs).encode()).hexdigest()[:16]
    image = NodeImage(f"{REPOSITORY}:{key}", architecture)
    if fill_cache or inspect(api, image.name) is None:
        with making("the node image", cache_folder() / "node" / "image"):
            wheels = unpacked_wheels(_platform(api, base["Id"], architecture))
            if inspect(api, image.name) is None:
                _build(api, image.name, {**files, **_files_in(wheels, "tools/wheels", "*")})
    return image


def inspect(api: docker.APIClient, name: str) -> dict[str, Any] | None:
    with asking_docker(f"look for the image {name}"):
        try:
            return dict(api.inspect_image(name))  # type: ignore[no-untyped-call]
        except NotFound:
            return None


def inspect_base(api: docker.APIClient) -> dict[str, Any]:
    """The base image, pulled if the engine lacks it."""
    name = base_image()
    if found := inspect(api, name):
        return found
    if offline():
        raise MissingTool(
            f"The engine lacks the base image {name}, and SIMOOM_OFFLINE is set. "
            "Bring it with `docker load`, or name another in SIMOOM_BASE_IMAGE."
        )
    print(f"Pulling {name}", file=sys.stderr)
    try:
        with asking_docker(f"pull {name}"):
            _follow(api.pull(name, stream=True, decode=True), f"pull {name}")
    except HarnessError as error:
        raise MissingTool(f"{error}. SIMOOM_BASE_IMAGE names another base image.") from None
    if found := inspect(api, name):
        return found
    raise MissingTool(f"Docker pulled {name}, and then did not have it")


def _own_files(architecture: Architecture) -> dict[str, Path]:
    return {
        "Dockerfile": NODE_FOLDER / "Dockerfile",
        "tools/install.py": NODE_FOLDER / "install.py",
        "tools/requirements.txt": NODE_FOLDER / "requirements.txt",
        "tools/bin/toxiproxy-server": toxiproxy_binary(architecture),
        **_files_in(NODE_FOLDER, "source/simoom_node", "*.py"),
        **_files_in(Path(simoom_system.__file__).parent, "source/simoom_system", "*.py"),
    }


def _files_in(folder: Path, prefix: str, pattern: str) -> dict[str, Path]:
    paths = sorted(path for path in folder.rglob(pattern) if path.is_file())
    return {f"{prefix}/{path.relative_to(folder).as_posix()}": path for path in paths}


def _platform(api: docker.APIClient, base: str, architecture: Architecture) -> Platform:
    """Asks the base image's own Python."""
    unfit = MissingTool(
        f"The base image {base_image()} needs glibc, and Python 3.11 or newer as `python3`. "
        "Name another in SIMOOM_BASE_IMAGE."
    )
    question = ["python3", "-I", "-c", NAME_THE_PLATFORM]
    with (
        asking_docker("run the base image"),
        scratch_container(api, base, entrypoint=question) as container,
    ):
        try:
            api.start(container)
            api.wait(container, timeout=ANSWER_WITHIN_SECONDS)
            major, minor, glibc_minor = map(int, api.logs(container, stderr=False).split())
        except ValueError:
            raise unfit from None
        except APIError as error:
            if "python3" in str(error.explanation):
                raise unfit from None
            raise
    if (major, minor) < OLDEST_PYTHON:
        raise unfit
    return Platform(architecture, f"{major}.{minor}", glibc_minor)


def _build(api: docker.APIClient, name: str, files: Mapping[str, Path]) -> None:
    print(f"Building {name}", file=sys.stderr)
    with archive_of(files) as context, asking_docker("build the node image"):
        progress = api.build(
            fileobj=context,
            custom_context=True,
            tag=name,
            buildargs={"BASE_IMAGE": base_image()},
            network_mode="none",
            rm=True,
            forcerm=True,
            decode=True,
            use_config_proxy=False,
        )
        _follow(progress, "build the node image")


def _follow(progress: Iterable[Mapping[str, Any]], purpose: str) -> None:
    output = ""
    for message in progress:
        output += message.get("stream", "")
        # Engines are to drop `error`, and Podman's long had nothing else.
        if error := message.get("errorDetail", {}).get("message") or message.get("error"):
            last_lines = output.strip().splitlines()[-8:]
            raise HarnessError("\n".join([f"Docker could not {purpose}: {error}", *last_lines]))
