"""What a target cannot do, or would silently ignore, is `unsupported` by name."""

import json

import pytest

from simoom.cluster import Cluster
from simoom.engine.result import RunOptions
from simoom.engine.runner import run_scenario
from simoom.engine.session import Session
from simoom.engine.step_runner import StepsEnded
from simoom.engine.support import Support
from simoom.errors import Unsupported
from simoom.history.records import ClusterShape
from simoom.recorder.policies import policy_as_sent
from simoom.scenario.model import Scenario
from simoom.scenario.reader import read_scenario
from simoom.scenario.writer import write_scenario
from simoom.targets.interface import TargetSetup
from simoom.targets.names import open_target


def job(name="web", in_job="", in_group="", in_task=""):
    task = f'task "server" {{\ndriver = "raw_exec"\n{in_task}\n}}'
    return f'job "{name}" {{\n{in_job}\ngroup "app" {{\n{in_group}\n{task}\n}}\n}}'


@pytest.fixture
def scenario(tmp_path):
    def read(jobs, steps=None, **cluster):
        path = tmp_path / "story.chaos.yaml"
        entries = {label: {"spec": spec} for label, spec in jobs.items()}
        steps = steps or [{"submit": label} for label in jobs]
        path.write_text(json.dumps({"cluster": cluster, "jobs": entries, "steps": steps}))
        return read_scenario(path)

    return read


def lack(scenario, target="sim"):
    """None if the target can run it. No cluster starts."""
    opened = open_target(target, TargetSetup(shape=ClusterShape(), seed=0, defects=(), record=id))
    try:
        Support(scenario, scenario.jobs, opened).require_scenario()
    except Unsupported as error:
        return str(error)
    finally:
        opened.close()
    return None


def in_python(tmp_path, *specs):
    """How a Python test that submits these on `sim` ends, or None if it goes on."""
    with Session(Scenario(name="test"), RunOptions()) as session:
        session.start()
        cluster = Cluster(session, tmp_path, session.perform)
        try:
            for spec in specs:
                cluster.submit(spec)
        except StepsEnded as ended:
            return f"{ended.outcome}: {ended}"
    return None


def test_all_that_is_lacking_is_named_before_any_step_and_no_value_is(scenario):
    story = scenario(
        {"web": job()},
        clients={"old": {"release": "1.9.7"}},
        server_config="server { num_schedulers = 1 }",
        client_config='client { meta { token = "swordfish" } }',
    )
    result = run_scenario(story, RunOptions())

    assert (result.judgement.verdict, result.history.steps) == ("unsupported", [])
    assert result.judgement.reason == (
        "sim lacks releases (the release of old); "
        "agent settings (server.num_schedulers, client.meta). Use nomad:VERSION"
    )
    assert lack(story, "nomad:1.9.7") is None


def test_a_config_that_sets_nothing_needs_nothing(scenario):
    assert lack(scenario({"web": job()}, client_config="# Later.\nclient {}")) is None


def test_a_steps_option_is_named_with_the_targets_that_have_it(scenario):
    crash = {"kill_agent": {"node": "client-1", "at": "after-task-exit"}}
    story = scenario({"web": job()}, [crash])

    assert lack(story, "nomad:1.11.3").endswith("(kill_agent with `at`). Use sim or docker")


def test_the_reference_obeys_a_config_that_only_says_which_jobs_may_evict(scenario):
    setting = "default_scheduler_config {\npreemption_config { batch_scheduler_enabled = true }\n}"
    alone, with_more = f"server {{\n{setting}\n}}", f"server {{\n{setting}\nnum_schedulers = 1\n}}"

    assert lack(scenario({"web": job()}, server_config=alone)) is None
    assert "agent settings" in lack(scenario({"web": job()}, server_config=with_more))


ON_RACK = 'constraint {{\nattribute = "${{meta.rack}}"\nvalue = "{}"\n}}'


