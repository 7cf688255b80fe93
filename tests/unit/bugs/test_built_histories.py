"""Bugs whose scenarios are too slow or too racy to record, in histories that are built."""

from functools import partial

import pytest

from simoom.bugs import diagnose
from simoom.checks.judge import judge
from simoom.history.policy import Disconnect, Migrate, Restart, Service, TaskPolicy, Update
from simoom.history.records import AgentSettings, ServiceChanged, TaskEvent, TaskReport
from support.histories import Tale, rules


def on(release, **cluster):
    return Tale(target=f"nomad:{release}", nomad_version=release, **cluster)


def known(tale, rule):
    """The names given to the violations of that rule."""
    history = tale.history()
    found = [each for each in judge(history).violations if each.finding.promise == rule.promise]
    assert found
    return {each.known for each in diagnose(history, found)}


@pytest.mark.parametrize(
    ("status", "bug"), [("successful", "deployment-outlives-early-gc"), ("running", None)]
)
def test_only_a_finished_deployment_is_known_to_be_collected_early(status, bug):
    tale = on("1.11.3")
    tale.job(update=Update())
    deployment = tale.deployment(status)
    tale.at(300).remove("deployment", deployment)

    assert known(tale, rules.REMOVAL_IS_ASKED) == {bug}


@pytest.mark.parametrize(
    ("is_cut_off", "bug"), [(True, "client-leaves-a-cut-off-server"), (False, None)]
)
def test_a_client_is_known_to_start_nothing_only_while_a_server_is_cut_off(is_cut_off, bug):
    tale = on("1.11.3", servers=3)
    tale.job()
    for peer in ("server-1", "server-3") if is_cut_off else ():
        tale.at(10).link("server-2", server=peer, cut="refuse")
        tale.link(peer, server="server-2", cut="refuse")
    tale.at(20).place("client-1")

    assert known(tale, rules.TASKS_RUN) == {bug}


@pytest.mark.parametrize(("count", "bug"), [(2, "cut-off-client-stops-every-alloc"), (1, None)])
def test_only_several_allocs_are_known_to_outlive_their_stop_on_client_after(count, bug):
    tale = on("1.9.7")
    tale.job(count=count, disconnect=Disconnect(stop_on_client_after=10))
    for number in range(count):
        tale.launch("client-1", number=number)
    tale.at(50).cut("client-1")

    assert known(tale, rules.CUT_OFF_TASK_IS_STOPPED) == {bug}


@pytest.mark.parametrize(("last", "bug"), [(2, "two-drains-keep-max-parallel"), (1, None)])
def test_only_two_drains_are_known_to_exceed_max_parallel(last, bug):
    tale = on("1.9.7")
    tale.job(count=2, migrate=Migrate())
    nodes = ["client-1", f"client-{last}"]
    allocs = [tale.launch(node, number=n, healthy=True) for n, node in enumerate(nodes)]
    for node in set(nodes):
        tale.at(50).drain(node)
    for alloc in allocs:
        tale.at(51).says(alloc, migrate=True)
        tale.wind_up(alloc)

    assert known(tale, rules.DRAIN_KEEPS_PACE) == {bug}


@pytest.mark.parametrize(
    ("trigger", "bug"),
    [("max-disconnect-timeout", "lost-after-outlives-cut-off-leader"), ("node-update", None)],
)
def test_only_the_end_of_lost_after_is_known_to_bring_a_second_replacement(trigger, bug):
    tale = on("1.9.7")
    tale.job(disconnect=Disconnect(lost_after=60))
    original = tale.launch("client-1")
    tale.at(50).power_off("client-1")
    tale.at(54).miss(original)
    tale.at(60).launch("client-2", previous=original)
    tale.at(114).launch("client-2", previous=original, eval=tale.eval(trigger))

    assert known(tale, rules.PLACEMENT_FILLS_A_VACANCY) == {bug}


