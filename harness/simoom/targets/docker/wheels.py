"""The reference system's libraries, for the image's Python, which need not be ours."""

import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import simoom_node
from simoom.errors import MissingTool
from simoom.targets.docker.archives import digest_of
from simoom.targets.tools.download import Architecture
from simoom.targets.tools.locks import scratch_folder_beside
from simoom.targets.tools.settings import cache_folder, offline

REQUIREMENTS = Path(simoom_node.__file__).with_name("requirements.txt")
FETCH_WITHIN_SECONDS = 600
OLDEST_GLIBC_MINOR = 17  # That of manylinux2014.


@dataclass(frozen=True)
class Platform:
    architecture: Architecture
    python: str  # Such as 3.12.
    glibc_minor: int

    @property
    def tags(self) -> list[str]:
        machine = {"amd64": "x86_64", "arm64": "aarch64"}[self.architecture]
        minors = range(self.glibc_minor, OLDEST_GLIBC_MINOR - 1, -1)
        return [*(f"manylinux_2_{minor}_{machine}" for minor in minors), f"manylinux2014_{machine}"]


def unpacked_wheels(platform: Platform) -> Path:
    """A folder to put on the image's `sys.path`, fetched if it is not in the cache."""
    name = f"python{platform.python}-{platform.tags[0]}-{digest_of(REQUIREMENTS)[:8]}"
    folder = cache_folder() / "node" / "wheels" / name
    if folder.is_dir():
        return folder
    if offline():
        raise MissingTool(
            f"The node image's libraries for Python {platform.python} on {platform.architecture} "
            "are not in the cache, and SIMOOM_OFFLINE is set. Run `python -m "
            f"simoom.targets.docker.prepare` with a network, or copy {folder} from where it ran."
        )
    with scratch_folder_beside(folder) as scratch:
        _fetch(platform, scratch / name)
        (scratch / name).rename(folder)
    return folder


def _fetch(platform: Platform, folder: Path) -> None:
    command = [
        *(sys.executable, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"),
        *("--requirement", str(REQUIREMENTS), "--target", str(folder)),
        *("--only-binary=:all:", "--no-compile", "--no-user", "--no-input"),
        *("--implementation", "cp", "--python-version", platform.python),
        *(f"--platform={tag}" for tag in platform.tags),
    ]
    problem = f"Could not fetch the node image's libraries for Python {platform.python}"
    try:
        pip = subprocess.run(command, capture_output=True, text=True, timeout=FETCH_WITHIN_SECONDS)
    except subprocess.TimeoutExpired:
        raise MissingTool(f"{problem}: pip took more than {FETCH_WITHIN_SECONDS}s") from None
    if pip.returncode:
        last_line = pip.stderr.strip().rpartition("\n")[2]
        raise MissingTool(f"{problem}: {last_line}")
