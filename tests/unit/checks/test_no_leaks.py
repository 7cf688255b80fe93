import pytest

from simoom.checks.built_in.no_leaks import no_leaks
from simoom.checks.findings import Undecided, Violated
from simoom.history.policy import Disconnect, TaskPolicy
from simoom.history.records import SERVER, AllocChanged
from support.histories import MAIN, Tale, verdict


def stopped_at_ten(**group):
    tale = Tale()
    tale.job(**group)
    alloc = tale.launch("client-1", [task.name for task in group.get("tasks", [MAIN])])
    tale.at(10).stop(alloc)
    return tale, alloc


@pytest.mark.parametrize(("ends_at", "leaks"), [(29.9, False), (30.1, True)])
def test_a_stopped_process_has_its_kill_timeout_and_the_grace(ends_at, leaks):
    tale, alloc = stopped_at_ten()
    tale.at(ends_at).end(alloc, "killed")
    assert tale.outcome(no_leaks) == verdict(leaks)


def test_a_leak_tells_its_story():
    tale, alloc = stopped_at_ten()
    [leak] = tale.findings(no_leaks, Violated)
    assert leak.message == "a process of web.app[0] runs on client-1 although its alloc is stopped"
    assert [at for at, _ in leak.story] == [0, 10, 30]
    assert (leak.at, leak.allocs) == (30, (alloc,))


@pytest.mark.parametrize(
    ("unwant", "why"),
    [
        (lambda tale, alloc: tale.says(alloc, "failed"), "failed"),
        (lambda tale, alloc: tale.stop(alloc, "lost"), "lost"),
        (lambda tale, alloc: tale.remove("alloc", alloc), "gone from the server"),
        (lambda tale, alloc: tale.remove("job", "web"), "part of a stopped job"),
        (lambda tale, alloc: tale.stop_job(), "part of a stopped job"),
    ],
)
def test_each_way_of_being_unwanted_counts(unwant, why):
    tale = Tale()
    tale.job()
    alloc = tale.launch("client-1")
    assert tale.outcome(no_leaks) == "nothing judged"
    unwant(tale.at(10), alloc)
    [message] = tale.violations(no_leaks)
    assert message.endswith(why)


def test_a_process_that_the_server_never_heard_of_is_a_leak():
    tale, _ = stopped_at_ten()
    tale.records = [record for record in tale.records if not isinstance(record, AllocChanged)]
    [message] = tale.violations(no_leaks)
    assert message.endswith("unknown to the server")


def test_a_sidecar_waits_for_the_leader_and_the_others():
    tasks = (
        TaskPolicy(name="lead", leader=True, kill_timeout=10),
        TaskPolicy(name="main", shutdown_delay=7),
        TaskPolicy(name="proxy", hook="prestart", sidecar=True),
    )
    tale, _ = stopped_at_ten(tasks=tasks, shutdown_delay=3)
    assert [leak.at for leak in tale.findings(no_leaks, Violated)] == [38, 50, 55]


def test_a_poststop_task_may_run_on_a_stopped_alloc():
    tale, alloc = stopped_at_ten(tasks=(MAIN, TaskPolicy(name="tidy", hook="poststop")))
    tale.end(alloc, "stopped")
    assert tale.outcome(no_leaks) == "held"


@pytest.mark.parametrize(
    "hinder",
    [
        lambda tale: tale.cut("client-1", direction="in"),
        lambda tale: tale.agent("client-1", "paused"),
        lambda tale: tale.agent("client-1", "down"),
        lambda tale: tale.agent(SERVER, "down"),
        lambda tale: tale.link("client-1", delay=5.0),
        lambda tale: tale.link("client-1", rate_kb_per_s=1),
    ],
)
def test_a_node_that_cannot_hear_of_the_stop_is_not_blamed(hinder):
    tale, _ = stopped_at_ten()
    hinder(tale.at(11))
    assert tale.outcome(no_leaks) == "held"


def test_a_slow_link_adds_five_round_trips():
    tale, _ = stopped_at_ten()
    tale.link("client-1", delay=0.4, jitter=0.1)
    assert [leak.at for leak in tale.findings(no_leaks, Violated)] == [35]


def test_short_moments_of_contact_do_not_add_up_to_a_grace():
    tale, _ = stopped_at_ten()
    for second in range(12, 200, 4):
        tale.at(second).cut("client-1")
        tale.at(second + 1).heal("client-1")
    assert [leak.at for leak in tale.findings(no_leaks, Violated)] == [197 + 1 + 20]


def test_a_reset_connection_starts_the_grace_again():
    tale, _ = stopped_at_ten()
    tale.at(25).fault("reset_connections", node="client-1")
    assert [round(leak.at) for leak in tale.findings(no_leaks, Violated)] == [45]


@pytest.mark.parametrize(("seen_back", "due"), [(101, 121), (125, 145), (500, 152)])
def test_the_grace_opens_when_the_node_is_back_or_has_had_time_to_back_off(seen_back, due):
    tale, _ = stopped_at_ten()
    tale.cut("client-1")
    tale.at(14).node("client-1", "down")
    tale.at(100).heal("client-1")
    tale.at(seen_back).node("client-1", "ready")
    assert [leak.at for leak in tale.findings(no_leaks, Violated)] == [due]


def test_slack_is_given_to_the_accused():
    tale, alloc = stopped_at_ten()
    tale.at(31, slack=2).end(alloc, "killed")
    assert tale.outcome(no_leaks) == "held"


def test_an_open_grace_asks_for_more_record():
    tale, _ = stopped_at_ten()
    assert [open.until for open in tale.findings(no_leaks, Undecided, until=12)] == [30]


def test_a_lost_run_record_gives_neither_a_pass_nor_a_violation():
    tale, _ = stopped_at_ten()
    tale.at(12).gap("runs", since=11, nodes=("client-1",))
    assert tale.outcome(no_leaks) == "undecided"


@pytest.mark.parametrize(("ends_at", "outcome"), [(35, "undecided"), (60, "violated")])
def test_a_stalled_host_puts_a_grace_in_doubt_until_a_whole_one_has_passed(ends_at, outcome):
    tale, alloc = stopped_at_ten()
    tale.at(20).gap("clock", since=12)
    tale.at(ends_at).end(alloc, "killed")
    assert tale.outcome(no_leaks) == outcome


def cut_off_with_a_fence():
    tale = Tale()
    tale.job(disconnect=Disconnect(stop_on_client_after=10))
    alloc = tale.launch("client-1")
    tale.at(10).cut("client-1")
    return tale, alloc


@pytest.mark.parametrize(("ends_at", "leaks"), [(39, False), (41, True)])
def test_a_cut_off_agent_stops_its_task_by_itself(ends_at, leaks):
    tale, alloc = cut_off_with_a_fence()
    tale.at(ends_at).end(alloc, "stopped")
    assert tale.outcome(no_leaks) == verdict(leaks)


def test_an_agent_restart_resets_its_clock():
    tale, _ = cut_off_with_a_fence()
    tale.at(18).agent("client-1", "down")
    tale.at(19).agent("client-1", "up")
    [leak] = tale.findings(no_leaks, Violated)
    assert (leak.at, leak.message) == (49, "web.app[0] outlived its stop_on_client_after of 10s")
