"""Find out which Nomad a user's binary is, and whether nodes can run it.

The host may be a Mac, and a stripped binary does not name its version anywhere that can be read.
So it is asked, in a container of the node image that has no network. That also has the image's own
loader judge its libraries, which no reading of ELF tables would do as well.
"""

import re
import struct
from contextlib import closing, suppress
from pathlib import Path

import docker
import requests

from simoom.errors import BadInput
from simoom.targets.docker.archives import archive_of, digest_of
from simoom.targets.docker.engine import asking_docker, connect
from simoom.targets.docker.image import node_image
from simoom.targets.docker.scratch import scratch_container
from simoom.targets.nomad.agent_config import SAFE_ENVIRONMENT
from simoom.targets.tools.settings import base_image

ANSWER_WITHIN_SECONDS = 30
ELF_HEADER = struct.Struct("<4s3xB10xH")  # Magic, operating system and processor.
ELF_LINUX_SYSTEMS = (0, 3)  # Unspecified, and GNU.
ELF_PROCESSORS = {3: "386", 40: "arm", 62: "amd64", 183: "arm64"}
OTHER_FORMATS = {
    b"\xcf\xfa\xed\xfe": "a macOS program",
    b"\xca\xfe\xba\xbe": "a macOS program",
    b"MZ": "a Windows program",
    b"PK": "a zip archive",
    b"#!": "a script",
}

_versions: dict[tuple[str, str], str] = {}  # By the binary's digest and the base image.


def local_version(path: Path) -> str:
    """Its three numbers, or `BadInput` if nodes cannot run it."""
    architecture = _linux_architecture(path)
    key = (digest_of(path), base_image())
    if key not in _versions:
        with closing(connect()) as api:
            image = node_image(api)
            if architecture != image.architecture:
                cause = f"is built for {architecture}, but nodes run on {image.architecture}"
                raise _unfit(path, cause)
            _versions[key] = _version_in(_ask_version(api, image.name, path), path)
    return _versions[key]


def _linux_architecture(path: Path) -> str:
    try:
        with path.open("rb") as file:
            header = file.read(ELF_HEADER.size)
    except OSError as error:
        raise BadInput(f"{path} cannot be read: {error.strerror}.") from None
    for magic, kind in OTHER_FORMATS.items():
        if header.startswith(magic):
            raise _unfit(path, f"is {kind}, but nodes need a Linux program")
    magic, system, processor = ELF_HEADER.unpack(header.ljust(ELF_HEADER.size, b"\0"))
    if magic != b"\x7fELF" or system not in ELF_LINUX_SYSTEMS:
        raise _unfit(path, "is not a Linux program")
    return ELF_PROCESSORS.get(processor, "another processor")


def _ask_version(api: docker.APIClient, image: str, path: Path) -> str:
    asked = ["/tmp/nomad", "version"]
    with (
        asking_docker(f"run {path}"),
        scratch_container(api, image, entrypoint=asked, environment=SAFE_ENVIRONMENT) as container,
    ):
        with archive_of({"nomad": path}) as archive:
            api.put_archive(container, "/tmp", archive)
        return _output(api, container)


def _output(api: docker.APIClient, container: str) -> str:
    api.start(container)
    with suppress(requests.ConnectionError, requests.Timeout):  # Its removal will end it.
        api.wait(container, timeout=ANSWER_WITHIN_SECONDS)
    return api.logs(container).decode(errors="replace")


def _version_in(output: str, path: Path) -> str:
    if named := re.search(r"^Nomad v([0-9]+\.[0-9]+\.[0-9]+)", output, re.MULTILINE):
        return named[1]
    if lacking := re.search(r"GLIBC_([0-9.]+)' not found", output):
        raise _unfit(path, f"needs glibc {lacking[1]}, which {base_image()} does not have")
    if re.search(r"^exec .*no such file|error while loading shared", output, re.MULTILINE):
        cause = f"needs a library that {base_image()} lacks, as a build on Alpine or Nix does"
        raise _unfit(path, cause)
    first_line = output.strip().partition("\n")[0][:200]
    raise _unfit(path, f"does not answer `version` as Nomad does: it printed {first_line!r}")


def _unfit(path: Path, cause: str) -> BadInput:
    # The Go image is of the same Debian release as the default base image, so their glibc agree.
    return BadInput(
        f"{path} {cause}. To build one that fits, run this in Nomad's source folder:\n"
        '  docker run --rm -v "$PWD":/src -w /src -e GOTOOLCHAIN=auto golang:bookworm \\\n'
        "    go build -buildvcs=false -tags hashicorpmetrics -o bin/nomad ."
    )
