"""Fetch a program into the cache, so that the file there is either absent or whole and verified."""

import sys
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import pooch
import requests
from rich.console import Console
from rich.progress import BarColumn, DownloadColumn, Progress, TextColumn

from simoom.errors import MissingTool
from simoom.targets.tools.locks import making, scratch_folder_beside
from simoom.targets.tools.settings import offline

Architecture = Literal["amd64", "arm64"]

SILENCE_LIMIT_SECONDS = 30
CHUNK_BYTES = 256 * 1024


@dataclass(frozen=True, kw_only=True)
class Download:
    """One program, as its makers publish it."""

    title: str
    destination: Path
    folder_url: str
    file_name: str
    checksums_name: str  # A file in the format of `sha256sum`, in the same folder.
    member: str | None = None  # The program's name inside the file, if that is a zip archive.

    @property
    def url(self) -> str:
        return f"{self.folder_url}/{self.file_name}"


class NotPublished(MissingTool):
    """The makers answered, and have no such file."""


def fetch(download: Download) -> Path:
    """The cached program. Of several runs that want it at once, one downloads and the rest wait."""
    destination = download.destination
    if destination.is_file():
        return destination
    if offline():
        source = f"{download.member} from {download.url}" if download.member else download.url
        raise MissingTool(
            f"{download.title} is not in the cache, and SIMOOM_OFFLINE is set. "
            f"Put {source} at {destination}"
        )
    with making(download.title, destination):
        try:
            if not destination.is_file():
                _install(download)
        except requests.RequestException as error:
            raise MissingTool(
                f"Could not download {download.title} from {download.folder_url}: "
                f"{_cause(error)}. Try again, or put the program at {destination}"
            ) from None
    return destination


def _install(download: Download) -> None:
    checksum = _published_checksum(download)
    with scratch_folder_beside(download.destination) as folder:
        program = folder / download.file_name
        with _Meter(download.title) as meter:
            transfer = pooch.HTTPDownloader(meter, CHUNK_BYTES, timeout=SILENCE_LIMIT_SECONDS)
            transfer(download.url, str(program), None)
        if (found := pooch.file_hash(str(program), "sha256")) != checksum:
            raise MissingTool(
                f"{download.url} has the wrong checksum, and was thrown away: "
                f"its SHA-256 is {found}, but {download.checksums_name} says {checksum}."
            )
        if download.member:
            program = _unzip(program, download.member, download.url)
        program.chmod(0o755)
        program.replace(download.destination)


def _published_checksum(download: Download) -> str:
    url = f"{download.folder_url}/{download.checksums_name}"
    reply = requests.get(url, timeout=SILENCE_LIMIT_SECONDS)
    if reply.status_code == requests.codes.not_found:
        raise NotPublished(f"{download.title} is not a published release: there is no {url}")
    reply.raise_for_status()
    for line in reply.text.splitlines():
        checksum, _, name = line.partition(" ")
        if name.strip(" *") == download.file_name:
            return checksum.lower()
    raise NotPublished(f"{download.title} is not published: {url} has no {download.file_name}.")


def _unzip(archive: Path, member: str, url: str) -> Path:
    try:
        with zipfile.ZipFile(archive) as files:
            return Path(files.extract(member, archive.parent))
    except (zipfile.BadZipFile, KeyError):
        raise MissingTool(f"{url} is not a zip archive that holds {member}.") from None


def _cause(error: requests.RequestException) -> str:
    match error:
        case requests.HTTPError(response=requests.Response() as reply):
            return f"the server answered {reply.status_code} {reply.reason}"
        case requests.exceptions.ChunkedEncodingError():
            return "the transfer was cut short"
        case requests.exceptions.SSLError():
            return "a secure connection could not be made"
        case requests.Timeout() | requests.ConnectionError():
            return "the server cannot be reached, or fell silent"
    return str(error)


class _Meter:
    """Progress on standard error, in the shape that pooch drives."""

    def __init__(self, title: str) -> None:
        self.total = 0
        self._progress = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            DownloadColumn(),
            console=Console(stderr=True),
            redirect_stdout=False,
            transient=True,
        )
        self._title = title
        self._task = self._progress.add_task(title, total=None)

    def __enter__(self) -> "_Meter":
        print(f"Downloading {self._title}", file=sys.stderr)
        self._progress.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def update(self, received_bytes: int) -> None:
        self._progress.update(self._task, total=self.total or None, advance=received_bytes)

    def reset(self) -> None:
        self._progress.reset(self._task)

    def close(self) -> None:
        self._progress.stop()
