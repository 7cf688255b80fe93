from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from simoom.catalog import catalog
from simoom.scenario.reader import read_scenario
from simoom.scenario.registry import STEPS
from simoom.scenario.steps import Query, Sleep, Wait
from simoom.scenario.walk import walk
from simoom.scenario.writer import step_text, write_scenario
from support.scenario_files import read, read_back, save

EVERY_STEP = [
    "submit: web",
    "submit: {job: web, count: 2, wait: false, within: 1m30s}",
    "wait: {runs: {job: web, alive: true}, as: first}",
    'expect: {allocs: {name: "web.app[0]", status: [lost, failed]}, count: 0, for: 500ms}',
    "expect: {evals: {}, max: 3}",
    "expect: {evals: {}, min: 1, max: 3}",
    "never: {runs: {alloc: first}, min: 2}",
    "stop_job: {job: web, purge: true}",
    "promote: web",
    "evaluate: web",
    "stop_alloc: first",
    "drain: {node: first.node, force: true}",
    "cordon: client-1",
    "uncordon: client-1",
    "gc: server-1",
    "scale: {job: web, group: app, count: 0}",
    "revert: {job: web, version: 0}",
    "pause_deployment: web",
    "resume_deployment: web",
    "fail_deployment: web",
    "restart_alloc: {alloc: first, task: server}",
    "save_snapshot: early",
    "restore_snapshot: early",
    'api: "/v1/allocation/${first}"',
    'api: {path: "/v1/system/gc", method: PUT, body: {}, node: leader, status: 200}',
    "add_client: extra",
    "remove_client: extra",
    "partition: {node: client-1, mode: drop, direction: out}",
    "latency: {node: client-1, delay: 200ms, jitter: 50ms}",
    "throttle: {node: client-1, rate: 8}",
    "reset_connections: client-1",
    "heal",
    "kill_agent: {node: client-1, at: after-task-start, skip: 1}",
    "stop_agent: client-1",
    "start_agent: {node: client-1, defects: []}",
    "start_agent: {node: client-1, release: 1.11.3}",
    "restart_agent: server-1",
    "pause: client-1",
    "resume: client-1",
    "kill_task: first",
    "kill_executor: first",
    "power_off: client-1",
    "power_on: client-1",
    "reboot: {node: client-1, down_for: 1h}",
    "save_state: client-1",
    "corrupt_state: {node: client-1, how: flip-bit}",
    "wipe: {node: client-1, what: data-dir}",
    "shift_clock: {node: leader, by: -1h30m}",
    "fill_disk: client-1",
    "free_disk: client-1",
    "partition: {node: client-1, from: [server-1], only: rpc}",
    "partition: {node: leader, from: [client-1, client-2], opened_by: peer}",
    "cordon: {node: client-1, via: leader}",
    "add_client: {name: big, cpu: 8000, reserved: {cpu: 100}}",
    "start_agent: {node: client-1, set: {memory: 512}}",
    "wait: {nodes: {leader: true}, as: old}",
    "heal: {node: old.node, from: [client-1]}",
    "sleep: 5s",
    "settle: {within: 10m}",
    "together: [heal, [{sleep: 1s}, {together: [settle, heal]}]]",
    "repeat: {times: 2, steps: [{repeat: {times: 3, steps: [heal]}}, settle]}",
]


def test_each_step_is_told_as_a_user_would_write_it(tmp_path):
    steps = read(tmp_path, *EVERY_STEP).steps
    assert {step.keyword for step in walk(steps)} == set(STEPS) - {"dispatch", "launch"}
    assert [step_text(step) for step in steps] == EVERY_STEP


def test_every_step_and_setting_reads_back(tmp_path):
    scenario = read(
        tmp_path,
        *EVERY_STEP,
        "submit: {job: web, env: {A: one, B: 2}}",
        "submit: {job: web, env: {A: other, B: 2}}",
        more="""\
        cluster:
          clients: 3
          heartbeat: 1500ms
          server_config: |
            server {
              num_schedulers = 1
            }
        skip_checks: {no-crashes: "it is meant to: see #4"}
        """,
    )
    assert read_back(scenario, tmp_path) == scenario


@pytest.mark.parametrize("name", catalog())
def test_each_catalogue_entry_reads_back(tmp_path, name):
    scenario = read_scenario(catalog()[name])
    assert read_back(scenario, tmp_path) == scenario


def test_nested_steps_get_a_line_each(tmp_path):
    scenario = read(tmp_path, "repeat: {times: 2, steps: [together: [heal, [sleep: 1s, settle]]]}")
    assert write_scenario(scenario).endswith(
        "steps:\n"
        "  - repeat:\n"
        "      times: 2\n"
        "      steps:\n"
        "        - together:\n"
        "            - heal\n"
        "            - - sleep: 1s\n"
        "              - settle\n"
    )


texts = st.text(st.characters(codec="utf-8", exclude_characters="\0"), min_size=1) | st.text(
    " \n\t:#-,[]{}'\"\\&*!|>%@`a1.e\x85\u2028\ufeff", min_size=1
)


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(text=texts, nanoseconds=st.integers(0, 9 * 10**18))
def test_any_text_and_duration_read_back(tmp_path_factory, text, nanoseconds):
    folder = tmp_path_factory.getbasetemp()
    empty = read_scenario(save(folder, "{jobs: {}, steps: [settle]}"))
    steps = (Wait(Query("runs"), label=text.replace(".", "_")), Sleep(round(nanoseconds / 1e9, 9)))
    scenario = replace(empty, title=text.strip(), steps=steps)
    assert read_back(scenario, folder) == scenario
    assert "\n" not in step_text(steps[0])
