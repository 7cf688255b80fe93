import pytest

from simoom_system.model.base import SECOND
from support.bench import LOST_AFTER, NO_DEPLOYMENT, Bench, changes_nothing

FENCED = {"StopOnClientAfter": 10 * SECOND}
ONE_ATTEMPT = {"Attempts": 1, "Interval": 3600 * SECOND, "Unlimited": False}


def names(allocs):
    return sorted(alloc.name for alloc in allocs)


def test_a_new_job_takes_the_lowest_names_and_then_rests():
    bench = Bench()
    assert names(bench.start(Count=3)) == ["web.app[0]", "web.app[1]", "web.app[2]"]
    assert changes_nothing(bench.plan())


@pytest.mark.parametrize("purge", [False, True])
def test_a_stopped_job_stops_its_allocs_and_loses_those_on_a_down_node(purge):
    bench = Bench()
    here, there = bench.start(Count=2)
    bench.set_node(there.node_id, "down")
    bench.stop_job(purge=purge)
    bench.evaluate()
    assert bench.status(here) == ("stop", "running")
    assert bench.status(there) == ("stop", "lost")
    assert bench.live() == []


def test_a_removed_group_is_stopped():
    bench = Bench()
    [old] = bench.start()
    bench.submit(Name="other")
    assert bench.status(old) == ("stop", "running")
    assert names(bench.live()) == ["web.other[0]"]


def test_finished_batch_work_runs_again_only_in_a_new_version():
    bench = Bench()
    [alloc] = bench.start("batch")
    bench.report(alloc, "complete", succeeded=True)
    assert changes_nothing(bench.submit("batch"))
    bench.submit("batch", env={"V": "2"})
    assert [each.job_version for each in bench.live()] == [1]


@pytest.mark.parametrize("kind", ["service", "batch"])
def test_an_alloc_that_ended_without_success_is_replaced_at_once(kind):
    bench = Bench()
    [alloc] = bench.start(kind)
    bench.report(alloc, "complete")
    assert bench.evaluate().followups == []
    assert bench.live() == [bench.replacement(alloc)]


def test_a_failed_alloc_is_replaced_elsewhere_after_its_delay():
    bench = Bench()
    [alloc] = bench.start()
    bench.report(alloc, "failed")
    plan = bench.evaluate()
    assert bench.delays(plan) == [("alloc-failure", 30)]
    assert bench[alloc].followup_eval_id == plan.followups[0].id
    bench.sleep(28)
    assert changes_nothing(bench.plan())
    bench.sleep(2)
    bench.evaluate(delayed=True)
    assert bench.status(alloc) == ("stop", "failed")
    assert bench.replacement(alloc).node_id != alloc.node_id


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        ("constant", [5, 5, 5, 5, 5, 5]),
        ("exponential", [5, 10, 20, 22, 22, 22]),
        ("fibonacci", [5, 5, 10, 15, 22, 22]),
    ],
)
def test_delays_grow_to_their_cap_and_reset_once_an_alloc_outlives_it(function, expected):
    bench = Bench()
    policy = {"Delay": 5 * SECOND, "DelayFunction": function, "MaxDelay": 22 * SECOND}
    bench.start(ReschedulePolicy=policy)

    def fail():
        bench.report(bench.live()[0], "failed")
        [(_, delay)] = bench.delays(bench.evaluate())
        bench.sleep(delay)
        bench.evaluate(delayed=True)
        return delay

    assert [fail() for _ in expected] == expected
    bench.sleep(23)
    assert fail() == 5


def test_failures_within_five_seconds_share_a_delayed_eval():
    bench = Bench()
    for alloc in bench.start(Count=3):
        bench.report(alloc, "failed")
        bench.sleep(4)
    assert bench.delays(bench.evaluate()) == [("alloc-failure", 18), ("alloc-failure", 26)]
    bench.sleep(18)
    bench.evaluate(delayed=True)
    assert len(bench.live()) == 2


