import pytest

from simoom.checks.built_in.no_needless_stop import no_needless_stop
from simoom.history.policy import Disconnect, Restart, TaskPolicy
from simoom.history.records import SERVER, TaskReport
from support.histories import MAIN, Tale, verdict


def running(**job):
    tale = Tale()
    tale.job(**job)
    alloc = tale.launch("client-1", [task.name for task in job.get("tasks", [MAIN])])
    return tale.at(50), alloc


def test_the_servers_own_words_are_no_cause():
    tale, alloc = running()
    tale.stop(alloc, description="alloc is being migrated", migrate=True)
    tale.end(alloc, "stopped")
    assert tale.violations(no_needless_stop) == ["the server stopped web.app[0] for no cause"]


@pytest.mark.parametrize(
    ("before", "is_cause"),
    [
        (lambda tale, alloc: tale.stop_job(), True),
        (lambda tale, alloc: tale.purge(), True),
        (lambda tale, alloc: tale.job(fingerprint="new"), True),
        (lambda tale, alloc: tale.step("stop_alloc", alloc=alloc), True),
        (lambda tale, alloc: tale.step("drain", node="client-1"), True),
        (lambda tale, alloc: tale.remove("job", "web"), False),
        (lambda tale, alloc: tale.says(alloc, "lost"), False),
        (lambda tale, alloc: tale.says(alloc, desired="evict"), False),
        (lambda tale, alloc: tale.step("stop_alloc", alloc="another"), False),
        (lambda tale, alloc: tale.step("drain", node="client-2"), False),
        (lambda tale, alloc: tale.step("cordon", node="client-1"), False),
        (lambda tale, alloc: tale.step("evaluate", job="web"), False),
        (lambda tale, alloc: tale.job("other"), False),
        (lambda tale, alloc: tale.launch("client-2"), False),
    ],
)
def test_what_lets_the_server_stop_an_alloc(before, is_cause):
    tale, alloc = running()
    before(tale, alloc)
    tale.at(51).wind_up(alloc)
    assert tale.outcome(no_needless_stop) == verdict(not is_cause)


def test_an_update_long_done_in_place_excuses_nothing():
    tale, alloc = running()
    tale.job(count=2)
    tale.says(alloc, version=1)
    tale.at(100).wind_up(alloc)
    assert tale.outcome(no_needless_stop) == "violated"


@pytest.mark.parametrize(
    ("update", "is_cause"),
    [({"count": 3}, False), ({"count": 1}, True), ({"count": 3, "fingerprint": "new"}, True)],
)
def test_an_update_that_only_adds_allocs_stops_none(update, is_cause):
    tale, _ = running(count=2)
    alloc = tale.launch("client-2", number=1)
    tale.job(**update)
    tale.wind_up(alloc)
    assert tale.outcome(no_needless_stop) == verdict(not is_cause)


@pytest.mark.parametrize("purged", [True, False])
def test_collecting_a_wanted_alloc_is_no_cause_to_stop_it(purged):
    tale, alloc = running()
    tale.step("gc", node=SERVER)
    if purged:
        tale.purge()
    tale.remove("alloc", alloc)
    tale.at(51).end(alloc, "stopped")
    assert tale.outcome(no_needless_stop) == verdict(not purged)


@pytest.mark.parametrize("canary", [True, False])
def test_a_failed_deployment_stops_only_its_canaries(canary):
    tale, alloc = running()
    tale.says(alloc, canary=canary)
    tale.deployment("failed")
    tale.wind_up(alloc)
    assert tale.outcome(no_needless_stop) == verdict(not canary)


