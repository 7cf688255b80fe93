"""A filter that can never match is bad input."""

import json

import pytest

from simoom.errors import BadInput
from simoom.scenario.reader import read_scenario
from support.scenario_files import refusal, save


def spec(job, group, task):
    return f'job "{job}" {{\n group "{group}" {{\n task "{task}" {{ driver = "raw_exec" }}\n}}\n}}'


SPECS = {
    "web": spec("web", "app", "server"),
    "next": spec("web", "front", "proxy"),
    "db": spec("db", "store", "pg"),
    "idle": spec("idle", "spare", "nap"),
}


def text(*steps):
    """The steps start on line 11."""
    jobs = "".join(f"  {label}: {{spec: {json.dumps(hcl)}}}\n" for label, hcl in SPECS.items())
    first = ("submit: web", "submit: next", "submit: db", "wait: {runs: {job: db}, as: pg}")
    return f"jobs:\n{jobs}steps:\n" + "".join(f"  - {step}\n" for step in (*first, *steps))


@pytest.mark.parametrize("keyword", ["wait", "expect", "never"])
@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("runs: {job: web, group: store}", "group 'store' does not go with job 'web'"),
        ("runs: {group: app, task: pg}", "task 'pg' does not go with group 'app'"),
        ("runs: {group: app, task: proxy}", "task 'proxy' does not go with group 'app'"),
        ("allocs: {job: db, name: 'web.app[0]'}", "name 'web.app[0]' does not go with job 'db'"),
        ("allocs: {name: 'web.app[00]'}", "no alloc is called 'web.app[00]'"),
        ("allocs: {job: web, alloc: pg}", "alloc 'pg' does not go with job 'web'"),
        ("allocs: {replaces: pg, group: app}", "group 'app' does not go with replaces 'pg'"),
        ("allocs: {alloc: pg, replaces: pg}", "no alloc replaces itself"),
        ("runs: {job: idle}", "no step submits job 'idle'"),
        ("evals: {job: idle}", "no step submits job 'idle'"),
        ("runs: {task: nap}", "no step submits a job with task 'nap'"),
        ("runs: {alive: true, exit_code: 0}", "a run that is alive has no `exit_code`"),
        ("runs: {exit_code: 256}", "from 0 to 255"),
        ("tasks: {exit_code: -2}", "from -1 to 255"),
        ("tasks: {job: web, task: pg}", "task 'pg' does not go with job 'web'"),
        ("tasks: {event: Restartng}", "Restarting"),
        ("runs: {found_mark: false}", "a job with `ephemeral_disk` in its `keep`"),
        ("services: {}", "a job with `service` in its `keep`"),
        ("services: {job: web}", "a job with `service` in its `keep`"),
        ("services: {name: front}", "no step submits a job with name 'front'"),
        ("jobs: {job: web, child: true}", "a job with `periodic` or `parameterized`"),
        ("evals: {triggered_by: register}", "Did you mean 'job-register'?"),
        ("evals: {triggered_by: xyzzy}", "no trigger is called 'xyzzy'"),
        ("nodes: {node: server-1, status: down}", "it has only `agent` and `leader`, not `status`"),
        ("allocs: {alloc: pg}, min: 2", "`alloc` names 1, so 2 can never match"),
        ("jobs: {job: [web, db]}, count: 3", "`job` names 2, so 3 can never match"),
        ("nodes: {node: client-1}, min: 2", "`node` names 1, so 2 can never match"),
        ("nodes: {status: down}, min: 3", "2 can match at most, so 3 can never match"),
        ("nodes: {}, count: 3", "2 can match at most, so 3 can never match"),
        ("nodes: {status: down}, max: 2", "`max: 2` always holds"),
        ("nodes: {node: client-1, status: down}, max: 1", "`max: 1` always holds"),
        ("nodes: {leader: true}, max: 1", "`max: 1` always holds"),
    ],
)
def test_it_is_refused_with_its_line_and_cause(tmp_path, keyword, query, cause):
    said = refusal(tmp_path, text(f"{keyword}: {{{query}}}"))
    assert said.startswith("11: ")
    assert cause in said


def test_a_repeat_of_no_times_submits_nothing(tmp_path):
    steps = ("never: {runs: {job: idle}}", "repeat: {times: 0, steps: [submit: idle]}")
    assert "no step submits job 'idle'" in refusal(tmp_path, text(*steps))


@pytest.mark.parametrize(
    "steps",
    [
        ["never: {runs: {job: idle}}", "together: [[repeat: {times: 1, steps: [submit: idle]}]]"],
        ["never: {runs: {job: web, group: front}}"],  # Another version of the same job.
        ["never: {runs: {job: [web, db], group: store}}"],
        ["never: {allocs: {name: 'web.app[7]'}}"],  # A faulty scheduler may place it.
        ["never: {runs: {alive: [true, false], exit_code: 1}}"],
        ["never: {nodes: {node: [server-1, client-1], status: down}}"],
        ["never: {evals: {triggered_by: preemption}}"],
        ["never: {nodes: {status: down}, min: 3}", "add_client: extra"],
        ["expect: {nodes: {status: down}, max: 1}", "expect: {nodes: {}, count: 2}"],
        ["never: {runs: {alloc: pg}, min: 2}", "never: {jobs: {job: [web, db]}, min: 2}"],
        ["wait: {runs: {job: web}, as: pg}", "never: {runs: {alloc: pg, task: server}}"],
    ],
)
def test_one_that_could_match_is_read(tmp_path, steps):
    assert len(read_scenario(save(tmp_path, text(*steps))).steps) == 4 + len(steps)


def test_python_calls_are_refused_alike(cluster):
    web, _ = cluster.submit(SPECS["web"]), cluster.submit(SPECS["db"])
    [pg] = cluster.runs(task="pg")

    with pytest.raises(BadInput, match="group 'store' does not go with job 'web'"):
        cluster.never(runs={"job": web, "group": "store"})
    with pytest.raises(BadInput, match="does not go with job 'web'"):
        cluster.allocs(job=web, alloc=pg)
    with pytest.raises(BadInput, match="no trigger is called 'register'"):
        cluster.evals(triggered_by="register")
    assert cluster.expect(runs={"job": web, "group": "app"})


def test_a_pool_that_no_client_is_in_is_refused_with_the_jobs_line(tmp_path):
    hcl = json.dumps(SPECS["web"].replace("{", '{\n node_pool = "nope"', 1))
    scenario = f"cluster: {{clients: {{a: {{}}}}}}\njobs:\n  web: {{spec: {hcl}}}\nsteps: [settle]"
    assert refusal(tmp_path, scenario).startswith("3: job 'web': no client is in the node pool")