@pytest.mark.parametrize(("stops", "bug"), [(True, "unknown-is-not-surplus"), (False, None)])
def test_a_scale_down_is_known_to_leave_too_many_only_if_it_stopped_an_unknown_alloc(stops, bug):
    tale = on("1.11.3")
    tale.job(count=2, disconnect=Disconnect(lost_after=3600))
    originals = [tale.launch("client-1", number=number) for number in (0, 1)]
    tale.at(50).power_off("client-1")
    for number, original in enumerate(originals):
        tale.at(54).miss(original)
        tale.at(60).launch("client-2", number=number, previous=original)
    tale.at(70).job(count=1)
    if stops:
        tale.stop(originals[1])

    assert known(tale, rules.COPIES_ARE_ENDED) == {bug}


@pytest.mark.parametrize(("memory", "bug"), [(2000, "two-allocs-preempt-on-one-node"), (50, None)])
def test_refused_plans_are_known_only_of_a_job_that_has_to_evict(memory, bug):
    tale = on("1.11.3", clients=1, settings=AgentSettings(preempting=("service",)))
    tale.offer("client-1")
    tale.job("low", priority=20, tasks=(TaskPolicy(name="main", memory=3000),))
    tale.launch("client-1", job="low")
    tale.at(10).job(priority=80, count=2, tasks=(TaskPolicy(name="main", memory=memory),))
    tale.eval("max-plan-attempts", status="blocked")

    assert known(tale, rules.WORK_IS_PLACED) == {bug}


@pytest.mark.parametrize(
    ("doubt", "bug"),
    [
        ("none", "client-leaves-a-cut-off-server"),
        ("the server had the stop before it was cut off", None),
        ("the agent has started a later alloc", None),
        ("the agent has signalled the task", None),
    ],
)
def test_a_cut_off_server_explains_a_leak_only_if_the_client_has_heard_nothing_since(doubt, bug):
    tale = on("1.11.3", servers=3)
    tale.job(count=2)
    alloc = tale.launch("client-1")
    for peer in ("server-1", "server-3"):
        tale.at(21 if "before" in doubt else 10).link("server-2", server=peer, cut="refuse")
        tale.link(peer, server="server-2", cut="refuse")
    tale.at(20).stop(alloc)
    if "later" in doubt:
        tale.at(22).launch("client-1", number=1)
    if "signalled" in doubt:
        tale.at(22).signal(alloc)

    assert known(tale, rules.UNWANTED_IS_ENDED) == {bug}


@pytest.mark.parametrize(("wait", "bug"), [(10, "restart-policy-update-takes-effect"), (2, None)])
def test_an_early_restart_is_known_only_if_the_old_block_allows_it(wait, bug):
    tale = on("1.11.3")
    tale.job(tasks=(TaskPolicy(name="main", restart=Restart(delay=10)),))
    alloc = tale.launch("client-1")
    tale.at(10).job(tasks=(TaskPolicy(name="main", restart=Restart(delay=30)),))
    tale.says(alloc, version=1)
    tale.at(50).end(alloc, "exited", 1)
    tale.after(wait).start(alloc)

    assert known(tale, rules.RESTART_IS_ALLOWED) == {bug}


def with_a_service():
    tale = on("1.11.3")
    tale.job(services=(Service(name="http"),))
    alloc = tale.launch("client-1")
    fields = {"name": "http", "job": "web", "alloc": alloc, "node_id": "client-1"}
    return tale, alloc, partial(tale.add, ServiceChanged, index=0, id="http-1", **fields)


@pytest.mark.parametrize(("goes_at", "bug"), [(10, "restore-learns-what-ended"), (30, None)])
def test_a_missing_service_is_known_only_if_a_restore_took_it(goes_at, bug):
    tale, _, register = with_a_service()
    saved = tale.at(2).save()
    tale.at(3)
    register(index=100)
    tale.at(10).restore(saved)
    tale.remove("service", "http-1")
    if goes_at > 10:
        tale.at(11)
        register(index=200)
        tale.at(goes_at).remove("service", "http-1")

    assert known(tale, rules.SERVICES_ARE_REGISTERED) == {bug}


