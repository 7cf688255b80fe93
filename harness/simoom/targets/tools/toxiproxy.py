"""The Toxiproxy server, which carries every link between a client and the server."""

from pathlib import Path

from simoom.targets.tools.download import Architecture, Download, fetch
from simoom.targets.tools.settings import cache_folder

VERSION = "2.11.0"
RELEASES_URL = "https://github.com/Shopify/toxiproxy/releases/download"


def toxiproxy_download(architecture: Architecture) -> Download:
    return Download(
        title=f"Toxiproxy {VERSION} for {architecture}",
        destination=cache_folder() / "toxiproxy" / VERSION / architecture / "toxiproxy-server",
        folder_url=f"{RELEASES_URL}/v{VERSION}",
        file_name=f"toxiproxy-server-linux-{architecture}",
        checksums_name="checksums.txt",
    )


def toxiproxy_binary(architecture: Architecture) -> Path:
    """The Linux program, downloaded if it is not in the cache."""
    return fetch(toxiproxy_download(architecture))
