"""Files go to and from the engine as tar archives, which works wherever its machine is."""

import io
import tarfile
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from hashlib import file_digest
from pathlib import Path
from typing import IO

import docker
from docker.errors import NotFound

from simoom.errors import HarnessError


@contextmanager
def archive_of(files: Mapping[str, Path]) -> Iterator[IO[bytes]]:
    """By name, in the order given, and the same whoever owns the files and however old they are."""
    with tempfile.TemporaryFile() as archive:
        try:
            with tarfile.open(fileobj=archive, mode="w") as tar:
                for name, path in files.items():
                    entry = tarfile.TarInfo(name)
                    entry.size = path.stat().st_size
                    entry.mode = 0o755
                    with path.open("rb") as content:
                        tar.addfile(entry, content)
        except OSError as error:
            folder = tempfile.gettempdir()
            raise HarnessError(f"Could not pack files for Docker in {folder}: {error}") from None
        archive.seek(0)
        yield archive


def read_file(api: docker.APIClient, container: str, path: str) -> bytes | None:
    """The container need not be running."""
    try:
        chunks, _ = api.get_archive(container, path)
    except NotFound:
        return None
    with tarfile.open(fileobj=io.BytesIO(b"".join(chunks))) as tar:
        content = tar.extractfile(tar.getmembers()[0])
        return content.read() if content else None


def digest_of(path: Path) -> str:
    status = path.stat()
    return _digest(path, status.st_size, status.st_ctime_ns)


@cache
def _digest(path: Path, size: int, changed_ns: int) -> str:
    with path.open("rb") as content:
        return file_digest(content, "sha256").hexdigest()
