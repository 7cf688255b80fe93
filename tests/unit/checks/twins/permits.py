"""For each cause of a permit: what it covers, and where it runs out.

`test_rules.py` holds the permits of each right twin against the cause that it is entered under.
"""

from simoom.checks.permits.permit import Cause
from simoom.history.policy import Constraint, Disconnect, Drain, Restart, TaskPolicy, Update
from simoom.history.records import SERVER, AgentSettings, NodeOffer
from support.histories import MAIN, Tale, rules
from unit.checks.twins.placement import evicted
from unit.checks.twins.registry import missed, running, several, twins

AN_HOUR = Disconnect(lost_after=3600)
TIDY = TaskPolicy(name="tidy", hook="poststop")


def permit(*causes, right=True, wrong=False):
    return twins(rules.KILL_HAS_A_PERMIT, right, wrong, causes)


@permit(Cause.SILENCE, Cause.ABSENCE, Cause.LOST, right="cut off", wrong="heartbeating")
def an_alloc_is_lost_and_stopped_on_a_node_that_is(state):
    tale, alloc = running()
    if state == "cut off":
        tale.cut("client-1")
    tale.at(54).miss(alloc, "lost")
    tale.at(60).heal("client-1")
    tale.node("client-1", "ready")
    tale.end(alloc, "stopped", 0)
    return tale


@permit(Cause.SILENCE, right=56, wrong=200)
def after_a_silence_from_50s_to_55s_an_alloc_is_lost_at(moment):
    tale, alloc = running()
    tale.cut("client-1")
    tale.at(55).heal("client-1")
    tale.at(moment).miss(alloc, "lost")
    tale.end(alloc, "stopped", 0)
    return tale


@permit(Cause.ABSENCE, right="client-1", wrong="client-2")
def an_alloc_on_client_1_is_lost_in_the_absence_of(node):
    tale, alloc = running()
    tale.cut(node)
    tale.at(54).node(node, "down")
    tale.stop(alloc, "lost")
    tale.at(55).heal(node)
    tale.end(alloc, "stopped", 0)
    return tale


@permit(Cause.LOST, right=3654, wrong=100)
def an_alloc_that_is_held_for_an_hour_is_lost_and_stopped_at(moment):
    tale, alloc = missed("unknown", disconnect=AN_HOUR)
    tale.at(moment).miss(alloc, "lost")
    tale.after(100).heal("client-1")
    tale.node("client-1", "ready")
    tale.end(alloc, "stopped", 0)
    return tale


@permit(Cause.RECONNECT, right="cut off", wrong="heartbeating")
def an_alloc_is_unknown_then_back_and_stopped_on_a_node_that_was(state):
    tale, alloc = running(disconnect=AN_HOUR)
    if state == "cut off":
        tale.cut("client-1")
    tale.at(54).miss(alloc)
    tale.at(60).heal("client-1")
    tale.report_back(alloc)
    tale.wind_up(alloc)
    return tale


@permit(Cause.JOB_ENDED, Cause.STOP, right=[55, 74], wrong=76)
def a_job_is_stopped_at_50s_and_back_at_60s_and_its_alloc_is_stopped_at(moment):
    tale, alloc = running()
    tale.stop_job()
    if moment > 60:
        tale.at(60).job()
    tale.at(moment).wind_up(alloc)
    return tale


@permit(Cause.JOB_ENDED, right=[True, None], wrong=False)
def an_alloc_is_stopped_after_a_stop_of_its_job_for_which_accepted_is(accepted):
    tale, alloc = running()
    tale.asks("stop", "web", accepted)
    tale.job_says(version=1, stopped=True)
    tale.wind_up(alloc)
    return tale


@permit(Cause.JOB_ENDED, right=[{"count": 0}, {"name": "renamed"}], wrong={"count": 2})
def the_only_alloc_is_stopped_after_the_change(change):
    tale, alloc = running()
    tale.job(**change)
    tale.wind_up(alloc)
    return tale


@permit(Cause.OPERATOR, right=1, wrong=2)
def one_stop_alloc_ends_so_many_under_its_name(stops):
    tale, alloc = running()
    tale.step("stop_alloc", alloc=alloc)
    for _ in range(stops):
        alloc = tale.after(2).swap(alloc)
    return tale


@permit(Cause.DRAIN, right=55, wrong=70)
def a_drain_is_called_off_at_60s_and_an_alloc_that_goes_at_70s_was_marked_at(moment):
    tale, alloc = running()
    tale.drain("client-1")
    if moment < 60:
        tale.at(moment).says(alloc, migrate=True)
    tale.at(60).step("uncordon", node="client-1")
    tale.at(70).says(alloc, migrate=True)
    tale.wind_up(alloc)
    return tale


