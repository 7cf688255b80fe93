from datetime import timedelta

import pytest

from simoom.errors import BadInput
from simoom.history.records import ClusterShape
from simoom.scenario.scope import Scope
from simoom.scenario.step_reader import read_step
from simoom.scenario.steps import (
    Drain,
    Expect,
    Never,
    Query,
    Repeat,
    Settle,
    Sleep,
    Submit,
    Together,
    Wait,
)
from simoom.scenario.walk import all_clients, walk
from simoom_faults.agent import StartAgent
from simoom_faults.network import Heal, Latency, Partition
from support.scenario_files import read, refusal, scenario_text

BIND = "wait: {runs: {}, as: first}"


@pytest.mark.parametrize(
    ("written", "step"),
    [
        ("settle", Settle()),
        ("settle:", Settle()),
        ("heal", Heal()),
        ("heal: client-1", Heal("client-1")),
        ("sleep: 1m30s", Sleep(90)),
        ("sleep: 2.5", Sleep(2.5)),
        ("submit: {job: web, count: 0, wait: false}", Submit("web", count=0, wait=False)),
        ("drain: {node: client-2, deadline: 500ms}", Drain("client-2", deadline=0.5)),
        ("partition: {node: server-1, mode: drop}", Partition("server-1", mode="drop")),
        ("latency: {node: client-1, delay: 1s}", Latency("client-1", 1)),
        ("start_agent: {node: client-1, defects: []}", StartAgent("client-1", defects=())),
        ("wait: {runs: }", Wait(Query("runs"))),
        ("wait: {runs: {}, count: 0}", Wait(Query("runs", {}, 0, 0))),
        ("wait: {runs: {}, max: 2}", Wait(Query("runs", {}, 0, 2))),
        ("wait: {runs: {}, min: 2}", Wait(Query("runs", {}, 2, None))),
        (
            "expect: {allocs: {status: [lost, failed]}, within: 5s, for: 1m, as: gone}",
            Expect(Query("allocs", {"status": ("lost", "failed")}), 5, 60, "gone"),
        ),
        ("never: {jobs: {job: web}, for: 2s}", Never(Query("jobs", {"job": ("web",)}), 2)),
        ("together: [heal, [settle, heal]]", Together(((Heal(),), (Settle(), Heal())))),
        ("repeat: {times: 3, steps: [heal]}", Repeat(3, (Heal(),))),
    ],
)
def test_a_step_reads_as_its_value(tmp_path, written, step):
    assert read(tmp_path, written, "submit: web").steps[0] == step


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        ("partiton: client-1", "no step is called 'partiton'. Did you mean 'partition'?"),
        ("SETTLE", "Did you mean 'settle'?"),
        ("xyzzy", "See `simoom list steps`."),
        ("sleep:5s", "Did you mean 'sleep: 5s'?"),
        ("[settle]", "a step must be a name"),
        ("{submit: web, count: 2}", "'count' stands beside 'submit'"),
        ("submit", "`submit` needs `job`"),
        ("submit: wbe", "no job is called 'wbe'. Did you mean 'web'?"),
        ("submit: {job: web, cuont: 2}", "no option 'cuont'. Did you mean 'count'?"),
        ("submit: {job: web, wait: no}", "must be true or false, not 'no'"),
        ("submit: {job: web, count: -1}", "must be a whole number from 0"),
        ("submit: {job: web, count: true}", "must be a whole number"),
        ("submit: {job: web, count: 1.5}", "must be a whole number"),
        (f"submit: {{job: web, count: {'9' * 5000}}}", "must be a whole number"),
        ("submit: {job: web, env: {A: [1]}}", "'A' must be text, not a list"),
        ("throttle: {node: client-1, rate: 0}", "must be a whole number from 1"),
        ("latency: client-1", "`latency` needs `delay`"),
        ("pause: client-3", "no node is called 'client-3'. Did you mean"),
        ("drain: server-1", "must be a client, not 'server-1'"),
        ("partition: {node: client-1, mode: stal}", "cannot be 'stal'. Did you mean 'stall'?"),
        ("start_agent: {node: client-1, defects: [pull-terminal]}", "'pull-terminal-allocs'?"),
        ("start_agent: {node: client-1, release: 1.10}", "'1.10' is neither a Nomad release"),
        ("sleep: 5 seconds", "must be a duration such as"),
        (f"sleep: {'1' * 900_000}x", "must be a duration such as"),
        ("sleep: -5s", "from 0s to 292 years"),
        ("sleep: .nan", "from 0s to 292 years"),
        ("sleep: .inf", "from 0s to 292 years"),
        ("sleep: 1e400", "from 0s to 292 years"),
        ("kill_task: first", "no label is called 'first'. An earlier step must bind it"),
        ("reboot: first.node", "no label is called 'first'"),
        ("add_client: Big_Box", "a hostname"),
        ("add_client: server-2", "that name is reserved"),
        ("wait: {count: 1}", "needs exactly one of runs, allocs"),
        ("wait: {runs: {}, allocs: {}}", "needs exactly one of"),
        ("wait: {runs: {status: running}}", "`runs` has no filter 'status'"),
        ("wait: {allocs: {status: runing}}", "Did you mean 'running'?"),
        ("wait: {allocs: {status: []}}", "an empty list, which nothing can match"),
        ("never: {runs: {task: sever}}", "no task is called 'sever'. Did you mean 'server'?"),
        ("never: {runs: {group: ap}}", "no group is called 'ap'"),
        ("never: {runs: {name: web.app}}", "Did you mean 'web.app[0]'?"),
        ("never: {evals: {triggered_by: node_update}}", "Did you mean 'node-update'?"),
        ("never: {runs: {}, within: 5s}", "`never` has no key 'within'"),
        ("wait: {runs: {}, count: 1, min: 1}", "but not both"),
        ("wait: {runs: {}, min: 3, max: 2}", "above `max`"),
        ("expect: {runs: {}, min: 0}", "always holds"),
        ("wait: {jobs: {}, as: it}", "needs `runs`, `allocs` or `nodes`"),
        ("wait: {runs: {}, max: 1, as: it}", "holds with none"),
        ("wait: {runs: {}, as: it.node}", "a name without dots"),
        ("wait: {runs: {alloc: it}, as: it}", "no label is called 'it'"),
        ("together: []", "at least one step"),
        ("repeat: {times: 2}", "`repeat` needs `steps`"),
        ("repeat: {times: 2, steps: []}", "at least one step"),
    ],
    ids=lambda text: text[:50],
)
def test_a_bad_step_is_refused_with_its_line_and_cause(tmp_path, written, cause):
    said = refusal(tmp_path, scenario_text("settle", written))
    assert said.startswith("11: ")
    assert cause in said


