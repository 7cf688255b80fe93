import pytest

from simoom.checks.built_in.converges import converges
from simoom.checks.built_in.converges.processes import idle_tasks
from simoom.checks.findings import Undecided, Violated
from simoom.history.policy import Constraint, Disconnect, Reschedule, Restart, TaskPolicy, Update
from simoom.history.records import SERVER
from support.histories import MAIN, Tale, verdict

SHORT = ["web.app stays short of its count of 1"]
BIG = TaskPolicy(name="main", memory=3000)


def running(clients=2, **job):
    tale = Tale(clients)
    tale.job(**job)
    alloc = tale.launch("client-1")
    return tale.at(10), alloc


def due_at(tale):
    return [found.at for found in tale.findings(converges, Violated)]


def gone(mark="lost", **job):
    tale, alloc = running(**job)
    tale.power_off("client-1")
    tale.at(14).miss(alloc, mark)
    return tale, alloc


def test_lost_work_is_owed_while_its_node_is_still_away():
    tale, alloc = gone()
    assert (tale.violations(converges), due_at(tale)) == (SHORT, [29])
    tale.at(28).launch("client-2", previous=alloc)
    assert tale.outcome(converges) == "held"


def test_an_alloc_that_is_never_marked_does_not_stand_for_its_work():
    tale, _ = running()
    tale.power_off("client-1")
    tale.at(14).node("client-1", "down")
    assert tale.violations(converges) == SHORT


@pytest.mark.parametrize(
    ("mark", "job", "due"),
    [
        ("unknown", {"disconnect": Disconnect(lost_after=100)}, [34]),
        ("unknown", {"disconnect": Disconnect(lost_after=100), "reschedule": Reschedule()}, [129]),
        ("unknown", {"disconnect": Disconnect(lost_after=100, replace=False)}, []),
        ("lost", {"disconnect": Disconnect(stop_on_client_after=30)}, [64]),
        ("lost", {"reschedule": Reschedule()}, [29]),
    ],
)
def test_the_policy_says_when_a_replacement_is_due(mark, job, due):
    tale, _ = gone(mark, **job)
    assert due_at(tale) == due


def test_the_wait_for_a_fence_takes_in_the_kill_timeout_of_a_poststop_task():
    tidy = TaskPolicy(name="tidy", hook="poststop", kill_timeout=20)
    tale, _ = gone(disconnect=Disconnect(stop_on_client_after=30), tasks=(MAIN, tidy))
    assert due_at(tale) == [14 + 30 + 20 + 15]


@pytest.mark.parametrize("has_main", [True, False])
def test_a_service_that_completes_is_owed_again_if_it_has_a_main_task(has_main):
    setup = TaskPolicy(name="setup", hook="prestart")
    tale = Tale()
    tale.job(tasks=(setup, MAIN) if has_main else (setup,))
    alloc = tale.launch("client-1", tasks=("setup",))
    tale.at(1).end(alloc, "exited", 0, task="setup")
    tale.says(alloc, "complete")
    assert tale.violations(converges) == (SHORT if has_main else [])


@pytest.mark.parametrize(
    ("kind", "marked", "owed"),
    [("batch", True, False), ("batch", False, True), ("service", True, True)],
)
def test_batch_work_that_a_drain_marks_while_it_is_away_is_drained(kind, marked, owed):
    tale, alloc = gone("unknown", kind=kind, disconnect=Disconnect(lost_after=3600))
    tale.step("drain", node="client-1")
    tale.at(16).says(alloc, migrate=marked)
    assert tale.violations(converges) == (SHORT if owed else [])


@pytest.mark.parametrize(("heard_from", "since"), [(True, 30), (False, 14)])
def test_the_wait_for_a_fence_begins_again_if_the_alloc_is_lost_again(heard_from, since):
    tale, alloc = running(disconnect=Disconnect(stop_on_client_after=30))
    tale.cut("client-1")
    tale.at(14).miss(alloc, "lost")
    if heard_from:
        tale.at(20).report_back(alloc)
    tale.at(30).miss(alloc, "lost")
    assert due_at(tale) == [since + 30 + 5 + 15]