@pytest.mark.parametrize(
    ("before", "after", "named"),
    [
        ('node_pool = "one"', 'node_pool = "two"', "job web: the node_pool setting"),
        ("", 'node_pool = "two"', "job web: the node_pool setting"),
        ('node_pool = "one"', "", "job web: the node_pool setting"),
        ('datacenters = ["east"]', 'datacenters = ["west"]', "job web: datacenters"),
        ("priority = 150", "priority = 200", "job web: the priority"),
        ('region = "one"', 'region = "two"', "job web: the region setting"),
        (ON_RACK.format("one"), ON_RACK.format("two"), "job web: the constraint on ${meta.rack}"),
    ],
    ids=range(7),
)
def test_an_update_of_nothing_is_unsupported_everywhere(scenario, tmp_path, before, after, named):
    specs = {"before": job(in_job=before), "after": job(in_job=after)}
    story = scenario(specs)
    saved = tmp_path / "saved.chaos.yaml"
    saved.write_text(write_scenario(story))

    reason = lack(story)
    assert f"they differ only in what is set aside: {named}" in reason
    assert "two" not in reason
    assert lack(story, "nomad:1.11.3") == lack(read_scenario(saved)) == reason
    assert named in in_python(tmp_path, *specs.values())


@pytest.mark.parametrize(
    "steps",
    [
        [{"submit": "one"}, {"submit": "one"}, {"submit": "same"}],
        [{"submit": "one"}, {"submit": {"job": "two", "count": 2}}],
        [{"submit": "one"}, {"stop_job": "one"}, {"submit": "two"}],
    ],
    ids=["the same again", "something changes", "no update"],
)
def test_other_submissions_of_such_jobs_run(scenario, steps):
    one, two = job(in_job='node_pool = "one"'), job(in_job='node_pool = "two"')
    story = scenario({"one": one, "two": two, "same": one}, steps)

    assert run_scenario(story, RunOptions()).judgement.verdict == "pass"


def test_a_job_without_a_priority_asks_for_the_servers_default(scenario):
    setup = TargetSetup(
        shape=ClusterShape(),
        seed=0,
        defects=(),
        record=id,
        server_config="server { job_default_priority = 70 }",
    )
    target = open_target("nomad:1.11.3", setup)
    target.close()
    jobs = scenario({"plain": job(), "own": job(in_job="priority = 20")}).jobs.values()

    usual = target.settings.default_priority
    assert [policy_as_sent(j.job, target.spellings, usual).priority for j in jobs] == [70, 20]


@pytest.mark.parametrize(
    ("cluster", "steps", "able", "unable", "named"),
    [
        (
            {},
            [{"cordon": {"node": "client-1", "via": "client-2"}}],
            "nomad:1.11.3",
            "sim",
            "forwarding clients (via client-2)",
        ),
        ({"servers": 3}, [], "sim", "docker", "several servers (servers: 3)"),
        (
            {"clients": {"old": {"release": "1.9.7"}}},
            [],
            "nomad:1.11.3",
            "sim",
            "releases (the release of old)",
        ),
        (
            {"clients": {"win": {"attributes": {"kernel.name": "windows"}}}},
            [],
            "sim",
            "nomad:1.11.3",
            "made-up attributes (the attributes of win)",
        ),
        (
            {"clients": {"a": {}}},
            [{"add_client": {"name": "b", "drivers": ["java"]}}],
            "sim",
            "docker",
            "made-up attributes (the drivers of b)",
        ),
        (
            {"clients": {"a": {}}},
            [{"add_client": {"name": "b", "release": "1.9.7"}}],
            "nomad:1.11.3",
            "sim",
            "releases (the release of b)",
        ),
        (
            {"clients": {"a": {}}},
            [{"stop_agent": "a"}, {"start_agent": {"node": "a", "set": {"drivers": ["java"]}}}],
            "sim",
            "nomad:1.11.3",
            "made-up attributes",
        ),
    ],
)
def test_what_the_machines_need_is_named_before_any_starts(
    scenario, cluster, steps, able, unable, named
):
    story = scenario({"web": job()}, [*steps, {"submit": "web"}], **cluster)

    assert lack(story, able) is None
    assert f"lacks {named}" in lack(story, unable)