def test_a_label_names_an_alloc_and_its_node(tmp_path):
    assert read(tmp_path, BIND, "partition: first.node").steps[1] == Partition("first.node")
    assert "Did you mean 'first.node'?" in refusal(tmp_path, scenario_text(BIND, "pause: first"))
    assert "Did you mean 'first'?" in refusal(tmp_path, scenario_text(BIND, "kill_task: frist"))


def test_a_label_bound_inside_together_serves_its_own_list_and_what_follows(tmp_path):
    together = f"together: [[{BIND}, kill_task: first], settle]"
    assert len(list(walk(read(tmp_path, together, "kill_task: first").steps))) == 5


@pytest.mark.parametrize(
    ("steps", "cause"),
    [
        ([f"together: [{BIND}, kill_task: first]"], "no label is called 'first'"),
        ([f"together: [{BIND}, {BIND}]"], "two steps of this `together` bind 'first'"),
        (["together: [add_client: extra, pause: extra]"], "no node is called 'extra'"),
        ([f"repeat: {{times: 2, steps: [kill_task: first, {BIND}]}}"], "no label is called"),
        ([f"repeat: {{times: 0, steps: [{BIND}]}}", "kill_task: first"], "no label is called"),
        (["pause: extra", "add_client: extra"], "no node is called 'extra'"),
    ],
)
def test_a_name_that_may_not_exist_yet_is_refused(tmp_path, steps, cause):
    assert cause in refusal(tmp_path, scenario_text(*steps))


def test_an_added_client_can_be_named_afterwards(tmp_path):
    scenario = read(tmp_path, "together: [add_client: extra]", "pause: extra")
    assert all_clients(scenario) == ["client-1", "client-2", "extra"]


def test_env_values_are_masked_and_stay_distinct(tmp_path):
    submits = (f"submit: {{job: web, env: {{TOKEN: {token}}}}}" for token in ("hunter2", "hunter3"))
    first, second = read(tmp_path, *submits).steps
    assert "hunter" not in repr((first, second))
    assert first.env["TOKEN"] != second.env["TOKEN"]


class TestPythonValues:
    @pytest.fixture
    def scope(self):
        return Scope(ClusterShape(clients=1))

    def test_are_read_as_a_file_is(self, scope):
        assert read_step({"sleep": timedelta(minutes=1)}, scope) == Sleep(60)
        step = read_step({"together": [Heal(), [{"sleep": "1s"}, "settle"]]}, scope)
        assert step == Together(((Heal(),), (Sleep(1), Settle())))

    def test_are_refused_without_a_position(self, scope):
        with pytest.raises(BadInput, match=r"^no node is called 'client-2'"):
            read_step(Partition("client-2"), scope)
        with pytest.raises(BadInput, match="a set cannot be part"):
            read_step({"heal": {"client-1"}}, scope)

    def test_bind_their_label_only_if_they_are_accepted(self, scope):
        read_step({"wait": {"runs": {}, "as": "good"}}, scope)
        with pytest.raises(BadInput):
            read_step({"wait": {"jobs": {}, "as": "bad"}}, scope)
        assert scope.labels == {"good"}

    def test_cannot_hold_themselves(self, scope):
        endless = []
        endless.append({"together": endless})
        with pytest.raises(BadInput, match="nested more than 32 deep"):
            read_step(endless[0], scope)