def test_a_server_that_is_down_owes_nothing():
    tale, _ = gone()
    tale.agent(SERVER, "down")
    tale.at(100).agent(SERVER, "up")
    assert due_at(tale) == [115]


@pytest.mark.parametrize(
    ("constraint", "fits"),
    [
        (Constraint("${node.unique.name}", "=", "client-1"), False),
        (Constraint("${node.unique.name}", "!=", "client-3"), True),
        (Constraint("${node.unique.name}", "regexp", "-1$"), False),
        (Constraint("", "distinct_hosts", "true"), True),
    ],
)
def test_constraints_decide_where_there_is_room(constraint, fits):
    tale, _ = gone(constraints=(constraint,))
    assert tale.outcome(converges) == verdict(fits)


def test_a_cordoned_node_is_no_room():
    tale, _ = gone()
    tale.node("client-2", "ready", eligible=False)
    assert tale.outcome(converges) == "held"


def test_blocked_work_is_owed_once_room_appears():
    tale, _ = gone(tasks=(BIG,))
    tale.job("hog", tasks=(BIG,))
    hog = tale.launch("client-2", job="hog")
    tale.eval("queued-allocs", status="blocked")
    assert tale.outcome(converges) == "held"
    tale.at(100).stop_job("hog")
    tale.wind_up(hog)
    assert due_at(tale) == [115]


def test_a_failure_is_owed_a_replacement_after_its_delay_until_attempts_are_spent():
    tale, first = running(reschedule=Reschedule(attempts=1, interval=3600, delay=40))
    tale.exits(first, 1)
    tale.eval(wait_until=50)
    assert tale.outcome(converges, until=30) == "held", "a pending delay asks for no more record"
    assert due_at(tale) == [65]
    second = tale.at(50).launch("client-2", previous=first)
    tale.at(60).exits(second, 1)
    assert tale.outcome(converges) == "held"


@pytest.mark.parametrize(
    ("status", "group"), [("failed", {}), ("running", {"desired_canaries": 1, "placed": 1})]
)
@pytest.mark.parametrize("was_lost", [False, True])
def test_a_failed_or_unpromoted_deployment_owes_only_what_was_lost(status, group, was_lost):
    update = Update(canary=1)
    tale, _ = gone(update=update) if was_lost else running(update=update, count=2)
    tale.deployment(status, **group)
    assert tale.outcome(converges) == verdict(was_lost)


def test_a_deployment_that_never_places_its_canary_holds_nothing():
    tale, _ = gone(update=Update(canary=1))
    tale.deployment("running", desired_canaries=1)
    assert tale.violations(converges) == SHORT


def test_canaries_that_the_job_never_asked_for_hold_nothing():
    tale, _ = gone()
    tale.deployment("running", desired_canaries=1, placed=1)
    assert tale.violations(converges) == SHORT


def test_batch_work_is_done_only_by_its_own_success():
    done, alloc = running(kind="batch")
    done.exits(alloc, 0)
    assert done.outcome(converges) == "held"
    interrupted, alloc = running(kind="batch")
    interrupted.end(alloc, "stopped", 0)
    interrupted.says(alloc, "complete")
    assert interrupted.violations(converges) == SHORT


@pytest.mark.parametrize("kind", ["batch", "service"])
def test_drained_batch_work_is_not_owed(kind):
    tale, alloc = running(kind=kind)
    tale.step("drain", node="client-1")
    tale.wind_up(alloc)
    assert tale.outcome(converges) == verdict(kind == "service")


def test_a_system_job_is_owed_to_every_node():
    tale, _ = running(kind="system")
    assert tale.violations(converges) == ["web.app is not placed on client-2"]
    tale.launch("client-2")
    assert tale.outcome(converges) == "held"


@pytest.mark.parametrize("kind", ["system", "sysbatch"])
def test_only_a_system_job_is_owed_to_a_node_that_joins_later(kind):
    tale, _ = running(clients=1, kind=kind)
    tale.power_on("client-2")
    tale.node("client-2", "ready")
    assert tale.outcome(converges) == verdict(kind == "system")


