"""The recorder, behind an event stream that misbehaves in the ways that Nomad's can."""

import contextlib
import json

import pytest

from simoom.engine import session
from simoom.history.records import AllocChanged, EvalChanged, Gap, Removed
from simoom.targets.sim.api import SimApi
from support.scenarios import play

STEPS = """
    - submit: web
    - wait: {runs: {job: web, alive: true}, as: first}
    - stop_job: {job: web}
    - settle
"""


@pytest.fixture
def tamper(monkeypatch):
    """Takes a function from one line of the stream to the lines that arrive instead."""

    def install(rewrite):
        class Tampered:
            def __init__(self, api):
                self.request, self._stream = api.request, api.stream

            @contextlib.asynccontextmanager
            async def stream(self, path, query):
                async with self._stream(path, query) as lines:
                    yield (new async for line in lines for new in rewrite(line))

        def open_tampered(name, setup):
            target = real_open(name, setup)
            real_api = target.api
            target.api = lambda machine: Tampered(real_api(machine))
            return target

        real_open = session.open_target
        monkeypatch.setattr(session, "open_target", open_tampered)

    return install


def without_versions(line):
    """As Nomad publishes an alloc."""
    batch = json.loads(line)
    for event in batch.get("Events", ()):
        event["Payload"].get("Allocation", {}).pop("JobCreateIndex", None)
    return json.dumps(batch).encode()


def statuses(result):
    return [(change.desired, change.status) for change in result.history.of(AllocChanged)]


def test_repeated_events_are_recorded_once(tmp_path, tamper):
    clean = play(tmp_path, STEPS)
    seen = []

    def repeat_everything(line):
        seen.append(line)
        return list(seen)

    tamper(repeat_everything)
    result = play(tmp_path, STEPS)

    assert statuses(result) == statuses(clean)
    assert result.judgement.verdict == "pass"


def test_an_event_that_was_silently_skipped_is_a_gap_and_no_pass(tmp_path, tamper):
    tamper(lambda line: [] if b'"ClientStatus":"complete"' in line else [line])
    result = play(tmp_path, STEPS)

    [gap] = result.history.of(Gap)
    assert (gap.of, gap.jobs) == ("server", ("web",))
    assert statuses(result)[-1] == ("stop", "complete")
    assert result.judgement.verdict == "inconclusive"


def test_a_broken_stream_that_resumes_in_full_leaves_no_gap(tmp_path, tamper):
    breaks = []

    def break_once(line):
        if b'"DesiredStatus":"stop"' in line and not breaks:
            breaks.append(line)
            raise ConnectionError("cut off")
        return [line]

    tamper(break_once)
    result = play(tmp_path, STEPS)

    assert breaks
    assert not result.history.of(Gap)
    assert result.judgement.verdict == "pass"


def test_a_write_that_a_replay_skips_is_a_gap_though_the_lists_agree(tmp_path, tamper):
    breaks = []

    def lose_the_birth_of_an_eval(line):
        if b'"Stop":true' in line and not breaks:
            breaks.append(line)
            raise ConnectionError("cut off")
        return [] if line in breaks else [line]

    tamper(lose_the_birth_of_an_eval)
    history = play(tmp_path, STEPS).history

    gap = history.of(Gap)[0]
    first_of_the_eval = next(c for c in history.of(EvalChanged) if "dereg" in c.triggered_by)
    assert gap.jobs == ("web",)
    assert history.records.index(gap) < history.records.index(first_of_the_eval)


@pytest.mark.parametrize("fault", ["restart_agent", "reboot"])
def test_the_record_goes_on_after_the_server_restarts(tmp_path, fault):
    steps = f"""
        - submit: web
        - {fault}: server-1
        - stop_job: {{job: web, purge: true}}
        - expect: {{jobs: {{job: web}}, count: 0}}
        - expect: {{allocs: {{job: web, status: complete}}}}
    """
    assert play(tmp_path, steps).judgement.verdict == "pass"


def test_an_eval_that_comes_untouched_with_a_purge_is_not_taken_as_gone(tmp_path, tamper):
    """Nomad 1.9.7 publishes a purged job's delayed eval so, and goes on listing it."""
    evals = []

    def add_an_eval_to_the_purge(line):
        batch = json.loads(line)
        events = batch.get("Events", [])
        evals.extend(e for e in events if "Evaluation" in e["Payload"] and not evals[1:])
        if any(e["Type"] == "JobDeregistered" for e in events):
            events.append({**evals[-1], "Type": "JobDeregistered"})
        return [json.dumps(batch).encode()]

    tamper(add_an_eval_to_the_purge)
    steps = ["submit: web", "stop_job: {job: web, purge: true}", "restart_agent: server-1"]
    result = play(tmp_path, "".join(f"\n    - {step}" for step in steps))

    assert [removal.kind for removal in result.history.of(Removed)] == ["job"]
    assert result.judgement.verdict == "pass"


def test_an_update_in_place_raises_the_allocs_version(tmp_path, cluster):
    def job(attempts):
        restart = f"restart {{ attempts = {attempts} }}"
        return f'job "web" {{\ngroup "app" {{\n{restart}\ntask "t" {{ driver = "exec" }}\n}}\n}}'

    web = cluster.submit(job(attempts=1))
    [before] = cluster.allocs(job=web)
    cluster.submit(job(attempts=2))
    [after] = cluster.allocs(job=web)

    assert (after.alloc, before.version, after.version) == (before.alloc, 0, 1)


def test_a_write_whose_translation_the_servers_end_cut_short_is_recorded_later(tmp_path, tamper):
    tamper(lambda line: [without_versions(line)])
    steps = """
        - submit: {job: web, count: 3}
        - submit: {job: web, count: 4, wait: false}
        - restart_agent: server-1
    """
    result = play(tmp_path, steps)

    [gap] = result.history.of(Gap)
    updated = {a.name for a in result.history.of(AllocChanged) if a.version and a.at <= gap.at}
    assert len(updated) == 4


@pytest.mark.parametrize("fault", ["power_off", "stop_agent"])
def test_the_recorder_lets_go_of_a_server_that_is_down(tmp_path, monkeypatch, fault):
    asked = []

    def note(api, method, path, *rest):
        asked.append(path)
        return real_request(api, method, path, *rest)

    real_request = SimApi.request
    monkeypatch.setattr(SimApi, "request", note)
    result = play(tmp_path, f"- submit: web\n- {fault}: server-1\n- sleep: 1m")

    assert result.judgement.verdict == "pass"
    assert asked.count("/v1/status/leader") < 10
