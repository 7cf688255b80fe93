"""The other verbs from the `cluster` fixture, and the scenario that such a test saves."""

import pytest

from simoom import BadInput
from simoom.cluster import Cluster
from simoom.engine.result import RunOptions
from simoom.engine.runner import run_scenario
from simoom.engine.session import Session
from simoom.scenario.model import Scenario
from support.scenario_files import read_back

TASK = 'task "step" { driver = "raw_exec" }'
WEB = f'job "web" {{\n{TASK}\n}}'
PARAMETERIZED = f'job "work" {{\ntype = "batch"\nparameterized {{}}\n{TASK}\n}}'


def run(test, folder):
    with Session(Scenario(name="python"), RunOptions()) as session:
        session.start()
        test(Cluster(session, folder, session.perform, test=test))
        return session.finish()


def test_the_verbs_work_and_replay_on_another_seed(tmp_path):
    def story(cluster):
        work, web = cluster.submit(PARAMETERIZED), cluster.submit(WEB)
        cluster.dispatch(work, token="one", at_once=2)
        assert len(cluster.jobs(job=work, child=True)) == 1
        [first] = cluster.runs(job=web)
        cluster.restart_alloc(first, "step")
        cluster.expect(tasks={"alloc": first, "restarts": 1})
        reply = cluster.api("GET", f"/v1/allocation/{first.alloc}", status=200)
        assert reply.json()["JobID"] == "web"
        cluster.save_snapshot()
        cluster.scale(web, "step", 2)
        cluster.settle()
        cluster.restore_snapshot()
        assert len(cluster.allocs(job=web)) == 1

    result = run(story, tmp_path)
    replay = run_scenario(read_back(result.scenario, tmp_path), RunOptions(seed=5))

    assert (result.judgement.verdict, replay.judgement.verdict) == ("pass", "pass")


def test_a_dispatch_that_could_not_be_foreseen_points_to_keep(tmp_path):
    def helper(cluster, job):
        cluster.dispatch(job)

    with pytest.raises(BadInput, match=r'submit it with keep=\["parameterized"\]'):
        run(lambda cluster: helper(cluster, cluster.submit(PARAMETERIZED)), tmp_path)
    kept = run(lambda c: helper(c, c.submit(PARAMETERIZED, keep=["parameterized"])), tmp_path)
    assert kept.judgement.verdict == "pass"
