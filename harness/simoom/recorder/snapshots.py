"""Up to which change a saved snapshot holds the servers' state."""

import io
import tarfile

from msgspec import Struct

from simoom.recorder.decoding import decode
from simoom.targets.interface import ApiReply


class _Description(Struct):
    Index: int


def saved_index(reply: ApiReply) -> int:
    """Returns the snapshot's index, which Nomad gives only inside the archive."""
    if reply.index:
        return reply.index
    with tarfile.open(fileobj=io.BytesIO(reply.body)) as archive:
        member = archive.extractfile("meta.json")
        return decode(member.read() if member else b"", _Description).Index
