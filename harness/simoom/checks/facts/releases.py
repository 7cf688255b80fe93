"""Where Nomad's releases differ on purpose. The reference system follows the newest."""

import re

from simoom.history.history import History
from simoom.history.objects import Job

_RELEASE = re.compile(r"v?(\d+)\.(\d+)", re.ASCII)


def server_is_before(history: History, major: int, minor: int) -> bool:
    """Whether a server ran an older Nomad at any time."""
    releases = history.view(_releases)
    return any(
        node in history.servers.names and release < (major, minor) for node, release in releases
    )


def is_the_reference(history: History) -> bool:
    """Whether the reference system ran, and is held to more than Nomad. Not in format 1."""
    return history.header.nomad_version is None and history.header.format > 1


def goes_by_stagger(history: History, job: Job, version: int) -> bool:
    """Whether a system job's update is paced by `stagger`, as where any agent is before 1.11."""
    if not job.per_node or any(each.first.version == version for each in job.deployments):
        return False
    return any(release < (1, 11) for _, release in history.view(_releases))


def _releases(history: History) -> list[tuple[str, tuple[int, int]]]:
    """Returns each machine with each release that it was started on."""
    header = history.header
    named = [(history.servers.names[0], header.nomad_version)]
    named += [(client.name, client.release) for client in header.cluster.described]
    for step in history.steps:
        options = step.started.options
        for given in (options, options.get("set"), options.get("keys")):
            if isinstance(given, dict) and "release" in given:
                named.append((str(options.get("node")), given["release"]))
    matches = ((node, _RELEASE.match(str(name))) for node, name in named)
    return [(node, (int(release[1]), int(release[2]))) for node, release in matches if release]