@pytest.mark.parametrize(
    ("defects", "allocs"), [((), 2), (["blocked-reschedule-drops-tracker"], 3)]
)
def test_a_reschedule_that_waited_for_room_still_spends_its_attempt(defects, allocs):
    bench = Bench(nodes=1, defects=defects)
    [first] = bench.start(ReschedulePolicy=ONE_ATTEMPT)
    bench.set_node("n1", scheduling_eligibility="ineligible")
    bench.report(first, "failed")
    bench.sleep(30)
    assert "app" in bench.evaluate().unplaced
    bench.set_node("n1", scheduling_eligibility="eligible")
    bench.evaluate()
    bench.report(bench.live()[0], "failed")
    bench.sleep(120)
    bench.evaluate()
    assert len(bench.allocs()) == allocs


@pytest.mark.parametrize(("defects", "followups"), [((), 0), (["delayed-eval-spawns-delayed"], 1)])
def test_a_delayed_eval_leaves_a_new_delay_to_the_allocs_own_eval(defects, followups):
    bench = Bench(defects=defects)
    [alloc] = bench.start()
    bench.report(alloc, "failed")
    assert len(bench.evaluate(delayed=True).followups) == followups
    assert bool(bench[alloc].followup_eval_id) == bool(followups)


def test_an_alloc_on_a_down_node_is_lost_and_replaced_whatever_its_reschedule_policy():
    bench = Bench()
    [alloc] = bench.start(ReschedulePolicy={"Unlimited": False})
    bench.set_node(alloc.node_id, "down")
    bench.evaluate()
    assert bench.status(alloc) == ("stop", "lost")
    assert bench.replacement(alloc).name == alloc.name


def test_a_disconnected_alloc_is_unknown_then_replaced_once_then_lost():
    bench = Bench()
    [alloc] = bench.start(Disconnect=LOST_AFTER)
    bench.set_node(alloc.node_id, "disconnected")
    delays = bench.delays(bench.evaluate())
    assert delays == [("max-disconnect-timeout", 600), ("alloc-failure", 30)]
    assert bench.live() == [bench[alloc]]
    bench.sleep(30)
    bench.evaluate(delayed=True)
    assert bench.status(alloc) == ("run", "unknown")
    assert not bench.replacement(alloc).waits_for
    bench.sleep(570)
    bench.evaluate(delayed=True)
    assert bench.status(alloc) == ("stop", "lost")
    assert len(bench.allocs()) == 2


def test_replace_false_holds_an_alloc_until_lost_after():
    bench = Bench()
    [alloc] = bench.start(Disconnect=LOST_AFTER | {"Replace": False})
    bench.set_node(alloc.node_id, "disconnected")
    bench.evaluate()
    bench.sleep(599)
    assert changes_nothing(bench.plan())
    bench.sleep(1)
    bench.evaluate(delayed=True)
    assert bench.live() == [bench.replacement(alloc)]


def test_replace_false_alone_holds_even_a_pending_alloc_for_good():
    bench = Bench()
    bench.submit(PreventRescheduleOnLost=True, Update=NO_DEPLOYMENT)
    [alloc] = bench.live()
    bench.set_node(alloc.node_id, "down")
    assert bench.evaluate().followups == []
    bench.sleep(10**6)
    assert changes_nothing(bench.plan())
    assert bench.status(alloc) == ("run", "unknown")


def test_the_stop_on_client_after_wait_holds_against_every_eval():
    bench = Bench()
    [alloc] = bench.start(Disconnect=FENCED)
    bench.set_node(alloc.node_id, "down")
    assert bench.delays(bench.evaluate()) == [("alloc-failure", 15)]
    assert bench.status(alloc) == ("stop", "lost")
    bench.sleep(14)
    bench.submit(Disconnect=FENCED, env={"V": "2"})
    assert bench.live() == []
    bench.sleep(1)
    bench.evaluate(delayed=True)
    [replacement] = bench.live()
    assert (replacement.name, replacement.previous_allocation) == (alloc.name, "")


