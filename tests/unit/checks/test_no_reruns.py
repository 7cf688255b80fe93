import pytest

from simoom.checks.built_in.no_reruns import no_reruns
from simoom.history.policy import TaskPolicy
from support.histories import MAIN, Tale, verdict


def running(kind="batch", **group):
    tale = Tale()
    tale.job(kind=kind, **group)
    return tale, tale.launch("client-1")


def test_an_alloc_that_was_reported_complete_starts_nothing_whatever_the_agent_forgets():
    tale, alloc = running()
    tale.at(5).exits(alloc, 0)
    assert tale.outcome(no_reruns) == "held"
    tale.at(6).fault("corrupt_state", node="client-1", how="drop-task-state")
    tale.at(7).start(alloc)
    assert tale.violations(no_reruns) == [
        "web.app[0] started a process after its alloc was complete",
        "web.app[0] ran again after it had succeeded",
    ]


@pytest.mark.parametrize(("starts_at", "could_know"), [(24, False), (26, True)])
def test_an_agent_has_a_grace_to_learn_of_a_stop(starts_at, could_know):
    tale, alloc = running("service")
    tale.at(9).end(alloc, "exited", 1)
    tale.at(10).stop(alloc)
    tale.at(starts_at).start(alloc)
    assert tale.outcome(no_reruns) == verdict(could_know)


@pytest.mark.parametrize(
    ("starved", "outcome"), [("client-1", "undecided"), ("client-2", "violated")]
)
def test_a_starved_agent_may_learn_of_a_stop_too_late(starved, outcome):
    tale, alloc = running("service")
    tale.at(9).end(alloc, "exited", 1)
    tale.at(10).stop(alloc)
    tale.at(24).gap("processor", since=10, nodes=(starved,))
    tale.at(26).start(alloc)
    assert tale.outcome(no_reruns) == outcome


def test_an_agent_that_is_cut_off_goes_on_restarting_a_lost_alloc():
    tale, alloc = running("service")
    tale.at(5).cut("client-1")
    tale.at(9).miss(alloc, "lost")
    tale.at(50).end(alloc, "exited", 1)
    tale.at(65).start(alloc)
    assert tale.outcome(no_reruns) == "held"


@pytest.mark.parametrize(("kind", "must_ask"), [("service", True), ("system", False)])
def test_a_rebooted_agent_asks_first_unless_it_is_a_system_alloc(kind, must_ask):
    tale, alloc = running(kind)
    tale.at(5).power_off("client-1")
    tale.at(9).miss(alloc, "lost")
    tale.at(50).power_on("client-1")
    tale.at(50.2).start(alloc)
    assert tale.outcome(no_reruns) == verdict(must_ask)


def test_a_poststop_task_starts_on_a_stopped_alloc():
    tale, alloc = running("service", tasks=(MAIN, TaskPolicy(name="tidy", hook="poststop")))
    tale.at(5).stop(alloc)
    tale.at(30).start(alloc, "tidy")
    assert tale.outcome(no_reruns) == "held"


@pytest.mark.parametrize("kind", ["batch", "sysbatch"])
def test_collecting_a_finished_alloc_does_not_make_its_work_new(kind):
    tale, alloc = running(kind)
    tale.at(5).exits(alloc, 0)
    tale.at(10).remove("alloc", alloc)
    tale.at(20).launch("client-1")
    assert tale.violations(no_reruns) == [
        "web.app[0] ran again in a new alloc after it had succeeded"
    ]


def resubmit_after_purge(tale):
    tale.remove("job", "web")
    tale.job(kind="sysbatch")
    tale.launch("client-1")


def update(tale):
    tale.job(fingerprint="new")
    tale.launch("client-1")


@pytest.mark.parametrize("new_work", [resubmit_after_purge, update, lambda t: t.launch("client-2")])
def test_new_work_may_run(new_work):
    tale, alloc = running("sysbatch")
    tale.at(5).exits(alloc, 0)
    new_work(tale.at(20))
    assert tale.outcome(no_reruns) == "held"


def test_work_that_was_stopped_has_not_succeeded():
    tale, alloc = running()
    tale.at(5).wind_up(alloc)
    tale.at(20).launch("client-2", previous=alloc)
    assert tale.outcome(no_reruns) == "held"


@pytest.mark.parametrize(("placed_at", "knew"), [(19, False), (25, True)])
def test_a_replacement_placed_before_the_success_was_known_may_run(placed_at, knew):
    tale, alloc = running()
    tale.at(2).cut("client-1")
    tale.at(5).end(alloc, "exited", 0)
    tale.at(6).miss(alloc)
    if knew:
        tale.at(20).says(alloc, "complete")
    replacement = tale.at(placed_at).place("client-2", previous=alloc)
    tale.at(26).says(alloc, "complete")
    tale.start(replacement)
    assert tale.outcome(no_reruns) == verdict(knew)


