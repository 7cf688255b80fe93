"""Which links and machines a fault means, among three servers and two clients."""

import asyncio

import pytest

from simoom.history.records import LinkChanged
from simoom_faults.agent import KillAgent
from simoom_faults.disk import CorruptState, Wipe
from simoom_faults.fault import FaultDidNotLand
from simoom_faults.links import all_links
from simoom_faults.machine import LinkFaults
from simoom_faults.network import Heal, Latency, Partition, ResetConnections, Throttle
from simoom_faults.power import PowerOff
from support.sim import Sim

S1, S2, S3, C1, C2 = "server-1", "server-2", "server-3", "client-1", "client-2"


@pytest.fixture
def sim():
    with Sim(servers=3, clients=2) as sim:
        sim.sleep(1)
        yield sim


def name(link):
    """Such as `c1>s2` for RPC, and `s1~s2` for gossip."""
    opener, server, channel = link.way
    return f"{opener[0]}{opener[-1]}{'>' if channel == 'rpc' else '~'}s{server[-1]}"


def faulty(sim):
    return {name(link) for link in all_links(sim.target) if link.faults != LinkFaults()}


@pytest.mark.parametrize(
    ("fault", "links"),
    [
        (Partition(C1), "c1>s1 c1>s2 c1>s3"),
        (Partition(C1, from_=(S2, C2)), "c1>s2"),
        (Partition(S1), "c1>s1 c2>s1 s1>s2 s1>s3 s2>s1 s3>s1 s1~s2 s1~s3 s2~s1 s3~s1"),
        (Partition(S1, from_=(S1, S2)), "s1>s2 s2>s1 s1~s2 s2~s1"),
        (Partition(S1, from_=(C2,)), "c2>s1"),
        (Partition(S1, only="gossip"), "s1~s2 s1~s3 s2~s1 s3~s1"),
        (Partition(S1, only="rpc", opened_by="peer"), "c1>s1 c2>s1 s2>s1 s3>s1"),
        (Partition(S1, from_=(S3,), opened_by="peer"), "s3>s1 s3~s1"),
        (Latency(S2, 1, from_=(S3, C1)), "c1>s2 s2>s3 s3>s2 s2~s3 s3~s2"),
        (Throttle(C2, 5, from_=(S3,)), "c2>s3"),
    ],
)
def test_a_fault_is_on_just_the_links_that_it_names_until_it_is_undone(sim, fault, links):
    assert sim.inject(fault)
    assert faulty(sim) == set(links.split())
    assert len(sim.recorded(LinkChanged)) == len(links.split())
    assert sim.inject(fault.undo())
    assert faulty(sim) == set()


def test_direction_is_of_bytes_as_the_named_node_sees_them_whoever_opened_the_link(sim):
    sim.inject(Partition(S1, direction="out", from_=(S2, C1), only="rpc"))
    cuts = {name(link): link.faults.direction for link in all_links(sim.target) if link.faults.cut}
    assert cuts == {"s1>s2": "out", "s2>s1": "in", "c1>s1": "in"}


@pytest.mark.parametrize(
    ("servers", "fault", "message"),
    [
        (3, Partition(C1, from_=(C2,)), "client-1 has no link to client-2"),
        (3, Latency(C1, 1, from_=(C2,)), "client-1 has no link to client-2"),
        (3, ResetConnections(S1, from_=(S1,)), "names only server-1 itself"),
        (3, Throttle(S1, 5, from_=(S2, "server-4")), "no machine called server-4"),
        (3, Partition(C1, only="gossip"), "client-1 has no gossip link"),
        (3, Partition(S1, from_=(C1,), only="gossip"), "no gossip link to client-1"),
        (1, Partition(S1, only="gossip"), "server-1 has no gossip link"),
        (3, Partition(C1, opened_by="peer"), "no peer opens a connection to client-1"),
    ],
)
def test_a_fault_that_means_no_link_did_not_land(servers, fault, message):
    with Sim(servers=servers, clients=2) as sim:
        with pytest.raises(FaultDidNotLand, match=message):
            sim.inject(fault)
        assert faulty(sim) == set()


def test_healing_a_node_heals_each_of_its_links_whichever_end_was_named(sim):
    sim.inject(Partition(S1, only="rpc"))
    sim.inject(Partition(C1))
    sim.inject(Heal(S1))
    assert faulty(sim) == {"c1>s2", "c1>s3"}


def test_a_heal_with_from_leaves_the_nodes_other_links(sim):
    sim.inject(Partition(C1))
    assert sim.inject(Heal(C1, from_=(S2,)))
    assert faulty(sim) == {"c1>s1", "c1>s3"}
    with pytest.raises(ValueError, match="needs `node`"):
        Heal(from_=(S2,))


def slow_down(sim, monkeypatch):
    for link in all_links(sim.target):

        async def set_slowly(faults, set_now=link.set_faults):
            await set_now(faults)
            await asyncio.sleep(1)

        monkeypatch.setattr(link, "set_faults", set_slowly)


def test_links_are_changed_side_by_side(sim, monkeypatch):
    slow_down(sim, monkeypatch)
    began = sim.now()
    sim.inject(Partition(S1))
    assert sim.now() - began == 1


def test_two_faults_at_once_both_stand_on_the_link_that_they_share(sim, monkeypatch):
    slow_down(sim, monkeypatch)

    async def both():
        await asyncio.gather(Partition(S1).inject(sim.target), Latency(C1, 2).inject(sim.target))

    sim.run(both())
    assert sim.machine(C1).links[0].faults == LinkFaults("stall", delay_seconds=2)


def test_a_reset_is_for_the_named_links_whose_openers_are_on(sim, monkeypatch):
    reset = set()
    for link in all_links(sim.target):

        async def note(link=link):
            reset.add(name(link))
            return name(link) != "c1>s3"

        monkeypatch.setattr(link, "reset_connections", note)
    sim.inject(PowerOff(S2))
    sim.inject(ResetConnections(S1, from_=(S2, C1)))
    assert reset == {"c1>s1", "s1>s2", "s1~s2"}
    with pytest.raises(FaultDidNotLand, match="link of client-1 to server-3 still has"):
        sim.inject(ResetConnections(C1))


def test_one_of_several_servers_can_lose_its_state_but_has_no_tasks(sim):
    sim.inject(KillAgent(S2))
    for fault in (CorruptState(S2, "delete"), Wipe(S2, "data-dir")):
        sim.run(sim.machine(S2).write_state(b"state"))
        assert sim.inject(fault)
        assert sim.run(sim.machine(S2).read_state()) is None
    for fault in (CorruptState(S2, "drop-task-state"), Wipe(S2, "alloc-dirs")):
        with pytest.raises(FaultDidNotLand, match="server-2 runs no tasks"):
            sim.inject(fault)