@pytest.mark.parametrize(
    ("was_removed", "bug"), [(True, "restore-learns-what-ended"), (False, None)]
)
def test_a_stale_service_is_known_only_if_a_restore_brought_it_back(was_removed, bug):
    tale, alloc, register = with_a_service()
    register()
    tale.at(5).wind_up(alloc)
    saved = tale.at(6).save()
    if was_removed:
        tale.at(7).remove("service", "http-1")
    tale.at(10).restore(saved)
    register()

    assert known(tale, rules.SERVICES_ARE_REMOVED) == {bug}


@pytest.mark.parametrize(
    ("wiped", "status", "bug"),
    [(3, "failed", "restore-replaces-a-gone-node"), (1, "failed", None), (3, "complete", None)],
)
def test_only_evals_that_fail_on_new_servers_are_known_to_leave_a_gone_node(wiped, status, bug):
    tale = on("1.5.6", servers=3)
    tale.job()
    tale.launch("client-1")
    saved = tale.at(5).save()
    tale.at(6).power_off("client-1")
    for server in tale.header.cluster.server_names[:wiped]:
        tale.fault("wipe", node=server, what="data-dir")
    tale.at(10).restore(saved)
    tale.at(45).node("client-1", "down")
    tale.eval("node-update", status=status)

    assert known(tale, rules.ABSENCE_IS_MARKED) == {bug}


@pytest.mark.parametrize(
    ("restarts", "signalled_at", "bug"),
    [(True, 58, "restarted-agent-keeps-stop-order"), (True, 54, None), (False, 58, None)],
)
def test_only_a_restarted_agent_is_known_to_skip_the_groups_delay(restarts, signalled_at, bug):
    tale = on("1.11.3")
    tale.job(shutdown_delay=20, tasks=(TaskPolicy(name="main", shutdown_delay=5),))
    alloc = tale.launch("client-1")
    tale.at(50).stop_job()
    tale.stop(alloc)
    if restarts:
        tale.at(52).agent("client-1", "down")
        tale.at(53).agent("client-1", "up")
    tale.at(signalled_at).end(alloc, "stopped", 0)

    assert known(tale, rules.SHUTDOWN_DELAY_IS_KEPT) == {bug}


@pytest.mark.parametrize(
    ("dies_at", "bug"), [(62, "reconnected-alloc-outlasts-a-restart"), (58, None)]
)
def test_an_agent_is_known_to_drop_an_alloc_once_its_node_is_back_though_unreported(dies_at, bug):
    tale = on("1.11.3")
    tale.job(disconnect=Disconnect(lost_after=3600))
    alloc = tale.launch("client-1")
    tale.at(50).cut("client-1")
    tale.at(54).miss(alloc)
    tale.at(60).heal("client-1")
    tale.node("client-1", "initializing")
    tale.at(dies_at).agent("client-1", "down")
    tale.after(1).agent("client-1", "up")
    tale.at(64).report_back(alloc)
    tale.at(70).stop(alloc)

    assert known(tale, rules.UNWANTED_IS_ENDED) == {bug}


@pytest.mark.parametrize(("memory", "bug"), [(1000, "two-allocs-preempt-on-one-node"), (50, None)])
def test_a_canary_is_a_second_alloc_that_may_have_to_evict(memory, bug):
    tale = on("1.11.3", clients=1, settings=AgentSettings(preempting=("service",)))
    tale.offer("client-1")
    tale.job("low", priority=20, tasks=(TaskPolicy(name="main", memory=3000),))
    tale.launch("client-1", job="low")
    tale.job(priority=80, update=Update(canary=1), tasks=(TaskPolicy(name="main", memory=memory),))
    tale.launch("client-1")
    tale.at(10).job(fingerprint="new")
    tale.deployment("running", desired_total=1, desired_canaries=1)
    tale.eval("max-plan-attempts", status="blocked")

    assert known(tale, rules.CANARIES_ARE_PLACED) == {bug}