def test_an_update_that_never_reached_a_silent_node_waits_for_stop_on_client_after():
    bench = Bench()
    [alloc] = bench.start(Disconnect=FENCED)
    bench.set_node(alloc.node_id, scheduling_eligibility="ineligible")
    bench.submit(Disconnect=FENCED, env={"V": "2"})
    bench.set_node(alloc.node_id, "down")
    bench.evaluate()
    assert bench.replacement(alloc).waits_for == alloc.id
    bench.sleep(15)
    bench.evaluate(delayed=True)
    assert not bench.replacement(alloc).waits_for


def test_the_applier_refuses_a_lost_alloc_sent_as_an_update():
    bench = Bench(defects=["lost-later-as-inplace"])
    [alloc] = bench.start(Disconnect=FENCED)
    bench.set_node(alloc.node_id, "down")
    assert len(bench.evaluate().followups) == 1
    assert bench.refused == [alloc.node_id]
    assert bench.status(alloc) == ("run", "running")


def test_a_migrating_alloc_stops_even_if_its_replacement_fits_nowhere():
    bench = Bench(nodes=1)
    [alloc] = bench.start()
    bench.set_node("n1", scheduling_eligibility="ineligible")
    bench.flag(alloc, migrate=True)
    assert "app" in bench.evaluate().unplaced
    assert bench.status(alloc) == ("stop", "running")
    bench.add_node("n2")
    bench.evaluate()
    assert bench.replacement(alloc).waits_for == alloc.id
    bench.report(alloc, "complete")
    assert not bench.replacement(alloc).waits_for


def test_batch_work_cut_short_by_a_drain_is_never_replaced():
    bench = Bench()
    [alloc] = bench.start("batch")
    bench.flag(alloc, migrate=True, migrate_disable_placement=True)
    bench.evaluate()
    bench.report(alloc, "complete")
    bench.evaluate()
    assert bench.allocs() == [bench[alloc]]


@pytest.mark.parametrize(
    ("change", "replaced"),
    [
        ({"env": {"V": "2"}}, True),
        ({"Meta": {"v": "2"}}, True),
        ({"task": {"Config": {"command": "other"}}}, True),
        ({"task": {"Resources": {"MemoryMB": 64}}}, True),
        ({"Networks": [{"Mode": "bridge"}]}, True),
        ({"task": {"KillTimeout": SECOND}}, False),
        ({"Disconnect": LOST_AFTER}, False),
    ],
)
def test_only_what_a_process_cannot_take_up_replaces_it(change, replaced):
    bench = Bench()
    [alloc] = bench.start()
    bench.submit(**change)
    [updated] = bench.live()
    assert updated.job_version == 1
    assert (updated.id != alloc.id) == replaced


def test_scaling_down_gives_up_a_failed_alloc_and_then_the_highest_name():
    bench = Bench()
    first, *_ = bench.start(Count=4)
    bench.report(first, "failed")
    bench.submit(Count=2)
    assert names(bench.live()) == ["web.app[1]", "web.app[2]"]
    assert bench.status(first) == ("stop", "failed")


def test_an_unknown_alloc_is_never_surplus():
    bench = Bench()
    _, second = bench.start(Count=2, Disconnect=LOST_AFTER)
    bench.set_node(second.node_id, "disconnected")
    bench.evaluate()
    bench.sleep(30)
    bench.submit(Count=1, Disconnect=LOST_AFTER)
    assert bench.status(second) == ("run", "unknown")
    assert len(bench.allocs()) == 2


def test_a_system_job_follows_the_eligible_nodes_and_moves_nothing():
    bench = Bench(nodes=3)
    bench.set_node("n3", scheduling_eligibility="ineligible")
    first, second = bench.start("system")
    bench.set_node(first.node_id, "down")
    bench.report(second, "failed")
    bench.evaluate()
    assert bench.status(first) == ("stop", "lost")
    assert [(alloc.node_id, alloc.name) for alloc in bench.live()] == [("n2", "web.app[0]")]


def test_a_sysbatch_job_runs_once_a_version_on_each_node():
    bench = Bench()
    first, second = bench.start("sysbatch")
    bench.report(first, "complete", succeeded=True)
    bench.report(second, "failed")
    assert changes_nothing(bench.plan())
    bench.submit("sysbatch", env={"V": "2"})
    assert len(bench.live()) == 2