@permit(Cause.DRAIN, right=[("1.11.3", 60.5)], wrong=[("1.11.3", 62), (None, 60.5)])
def a_drain_that_is_called_off_at_60s_marks_an_alloc(release_and_moment):
    release, moment = release_and_moment
    tale, alloc = running()
    tale.drain("client-1")
    tale.at(60).step("uncordon", node="client-1")
    tale.at(moment).says(alloc, migrate=True)
    tale.wind_up(alloc)
    return tale.on(release)


@permit(Cause.DRAIN, right="service", wrong="system")
def a_drain_that_ignores_system_jobs_stops_an_alloc_of_type(kind):
    tale, alloc = running(kind=kind)
    tale.drain("client-1", ignore_system=True)
    tale.wind_up(alloc)
    return tale


@permit(Cause.DRAIN, right=Drain(deadline=60), wrong=None)
def an_alloc_is_stopped_with_its_agent_when_drain_on_shutdown_is(drain):
    tale, alloc = running(Tale(settings=AgentSettings(drain_on_shutdown=drain)))
    tale.fault("stop_agent", node="client-1")
    tale.says(alloc, migrate=True)
    tale.wind_up(alloc)
    return tale


@permit(Cause.EVICTION, right=1097, wrong=1096)
def with_1096_mb_free_a_process_is_ended_for(memory):
    return evicted(memory=memory)


@permit(Cause.EVICTION, right=80, wrong=50)
def a_process_of_priority_50_is_ended_for(priority):
    return evicted(priority=priority)


@permit(Cause.UPDATE, right=1, wrong=2)
def one_update_replaces_an_alloc_so_often(times):
    tale, alloc = running()
    tale.job(fingerprint="new")
    for _ in range(times):
        alloc = tale.after(2).swap(alloc)
    return tale


@permit(Cause.UPDATE, right="r2", wrong="r1")
def an_alloc_in_rack_r1_is_replaced_for_a_version_that_asks_for(rack):
    tale = Tale()
    tale.offer("client-1", {"meta.rack": "r1"})
    tale, alloc = running(tale)
    tale.job(constraints=(Constraint("${meta.rack}", "=", rack),))
    tale.wind_up(alloc)
    return tale


@permit(Cause.NODE_CHANGED, right=("system", "r2"), wrong=[("system", "r1"), ("service", "r2")])
def an_alloc_for_rack_r1_is_stopped_when_its_node_registers_again(case):
    kind, rack = case
    tale = Tale()
    tale.offer("client-1", {"meta.rack": "r1"})
    tale, alloc = running(tale, kind=kind, constraints=(Constraint("${meta.rack}", "=", "r1"),))
    offer = NodeOffer(cpu=8000, memory=4096, attributes={"meta.rack": rack})
    tale.node("client-1", "ready", offer=offer)
    tale.wind_up(alloc)
    return tale


@permit(Cause.UPDATE, right=55, wrong=200)
def an_update_at_50s_is_taken_back_at_51s_and_an_alloc_is_replaced_at(moment):
    tale, alloc = running()
    tale.job(fingerprint="new")
    tale.at(51).job(fingerprint="")
    tale.at(moment).swap(alloc)
    return tale


@permit(Cause.SCALE_DOWN, right=1, wrong=[2, 4])
def scaling_from_4_to_3_stops_so_many_in_one_plan(stops):
    tale, allocs = several(4)
    tale.job(count=3)
    with tale.one_write():
        for alloc in allocs[-stops:]:
            tale.stop(alloc)
    for alloc in allocs[-stops:]:
        tale.end(alloc, "stopped", 0)
    return tale


@permit(Cause.SCALE_DOWN, right=1, wrong=[2, 4])
def scaling_from_4_to_3_stops_so_many_one_by_one(stops):
    tale, allocs = several(4)
    tale.job(count=3)
    for alloc in reversed(allocs[-stops:]):
        tale.wind_up(alloc)
    return tale


@twins(rules.PLACEMENT_FILLS_A_VACANCY, right=0, wrong=3)
def scaling_from_4_to_3_first_replaces_so_many(swaps):
    tale, allocs = several(4)
    tale.job(count=3)
    for alloc in allocs[:swaps]:
        tale.swap(alloc)
    tale.wind_up(allocs[3])
    return tale


def _with_a_canary():
    tale, old = running(update=Update(canary=1))
    tale.job(fingerprint="new")
    id = tale.deployment("running", desired_canaries=1, placed=1)
    return tale.at(51), old, tale.launch("client-2", canary=True, deployment=id)