def test_a_placed_alloc_has_to_start():
    tale = Tale()
    tale.job()
    alloc = tale.place("client-1")
    assert tale.violations(converges) == [
        "web.app[0] is wanted on client-1, but its task main does not run"
    ]
    tale.at(14).start(alloc)
    tale.says(alloc, "running")
    assert tale.outcome(converges) == "held"


@pytest.mark.parametrize(
    ("starved", "starts_at", "outcome"),
    [
        ("client-1", 17, "undecided"),
        (SERVER, 17, "undecided"),
        ("client-2", 17, "violated"),
        ("client-1", 26, "violated"),
        ("client-1", 14, "held"),
    ],
)
def test_a_late_start_is_not_blamed_on_a_starved_machine(starved, starts_at, outcome):
    tale = Tale()
    tale.job()
    alloc = tale.place("client-1")
    tale.at(10).gap("processor", since=1, nodes=(starved,))
    tale.at(starts_at).start(alloc)
    tale.says(alloc, "running")
    assert tale.outcome(converges) == outcome


@pytest.mark.parametrize(("starved_seconds", "until"), [(12, 27), (0, 15)])
def test_the_record_goes_on_for_a_grace_after_the_last_starved_second(starved_seconds, until):
    tale = Tale()
    tale.job()
    tale.place("client-1")
    for second in range(starved_seconds):
        tale.at(second + 1).gap("processor", since=second, nodes=("client-1",))
    [open_grace] = tale.findings(converges, Undecided, until=13)
    assert open_grace.until == pytest.approx(until, abs=0.1)


def test_a_main_task_waits_for_its_prestart_task():
    tale = Tale()
    tale.job(tasks=(MAIN, TaskPolicy(name="prepare", hook="prestart")))
    alloc = tale.launch("client-1", ["prepare"])
    tale.at(100).end(alloc, "exited", 0, task="prepare")
    tale.at(101).start(alloc)
    assert tale.outcome(converges) == "held"


def test_a_new_alloc_waits_for_its_predecessor():
    tale, old = running(shutdown_delay=60)
    tale.stop(old)
    new = tale.place("client-2", previous=old)
    tale.at(70).wind_up(old)
    assert due_at(tale) == [85]
    tale.start(new)
    tale.says(new, "running")
    assert tale.outcome(converges) == "held"


@pytest.mark.parametrize(
    ("restart", "due"),
    [(Restart(delay=40), 75), (Restart(attempts=0, interval=80, delay=1, mode="delay"), 125)],
)
def test_a_task_is_restarted_after_its_delay(restart, due):
    tale, alloc = running(tasks=(TaskPolicy(name="main", restart=restart),))
    tale.end(alloc, "exited", 1)
    tale.says(alloc, "pending")
    assert tale.outcome(converges, until=40) == "held", "a crash loop must not hold the record open"
    assert [round(at) for at in due_at(tale)] == [due]


@pytest.mark.parametrize(
    ("status", "truth"), [("pending", "its process runs"), ("unknown", "its node is reachable")]
)
def test_once_settled_the_server_knows_what_runs(status, truth):
    tale, alloc = running()
    tale.says(alloc, status)
    assert tale.violations(converges) == [f"the server calls web.app[0] {status}, but {truth}"]
    tale.at(100).says(alloc, "running")
    assert tale.outcome(converges) == "held"


def test_the_server_learns_that_a_stopped_alloc_has_ended():
    tale, alloc = running()
    tale.stop_job()
    tale.stop(alloc)
    tale.end(alloc, "stopped")
    assert tale.violations(converges) == [
        "the server calls web.app[0] running, but it has no process"
    ]


def updated(fingerprint="new"):
    tale, old = running(count=2)
    other = tale.launch("client-2", number=1)
    tale.at(20).job(fingerprint=fingerprint)
    tale.deployment("running")
    tale.wind_up(other)
    return tale, old, tale.launch("client-2", number=1, previous=other)


def test_an_old_version_may_run_only_while_the_rollout_waits_for_health():
    tale, old, new = updated()
    assert tale.outcome(converges) == "held"
    tale.at(100).says(new, healthy=True)
    assert tale.violations(converges) == ["web.app[0] still runs version 0, not 1"]
    tale.wind_up(old)
    tale.launch("client-1", previous=old)
    assert tale.outcome(converges) == "held"


