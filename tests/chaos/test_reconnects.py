"""The right copy survives a reconnect. `--simoom-defect reconnect-by-score-only` turns this red."""

import pytest

# The way a node goes away, and whether its tasks live through that.
OUTAGES = {
    "glitch": lambda cluster, node: cluster.partition(node),
    "agent-restart": lambda cluster, node: cluster.stop_agent(node),
    "reboot": lambda cluster, node: cluster.power_off(node),
}


@pytest.mark.parametrize(
    ("reconcile", "outage", "survivor"),
    [
        ("best_score", "glitch", "original"),
        ("best_score", "agent-restart", "original"),
        ("best_score", "reboot", "replacement"),
        ("longest_running", "glitch", "original"),
        ("longest_running", "agent-restart", "original"),
        ("longest_running", "reboot", "replacement"),
        ("keep_original", "glitch", "original"),
        ("keep_original", "agent-restart", "original"),
        ("keep_original", "reboot", "original"),
        ("keep_replacement", "glitch", "replacement"),
        ("keep_replacement", "agent-restart", "replacement"),
        ("keep_replacement", "reboot", "replacement"),
    ],
)
def test_the_policy_picks_the_survivor(cluster, reconcile, outage, survivor):
    web = cluster.submit("jobs/web.nomad.hcl", vars={"reconcile": reconcile})
    [original] = cluster.runs(job=web, alive=True)

    with OUTAGES[outage](cluster, original.node):
        [replacement] = cluster.wait(allocs={"replaces": original, "status": "running"})
    cluster.settle()

    expected = {"original": original, "replacement": replacement}[survivor]
    assert [run.alloc for run in cluster.runs(job=web, alive=True)] == [expected.alloc]


@pytest.mark.simoom(clients=1)
def test_an_original_with_no_replacement_carries_on_after_a_reboot(cluster):
    web = cluster.submit("jobs/web.nomad.hcl")
    [original] = cluster.runs(job=web, alive=True)

    with cluster.power_off("client-1"):
        cluster.wait(evals={"job": web, "status": "blocked"})
    cluster.settle()

    assert [run.alloc for run in cluster.runs(job=web, alive=True)] == [original.alloc]


def test_an_original_that_missed_an_update_loses(cluster):
    web = cluster.submit("jobs/web.nomad.hcl", vars={"reconcile": "keep_original"})
    [original] = cluster.runs(job=web, alive=True)

    with cluster.partition(original.node):
        cluster.wait(allocs={"replaces": original, "status": "running"})
        cluster.submit(web, env={"RELEASE": "2"})
    cluster.settle()

    [survivor] = cluster.allocs(job=web, status="running")
    assert survivor.version == 1
