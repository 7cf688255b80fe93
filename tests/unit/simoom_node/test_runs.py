import os
import signal
import socket
import time
from pathlib import Path

import pytest


def test_a_run_names_itself_and_ends_by_its_script(node):
    launched_at = time.monotonic()
    task = node.launch(usually={"runs_for": 0.1, "exit_code": 3})

    started, ended = node.next("run-started"), node.next("run-ended")

    identity = {key: started[key] for key in ("pid", "alloc", "name", "job", "group", "task")}
    assert identity == {
        "pid": task.pid,
        "alloc": "a1",
        "name": "web.app[0]",
        "job": "web",
        "group": "app",
        "task": "server",
    }
    assert (ended["cause"], ended["exit_code"], task.wait()) == ("exited", 3, 3)
    assert ended["at"] - started["at"] >= 0.1
    assert started["at"] - started["slack"] >= launched_at - 0.02  # Births have 10 ms ticks.


def test_a_script_may_differ_by_node(node):
    by_node = {"client-1": {"runs_for": 0, "exit_code": 7}, "client-2": {"runs_for": 0}}
    assert node.launch(usually={}, by_node=by_node).wait(20) == 7


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGQUIT])
def test_a_run_that_is_asked_to_stop_exits_zero(node, stop):
    task = node.launch(usually={"exit_code": 3})
    node.next("run-started")

    task.send_signal(stop)

    node.next("run-signalled", pid=task.pid)
    ended = node.next("run-ended")
    assert (ended["cause"], ended["exit_code"], task.wait()) == ("stopped", 0, 0)


def test_only_a_kill_ends_a_run_that_ignores_stop(node):
    task = node.launch(usually={"ignores_stop": True})
    node.next("run-started")
    task.terminate()
    node.next("run-signalled")
    assert node.ask("runs") == [
        {"alloc": "a1", "task": "server", "pid": task.pid, "executor_pid": os.getpid()}
    ]

    node.ask("kill", pid=task.pid)

    assert node.seen("run-ended")["cause"] == "killed"
    assert node.ask("is_alive", pid=task.pid) is False


def test_a_late_init_keeps_the_order_and_admits_how_late_it_is(node):
    first = node.launch("first")
    node.next("run-started")
    node.process.send_signal(signal.SIGSTOP)
    os.waitpid(node.process.pid, os.WUNTRACED)
    killed_at = time.monotonic()
    first.kill()
    first.wait()
    second = node.launch("second")
    while Path(f"/proc/{second.pid}/stat").read_text().split()[2] != "S":
        time.sleep(0.01)
    time.sleep(0.4)

    node.process.send_signal(signal.SIGCONT)

    started = node.next("run-started", alloc="second")
    ended = node.seen("run-ended", pid=first.pid)
    assert ended["number"] < started["number"]
    assert ended["at"] - ended["slack"] <= killed_at <= ended["at"]
    node.next("tick")
    assert max(record.get("late", 0) for record in node.records) > 0.1


@pytest.mark.parametrize("words", [b"", b"hello", b"[1]", b'{"alloc": "a1"}'])
def test_a_caller_that_is_no_stand_in_is_no_run(node, words):
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as caller:
        caller.connect(str(node.home / "init.sock"))
        caller.send(words)
        assert caller.recv(100) == b""
    assert node.ask("runs") == []


@pytest.mark.parametrize(
    ("runs_for", "ending"), [(None, ("stopped", 0)), (1.5, ("exited", 3))], ids=["stops", "exits"]
)
def test_a_slow_run_ends_by_whichever_comes_first(node, runs_for, ending):
    stops_after = 0.2 if runs_for is None else 60
    task = node.launch(usually={"runs_for": runs_for, "exit_code": 3, "stops_after": stops_after})
    node.next("run-started")
    asked_at = time.monotonic()

    task.terminate()

    ended = node.next("run-ended")
    assert (ended["cause"], ended["exit_code"]) == ending
    assert ended["at"] >= asked_at + 0.2


def test_a_run_finds_the_mark_of_an_earlier_one(node, tmp_path, monkeypatch):
    monkeypatch.setenv("NOMAD_ALLOC_DIR", str(tmp_path))
    found = []
    for marks in (False, True, True):
        node.launch(usually={"runs_for": 0}, marks=marks)
        found.append(node.next("run-started").get("found_mark"))

    assert found == [None, False, True]
