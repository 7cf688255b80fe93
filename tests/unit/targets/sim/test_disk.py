import asyncio
import sqlite3
from contextlib import closing
from random import Random

import pytest

from simoom.targets.sim.disk import SimDisk
from simoom_faults.disk import FillDisk, FreeDisk
from simoom_faults.power import Reboot
from support.sim import Sim


def test_files_and_directories():
    disk = SimDisk({})
    disk.write("alloc/b/exit", b"0")
    disk.make_directory("alloc/a")
    assert disk.entries("alloc") == ["a", "b"]
    disk.rename("alloc/b", "alloc/c")
    assert (disk.read("alloc/b/exit"), disk.read("alloc/c/exit")) == (None, b"0")
    disk.remove("alloc")
    disk.remove("alloc/never/there")
    assert not disk.exists("alloc/c/exit")
    assert disk.entries("alloc") == []


def test_only_committed_rows_outlive_a_power_cut():
    async def write(host):
        database = host.disk.open_database("client/state.db")
        database.execute("CREATE TABLE notes (text)")
        database.execute("INSERT INTO notes VALUES ('committed')")
        database.commit()
        database.execute("INSERT INTO notes VALUES ('pending')")

    async def read(host):
        return host.disk.open_database("client/state.db").execute("SELECT * FROM notes").fetchall()

    with Sim() as sim:
        sim.within("client-1", write)
        assert sim.run(sim.machine("client-1").read_state()) is not None
        sim.inject(Reboot("client-1"))
        assert sim.within("client-1", read) == [("committed",)]


def test_a_commit_holds_back_what_the_process_does_next():
    async def commit_twice(host):
        database = host.disk.open_database("state.db")
        database.execute("CREATE TABLE notes (text)")
        for _ in range(2):
            with database:
                database.execute("INSERT INTO notes VALUES (1)")
            await asyncio.sleep(0)

    with Sim() as sim:
        sim.within("server-1", commit_twice)
        assert sim.now() == 0.004


def test_a_damaged_database_fails_when_read_and_keeps_its_bytes():
    disk = SimDisk({})
    disk.write("state.db", b"not a database" * 100)
    database = disk.open_database("state.db")
    with pytest.raises(sqlite3.DatabaseError):
        database.execute("SELECT * FROM sqlite_schema")
    database.close()
    assert disk.read("state.db") == b"not a database" * 100


def test_a_database_that_was_never_written_is_an_empty_file_that_opens_again():
    disk = SimDisk({})
    disk.open_database("state.db").close()
    database = disk.open_database("state.db")
    assert database.execute("SELECT * FROM sqlite_schema").fetchall() == []
    database.close()


def test_a_full_disk_fails_the_writes_of_the_agent_alone_and_outlasts_a_reboot():
    async def prepare(host):
        host.disk.write("old", b"kept")
        host.disk.open_database("state.db").execute("CREATE TABLE notes (text)")

    async def try_everything(host):
        for write in (lambda: host.disk.write("old", b""), lambda: host.disk.make_directory("new")):
            with pytest.raises(OSError, match="No space left"):
                write()
        database = host.disk.open_database("state.db")
        with pytest.raises(sqlite3.OperationalError, match="disk is full"):
            database.execute("INSERT INTO notes VALUES ('lost')")
        host.disk.rename("old", "renamed")
        return host.disk.read("renamed"), database.execute("SELECT * FROM notes").fetchall()

    with Sim() as sim:
        sim.within("client-1", prepare)
        sim.inject(FillDisk("client-1"))
        sim.inject(Reboot("client-1"))
        assert sim.within("client-1", try_everything) == (b"kept", [])
        assert sim.machine("client-1").disk.takes_a_write()
        assert sim.machine("server-1").host.disk.takes_a_write()
        sim.inject(FreeDisk("client-1"))
        assert sim.machine("client-1").host.disk.takes_a_write()


def test_a_transaction_that_is_open_when_the_disk_fills_is_lost():
    full = False
    database = SimDisk({}, is_full=lambda: full).open_database("state.db")
    with closing(database):
        database.execute("CREATE TABLE notes (text)")
        database.execute("INSERT INTO notes VALUES ('pending')")
        full = True
        with pytest.raises(sqlite3.OperationalError, match="disk is full"):
            database.commit()
        assert database.execute("SELECT * FROM notes").fetchall() == []


@pytest.mark.parametrize("is_committed", [True, False])
def test_a_new_database_is_made_by_its_commit_although_sqlite_runs_only_later(is_committed):
    disk = SimDisk({})
    with closing(disk.open_database("state.db")) as database:
        database.execute("CREATE TABLE IF NOT EXISTS always (text)")
    with closing(disk.open_database("other.db")) as database:
        database.execute("BEGIN")
        database.execute("CREATE TABLE notes (key UNIQUE)")
        database.execute("REPLACE INTO notes VALUES (?)", [1])
        if is_committed:
            database.commit()

    def tables(path):
        with closing(disk.open_database(path)) as database:
            query = "SELECT name FROM sqlite_schema WHERE type = 'table'"
            return [name for (name,) in database.execute(query)]

    assert tables("state.db") == ["always"]
    assert tables("other.db") == (["notes"] if is_committed else [])


@pytest.mark.parametrize("seed", range(10))
def test_writes_that_are_put_off_show_as_they_do_in_plain_sqlite(seed):
    random, disk = Random(seed), SimDisk({})
    ours, plain = disk.open_database("state.db"), sqlite3.connect(":memory:")
    everything = "SELECT * FROM notes ORDER BY rowid"
    moves = [
        lambda database, n: database.execute("REPLACE INTO notes VALUES (?, ?)", (n % 5, n)),
        lambda database, n: database.executemany("DELETE FROM notes WHERE key = ?", [[n % 5]]),
        lambda database, n: database.execute("UPDATE notes SET text = ? WHERE key = 0", [n]),
        lambda database, _: database.execute(everything),
        lambda database, _: database.commit(),
        lambda database, _: database.rollback(),
    ]
    for database in (ours, plain):
        database.execute("CREATE TABLE notes (key UNIQUE, text)")
    for step in range(300):
        [move], number = random.choices(moves, [8, 3, 1, 1, 6, 1]), random.randrange(100)
        results = [list(move(database, number) or ()) for database in (ours, plain)]
        assert results[0] == results[1]
        if step % 30 == 29:
            ours.close()
            plain.rollback()
            ours = disk.open_database("state.db")
    ours.close()
    plain.rollback()
    disk.write("copy.db", disk.read("state.db"))
    with closing(disk.open_database("copy.db")) as copy, closing(plain):
        assert copy.execute(everything).fetchall() == plain.execute(everything).fetchall()
