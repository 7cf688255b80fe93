"""Steps and queries on several servers and unlike clients."""

import pytest

from simoom.scenario.steps import AddClient
from simoom_faults.clock import ShiftClock
from simoom_faults.network import Partition
from support.scenario_files import read, read_back, refusal, scenario_text
from support.scenarios import play

THREE = """\
    cluster:
      servers: 3
      clients: {db: {datacenter: east, pool: storage, reserved: {cpu: 500}}, web: {count: 2}}
"""
BINDING = (
    "together: [[submit: web, wait: {runs: {}, as: it}, wait: {nodes: {leader: true}, as: old}]]"
)


def test_options_reach_their_fields(tmp_path):
    steps = read(
        tmp_path,
        "partition: {node: leader, from: follower, only: rpc, opened_by: peer}",
        "shift_clock: {node: follower, by: -1h30m}",
        "shift_clock: {node: db, by: +0.5}",
        "add_client: {name: extra, class: ssd, host_volumes: data}",
        more=THREE,
    ).steps

    assert steps == (
        Partition("leader", from_=("follower",), only="rpc", opened_by="peer"),
        ShiftClock("follower", -5400.0),
        ShiftClock("db", 0.5),
        AddClient("extra", {"class": "ssd", "host_volumes": ["data"]}),
    )