@pytest.mark.parametrize(
    ("is_missed", "bug"), [(True, "cut-off-restart-keeps-services"), (False, None)]
)
def test_a_failed_set_up_with_whole_links_is_known_only_if_the_node_was_missed(is_missed, bug):
    tale = on("1.11.3")
    tale.job(services=(Service(name="http"),))
    alloc = tale.at(50).place("client-1")
    if is_missed:
        tale.at(54).node("client-1", "disconnected")
        tale.at(55).node("client-1", "ready")
    report = TaskReport(state="dead", failed=True, events=(TaskEvent("Setup Failure"),))
    tale.at(56).says(alloc, "failed", tasks={"main": report})

    assert known(tale, rules.RESTARTS_ARE_USED) == {bug}


@pytest.mark.parametrize(
    ("restarts_at", "bug"),
    [(70, "lost-alloc-runs-poststop"), (59, "restarted-agent-runs-poststop")],
)
def test_a_restart_after_a_lost_alloc_has_ended_is_not_why_its_poststop_task_is_skipped(
    restarts_at, bug
):
    tale = on("1.11.3")
    tale.job(tasks=(TaskPolicy(name="main"), TaskPolicy(name="tidy", hook="poststop")))
    alloc = tale.launch("client-1")
    tale.at(50).cut("client-1")
    tale.at(54).miss(alloc, "lost")
    tale.at(58).heal("client-1")
    tale.node("client-1", "ready")
    tale.at(60).end(alloc, "stopped", 0)
    tale.at(restarts_at).agent("client-1", "down")
    tale.after(2).agent("client-1", "up")

    assert known(tale, rules.HOOKS_RUN) == {bug}


@pytest.mark.parametrize(("starts_at", "bug"), [(49, "cut-off-restart-keeps-services"), (30, None)])
def test_a_failed_set_up_is_known_beside_a_follower_only_if_that_has_just_started(starts_at, bug):
    tale = on("1.11.3", servers=3)
    tale.job(services=(Service(name="http"),))
    tale.at(10).agent("server-2", "down")
    tale.at(starts_at).agent("server-2", "up")
    alloc = tale.at(50).place("client-1")
    report = TaskReport(state="dead", failed=True, events=(TaskEvent("Setup Failure"),))
    tale.at(51).says(alloc, "failed", tasks={"main": report})

    assert known(tale, rules.RESTARTS_ARE_USED) == {bug}


@pytest.mark.parametrize(("is_purged", "bug"), [(True, "restore-learns-what-ended"), (False, None)])
def test_an_alloc_that_ends_after_a_restore_is_known_to_stay_only_if_it_was_purged(is_purged, bug):
    tale = on("1.11.3")
    tale.job()
    alloc = tale.launch("client-1")
    saved = tale.at(5).save()
    if is_purged:
        tale.at(6).purge()
    tale.at(8).restore(saved)
    tale.at(12).end(alloc, "stopped", 0)
    tale.says(alloc, "complete")

    assert known(tale, rules.WORK_IS_PLACED) == {bug}


@pytest.mark.parametrize(
    ("delay", "starts", "bug"),
    [(30, True, "client-gc-blocks-no-start"), (5, True, None), (30, False, None)],
)
def test_finished_work_explains_an_idle_alloc_only_within_its_shutdown_delay(delay, starts, bug):
    tale = on("1.9.7")
    tale.job("slow", "batch", shutdown_delay=delay)
    tale.exits(tale.launch("client-1", job="slow"), 0)
    tale.at(10).job()
    alloc = tale.place("client-1")
    if starts:
        tale.at(41).start(alloc)

    assert known(tale, rules.TASKS_RUN) == {bug}


@pytest.mark.parametrize(
    ("desired", "after", "bug"),
    [("evict", 1, "evicted-alloc-stays-evicted"), ("stop", 1, None), ("evict", 60, None)],
)
def test_only_a_fresh_eviction_is_known_to_be_taken_back(desired, after, bug):
    tale = on("1.11.3")
    tale.job()
    alloc = tale.launch("client-1")
    tale.at(50).says(alloc, desired=desired)
    tale.after(after).says(alloc, desired="run")

    assert known(tale, rules.NOTHING_IS_FORGOTTEN) == {bug}
