"""Removing the containers of a worker process that was killed, which its parent does."""

import logging
from contextlib import closing, suppress

from simoom.errors import HarnessError, MissingTool
from simoom.targets.docker import labels, leftovers
from simoom.targets.docker.engine import connect


def remove_clusters_of(pid: int) -> None:
    """Remove the clusters that this dead process made and did not keep. It may have made none."""
    try:
        with suppress(MissingTool), closing(connect()) as api:
            clusters = leftovers.find_clusters(api)
            orphans = [c for c in clusters if labels.is_owned_by(c.labels, pid) and not c.is_kept]
            leftovers.remove_clusters(api, orphans)
    except HarnessError as error:
        logging.getLogger("simoom").warning(
            "simoom: a killed worker's cluster may be left; try `simoom clean`. %s", error
        )
