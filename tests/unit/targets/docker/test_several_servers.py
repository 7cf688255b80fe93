"""Three toy servers, and real bytes between them."""

from datetime import UTC, datetime

import pytest

from simoom.history.records import LeaderChanged, LinkChanged
from simoom_faults.agent import KillAgent
from simoom_faults.network import Heal, Partition, ResetConnections
from simoom_faults.power import Reboot
from support.toy_cluster import ToyCluster, eventually, leftovers

pytestmark = pytest.mark.docker

A, B, C, CLIENT = "server-1", "server-2", "server-3", "client-1"
ADVERTISED = {A: "127.0.1.1", B: "127.0.1.2", C: "127.0.1.3"}
PORTS = {"rpc": 4647, "gossip": 4648}


@pytest.fixture(scope="module")
def shared_cluster():
    with ToyCluster(servers=3) as cluster:
        yield cluster
    assert leftovers(cluster.target.cluster_id) == []


def echoes(toy, opener, server, channel="rpc"):
    if toy.ask(opener, "dial", host=ADVERTISED[server], port=PORTS[channel]) == "refused":
        return False
    toy.ask(opener, "send")
    return toy.ask(opener, "hear") == "echo"


def datagram_arrives(toy, sender, server):
    """One from the server to itself is sent afterwards, and shows that the wait is over."""
    before = toy.ask(server, "datagrams")
    for each in (sender, server):
        toy.ask(each, "gossip", host=ADVERTISED[server])
    eventually(lambda: toy.ask(server, "datagrams") > before)
    toy.run(toy.target.catch_up())
    return toy.ask(server, "datagrams") == before + 2


def test_a_cut_touches_the_links_that_it_names_and_no_others(toy):
    toy.inject(Partition(A, "refuse", from_=(B,), only="rpc", opened_by="peer"))

    assert [(each.node, each.server, each.channel) for each in toy.of(LinkChanged)] == [
        (B, A, "rpc")
    ]
    assert not echoes(toy, B, A)
    for way in [(A, B), (C, A), (CLIENT, A), (B, C), (B, A, "gossip"), (A, A)]:
        assert echoes(toy, *way), way


def test_a_cut_of_gossip_loses_datagrams_one_way_and_outlasts_a_reboot(toy):
    toy.inject(Partition(A, direction="out", only="gossip"), Reboot(A))
    assert not datagram_arrives(toy, A, B)
    assert datagram_arrives(toy, B, A)
    assert echoes(toy, A, B)

    toy.inject(Heal())

    assert datagram_arrives(toy, A, B)


def test_a_gossip_link_does_not_show_a_cut_that_lets_datagrams_through(toy):
    toy.inject(Partition(A, from_=(B,), only="gossip"))
    machine = toy.target.machines[A]
    [link] = [each for each in machine.links if each.way == (A, B, "gossip")]

    toy.run(machine.container.channel.ask("treat_datagrams", route="server-2-gossip"))

    assert not toy.run(link.shows(link.faults))


def test_a_reset_spares_the_connections_to_other_servers(toy):
    assert echoes(toy, CLIENT, B)
    toy.inject(ResetConnections(CLIENT, from_=(A,)))
    toy.ask(CLIENT, "round_trip")

    toy.inject(ResetConnections(B))

    assert toy.ask(CLIENT, "hear") == "closed"


def test_a_stall_ends_on_a_link_that_is_backed_up_and_half_dead(toy):
    assert echoes(toy, A, B)
    toy.inject(Partition(A, from_=(B,)))
    assert toy.ask(A, "flood") > 0
    toy.inject(KillAgent(B))

    toy.inject(Heal())

    assert toy.ask(A, "hear") == "closed"


def test_who_leads_is_recorded_by_the_time_of_a_catch_up(toy):
    began_at = toy.target.now()
    for message in ("entering candidate state: term=4", "entering leader state"):
        toy.ask(C, "say", line=f"{datetime.now(UTC).isoformat()} [INFO]  nomad.raft: {message}")
    toy.run(toy.target.catch_up())
    [won] = toy.of(LeaderChanged)
    assert (won.leader, won.term) == (C, 4)
    assert began_at <= won.at

    toy.inject(KillAgent(C))

    assert [each.leader for each in toy.of(LeaderChanged)] == [C, None]
