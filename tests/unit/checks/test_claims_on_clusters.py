"""Claims about leaders, datacenters and pools, judged from the history."""

import pytest

from simoom.checks.expect import expect
from simoom.history import records as r
from simoom.history.records.steps import Claimed, Query
from support.histories import Tale

LEADS = {"leader": (True,)}
NO_LEADER = Query("nodes", LEADS, 0, 0)


def three_servers():
    """server-2 leads, and the time is 10s."""
    tale = Tale(cluster=r.ClusterShape(servers=3))
    for name in tale.header.cluster.server_names:
        tale.power_on(name)
    tale.at(2).add(r.LeaderChanged, leader="server-2", term=1)
    return tale.at(10)


def claim(tale, query, **bounds):
    tale.add(Claimed, step=99, query=query, wording="some", **bounds)


def outcome_of(tale, query, **bounds):
    claim(tale, query, **(bounds or {"within": 1.0}))
    return tale.outcome(expect)


@pytest.mark.parametrize(
    ("filters", "count"),
    [
        ({}, 2),
        ({"agent": ("up",)}, 2),
        (LEADS, 1),
        ({"leader": (False,)}, 2),
        ({"leader": (True, False)}, 3),
        ({"node": ("server-2",), **LEADS}, 1),
        ({"node": ("server-1",), **LEADS}, 0),
        ({"node": ("server-3", "client-1"), "leader": (False,)}, 2),
    ],
)
def test_servers_count_only_by_name_or_under_leader(filters, count):
    assert outcome_of(three_servers(), Query("nodes", filters, count, count)) == "held"


@pytest.mark.parametrize(("state", "outcome"), [("up", "held"), ("paused", "violated")])
def test_a_lone_server_leads_while_it_runs(state, outcome):
    tale = Tale()
    tale.at(5).add(r.AgentChanged, node="server-1", state=state)
    assert outcome_of(tale.at(10), Query("nodes", LEADS)) == outcome


def test_one_of_several_does_not_lead_until_it_is_elected():
    assert outcome_of(Tale(cluster=r.ClusterShape(servers=3)).at(10), NO_LEADER) == "held"


@pytest.mark.parametrize(
    ("down", "cuts", "outcome"),
    [
        (["server-1"], [], "held"),
        (["server-2"], [], "violated"),
        (["server-1", "server-3"], [], "violated"),
        (["server-1"], [("server-2", "server-3", "rpc")], "violated"),
        (["server-1"], [("server-2", "server-3", "gossip")], "held"),
        (["server-1"], [("server-3", "server-2", "rpc")], "held"),
    ],
)
def test_a_leader_leads_while_it_runs_and_reaches_a_majority(down, cuts, outcome):
    tale = three_servers()
    claim(tale, NO_LEADER)
    for name in down:
        tale.at(20).add(r.AgentChanged, node=name, state="down")
    for opener, server, channel in cuts:
        tale.at(21).add(r.LinkChanged, node=opener, server=server, channel=channel, cut="drop")
    assert tale.outcome(expect) == outcome


@pytest.mark.parametrize("winner", ["server-2", "server-3"])
def test_an_election_is_a_moment_without_a_leader_even_if_nobody_saw_it(winner):
    tale = three_servers()
    claim(tale, NO_LEADER)
    tale.at(20).add(r.LeaderChanged, leader=winner, term=2)
    assert tale.outcome(expect) == "violated"


@pytest.mark.parametrize(("slack", "outcome"), [(0.0, "violated"), (3.0, "undecided")])
def test_an_election_near_the_deadline_is_too_close_to_call(slack, outcome):
    tale = three_servers()
    tale.add(r.AgentChanged, node="server-2", state="down")
    claim(tale, Query("nodes", LEADS), within=10.0)
    tale.at(21, slack=slack).add(r.LeaderChanged, leader="server-3", term=2)
    assert tale.outcome(expect) == outcome


@pytest.mark.parametrize(("was_killed", "outcome"), [(False, "undecided"), (True, "violated")])
def test_overload_excuses_only_an_election_that_no_fault_explains(was_killed, outcome):
    tale = three_servers()
    if was_killed:
        tale.at(19).add(r.AgentChanged, node="server-2", state="down")
    tale.at(20).add(r.LeaderChanged, leader="server-3", term=2)
    tale.at(25).gap("processor", since=15, nodes=("server-3",))
    assert outcome_of(tale.at(60), Query("nodes", {"node": ("server-2",), **LEADS})) == outcome


def test_a_break_in_the_stream_hides_no_change_of_leader():
    tale = three_servers()
    claim(tale, NO_LEADER)
    tale.at(25).gap("server", since=15, nodes=("client-1",))
    assert tale.outcome(expect) == "held"


def place(tale, datacenter, pool="default"):
    attributes = {"node.datacenter": datacenter, "node.pool": pool}
    tale.node("client-1", "ready", offer=r.NodeOffer(cpu=1, memory=1, attributes=attributes))


@pytest.mark.parametrize("subject", ["runs", "nodes"])
@pytest.mark.parametrize(
    ("filters", "outcome"),
    [
        ({"datacenter": ("west",), "pool": ("gpu",)}, "held"),
        ({"datacenter": ("east",)}, "violated"),
        ({"pool": ("default",)}, "violated"),
    ],
)
def test_a_node_and_its_live_runs_are_where_it_last_registered(subject, filters, outcome):
    tale = Tale()
    tale.job()
    place(tale, "east")
    tale.launch("client-1")
    place(tale.at(5), "west", "gpu")
    assert outcome_of(tale.at(10), Query(subject, filters)) == outcome


@pytest.mark.parametrize("known_in_time", [True, False])
def test_an_ended_run_stays_where_it_ran(known_in_time):
    tale = Tale()
    tale.job()
    if known_in_time:
        place(tale, "east")
    tale.end(tale.launch("client-1"), "killed")
    place(tale.at(4), "east")
    place(tale.at(5), "west")
    assert outcome_of(tale.at(10), Query("runs", {"datacenter": ("east",)})) == "held"


@pytest.mark.parametrize(
    ("subject", "answers", "outcome"),
    [
        ("web", [True], "violated"),
        ("web", [None], "undecided"),
        ("web", [False], "undecided"),
        ("web", [False, True], "violated"),
        ("db", [None], "violated"),
    ],
)
def test_a_write_that_was_not_accepted_excuses_a_claim_on_its_job(subject, answers, outcome):
    tale = three_servers()
    for number, accepted in enumerate(answers, 1):
        tale.add(r.Asked, write=number, verb="submit", subject=subject)
        if accepted is not None:
            tale.add(r.Answered, write=number, accepted=accepted)
    assert outcome_of(tale, Query("runs", {"job": ("web",)})) == outcome