def reboot(tale):
    tale.power_off("client-1")
    tale.power_on("client-1")


@pytest.mark.parametrize(
    ("agent_saw_it", "fault", "destroyed"),
    [
        (True, reboot, False),
        (False, reboot, True),
        (False, lambda tale: tale.agent("client-1", "up"), False),
        (True, lambda tale: tale.fault("corrupt_state", node="client-1", how="delete"), True),
    ],
)
def test_an_unreported_success_runs_again_only_if_its_record_was_destroyed(
    agent_saw_it, fault, destroyed
):
    tale, alloc = running()
    tale.on("1.11.3").at(2).cut("client-1")
    if not agent_saw_it:
        tale.at(3).agent("client-1", "down")
    tale.at(5).end(alloc, "exited", 0)
    fault(tale.at(10))
    tale.at(11).start(alloc)
    assert tale.outcome(no_reruns) == verdict(not destroyed)


@pytest.mark.parametrize("wiped", [True, False])
def test_a_lost_alloc_that_ends_complete_tells_of_success_only_if_its_agent_could_know(wiped):
    tale, alloc = running()
    tale.at(2).agent("client-1", "down")
    tale.at(5).end(alloc, "exited", 0)
    tale.at(6).miss(alloc, "lost")
    if wiped:
        tale.fault("wipe", node="client-1", what="alloc-dirs")
    tale.at(10).agent("client-1", "up")
    tale.says(alloc, "complete")
    tale.at(20).launch("client-2", previous=alloc)
    assert tale.outcome(no_reruns) == verdict(not wiped)


def test_a_replacement_placed_in_good_faith_may_be_rescheduled():
    tale, alloc = running()
    tale.at(6).miss(alloc, "lost")
    second = tale.launch("client-2", previous=alloc)
    tale.at(10).exits(alloc, 0)
    tale.at(20).exits(second, 1)
    tale.at(25).launch("client-2", previous=second)
    assert tale.outcome(no_reruns) == "held"


@pytest.mark.parametrize("killed", [True, False])
def test_only_a_kill_keeps_an_agent_from_writing_down_a_start(killed):
    tale, alloc = running()
    tale.at(0.1).fault("kill_agent" if killed else "stop_agent", node="client-1")
    tale.agent("client-1", "down")
    tale.at(5).end(alloc, "exited", 0)
    tale.at(10).agent("client-1", "up")
    tale.start(alloc)
    assert tale.outcome(no_reruns) == verdict(not killed)


@pytest.mark.parametrize(
    ("exit_code", "executor_killed", "may_run"),
    [(0, False, False), (1, False, True), (0, True, True)],
)
def test_a_success_that_is_reported_as_a_failure_is_still_done(exit_code, executor_killed, may_run):
    tale, alloc = running()
    if executor_killed:
        tale.at(3).fault("kill_executor", alloc=alloc)
    tale.at(5).end(alloc, "exited", exit_code)
    tale.says(alloc, "failed")
    tale.at(10).launch("client-2", previous=alloc)
    assert tale.outcome(no_reruns) == verdict(not may_run)


@pytest.mark.parametrize("sidecar", [True, False])
def test_a_sidecar_that_exits_0_fails_work_all_the_same(sidecar):
    helper = TaskPolicy(name="helper", hook="poststart", sidecar=sidecar)
    tale, alloc = running(tasks=(MAIN, helper))
    tale.start(alloc, "helper")
    tale.at(5).end(alloc, "exited", 0, task="helper")
    tale.at(6).end(alloc, "exited", 0)
    tale.says(alloc, "failed")
    tale.at(11).launch("client-2", previous=alloc)
    assert tale.outcome(no_reruns) == verdict(not sidecar)


def test_a_failed_poststop_task_fails_work_that_had_succeeded():
    tale, alloc = running(tasks=(MAIN, TaskPolicy(name="tidy", hook="poststop")))
    tale.at(5).end(alloc, "exited", 0)
    tale.start(alloc, "tidy")
    tale.at(6).end(alloc, "exited", 1, task="tidy")
    tale.says(alloc, "failed")
    tale.at(11).launch("client-2", previous=alloc)
    assert tale.outcome(no_reruns) == "held"


@pytest.mark.parametrize("rebooted", [True, False])
def test_a_restart_of_the_agent_alone_revives_no_failed_system_alloc(rebooted):
    tale, alloc = running("system")
    tale.at(5).exits(alloc, 1)
    if rebooted:
        reboot(tale.at(50))
    else:
        tale.at(50).agent("client-1", "down")
        tale.agent("client-1", "up")
    tale.at(50.2).start(alloc)
    assert tale.outcome(no_reruns) == verdict(not rebooted)
