"""Each fault is judged here by real bytes between a toy client and a toy server."""

import socket

import pytest

from simoom.history.records import LinkChanged
from simoom.targets.docker.toxiproxy import CONTROL_PORT, Toxiproxy
from simoom_faults.agent import RestartAgent
from simoom_faults.machine import LinkFaults
from simoom_faults.network import Heal, Latency, Partition, ResetConnections, Throttle
from simoom_faults.power import PowerOff, PowerOn, Reboot
from support.toy_cluster import eventually

pytestmark = pytest.mark.docker

CLIENT, SERVER = "client-1", "server-1"


@pytest.fixture
def toy(toy):
    assert toy.ask(CLIENT, "dial") == "connected"
    toy.ask(CLIENT, "round_trip")
    return toy


def outcome_of_sending(toy):
    """Whether a byte reached the server, and what the client then heard."""
    before = toy.ask(SERVER, "received")
    toy.ask(CLIENT, "send")
    heard = toy.ask(CLIENT, "hear", seconds=0.3)
    return toy.ask(SERVER, "received") > before, heard


@pytest.mark.parametrize(
    ("mode", "direction", "arrives", "after_the_heal"),
    [
        ("stall", "both", False, "echo"),
        ("stall", "out", False, "echo"),
        ("stall", "in", True, "echo"),
        ("drop", "both", False, "closed"),
        ("drop", "out", False, "closed"),
        ("drop", "in", True, "closed"),
    ],
)
def test_a_cut_is_silent_until_it_is_healed(toy, mode, direction, arrives, after_the_heal):
    toy.inject(Partition(CLIENT, mode, direction))
    assert outcome_of_sending(toy) == (arrives, "silence")

    toy.inject(Heal(CLIENT))

    assert toy.ask(CLIENT, "hear") == after_the_heal
    cuts = [(link.cut, link.direction) for link in toy.of(LinkChanged, node=CLIENT)]
    assert cuts == [(mode, direction), (None, "both")]


def test_a_refusing_link_closes_and_refuses_even_after_a_reset(toy):
    toy.inject(Partition(CLIENT, "refuse"), ResetConnections(CLIENT))
    assert toy.ask(CLIENT, "hear") == "closed"
    assert toy.ask(CLIENT, "dial") == "refused"


def test_other_faults_let_nothing_through_a_stall(toy):
    toy.inject(Partition(CLIENT))
    before = toy.ask(SERVER, "received")
    toy.ask(CLIENT, "send")

    toy.inject(Latency(CLIENT, 0.01), Throttle(CLIENT, 100), Partition(CLIENT, "drop"))

    assert toy.ask(SERVER, "received") == before


def test_latency_applies_each_way(toy):
    toy.inject(Latency(CLIENT, 0.2))
    assert toy.ask(CLIENT, "round_trip") >= 0.4


def test_a_throttle_limits_the_rate(toy):
    toy.inject(Throttle(CLIENT, 20))
    assert toy.ask(CLIENT, "round_trip", size=10_000) >= 0.5


def test_a_reset_breaks_connections_once(toy):
    toy.inject(ResetConnections(CLIENT))
    assert toy.ask(CLIENT, "hear") == "closed"
    toy.ask(CLIENT, "dial")
    toy.ask(CLIENT, "send")
    assert toy.ask(CLIENT, "hear") == "echo"


def test_a_cut_made_while_the_client_is_off_stands_when_it_boots(toy):
    toy.inject(PowerOff(CLIENT), Partition(CLIENT), PowerOn(CLIENT))
    toy.ask(CLIENT, "dial")
    assert outcome_of_sending(toy) == (False, "silence")
    assert len(toy.of(LinkChanged)) == 1


def test_a_link_can_be_changed_while_the_server_is_off_and_finds_it_again(toy):
    toy.inject(PowerOff(SERVER))
    assert toy.ask(CLIENT, "hear") == "closed"
    toy.ask(CLIENT, "dial")
    toy.inject(Partition(CLIENT, "refuse"), Heal(), PowerOn(SERVER), Reboot(SERVER))
    toy.ask(SERVER, "received")

    toy.ask(CLIENT, "dial")
    toy.ask(CLIENT, "send")

    assert toy.ask(CLIENT, "hear") == "echo"


def test_an_http_proxy_in_the_environment_is_not_used(toy, monkeypatch):
    with socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{refusing.getsockname()[1]}")
        monkeypatch.setenv("no_proxy", "")
        monkeypatch.setenv("NO_PROXY", "")
        toy.inject(Partition(CLIENT, "refuse"))
        assert toy.ask(CLIENT, "dial") == "refused"


def test_a_link_shows_only_what_is_really_there(toy):
    machine = toy.target.machines[CLIENT]
    assert not toy.run(machine.links[0].shows(LinkFaults(cut="stall")))

    toy.inject(Partition(CLIENT, "refuse"))
    Toxiproxy(CLIENT, machine.published(CONTROL_PORT)).set_enabled(SERVER, True)

    assert not toy.run(machine.links[0].shows(LinkFaults(cut="refuse")))


def test_a_cut_does_not_show_while_the_agent_has_a_way_round_it(toy):
    [link] = toy.target.machines[CLIENT].links
    toy.inject(Partition(CLIENT))

    toy.ask(CLIENT, "dial", host=toy.container(SERVER))

    assert not toy.run(link.shows(link.faults))
    toy.inject(RestartAgent(CLIENT))
    eventually(lambda: toy.run(link.shows(link.faults)))