@permit(Cause.CANARY, right=["failed", "outdated"], wrong="running")
def a_canary_is_stopped_when_its_deployment_is(state):
    tale, _, canary = _with_a_canary()
    if state == "outdated":
        tale.at(60).job(fingerprint="newer")
    else:
        tale.at(60).deployment(state, desired_canaries=1, placed=1)
    tale.wind_up(canary)
    return tale


@permit(Cause.CANARY, right=False, wrong=True)
def a_canary_is_stopped_at_a_failure_when_promoted_is(promoted):
    tale, old, canary = _with_a_canary()
    if promoted:
        tale.at(60).says(canary, canary=False)
        tale.wind_up(old)
    tale.at(70).deployment("failed", desired_canaries=1, promoted=promoted)
    tale.wind_up(canary)
    return tale


def _reconnected():
    tale, original = missed("unknown", disconnect=AN_HOUR)
    replacement = tale.at(59).launch("client-2", previous=original)
    tale.at(61).heal("client-1")
    tale.report_back(original)
    return tale, original, replacement


@permit(Cause.RECONNECT, right=62, wrong=200)
def an_original_that_was_back_at_61s_is_stopped_at(moment):
    tale, original, _ = _reconnected()
    tale.at(moment).wind_up(original)
    return tale


@permit(Cause.LEFT_OVER, right=62, wrong=200)
def the_replacement_of_one_that_was_back_at_61s_is_stopped_at(moment):
    tale, _, replacement = _reconnected()
    tale.at(moment).wind_up(replacement)
    return tale


@permit(Cause.LEFT_OVER, right=False, wrong=True)
def the_replacement_is_stopped_when_the_original_has_gone_too(both):
    tale, original, replacement = _reconnected()
    if both:
        tale.at(62).wind_up(original)
    tale.at(63).wind_up(replacement)
    return tale


@permit(Cause.LEFT_OVER, right="replacement", wrong="bystander")
def after_a_reconnect_of_one_of_two_the_server_stops_the(victim):
    tale, original = running(count=2, disconnect=AN_HOUR)
    bystander = tale.launch("client-2", number=1)
    tale.cut("client-1")
    tale.at(54).miss(original)
    replacement = tale.at(59).launch("client-2", previous=original)
    tale.at(61).heal("client-1")
    tale.report_back(original)
    tale.at(62).wind_up(replacement)
    if victim == "bystander":
        tale.wind_up(bystander)
    return tale


def _tidying():
    tale, alloc = running(tasks=(MAIN, TIDY))
    tale.stop_job()
    tale.stop(alloc)
    tale.end(alloc, "stopped", 0)
    tale.start(alloc, "tidy")
    return tale.at(51), alloc


@permit(Cause.STOP, right="exited", wrong="stopped")
def the_poststop_task_of_a_stopped_alloc_ends_as(cause):
    tale, alloc = _tidying()
    tale.end(alloc, cause, 0, task="tidy")
    return tale


@permit(Cause.COLLECTION, right="client-1", wrong=["client-2", SERVER])
def a_poststop_task_on_client_1_is_ended_by_a_gc_on(node):
    tale, alloc = _tidying()
    tale.step("gc", node=node)
    tale.end(alloc, "stopped", 0, task="tidy")
    return tale


@permit(Cause.COLLECTION, right=51, wrong=10)
def a_poststop_task_that_started_at_50s_is_ended_by_a_gc_at(moment):
    tale, alloc = _tidying()
    tale.at(moment).step("gc", node="client-1")
    tale.at(51).end(alloc, "stopped", 0, task="tidy")
    return tale


@permit(Cause.COLLECTION, right="tidy", wrong="main")
def a_gc_on_a_client_ends_the_task(task):
    tale, alloc = _tidying() if task == "tidy" else running()
    tale.step("gc", node="client-1")
    tale.end(alloc, "stopped", 0, task=task)
    return tale


@permit(Cause.PURGE, right="purged", wrong="vanished")
def a_process_is_ended_after_its_job_has(fate):
    tale, alloc = running()
    tale.purge() if fate == "purged" else tale.remove("job", "web")
    tale.wind_up(alloc)
    return tale


@permit(Cause.PURGE, right=False, wrong=True)
def a_purge_also_ends_the_next_job_of_that_name(also):
    tale, alloc = running()
    tale.purge()
    tale.end(alloc, "stopped", 0)
    tale.at(51).job()
    again = tale.launch("client-1")
    if also:
        tale.at(52).wind_up(again)
    return tale


