"""Steps, settling and closing, in a cluster of three servers."""

import asyncio

import pytest

from simoom.history.records import (
    Answered,
    Asked,
    ClockShifted,
    DiskChanged,
    End,
    JobChanged,
    LeaderChanged,
    Remark,
    ServerHolds,
)
from simoom.targets.interface import ApiReply, NotSent
from simoom.targets.sim.api import SimApi
from support.scenarios import play, seconds_taken

SERVERS = ["server-1", "server-2", "server-3"]
NO_QUORUM = ("kill_agent: server-1", "pause: server-2")


@pytest.fixture
def run(tmp_path):
    def run(*steps, cluster="{servers: 3}", **parts):
        return play(tmp_path, "".join(f"- {step}\n" for step in steps), cluster=cluster, **parts)

    return run


def leaders(result):
    return [change.leader for change in result.history.of(LeaderChanged) if change.leader]


def options(result, keyword):
    return [
        step.started.options for step in result.history.steps if step.started.keyword == keyword
    ]


def answers(result):
    sure = (answer for answer in result.history.of(Answered) if not answer.in_doubt)
    accepted = {answer.write: answer.accepted for answer in sure}
    return [accepted.get(asked.write) for asked in result.history.of(Asked)]


def spoil_first_write(monkeypatch, failure, *, takes_effect):
    real_request, writes = SimApi.request, []

    async def request(api, method, *rest):
        if method == "GET":
            return await real_request(api, method, *rest)
        writes.append(rest)
        if takes_effect or len(writes) > 1:
            reply = await real_request(api, method, *rest)
        if len(writes) > 1:
            return reply
        if isinstance(failure, Exception):
            raise failure
        return ApiReply(500, failure.encode())

    monkeypatch.setattr(SimApi, "request", request)
    return writes


def test_leader_means_whoever_leads_once_the_election_is_over(run):
    result = run("partition: leader", "pause: leader")

    named = [options(result, keyword)[0]["node"] for keyword in ("partition", "pause")]
    assert named == leaders(result)[:2]
    assert named[0] != named[1]


def test_follower_is_the_lowest_that_is_up_and_lists_are_resolved_too(run):
    result = run("kill_agent: follower", "partition: {node: client-1, from: [leader, follower]}")

    [leader] = leaders(result)
    first, second = (name for name in SERVERS if name != leader)
    assert options(result, "kill_agent")[0]["node"] == first
    assert options(result, "partition")[0]["from"] == [leader, second]


@pytest.mark.parametrize("step", ["pause: leader", "pause: follower", "submit: web"])
def test_without_a_quorum_a_step_that_needs_a_leader_says_so_at_once(run, step):
    result = run(*NO_QUORUM, step)

    assert result.judgement.verdict == "inconclusive"
    states = "server-1 is down, server-2 is paused, server-3 is up"
    assert f"no quorum to elect one: {states}" in result.judgement.reason
    assert result.history.steps[2].ended.at == result.history.steps[1].ended.at


def test_a_lone_server_is_the_leader_while_it_runs(run):
    result = run("restart_agent: leader", "pause: leader", "resume: leader", cluster="{}")

    assert options(result, "pause")[0]["node"] == "server-1"
    assert "the server is paused" in result.judgement.reason


def test_a_step_for_a_client_is_not_aimed_at_a_server_that_a_label_holds(run):
    down = "wait: {nodes: {node: [server-1, client-1], agent: down}, as: first}"
    result = run("kill_agent: server-1", down, "drain: first.node")

    assert "first.node is server-1, and this step is for a client" in result.judgement.reason


def test_a_label_keeps_the_machine_after_it_has_ceased_to_lead(run):
    result = run(
        "wait: {nodes: {leader: true}, as: old}",
        "kill_agent: old.node",
        "submit: web",
        "start_agent: old.node",
    )

    assert options(result, "start_agent")[0]["node"] == leaders(result)[0]
    assert result.judgement.verdict == "pass"


def test_claims_are_decided_while_there_is_no_quorum(run):
    holds = "expect: {allocs: {job: web, status: running}, for: 1m}"
    result = run("submit: web", *NO_QUORUM, holds, "expect: {jobs: {status: dead}, within: 5s}")

    assert [step.ended.outcome for step in result.history.steps[3:5]] == ["done", "failed"]
    assert result.judgement.verdict == "violation"


