"""Containers that do one short job, with no network, and are then removed."""

import secrets
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

import docker
from docker.types import Mount

from simoom.targets.docker import labels
from simoom.targets.docker.engine import SMALL_LOG
from simoom.targets.docker.removal import remove_container


@contextmanager
def scratch_container(
    api: docker.APIClient,
    image: str,
    *,
    entrypoint: list[str] | None = None,
    environment: Mapping[str, str] | None = None,
    mounts: Sequence[Mount] = (),
    part_of: dict[str, str] | None = None,
) -> Iterator[str]:
    """Made, and not started. `part_of` is the labels of a cluster that it goes away with."""
    its_labels = part_of or labels.of_new_cluster()
    container = api.create_container(
        image,
        name=labels.name_of(its_labels[labels.CLUSTER], f"scratch-{secrets.token_hex(4)}"),
        entrypoint=entrypoint,
        environment=dict(environment or {}),
        labels=its_labels,
        host_config=api.create_host_config(
            network_mode="none",
            cap_drop=["ALL"],
            security_opt=["no-new-privileges"],
            mounts=list(mounts),
            log_config=SMALL_LOG,
        ),
        use_config_proxy=False,
    )["Id"]
    try:
        yield container
    finally:
        remove_container(api, container)
