"""Nomad's published releases."""

from pathlib import Path

from simoom.errors import BadInput
from simoom.targets.tools.download import Architecture, Download, NotPublished, fetch
from simoom.targets.tools.settings import cache_folder

RELEASES_URL = "https://releases.hashicorp.com/nomad"


def nomad_download(version: str, architecture: Architecture) -> Download:
    return Download(
        title=f"Nomad {version} for {architecture}",
        destination=cache_folder() / "nomad" / version / architecture / "nomad",
        folder_url=f"{RELEASES_URL}/{version}",
        file_name=f"nomad_{version}_linux_{architecture}.zip",
        checksums_name=f"nomad_{version}_SHA256SUMS",
        member="nomad",
    )


def nomad_binary(version: str, architecture: Architecture) -> Path:
    """The Linux program, downloaded if it is not in the cache."""
    try:
        return fetch(nomad_download(version, architecture))
    except NotPublished as error:
        raise BadInput(str(error)) from None