@permit(Cause.SIBLING, right=0, wrong=1)
def a_task_is_stopped_at_the_first_crash_of_a_sibling_with_attempts(attempts):
    other = TaskPolicy(name="other", restart=Restart(attempts=attempts))
    tale, alloc = running(tasks=(MAIN, other))
    tale.end(alloc, "exited", 1, task="other")
    tale.end(alloc, "stopped", 0)
    return tale


@permit(Cause.SIBLING, right=["main", "other"], wrong=None)
def of_two_tasks_that_are_stopped_a_fault_had_hit(task):
    tasks = [TaskPolicy(name=name, restart=Restart(attempts=0)) for name in ("main", "other")]
    tale, alloc = running(tasks=tuple(tasks))
    if task:
        tale.fault("kill_task", alloc=alloc, task=task)
    first, second = ("other", "main") if task == "other" else ("main", "other")
    tale.end(alloc, "killed", task=first)
    tale.end(alloc, "killed", task=second)
    return tale


@permit(Cause.NO_CONTACT, right=[80, 100], wrong=[60, 300])
def out_of_contact_from_50s_to_90s_a_task_stops_itself_at(moment):
    tale, alloc = running(disconnect=Disconnect(stop_on_client_after=30))
    tale.cut("client-1")
    tale.at(90).heal("client-1")
    tale.at(moment).end(alloc, "stopped", 0)
    return tale


@permit(Cause.FAULT, right=5, wrong=[600, 36000])
def a_process_is_killed_so_long_after_a_wipe(seconds):
    tale, alloc = running()
    tale.agent("client-1", "down")
    tale.fault("wipe", node="client-1", what="alloc-dirs")
    tale.at(51).agent("client-1", "up")
    tale.after(seconds).end(alloc, "killed")
    return tale


@permit(Cause.FAULT, right=1, wrong=2)
def one_kill_task_ends_so_many_processes(kills):
    tale, alloc = running()
    tale.fault("kill_task", alloc=alloc)
    for _ in range(kills):
        tale.end(alloc, "killed")
        tale.after(15).start(alloc)
    return tale


@permit(Cause.FAULT, right=0.5, wrong=5)
def a_new_agent_ends_a_process_that_the_last_had_run_for(seconds):
    tale = Tale()
    tale.job()
    alloc = tale.launch("client-1")
    tale.at(seconds).fault("kill_agent", node="client-1")
    tale.agent("client-1", "down")
    tale.after(1).agent("client-1", "up")
    tale.after(1).end(alloc, "killed")
    return tale


@permit(Cause.SIBLING, right=51, wrong=36000)
def a_siblings_executor_is_killed_at_50s_and_a_task_is_stopped_at(moment):
    tale, alloc = running(tasks=(MAIN, TaskPolicy(name="other")))
    tale.on("1.11.3").fault("kill_executor", alloc=alloc, task="other")
    tale.end(alloc, "killed", task="other")
    if moment > 66:
        tale.at(66).start(alloc, "other")
    tale.at(moment).end(alloc, "stopped", 0)
    return tale


@permit(Cause.DRAIN, right=50, wrong=36000)
def under_drain_on_shutdown_an_agent_restarts_at_50s_and_its_alloc_is_moved_at(moment):
    tale, alloc = running(Tale(settings=AgentSettings(drain_on_shutdown=Drain(deadline=60))))
    tale.fault("restart_agent", node="client-1")
    tale.at(moment).says(alloc, migrate=True)
    tale.wind_up(alloc)
    return tale


@permit(Cause.JOB_ENDED, right=True, wrong=False)
def an_alloc_is_stopped_before_it_has_a_process_when_its_job_is_stopped(is_stopped):
    tale = Tale()
    tale.job()
    alloc = tale.place("client-1")
    if is_stopped:
        tale.at(5).stop_job()
    tale.at(5).stop(alloc, "complete")
    return tale


@permit(Cause.SIBLING, right="wipe", wrong="corrupt_state")
def a_siblings_first_crash_ends_a_task_ten_hours_after_a(keyword):
    tale, alloc = running(tasks=(MAIN, TaskPolicy(name="other")))
    tale.fault(keyword, node="client-1")
    tale.at(36000).end(alloc, "exited", 1, task="other")
    tale.end(alloc, "stopped", 0)
    return tale


@twins(rules.UPDATE_NEEDS_A_SUCCESSOR, right=4000, wrong=5000)
def on_nodes_of_4096_mb_an_alloc_is_stopped_for_an_update_to(memory):
    tale, alloc = running()
    tale.job(fingerprint="new", tasks=(TaskPolicy(name="main", memory=memory),))
    tale.swap(alloc) if memory <= 4096 else tale.wind_up(alloc)
    return tale