@pytest.mark.parametrize(
    "written",
    [
        "kill_agent: old.node",
        "submit: {job: web, via: follower}",
        "partition: {node: leader, from: [server-1, server-2, server-3], only: gossip}",
        "partition: {node: db, from: [web-1, leader]}",
        "throttle: {node: it.node, rate: 8, from: old.node}",
        "wipe: {node: follower, what: data-dir}",
        "corrupt_state: {node: server-3, how: truncate}",
        "start_agent: {node: it.node, set: {cpu: 100}}",
        "start_agent: {node: db, set: {cpu: 100, reserved: {}, meta: {}, host_volumes: []}}",
        "shift_clock: {node: leader, by: -87600h}",
        "shift_clock: {node: leader, by: -1ns}",
        "together: [[wait: {nodes: {pool: storage}, as: n}, drain: n.node]]",
        "expect: {nodes: {node: old.node, leader: false}}",
        "expect: {nodes: {leader: false, agent: up}, count: 2}",
        "together: [never: {runs: {datacenter: west}}, add_client: {name: w, datacenter: west}]",
        "together: [[start_agent: {node: it.node, set: {pool: p}}, wait: {nodes: {node: web-2, pool: p}}]]",  # noqa: E501
    ],
)
def test_what_can_happen_is_read_and_reads_back(tmp_path, written):
    scenario = read(tmp_path, BINDING, written, more=THREE)
    assert read_back(scenario, tmp_path) == scenario


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        ("pause: server-4", "called 'server-4'. The cluster's servers are server-1, server-2, ser"),
        ("pause: leadr", "Did you mean 'leader'?"),
        ("pause: client-1", "Choose from db, follower, leader, server-1"),
        ("pause: old", "'old' is a label, not a node. Did you mean 'old.node'?"),
        ("drain: leader", "must be a client, not 'leader'"),
        ("drain: server-3", "must be a client"),
        ("drain: old.node", "must be a client"),
        ("kill_task: old", "'old' is bound to a machine"),
        ("wait: {runs: {}, as: old}", "an earlier step binds 'old' to a machine"),
        ("wait: {nodes: {}, as: it}", "an earlier step binds 'it' to an alloc"),
        ("submit: {job: web, via: nobody}", "no node is called 'nobody'"),
        ("partition: {node: leader, from: []}", "`from` names nobody"),
        ("heal: {from: []}", "`from` names nobody"),
        ("heal: {from: db}", "so it needs `node`"),
        ("partition: {node: leader, from: [web]}", "no node is called 'web'. Did you mean 'web-"),
        ("latency: {node: leader, delay: 1s, from: [db, leader]}", "which is the node itself"),
        ("partition: {node: db, from: [web-1, it.node]}", "a client has links only to servers"),
        ("partition: {node: db, from_: [leader]}", "no option 'from_'. Did you mean 'from'?"),
        ("partition: {node: db, only: gossip}", "only servers gossip"),
        ("partition: {node: leader, from: db, only: gossip}", "only servers gossip"),
        ("partition: {node: db, opened_by: peer}", "nobody opens a connection to a client"),
        ("wipe: {node: leader, what: alloc-dirs}", "a server runs no tasks"),
        ("corrupt_state: {node: leader, how: drop-task-state}", "a server runs no tasks"),
        ("start_agent: {node: server-2, set: {pool: a}}", "but 'server-2' is a server"),
        ("start_agent: {node: old.node, set: {pool: a}}", "is a server"),
        ("start_agent: {node: db, set: {count: 2}}", "`set` of `start_agent` has no key 'count'"),
        ("start_agent: {node: db, set: {cpu: 400}}", "db reserves 500 of `cpu`, but has only 400"),
        ("start_agent: {node: it.node, set: {reserved: {cpu: 4001}}}", "has only 4,000"),
        ("add_client: {datacenter: east}", "`add_client` needs `name`"),
        ("add_client: {name: x, keys: {}}", "has no key 'keys'"),
        ("add_client: {name: x, reserved: {memory: 5000}}", "has only 4,096"),
        ("add_client: {name: db, datacenter: west}", "'db' is in the cluster already"),
        ("add_client: leader", "that name is reserved"),
        ("shift_clock: leader", "`shift_clock` needs `by`"),
        ("shift_clock: {node: db, by: 0s}", "is zero, which would shift nothing"),
        ("shift_clock: {node: db, by: 1e-12}", "is zero"),
        ("shift_clock: {node: db, by: -87601h}", "at most 87600h (ten years) either way"),
        ("shift_clock: {node: db, by: .nan}", "at most 87600h"),
        ("shift_clock: {node: db, by: 2d}", "a duration such as 30s, 48h or -1h"),
        ("never: {runs: {datacenter: eats}}", "no datacenter is called 'eats'. Did you mean"),
        ("never: {nodes: {pool: [storage, gpu]}}", "no pool is called 'gpu'"),
        ("never: {runs: {datacenter: dc1, pool: storage}}", "does not go with datacenter 'dc1'"),
        ("never: {runs: {node: web-1, datacenter: east}}", "does not go with node 'web-1'"),
        ("never: {runs: {node: leader}}", "must be a client"),
        ("never: {nodes: {node: db, leader: true}}", "a client never leads"),
        ("never: {nodes: {leader: true}, min: 2}", "one server leads at most"),
        ("never: {nodes: {leader: false}, min: 4}", "picks among the servers"),
        ("never: {nodes: {leader: true, agent: down}}", "does not lead"),
        ("never: {nodes: {leader: true, status: down}}", "a server is no client"),
        ("never: {nodes: {node: server-3, datacenter: dc1}}", "server-3 is no client"),
    ],
    ids=lambda text: text[:50],
)
def test_what_cannot_is_refused_with_its_line_and_cause(tmp_path, written, cause):
    said = refusal(tmp_path, scenario_text(BINDING, written, more=THREE))

    assert said.startswith("11: ")
    assert cause in said


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        ("pause: follower", "a cluster with one server has no follower"),
        ("partition: {node: server-1, from: leader}", "which is the node itself"),
        ("partition: {node: leader, only: gossip}", "only servers gossip"),
        ("wipe: {node: leader, what: data-dir}", "must be a client, or one of several servers"),
        ("save_state: server-1", "must be a client, or one of several servers"),
    ],
)
def test_a_lone_server_rules_out_more(tmp_path, written, cause):
    assert cause in refusal(tmp_path, scenario_text(written))


def test_a_scenario_from_before_leaders_may_still_call_a_client_so(tmp_path):
    result = play(
        tmp_path, "- add_client: leader\n- drain: leader\n- expect: {nodes: {}, count: 3}"
    )

    assert result.judgement.verdict == "pass"
    assert result.history.steps[1].started.options["node"] == "leader"
