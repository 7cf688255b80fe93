"""Saving the servers' state as one archive, and returning to it.

The log does not go back: a restore is one more entry, which replaces every row. Each object gets
that entry's index, so every agent fetches its allocs again and reports what has become of them.
"""

import gzip
import zlib
from io import BytesIO

from msgspec import DecodeError, Struct, msgpack
from msgspec.structs import replace

from simoom_system.model.deployment import Deployment
from simoom_system.model.node import Node
from simoom_system.server.database import FORMAT, Database
from simoom_system.server.derived import restart_deadlines
from simoom_system.server.restamp import restamp
from simoom_system.server.rows import entry_of, load_state
from simoom_system.server.state import State
from simoom_system.server.store import CLOCK, Store
from simoom_system.server.write import Write

_MAX_UNPACKED_BYTES = 512 * 1024 * 1024
# A lone server may have lost its disk, and with it the highest index that its agents have seen.
_INDEX_LEAP = 1_000_000


class UnusableSnapshot(Exception):
    pass


class _Archive(Struct, frozen=True):
    format: int
    rows: dict[str, list[bytes]]

    def read(self, kind: str) -> list[bytes]:
        return self.rows.get(kind, [])


def save(database: Database) -> bytes:
    archive = _Archive(FORMAT, {kind: database.read(kind) for kind in database.kinds()})
    return gzip.compress(msgpack.encode(archive), compresslevel=1, mtime=0)


async def restore(store: Store, packed: bytes, *, is_alone: bool) -> bool:
    """Whether it was committed in this term, which ends with it. Raises `UnusableSnapshot`."""
    present, past = store.state, _unpack(store, packed)
    if is_alone:
        past.index = max(present.index, past.index) + _INDEX_LEAP
    elif past.index > present.index:
        raise UnusableSnapshot("the snapshot is of another cluster, whose log is longer")
    else:
        past.index = present.index
    write = Write(past, store.now(), store.new_id, "")
    _put_everything(write, present)
    return await store.end_with(replace(entry_of(write), events=(), replaces_all=True))


def _unpack(store: Store, packed: bytes) -> State:
    """The saved state, with its moments on this leader's clock."""
    try:
        with gzip.GzipFile(fileobj=BytesIO(packed)) as file:
            content = file.read(_MAX_UNPACKED_BYTES + 1)
        if len(content) > _MAX_UNPACKED_BYTES:
            raise UnusableSnapshot(f"the snapshot unpacks to more than {_MAX_UNPACKED_BYTES} bytes")
        archive = msgpack.decode(content, type=_Archive)
        if archive.format > FORMAT:
            raise UnusableSnapshot(
                f"the snapshot has format {archive.format}, and this release reads up to {FORMAT}"
            )
        state = load_state(archive)
        shift = store.clock.ahead_of(next(iter(archive.read(CLOCK)), None))
    except (OSError, EOFError, zlib.error, DecodeError, KeyError, ValueError) as error:
        raise UnusableSnapshot(f"cannot read the snapshot: {error}") from None
    restamp(Write(state, store.now(), store.new_id, ""), shift)
    return state


def _put_everything(write: Write, present: State) -> None:
    past = write.state
    for node in list(past.nodes.values()):
        write.put_node(_as_last_described(node, present.nodes.get(node.id, node)))
    for job in list(past.jobs.values()):
        # A launch that has been made is not made again.
        current = present.jobs.get(job.id, job)
        write.put_job(replace(job, launched=current.launched or job.launched))
    for version in list(past.versions.values()):
        write.put_version(version)
    for alloc in list(past.allocs.values()):
        write.put_alloc(replace(alloc, restored=True))
    for evaluation in list(past.evals.values()):
        write.put_eval(evaluation)
    for deployment in list(past.deployments.values()):
        write.put_deployment(_with_time_to_report(deployment, write.now))


def _as_last_described(saved: Node, present: Node) -> Node:
    """Returns a restored node with its current resources, which an agent sends only at start."""
    return replace(
        present,
        status=saved.status,
        status_updated_at=saved.status_updated_at,
        scheduling_eligibility=saved.scheduling_eligibility,
        drain_strategy=saved.drain_strategy,
        sync_index=saved.sync_index,
        create_index=saved.create_index,
    )


def _with_time_to_report(deployment: Deployment, now: int) -> Deployment:
    return restart_deadlines(deployment, now) if deployment.active else deployment
