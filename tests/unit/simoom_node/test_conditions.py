"""A wrong clock and a full disk, as a real process under init meets them."""

import http.client
import json
import platform
import re
import signal
import sys
import time
from contextlib import closing

import pytest

import support.telling_agent
from simoom_node import conditions, layout, vdso
from support.toy_cluster import eventually

DAY = 86400.0

shifts = pytest.mark.skipif(platform.machine() != "x86_64", reason="only x86-64 can shift a clock")


class Agent:
    def __init__(self, node):
        self._log = node.home / layout.AGENT_LOG
        earlier = len(self._ports())
        program = [support.telling_agent.__file__, "0", str(node.home / layout.DATA)]
        node.ask("start_agent", command=[sys.executable, "-I", "-S", *program], files={})
        [self.port] = eventually(lambda: self._ports()[earlier:])

    def _ports(self):
        return [int(port) for port in re.findall(r"listening on (\d+)\.", self.log())]

    def log(self):
        return self._log.read_text() if self._log.exists() else ""

    def ask(self, what="now"):
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=20)) as connection:
            connection.request("GET", f"/{what}")
            return json.loads(connection.getresponse().read())

    def reads(self, offset, what="now"):
        before, wall, after = time.time(), self.ask(what)["wall"], time.time()
        return before - 0.001 <= wall - offset <= after + 0.001


def kill(node):
    node.send("signal_agent", number=signal.SIGKILL)
    node.next("agent", state="down")


@shifts
def test_a_running_agents_wall_clock_moves_both_ways_and_its_monotonic_one_does_not(node):
    agent = Agent(node)
    agent.ask("spin")
    for offset in (2 * DAY, -3600.25, 0.75, -50 * 365 * DAY, 0.0):
        node.ask("shift_clock", offset=offset)
        assert agent.reads(offset)
        assert time.monotonic() <= agent.ask()["monotonic"] <= time.monotonic()
        assert node.ask("shows_clock", port=agent.port)
    assert {each["state"] for each in node.records if each["kind"] == "agent"} == {"up"}


@shifts
def test_neither_init_nor_what_the_agent_launches_reads_its_clock(node):
    node.ask("shift_clock", offset=DAY)
    agent = Agent(node)
    assert agent.reads(DAY)
    assert agent.reads(0, "child")
    assert time.time() <= node.ask("clocks")["unix"] <= time.time()


@shifts
def test_a_paused_agent_stays_paused_and_wakes_to_both_faults(node):
    agent = Agent(node)
    node.send("signal_agent", number=signal.SIGSTOP)
    node.ask("shift_clock", offset=DAY)
    node.ask("fill_disk", full=True)
    assert node.ask("shows_clock", port=agent.port) and node.ask("shows_disk")
    assert [each["state"] for each in node.records if each["kind"] == "agent"] == ["up", "paused"]

    node.ask("signal_agent", number=signal.SIGCONT)
    assert agent.reads(DAY) and not agent.ask()["can_write"]


@shifts
def test_every_later_agent_begins_under_both_faults_even_after_a_reboot(boot):
    def begins_under_both(node):
        before = time.time()
        first = Agent(node).ask("at_start")
        return before <= first["wall"] + DAY <= time.time() and not first["can_write"]

    node = boot()
    Agent(node)
    node.ask("shift_clock", offset=-DAY)
    node.ask("fill_disk", full=True)
    kill(node)
    assert begins_under_both(node)
    node.send("halt")
    node.next("halted")

    node = boot()
    assert begins_under_both(node)
    kill(node)
    node.ask("shift_clock", offset=0)
    node.ask("fill_disk", full=False)
    agent = Agent(node)
    assert agent.reads(0) and agent.ask("at_start")["can_write"]


@shifts
def test_a_shift_does_not_show_while_the_agent_serves_another_time(node):
    Agent(node)
    node.ask("shift_clock", offset=DAY)
    unshifted = support.telling_agent.ThreadingHTTPServer(
        ("127.0.0.1", 0), support.telling_agent.Api
    )
    with unshifted:
        asked = node.send("shows_clock", port=unshifted.server_port)
        unshifted.handle_request()
        assert node.next("reply", id=asked)["result"] is False


def test_a_full_disk_stops_the_agents_writes_but_not_its_log(node):
    agent = Agent(node)
    node.ask("fill_disk", full=True)
    assert node.ask("shows_disk")
    assert not agent.ask()["can_write"]
    eventually(lambda: agent.log().count("it was asked") == 2)

    node.ask("fill_disk", full=False)
    assert node.ask("shows_disk")
    assert agent.ask()["can_write"]
    assert not any(record["kind"] == "disk-full" for record in node.records)


def test_what_the_agent_launches_meanwhile_can_write(node):
    agent = Agent(node)
    node.ask("fill_disk", full=True)
    agent.ask("child")
    assert node.ask("clocks") and node.ask("shows_disk")
    assert agent.ask("child")["can_write"]
    assert not agent.ask()["can_write"]


def test_an_agent_that_dies_of_a_full_disk_has_its_last_words(node):
    node.ask("fill_disk", full=True)
    node.start_agent(f"import pathlib; pathlib.Path({str(node.home)!r}, 'db').write_text('?')")
    assert "File too large" in node.seen("agent", state="down")["crash"]


def test_another_architecture_is_refused_with_the_reason_and_nothing_is_kept(monkeypatch, tmp_path):
    if sys.platform != "linux":
        pytest.skip("a node's init runs on Linux only")
    monkeypatch.setattr(platform, "machine", lambda: "aarch64")
    vdso._entry_offset.cache_clear()
    agent = conditions.Agent(tmp_path, journal=None)
    commands = conditions.Conditions(tmp_path, agent).quick_commands

    assert "this one is aarch64" in commands["shift_clock"](offset=DAY)["refused"]
    assert agent.condition.clock_offset == 0 and list(tmp_path.iterdir()) == []
    assert commands["try_condition"](of="disk") is None
