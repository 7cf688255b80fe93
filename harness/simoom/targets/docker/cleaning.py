"""What `simoom clean` does."""

import shutil
import sys
from contextlib import closing, suppress

import docker
from docker.errors import APIError

from simoom.errors import HarnessError
from simoom.targets.docker import labels, leftovers
from simoom.targets.docker.engine import asking_docker, connect
from simoom.targets.docker.image import REPOSITORY
from simoom.targets.tools.settings import cache_folder

# Spelt out, because SIMOOM_CACHE may name a folder in which `nomad` is somebody's checkout.
CACHED = (
    *("nomad/[0-9]*/a??64/nomad", "nomad/[0-9]*/a??64/nomad.lock"),
    *("toxiproxy/[0-9]*/a??64/toxiproxy-server", "toxiproxy/[0-9]*/a??64/toxiproxy-server.lock"),
    *("node/wheels/python3.*-manylinux_*", "node/image.lock", "node/programs.lock"),
)


def clean(*, caches: bool) -> list[str]:
    """Remove the remains of dead runs. With `caches`, also those, unless a run needs them."""
    if caches and _engine_is_absent():
        return _remove_downloads()
    with closing(connect()) as api:
        removed = [str(each) for each in leftovers.sweep(api)]
        if caches and any(not each.is_kept for each in leftovers.find_clusters(api)):
            print("simoom: the caches stay, because a run is under way", file=sys.stderr)
        elif caches:
            removed += _remove_engine_caches(api) + _remove_downloads()
    return removed


def _engine_is_absent() -> bool:
    try:
        connect().close()
    except HarnessError:
        return True
    return False


def _remove_engine_caches(api: docker.APIClient) -> list[str]:
    """The engine refuses to remove what a container uses, so a kept cluster keeps its own."""
    ours = {"label": labels.CACHE}
    removed = []
    with asking_docker("remove its caches"):
        for image in api.images(filters=dict(ours)):
            # Somebody's own image, built on ours, inherits the label but not the name.
            tags = image["RepoTags"] or ()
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
