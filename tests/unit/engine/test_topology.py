"""What steps know of servers, links and clients, from the records alone."""

import pytest

from simoom.engine.view import View
from simoom.history.records import (
    AgentChanged,
    ClientShape,
    ClusterShape,
    DiskChanged,
    FaultLanded,
    LeaderChanged,
    LinkChanged,
    PowerChanged,
    StepStarted,
)

ONE, TWO, THREE, CLIENT = "server-1", "server-2", "server-3", "client-1"


def view_after(*records, shape=None):
    shape = shape or ClusterShape(servers=3)
    view = View(shape)
    for name in (*shape.server_names, *shape.client_names):
        view.apply(PowerChanged(at=0, node=name, on=True))
        view.apply(AgentChanged(at=0, node=name, state="up"))
    if shape.servers > 1:
        view.apply(LeaderChanged(at=1, leader=ONE, term=1))
    for record in records:
        view.apply(record)
    return view


def cut(opener, *servers, channel="rpc"):
    return [LinkChanged(at=2, node=opener, server=s, channel=channel, cut="stall") for s in servers]


def agent(name, state):
    return AgentChanged(at=2, node=name, state=state)


def full(name):
    return DiskChanged(at=2, node=name, full=True)


@pytest.mark.parametrize(
    ("records", "leader", "follower", "has_quorum"),
    [
        ([], ONE, TWO, True),
        ([agent(TWO, "down")], ONE, THREE, True),
        ([agent(ONE, "paused")], None, None, True),
        ([agent(ONE, "paused"), agent(ONE, "up")], ONE, TWO, True),
        ([agent(ONE, "down"), agent(ONE, "up")], None, None, True),
        ([agent(TWO, "down"), agent(THREE, "paused")], None, None, False),
        (cut(ONE, TWO), ONE, TWO, True),
        (cut(ONE, TWO, THREE), None, None, True),
        (cut(ONE, TWO, THREE, channel="gossip"), ONE, TWO, True),
        (cut(TWO, ONE) + cut(THREE, ONE), ONE, TWO, True),
        (cut(ONE, TWO, THREE) + cut(TWO, ONE, THREE) + cut(THREE, ONE, TWO), None, None, False),
        ([full(TWO), full(THREE)], ONE, TWO, False),
        ([LeaderChanged(at=2, leader=TWO, term=2)], TWO, ONE, True),
    ],
)
def test_who_leads_and_whether_anyone_could(records, leader, follower, has_quorum):
    view = view_after(*records)
    assert (view.leader, view.follower, view.has_quorum) == (leader, follower, has_quorum)


@pytest.mark.parametrize(
    ("records", "ways"),
    [
        ([], [ONE, TWO, THREE]),
        (cut(CLIENT, ONE), [TWO, THREE]),
        (cut(CLIENT, ONE) + cut(TWO, ONE) + [agent(THREE, "down")], []),
        ([agent(ONE, "down")], []),
    ],
)
def test_a_client_reaches_the_leader_through_any_server_that_does(records, ways):
    view = view_after(*records)
    assert (view.ways_to_leader(CLIENT), view.is_reachable(CLIENT)) == (ways, bool(ways))


def test_a_lone_server_leads_while_it_runs():
    records = [agent(ONE, "down"), agent(ONE, "up"), agent(ONE, "paused")]
    leaders = [view_after(*records[:n], shape=ClusterShape()).leader for n in range(4)]
    assert leaders == [ONE, None, ONE, None]


def test_a_clients_description_follows_the_steps():
    shape = ClusterShape(clients=1, described=(ClientShape(name="db", pool="storage"),))
    added = {"name": "web", "keys": {"class": "ssd"}}
    changed = {"node": "db", "set": {"datacenter": "east"}}
    view = view_after(
        StepStarted(at=2, step=1, keyword="add_client", text="", options=added),
        PowerChanged(at=2, node="web", on=True),
        FaultLanded(at=3, step=2, keyword="start_agent", options=changed),
        PowerChanged(at=4, node="db", on=True),
        shape=shape,
    )

    assert view.machines["web"].shape == ClientShape(name="web", node_class="ssd")
    assert view.machines["db"].shape == ClientShape(name="db", pool="storage", datacenter="east")
