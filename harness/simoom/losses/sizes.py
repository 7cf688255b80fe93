"""What a group takes of a node beyond CPU and memory, which are all that the reference weighs."""

from collections.abc import Collection, Iterator
from typing import Any

from simoom.history.records import ClientShape

_Block = dict[str, Any]

# Attributes of a client.
CORES = "cpu.numcores"
DISK_MB = "disk_mb"  # Less what is reserved.
MAX_ALLOCS = "node_max_allocs"

_USUAL_DISK_MB = 300  # Nomad's default for `ephemeral_disk`.
_DISK_OF_ANY_NODE_MB = 1024


def capacity(client: ClientShape, attribute: str) -> int | None:
    text = client.attributes.get(attribute, "")
    return int(text) if text.isdecimal() else None


def disk_mb(group: _Block) -> int:
    size = group.get("EphemeralDisk", {}).get("SizeMB")
    return size if isinstance(size, int) else _USUAL_DISK_MB


def _cores(group: _Block) -> int:
    mains = (task for task in group["Tasks"] if "Lifecycle" not in task)
    return sum(task.get("Resources", {}).get("Cores") or 0 for task in mains)


def too_small(group: _Block, client: ClientShape) -> Iterator[tuple[str, str]]:
    """Each attribute, with its value, by which the client could not hold even one alloc."""
    for attribute, needed in ((DISK_MB, disk_mb(group)), (CORES, _cores(group))):
        if (has := capacity(client, attribute)) is not None and has < needed:
            yield attribute, client.attributes[attribute]


def unknown_sizes(group: _Block, clients: Collection[ClientShape]) -> Iterator[str]:
    """Yields sizes that some client's file omits, each as the end of "another node has"."""

    def is_untold(attribute: str) -> bool:
        return any(capacity(client, attribute) is None for client in clients)

    if disk_mb(group) > _DISK_OF_ANY_NODE_MB and is_untold(DISK_MB):
        yield f"{disk_mb(group)} MB of disk space free"
    if _cores(group) > 1 and is_untold(CORES):
        yield f"{_cores(group)} cores free"
