"""The `cluster` fixture on several servers and unlike clients."""

import pytest

from simoom.engine.result import RunOptions
from simoom.engine.runner import run_scenario
from simoom.scenario.reader import read_scenario
from simoom.scenario.writer import step_text
from support.scenarios import play

JOB = """job "web" {
  datacenters = ["east"]
  group "app" {
    task "server" { driver = "raw_exec" }
  }
}"""


@pytest.fixture
def project(pytester, tmp_path):
    """Run in this process, without unloading the compiled modules that a first run imports."""
    import simoom.pytest_plugin.chaos_test  # noqa: F401

    play(tmp_path, "- submit: web", cluster="{servers: 3}")
    return pytester


@pytest.fixture
def run_test(project):
    """Gives the steps that the test took, having replayed them on another seed."""

    def run(marker, body):
        project.makefile(".hcl", web=JOB)
        lines = "".join(f"    {line.removeprefix(' ' * 8)}\n" for line in body.splitlines())
        head = f"import pytest\n@pytest.mark.simoom({marker})\ndef test_it(cluster):\n"
        project.makepyfile(head + lines)
        project.runpytest().assert_outcomes(passed=1)
        [saved] = map(read_scenario, project.path.glob("simoom-results/runs/*/*/*.chaos.yaml"))
        assert run_scenario(saved, RunOptions(seed=5)).judgement.verdict == "pass"
        return [step_text(step) for step in saved.steps]

    return run


def test_a_block_ends_its_fault_on_the_server_that_led_when_it_began(run_test):
    steps = run_test(
        "servers=3",
        """
        with cluster.kill_agent("leader"):
            cluster.wait(nodes={"leader": True})
        cluster.expect(nodes={"node": cluster.servers, "agent": "up"}, count=3)
        """,
    )

    assert steps[:2] == ["wait: {nodes: {node: leader}, as: leader-1}", "kill_agent: leader"]
    assert steps[3] == "start_agent: leader-1.node"


def test_a_leader_that_the_test_holds_replays_as_whoever_led_at_that_step(run_test):
    steps = run_test(
        "servers=3",
        """
        old, other = cluster.leader, cluster.follower
        assert old != other and {old, other} < set(cluster.servers)
        cluster.pause("leader")
        assert cluster.leader != old
        cluster.expect(nodes={"node": old, "leader": False})
        cluster.resume(old)
        with cluster.partition(old, from_=[other], only="gossip"):
            cluster.sleep(1)
        """,
    )

    assert steps[0] == "wait: {nodes: {leader: true}, as: leader-1}"
    assert steps[-1] == "heal: {node: leader-1.node, from: [machine-1.node]}"
    assert "server-" not in "".join(steps)


def test_the_marker_takes_a_cluster_file_and_keys_that_win_over_it(project, run_test):
    project.makefile(".yaml", prod="servers: 5\nclients: {db: {datacenter: east}, web: }")
    run_test(
        'cluster="prod.yaml", servers=3',
        """
        assert len(cluster.servers) == 3
        cluster.submit("web.hcl", via="follower")
        [run] = cluster.runs(datacenter="east")
        assert (run.node, run.pool) == ("db", "default")
        """,
    )


def test_a_client_that_is_added_with_keys_describes_the_cluster_for_later_jobs(run_test):
    run_test(
        "clients=1",
        """
        cluster.add_client("far", datacenter="east", class_="ssd")
        web = cluster.submit("web.hcl")
        cluster.expect(runs={"job": web, "node": "far"})
        cluster.stop_agent("client-1")
        cluster.start_agent("client-1", set={"datacenter": "east"})
        cluster.expect(nodes={"datacenter": "east"}, count=2)
        """,
    )


@pytest.mark.parametrize(
    ("marker", "cause"),
    [
        ("servers=2", "`servers` must be 1, 3 or 5"),
        ("clients={'db': {'rack': 1}}", "the client 'db' has no key 'rack'"),
        ("cluster='gone.yaml'", "gone.yaml: cannot be read"),
        ("cluster='prod.yaml', clients=1", "prod.yaml:2: `cluster` has no key 'cpus'"),
    ],
)
def test_a_bad_marker_names_its_test_and_the_cause(project, marker, cause):
    project.makefile(".yaml", prod="servers: 3\ncpus: 4")
    project.makepyfile(f"import pytest\n@pytest.mark.simoom({marker})\ndef test_it(cluster): ...")
    result = project.runpytest()

    result.assert_outcomes(errors=1)
    assert cause in result.stdout.str()
    result.stdout.fnmatch_lines(["*.py:2: simoom marker: *"])