@pytest.mark.parametrize(
    ("fingerprint", "status", "stale"),
    [("new", "successful", True), ("new", "failed", False), ("", "successful", False)],
)
def test_no_old_version_is_left_after_a_successful_update(fingerprint, status, stale):
    tale, old, _ = updated(fingerprint)
    tale.says(old, version=1)  # The server's word does not make the process new.
    tale.at(30).deployment(status)
    assert tale.outcome(converges) == verdict(stale)


@pytest.mark.parametrize(("placed", "stale"), [(0, True), (1, False)])
def test_an_old_version_waits_only_for_a_canary_that_was_placed(placed, stale):
    tale, old = running()
    tale.job(fingerprint="new")
    tale.deployment("running", desired_canaries=1, placed=placed)
    tale.says(old, version=1)
    assert tale.outcome(converges) == verdict(stale)


@pytest.mark.parametrize(("direction", "silent"), [("both", True), ("in", False)])
def test_a_silent_node_has_to_be_missed(direction, silent):
    tale, _ = running()
    tale.cut("client-2", direction=direction)
    assert tale.violations(converges) == ["client-2 is silent but stays ready"] * silent


def test_a_reachable_node_has_to_become_ready_unless_it_has_joined_as_another():
    tale, _ = running()
    tale.node("client-2", "down")
    assert tale.violations(converges) == ["client-2 is reachable but never becomes ready"]
    tale.at(11).node("client-2", "ready", id="wiped")
    assert tale.outcome(converges) == "held"


def test_a_restarted_server_gives_every_node_the_failover_ttl():
    tale, _ = running()
    tale.cut("client-2")
    tale.agent(SERVER, "down")
    tale.agent(SERVER, "up")
    tale.at(42).node("client-2", "down")
    assert tale.outcome(converges) == "held"


def test_a_new_alloc_may_wait_out_the_fence_of_a_predecessor_that_is_lost_while_stopping():
    tale, old = running(disconnect=Disconnect(stop_on_client_after=30))
    tale.stop(old)
    tale.place("client-2", previous=old)
    tale.cut("client-1")
    tale.at(14).miss(old, "lost")
    assert due_at(tale) == [14 + 30 + 5 + 15]


@pytest.mark.parametrize(("eval_due", "record_until"), [(None, [55]), (40, []), (400, [55])])
def test_the_record_goes_on_past_a_delay_that_the_server_has_no_eval_for(eval_due, record_until):
    tale, alloc = running(reschedule=Reschedule(unlimited=True, delay=30))
    tale.exits(alloc, 1)
    if eval_due:
        tale.eval(wait_until=eval_due)
    assert [found.until for found in tale.findings(converges, Undecided, until=15)] == record_until


@pytest.mark.parametrize("hook", ["prestart", "poststart"])
@pytest.mark.parametrize("restarted", [True, False])
def test_a_sidecar_is_owed_while_the_main_task_runs(hook, restarted):
    tale, alloc = running(tasks=(MAIN, TaskPolicy(name="proxy", hook=hook, sidecar=True)))
    tale.start(alloc, "proxy")
    tale.at(50).end(alloc, "exited", 0, task="proxy")
    if restarted:
        tale.at(68).start(alloc, "proxy")
    assert tale.outcome(converges) == verdict(not restarted)


@pytest.mark.parametrize(("until", "outcome"), [(70, "undecided"), (200, "violated")])
def test_the_record_goes_on_while_nomad_may_wait_to_ask_about_a_previous_alloc(until, outcome):
    tale = Tale(nomad_version="1.11.3")
    tale.job()
    old = tale.launch("client-1")
    tale.at(50).wind_up(old)
    tale.place("client-2", previous=old)
    tale.at(51).cut("client-2")
    tale.at(52).heal("client-2")

    findings = idle_tasks(history := tale.history(until), [*history.allocs.values()][-1])

    assert [type(each).__name__.lower() for each in findings if each] == [outcome]
