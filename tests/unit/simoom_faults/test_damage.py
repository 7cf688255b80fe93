import sqlite3
import struct
from contextlib import closing, suppress
from random import Random

import pytest

from simoom_faults.damage import BYTE_DAMAGE, NothingToDamage, drop_task_state, flip_bit
from simoom_faults.layout import read_layout

PAGE = 4096


def sqlite_file():
    """Short rows, one that overflows its page, and the free pages and gaps of deleted ones."""
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("PRAGMA secure_delete = OFF")
        database.execute("CREATE TABLE allocs (body)")
        database.execute("CREATE TABLE task_records (body)")
        rows = [[b"L" * 200], [b"D" * 200]] * 20 + [[b"L" * 9000]] + [[b"D" * 200]] * 200
        database.executemany("INSERT INTO task_records VALUES (?)", rows)
        database.execute("DELETE FROM task_records WHERE body = ?", [b"D" * 200])
        database.execute("INSERT INTO allocs VALUES ('kept')")
        database.commit()
        return database.serialize()


def rows_of(content):
    """None if they cannot be read."""
    with closing(sqlite3.connect(":memory:")) as database, suppress(sqlite3.Error):
        database.deserialize(content)
        tables = ("allocs", "task_records")
        return [database.execute(f"SELECT rowid, * FROM {table}").fetchall() for table in tables]
    return None


def bolt_page(kind, count, body):
    return (struct.pack("<QHHI", 0, kind, count, 0) + body).ljust(PAGE, b"\0")


def bolt_leaf(key, value, *, is_bucket=False):
    return bolt_page(2, 1, struct.pack("<IIII", is_bucket, 16, len(key), len(value)) + key + value)


def bolt_meta(root, transaction):
    return bolt_page(4, 0, struct.pack("<IIIIQ24xQ", 0xED0CDAED, 2, PAGE, 0, root, transaction))


def bolt_file():
    """An older tree, and the live one: a bucket whose branch page leads to one leaf."""
    pages = [
        bolt_meta(root=2, transaction=6),
        bolt_meta(root=3, transaction=7),
        bolt_leaf(b"old", b"D" * 200),
        bolt_leaf(b"allocations", struct.pack("<QQ", 4, 0), is_bucket=True),
        bolt_page(1, 1, struct.pack("<IIQ", 16, 0, 5)),
        bolt_leaf(b"key", b"L" * 200),
    ]
    return b"".join(pages) + bytes(2 * PAGE)


FILES = {"sqlite": sqlite_file(), "bolt": bolt_file()}


@pytest.mark.parametrize(("state_format", "live_bytes"), [("sqlite", 13_000), ("bolt", 200)])
def test_the_layout_covers_live_records_and_no_deleted_one(state_format, live_bytes):
    content = FILES[state_format]
    spans = read_layout(content, state_format).records
    records = b"".join(content[span.start : span.stop] for span in spans)
    assert records.count(b"L") >= live_bytes
    assert b"DDDD" in content and b"DDDD" not in records


@pytest.mark.parametrize("how", BYTE_DAMAGE)
def test_damage_to_sqlite_shows_in_the_rows(how):
    sound = FILES["sqlite"]
    for seed in range(40):
        assert rows_of(BYTE_DAMAGE[how](sound, "sqlite", Random(seed))) != rows_of(sound)


@pytest.mark.parametrize("how", BYTE_DAMAGE)
def test_damage_to_bolt_hits_the_live_record(how):
    for seed in range(40):
        assert b"key" + b"L" * 200 not in BYTE_DAMAGE[how](FILES["bolt"], "bolt", Random(seed))


@pytest.mark.parametrize("state_format", FILES)
def test_a_flip_is_of_one_bit_which_the_seed_picks(state_format):
    sound = FILES[state_format]
    first, again, other = (flip_bit(sound, state_format, Random(seed)) for seed in (1, 1, 2))
    assert (int.from_bytes(first) ^ int.from_bytes(sound)).bit_count() == 1
    assert first == again != other


@pytest.mark.parametrize("state_format", FILES)
def test_a_damaged_file_can_be_damaged_again(state_format):
    for seed in range(100):
        random, content = Random(seed), FILES[state_format]
        for how in random.choices(list(BYTE_DAMAGE), k=3):
            if any(content):
                before, content = content, BYTE_DAMAGE[how](content, state_format, random)
                assert content != before


@pytest.mark.parametrize("how", ["truncate", "zero-page", "flip-bit"])
def test_a_file_with_no_data_cannot_be_damaged(how):
    with pytest.raises(NothingToDamage, match="holds no data"):
        BYTE_DAMAGE[how](bytes(PAGE), "sqlite", Random(0))


def test_dropping_task_state_leaves_the_rest_sound():
    dropped = drop_task_state(FILES["sqlite"])
    assert rows_of(dropped) == [[(1, "kept")], []]
    assert drop_task_state(dropped) == dropped
    with pytest.raises(NothingToDamage, match="cannot be read"):
        drop_task_state(b"garbage" * 1000)
