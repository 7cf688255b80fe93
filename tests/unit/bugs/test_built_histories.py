"""Bugs whose scenarios are too slow or too racy to record, in histories that are built."""

import pytest

from simoom.bugs import diagnose
from simoom.checks.judge import judge
from simoom.history.policy import Disconnect, Migrate, TaskPolicy, Update
from simoom.history.records import AgentSettings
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
