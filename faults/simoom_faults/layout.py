"""Where the live records lie in a SQLite file (the reference agent's) or a bolt file (Nomad's)."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass

from simoom_faults.machine import StateFormat

_USUAL_PAGE_SIZE = 4096

_SQLITE_MAGIC = b"SQLite format 3\0"
_SQLITE_LEAVES = (0x0A, 0x0D)
# An overflow page begins with the next one's number, whose high byte is 0 in any file under 8 GB.
_SQLITE_OVERFLOW = 0

_BOLT_MAGIC = 0xED0CDAED
_BOLT_PAGE = struct.Struct("<8xHH4x")  # Kind, count of elements.
_BOLT_META = struct.Struct("<I4xI4xQ24xQ")  # Magic, page size, root page, transaction.
_BOLT_BRANCH_ELEMENT = struct.Struct("<8xQ")  # Child page.
_BOLT_LEAF_ELEMENT = struct.Struct("<IIII")  # Is a bucket, offset, key size, value size.
_BOLT_BRANCH, _BOLT_LEAF = 1, 2


@dataclass(frozen=True)
class Layout:
    page_size: int
    records: list[range]  # Byte offsets. Empty if the file is too damaged to tell.


def read_layout(content: bytes, state_format: StateFormat) -> Layout:
    try:
        layout = _sqlite_layout(content) if state_format == "sqlite" else _bolt_layout(content)
    except struct.error:
        layout = None
    return layout or Layout(_USUAL_PAGE_SIZE, [])


def _sqlite_layout(content: bytes) -> Layout | None:
    (page_size,) = struct.unpack_from(">H", content, 16)
    page_size = 65536 if page_size == 1 else page_size
    if not content.startswith(_SQLITE_MAGIC) or page_size < 512:
        return None
    free = _sqlite_free_pages(content, page_size)
    records: list[range] = []
    # The first page holds the schema rather than records.
    for start in range(page_size, len(content), page_size):
        if start // page_size + 1 not in free:
            spans = _sqlite_page_records(content[start : start + page_size])
            records.extend(range(start + span.start, start + span.stop) for span in spans if span)
    return Layout(page_size, records)


def _sqlite_free_pages(content: bytes, page_size: int) -> set[int]:
    free: set[int] = set()
    (trunk,) = struct.unpack_from(">I", content, 32)
    while trunk and trunk not in free:
        free.add(trunk)
        start = (trunk - 1) * page_size
        trunk, count = struct.unpack_from(">II", content, start)
        free.update(struct.unpack_from(f">{count}I", content, start + 8))
    return free


def _sqlite_page_records(page: bytes) -> Iterator[range]:
    if page[0] == _SQLITE_OVERFLOW:
        yield range(4, len(page.rstrip(b"\0")))
    elif page[0] in _SQLITE_LEAVES:
        # Cells fill the page from `position` on, but for a rising chain of free blocks.
        free_block, cells, position = struct.unpack_from(">HHH", page, 1)
        if not cells:
            return
        while free_block >= position > 0:
            yield range(position, free_block)
            following, size = struct.unpack_from(">HH", page, free_block)
            position, free_block = free_block + max(size, 1), following
        yield range(position, len(page))


def _bolt_layout(content: bytes) -> Layout | None:
    magic, page_size, *_ = _BOLT_META.unpack_from(content, _BOLT_PAGE.size)
    if magic != _BOLT_MAGIC or page_size < 512:
        return None
    # The first two pages take turns at describing the tree; older trees linger in free pages.
    metas = [_BOLT_META.unpack_from(content, at + _BOLT_PAGE.size) for at in (0, page_size)]
    _, root = max((transaction, root) for magic, _, root, transaction in metas if magic)
    return Layout(page_size, list(_bolt_records(content, page_size, root)))


def _bolt_records(content: bytes, page_size: int, root: int) -> Iterator[range]:
    waiting = [root]
    seen: set[int] = set()
    while waiting:
        page = waiting.pop()
        if page in seen or page * page_size >= len(content):
            continue
        seen.add(page)
        kind, count = _BOLT_PAGE.unpack_from(content, page * page_size)
        for index in range(count):
            element = page * page_size + _BOLT_PAGE.size + index * _BOLT_LEAF_ELEMENT.size
            if kind == _BOLT_BRANCH:
                waiting.extend(_BOLT_BRANCH_ELEMENT.unpack_from(content, element))
            elif kind == _BOLT_LEAF:
                is_bucket, offset, key, value = _BOLT_LEAF_ELEMENT.unpack_from(content, element)
                start = element + offset
                # A small bucket has no root page, and lies inside its parent's value.
                child = struct.unpack_from("<Q", content, start + key)[0] if is_bucket else 0
                if child:
                    waiting.append(child)
                else:
                    yield range(start, min(start + key + value, len(content)))