@pytest.mark.parametrize("via", ["follower", "leader"])
def test_a_write_goes_to_the_server_that_the_step_names(run, monkeypatch, via):
    real_request, written_to = SimApi.request, []

    def request(api, method, *rest):
        written_to.extend([api._machine.name] * (method != "GET"))
        return real_request(api, method, *rest)

    monkeypatch.setattr(SimApi, "request", request)
    result = run(f"submit: {{job: web, via: {via}}}", f"gc: {via}")

    assert written_to == [options(result, "submit")[0]["via"]] * 2
    assert (written_to[0] == leaders(result)[0]) == (via == "leader")
    assert result.judgement.verdict == "pass"


def test_a_write_via_a_deposed_leader_is_refused_and_the_steps_go_on(run):
    result = run(
        "wait: {nodes: {leader: true}, as: old}",
        "partition: old.node",
        "sleep: 10s",
        "submit: {job: web, via: old.node}",
        "expect: {jobs: {job: web}, count: 0, for: 5s}",
    )

    assert answers(result) == [False]
    assert result.judgement.verdict == "pass"


@pytest.mark.parametrize("takes_effect", [True, False])
@pytest.mark.parametrize(
    "failure",
    [
        ConnectionResetError("it broke"),
        "rpc error: leadership lost while committing log",
        "rpc error: i/o deadline reached",
        "rpc error: no reply from server-1",
    ],
)
def test_a_write_that_may_have_happened_is_not_sent_again(run, monkeypatch, failure, takes_effect):
    writes = spoil_first_write(monkeypatch, failure, takes_effect=takes_effect)
    result = run("submit: web", "expect: {runs: {job: web, alive: true}}")

    assert (len(writes), answers(result)) == (1, [None])
    assert "may or may not have happened" in result.history.of(Remark)[0].message
    assert bool(result.history.of(JobChanged)) == takes_effect
    assert result.judgement.verdict == ("pass" if takes_effect else "inconclusive")


@pytest.mark.parametrize("failure", [NotSent("nothing listens"), "rpc error: No cluster leader"])
def test_a_write_that_reached_no_leader_is_asked_anew(run, monkeypatch, failure):
    spoil_first_write(monkeypatch, failure, takes_effect=False)
    result = run("submit: web")

    assert answers(result) == [False, True]
    assert result.judgement.verdict == "pass"


@pytest.mark.parametrize(
    "words", ["group is empty", "1 error occurred: * Only one task may be marked as leader"]
)
def test_a_job_that_the_leader_rejects_ends_the_steps(run, monkeypatch, words):
    spoil_first_write(monkeypatch, words, takes_effect=False)
    result = run("submit: web")

    assert result.judgement.verdict == "inconclusive"
    assert words in result.judgement.reason


def test_settling_outlasts_the_ttl_that_a_new_leader_gives(run):
    calm, upset = run("settle"), run("kill_agent: leader", "settle")

    elected = upset.history.of(LeaderChanged)[-1]
    assert upset.history.steps[1].ended.at >= elected.at + 30 + 2
    assert seconds_taken(calm, "settle") < 6


def test_closing_puts_everything_right_and_asks_every_server(run):
    result = run(
        "submit: web",
        "shift_clock: {node: server-3, by: 1h}",
        "fill_disk: client-2",
        "power_off: server-1",
        "pause: server-2",
    )

    history = result.history
    assert (history.of(ClockShifted)[-1].offset, history.of(DiskChanged)[-1].full) == (0, False)
    last_round = history.of(ServerHolds)[-3:]
    assert [(held.node, held.leader) for held in last_round] == [
        (name, leaders(result)[-1]) for name in SERVERS
    ]
    version = history.of(JobChanged)[-1]
    assert [held.jobs for held in last_round] == [{"web": f"running@{version.index}"}] * 3
    assert history.of(End)[0].settled
    assert result.judgement.verdict == "pass"


def test_each_time_that_the_record_is_drawn_out_brings_another_round(run):
    result = run("submit: web", "never: {runs: {job: web, alive: true}, for: 1m}")

    rounds = [held.round for held in result.history.of(ServerHolds)]
    assert rounds[:6] == [1, 1, 1, 2, 2, 2]


def test_a_server_that_never_says_what_it_holds_does_not_hold_up_the_end(run, monkeypatch):
    real_request = SimApi.request

    async def request(api, method, path, query=None, *rest):
        if api._machine.name == "server-2" and query and "stale" in query:
            await asyncio.Event().wait()
        return await real_request(api, method, path, query, *rest)

    monkeypatch.setattr(SimApi, "request", request)
    result = run("submit: web")

    assert [held.answered for held in result.history.of(ServerHolds)[:3]] == [True, False, True]
    assert result.history.of(End)
