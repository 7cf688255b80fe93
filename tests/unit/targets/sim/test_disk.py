import asyncio
import sqlite3

import pytest

from simoom.targets.sim.disk import SimDisk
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