@pytest.mark.parametrize(
    ("before", "is_cause"),
    [
        (lambda tale, alloc: tale.fault("kill_task", alloc=alloc), True),
        (lambda tale, alloc: tale.fault("kill_executor", alloc=alloc), True),
        (lambda tale, alloc: tale.fault("corrupt_state", node="client-1", how="delete"), True),
        (lambda tale, alloc: tale.fault("wipe", node="client-1", what="alloc-dirs"), True),
        (lambda tale, alloc: tale.fault("kill_task", alloc=alloc, task="another"), False),
        (lambda tale, alloc: tale.fault("corrupt_state", node="client-2", how="delete"), False),
        (lambda tale, alloc: tale.fault("kill_agent", node="client-1"), False),
        (lambda tale, alloc: tale.cut("client-1"), False),
    ],
)
def test_which_faults_may_end_a_process(before, is_cause):
    tale, alloc = running()
    tale.on("1.11.3")
    before(tale, alloc)
    tale.end(alloc, "killed")
    tale.at(51).says(alloc, "failed")
    assert tale.outcome(no_needless_stop) == verdict(not is_cause)


def test_a_stop_that_comes_after_the_process_was_ended_is_not_its_cause():
    tale, alloc = running()
    tale.end(alloc, "stopped")
    tale.at(60).stop_job()
    tale.stop(alloc)
    assert tale.outcome(no_needless_stop) == "violated"


@pytest.mark.parametrize(
    ("other", "ending", "own", "is_cause"),
    [
        (TaskPolicy(name="other", leader=True), ("exited", 0), MAIN, True),
        (TaskPolicy(name="other", restart=Restart(attempts=0)), ("exited", 1), MAIN, True),
        (TaskPolicy(name="other"), ("exited", 1), MAIN, False),
        (TaskPolicy(name="other", leader=True), ("exited", 1), MAIN, False),
        (TaskPolicy(name="other"), ("exited", 0), MAIN, False),
        (TaskPolicy(name="other"), ("stopped", 0), MAIN, False),
        (TaskPolicy(name="other"), ("exited", 0), TaskPolicy(name="main", sidecar=True), True),
    ],
)
def test_which_ends_of_a_sibling_end_a_task(other, ending, own, is_cause):
    tale, alloc = running(kind="batch", tasks=(own, other))
    tale.end(alloc, *ending, task="other")
    tale.at(50.1).end(alloc, "stopped")
    assert tale.outcome(no_needless_stop) == verdict(not is_cause)


@pytest.mark.parametrize("wiped", [True, False])
def test_a_sibling_fails_by_launches_that_leave_no_run_only_after_damage(wiped):
    tale, alloc = running(tasks=(MAIN, TaskPolicy(name="other")))
    if wiped:
        tale.at(5).fault("wipe", node="client-1", what="alloc-dirs")
    tale.at(50).end(alloc, "exited", 1, task="other")
    tale.at(90).end(alloc, "stopped")
    tale.says(alloc, tasks={"other": TaskReport(state="dead", failed=True)})
    assert tale.outcome(no_needless_stop) == verdict(not wiped)


FENCE = Disconnect(stop_on_client_after=20)


@pytest.mark.parametrize(
    "silence", [lambda t: t.cut("client-1"), lambda t: t.agent(SERVER, "down")]
)
@pytest.mark.parametrize(("stopped_at", "too_soon"), [(60, True), (68.5, False)])
def test_heartbeat_stop_waits_until_its_time_has_really_passed(silence, stopped_at, too_soon):
    tale, alloc = running(disconnect=FENCE)
    silence(tale)
    tale.at(stopped_at).end(alloc, "stopped")
    assert tale.outcome(no_needless_stop) == verdict(too_soon)


@pytest.mark.parametrize("restarted_at", [1, 50])
def test_a_restart_on_a_healthy_network_is_no_loss_of_contact(restarted_at):
    tale, alloc = running(disconnect=FENCE)
    tale.at(restarted_at).agent("client-1", "down")
    tale.agent("client-1", "up")
    tale.at(restarted_at + 0.1).end(alloc, "stopped")
    assert tale.violations(no_needless_stop) == [
        "the agent on client-1 stopped web.app[0] for no cause"
    ]


@pytest.mark.parametrize(("jobs", "outcome"), [(("web",), "undecided"), (("other",), "violated")])
def test_a_cause_may_have_been_lost_in_a_gap(jobs, outcome):
    tale, alloc = running()
    tale.gap("server", since=48, jobs=jobs)
    tale.wind_up(alloc)
    assert tale.outcome(no_needless_stop) == outcome
