import base64
import json
import signal
import sqlite3
import sys
from contextlib import closing

import pytest

from simoom_node.processor_waits import harmful
from simoom_node.procfs import Waits

SLEEP = "import time; time.sleep(60)"


def test_records_are_numbered_without_a_gap_and_tick_on(node):
    node.next("tick")
    node.next("tick")
    assert [record["number"] for record in node.records] == list(range(1, len(node.records) + 1))


def test_processes_that_share_one_processor_are_seen_to_wait_for_it(node):
    node.start_agent(
        "import os, time\n"
        "os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])\n"
        "os.fork()\n"
        "until = time.monotonic() + 2.5\n"
        "while time.monotonic() < until: pass"
    )
    while (waited := node.next("waited"))["seconds"] < waited["slack"] / 2:
        pass
    assert waited["seconds"] <= waited["slack"]


def test_an_agent_is_seen_to_pause_and_resume(node):
    node.start_agent(SLEEP)
    node.send("signal_agent", number=signal.SIGSTOP)
    node.next("agent", state="paused")
    node.send("signal_agent", number=signal.SIGCONT)
    assert node.next("agent")["state"] == "up"


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_an_exit_that_was_asked_for_is_no_crash_but_the_next_one_is(node, number):
    node.start_agent(SLEEP)
    node.send("signal_agent", number=number)
    assert node.next("agent", state="down")["crash"] is None

    node.send("start_agent", command=[sys.executable, "-c", "pass"], files={})
    assert node.next("agent", state="down")["crash"] == "exit code 0"


def test_a_crash_comes_with_its_last_words(node):
    node.start_agent("raise SystemExit('the state DB is damaged')")
    assert node.seen("agent", state="down")["crash"] == "exit code 1: the state DB is damaged"


def test_a_go_panic_is_told_by_its_cause_and_not_its_stack(node):
    node.start_agent("print('panic: bad page'); print('stack\\n' * 20000); raise SystemExit(2)")
    assert node.seen("agent", state="down")["crash"].startswith("exit code 2: panic: bad page")


@pytest.mark.parametrize(("fires", "crash"), [(True, None), (False, "killed by signal 9")])
def test_a_kill_is_asked_for_only_if_the_armed_point_fired(node, fires, crash):
    node.ask("arm_crash", point="after-task-start", skip=2)
    crash_file = node.home / "crash"
    assert crash_file.read_text() == "after-task-start 2"

    node.start_agent(f"import os; {fires} and os.unlink('{crash_file}'); os.kill(os.getpid(), 9)")

    assert node.seen("agent", state="down")["crash"] == crash
    assert node.ask("disarm_crash") is not fires


def test_what_an_agent_prints_is_no_record(node):
    lookalike = json.dumps({"number": 1, "kind": "run-started"})
    node.start_agent(f"print({lookalike!r})")
    node.seen("agent", state="down")
    assert "run-started" not in [record["kind"] for record in node.records]
    assert lookalike in (node.home / "agent.log").read_text()


def test_each_start_has_exactly_its_own_files(node):
    (node.home / "config").mkdir()
    (node.home / "config" / "old.hcl").touch()
    node.ask("start_agent", command=[sys.executable, "-c", SLEEP], files={"new.hcl": "a = 1"})
    assert [path.name for path in (node.home / "config").iterdir()] == ["new.hcl"]


def test_a_program_that_cannot_start_is_an_error(node):
    id = node.send("start_agent", command=[str(node.home / "absent")], files={})
    assert "No such file" in node.next("reply", id=id)["error"]


def test_it_halts_when_the_harness_hangs_up(node):
    node.process.stdin.close()
    assert node.next("halted")["reason"] == "the harness has gone"
    assert node.process.wait(20) == 0


def test_it_halts_when_its_lease_runs_out(boot):
    assert boot(lease_seconds=0.2).next("halted")["reason"] == "no word from the harness for 0.2s"


def test_a_released_node_outlives_the_harness_and_starts_its_own_agent(node, boot):
    node.start_agent(SLEEP)
    node.ask("release")
    node.process.stdin.close()
    node.launch()
    node.next("run-started")
    node.process.terminate()
    assert node.next("halted")["reason"] == "it was stopped from outside"

    assert boot().next("agent")["state"] == "up"


def test_a_toxiproxy_that_exits_is_reported(boot):
    node = boot(toxiproxy={"program": "false", "control": "127.0.0.1:0", "routes": []})
    assert node.next("toxiproxy-failed")["detail"] == "exit code 1"


def test_a_database_is_read_as_of_its_last_commit(node):
    file = node.home / "data" / "state.db"
    node.start_agent(
        f"import os, sqlite3; db = sqlite3.connect('{file}')\n"
        "db.executescript('CREATE TABLE t(x); INSERT INTO t VALUES (1); PRAGMA cache_size = 1')\n"
        "db.executemany('INSERT INTO t VALUES (?)', [(bytes(4000),)] * 200); os._exit(0)"
    )
    node.seen("agent", state="down")
    half_written = file.stat().st_size

    content = base64.b64decode(node.ask("read_database", path="state.db", sqlite=True))

    assert len(content) < half_written
    with closing(sqlite3.connect(":memory:")) as copy:
        copy.deserialize(content)
        assert copy.execute("SELECT x FROM t").fetchall() == [(1,)]


def test_a_damaged_database_is_read_back_as_written_and_can_be_deleted(node):
    garbage = base64.b64encode(bytes(range(256)) * 2000).decode()
    node.ask("write_database", path="client/state.db", content=garbage)
    assert node.ask("read_database", path="client/state.db", sqlite=True) == garbage

    node.ask("write_database", path="client/state.db", content=None)
    assert node.ask("read_database", path="client/state.db", sqlite=True) is None


def test_folders_are_listed_and_emptied(node):
    for alloc in ("b", "a"):
        (node.home / "data" / "alloc" / alloc / "task").mkdir(parents=True)
    assert node.ask("folders", path="alloc") == ["a", "b"]
    node.ask("empty", path="alloc")
    assert node.ask("folders", path="alloc") == []


def test_many_short_waits_for_a_processor_are_no_starvation_but_a_few_long_ones_are():
    before = Waits(seconds=2.0, turns=100)
    assert harmful(before, Waits(seconds=2.4, turns=1100)) == 0
    assert harmful(before, Waits(seconds=2.4, turns=110)) == pytest.approx(0.39)
