"""The `SIMOOM_*` environment variables. An empty one counts as unset."""

import os
from pathlib import Path

from platformdirs import user_cache_path

from simoom.errors import BadInput

DEFAULT_BASE_IMAGE = "python:3.12-slim-bookworm"


def cache_folder() -> Path:
    """Where downloads are kept. It may not exist yet."""
    chosen = os.environ.get("SIMOOM_CACHE")
    return Path(chosen).expanduser().absolute() if chosen else user_cache_path("simoom")


def offline() -> bool:
    """Whether downloading and pulling are forbidden."""
    given = os.environ.get("SIMOOM_OFFLINE", "")
    answer = given.strip().lower()
    if answer in ("1", "true", "yes", "on"):
        return True
    if answer in ("", "0", "false", "no", "off"):
        return False
    raise BadInput(f"SIMOOM_OFFLINE must be 1 or 0, not {given!r}.")


def base_image() -> str:
    """The image that nodes are built on: any with glibc and Python 3.11 or newer."""
    return os.environ.get("SIMOOM_BASE_IMAGE") or DEFAULT_BASE_IMAGE
