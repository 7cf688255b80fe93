"""Byte-level damage to a state DB.

Most of a database file is free space, where damage would show nothing. So each kind aims at a
byte of a live record, and always changes the file.
"""

import sqlite3
from collections.abc import Callable
from contextlib import closing
from random import Random

from simoom_faults.layout import Layout, read_layout
from simoom_faults.machine import StateFormat


class NothingToDamage(Exception):
    """Completes the sentence "the state DB ..."."""


def truncate(content: bytes, state_format: StateFormat, random: Random) -> bytes:
    return content[: _aim(content, read_layout(content, state_format), random)]


def zero_page(content: bytes, state_format: StateFormat, random: Random) -> bytes:
    layout = read_layout(content, state_format)
    start = _aim(content, layout, random) // layout.page_size * layout.page_size
    end = min(start + layout.page_size, len(content))
    return content[:start] + bytes(end - start) + content[end:]


def flip_bit(content: bytes, state_format: StateFormat, random: Random) -> bytes:
    damaged = bytearray(content)
    damaged[_aim(content, read_layout(content, state_format), random)] ^= 1 << random.randrange(8)
    return bytes(damaged)


def garbage(content: bytes, state_format: StateFormat, random: Random) -> bytes:
    # Both formats take a file shorter than a page for a new one, or nearly so.
    size = max(len(content), read_layout(content, state_format).page_size)
    while (noise := random.randbytes(size)) == content:
        pass
    return noise


BYTE_DAMAGE: dict[str, Callable[[bytes, StateFormat, Random], bytes]] = {
    "truncate": truncate,
    "zero-page": zero_page,
    "flip-bit": flip_bit,
    "garbage": garbage,
}


def drop_task_state(content: bytes) -> bytes:
    """The reference agent's DB without its task records, but otherwise sound."""
    if not content:
        raise NothingToDamage("is empty")
    with closing(sqlite3.connect(":memory:")) as database:
        try:
            database.deserialize(content)
            dropped = database.execute("DELETE FROM task_records").rowcount
            database.commit()
        except sqlite3.Error as error:
            raise NothingToDamage(f"cannot be read: {error}") from error
        return database.serialize() if dropped else content


def _aim(content: bytes, layout: Layout, random: Random) -> int:
    """The offset of a byte that is not zero, in a record if there is one."""
    for candidates in (layout.records, [range(len(content))]):
        spans = [span for span in candidates if any(content[span.start : span.stop])]
        if spans:
            [span] = random.choices(spans, weights=[len(span) for span in spans])
            return random.choice([at for at in span if at < len(content) and content[at]])
    raise NothingToDamage("holds no data")
