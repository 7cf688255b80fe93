"""`python -m simoom.targets.docker.prepare` builds the node image ahead of any run.

It leaves all that later builds need in the cache, so they work with SIMOOM_OFFLINE set.
"""

import sys
from contextlib import closing

from simoom.errors import SimoomError
from simoom.targets.docker.engine import asking_docker, connect
from simoom.targets.docker.image import REPOSITORY, node_image


def prepare() -> str:
    """Returns the image's name. It also becomes `simoom-node:latest`, for compose.yaml."""
    with closing(connect()) as api:
        image = node_image(api, fill_cache=True)
        with asking_docker("tag the node image"):
            api.tag(image.name, REPOSITORY, "latest")
    return image.name


if __name__ == "__main__":
    try:
        print(prepare())
    except SimoomError as error:
        sys.exit(str(error))
