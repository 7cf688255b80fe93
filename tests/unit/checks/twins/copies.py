"""Of the checks against a process too many: beside another, after its time, or once more."""

from simoom.history.policy import Disconnect, TaskPolicy
from simoom.history.records import TaskReport
from support.histories import MAIN, Tale, rules
from unit.checks.twins.registry import missed, running, twins


@twins(rules.ONE_PROCESS_A_TASK)
def a_task_starts_again_once_its_process_has_ended(ended):
    tale, alloc = running()
    if ended:
        tale.end(alloc, "exited", 1)
    tale.at(65).start(alloc)
    return tale


@twins(rules.NOT_BESIDE_ORIGINAL, right="client-2", wrong="client-1")
def the_replacement_of_an_unknown_alloc_on_client_1_starts_on(node):
    tale, alloc = missed("unknown", disconnect=Disconnect(lost_after=3600))
    tale.at(60).launch(node, previous=alloc)
    return tale


@twins(rules.REPLACE_FALSE_HOLDS, right=114, wrong=60)
def an_alloc_that_is_held_in_place_until_114s_is_replaced_at(moment):
    tale, alloc = missed("unknown", disconnect=Disconnect(lost_after=60, replace=False))
    tale.at(moment).launch("client-2", previous=alloc)
    return tale


@twins(rules.REPLACE_FALSE_HOLDS, right=True, wrong=False)
def an_alloc_that_was_last_known_as_pending_is_lost_and_replaced_under_replace(replace):
    tale = Tale()
    tale.job(disconnect=Disconnect(replace=replace))
    alloc = tale.place("client-1")
    tale.cut("client-1")
    tale.at(1).start(alloc)
    tale.at(4).miss(alloc, "lost")
    tale.launch("client-2", previous=alloc)
    return tale


@twins(rules.STOP_ON_CLIENT_AFTER_HOLDS, right=89, wrong=60)
def an_alloc_that_stops_itself_at_80s_is_replaced_at(moment):
    tale, alloc = missed("lost", disconnect=Disconnect(stop_on_client_after=30))
    if moment < 80:
        tale.at(moment).launch("client-2", previous=alloc)
    tale.at(80).end(alloc, "stopped", 0)
    if moment > 80:
        tale.at(moment).launch("client-2", previous=alloc)
    return tale


@twins(rules.COPIES_ARE_ENDED, right=62, wrong=200)
@twins(rules.ONE_SURVIVES, right=62, wrong=200)
def after_a_reconnect_at_61s_the_replacement_is_stopped_at(moment):
    tale, alloc = missed("unknown", disconnect=Disconnect(lost_after=3600))
    replacement = tale.at(59).launch("client-2", previous=alloc)
    tale.at(61).heal("client-1")
    tale.report_back(alloc)
    tale.at(moment).wind_up(replacement)
    return tale


@twins(rules.UNWANTED_IS_ENDED, right=69, wrong=71)
def the_process_of_an_alloc_that_was_stopped_at_50s_ends_at(moment):
    tale, alloc = running()
    tale.stop_job()
    tale.stop(alloc)
    tale.at(moment).end(alloc, "stopped", 0)
    return tale


@twins(rules.CUT_OFF_TASK_IS_STOPPED, right=80, wrong=120)
def a_process_that_is_to_stop_itself_at_80s_ends_at(moment):
    tale, alloc = missed("lost", disconnect=Disconnect(stop_on_client_after=30))
    tale.at(moment).end(alloc, "stopped", 0)
    return tale


@twins(rules.TERMINAL_STARTS_NOTHING, right="pending", wrong="failed")
def a_crashed_task_starts_again_in_an_alloc_that_is(status):
    tale, alloc = running(kind="batch")
    tale.end(alloc, "exited", 1)
    tale.says(alloc, status)
    tale.at(70).start(alloc)
    tale.at(71).exits(alloc, 0)
    return tale


@twins(rules.FINISHED_STAYS_FINISHED, right=1, wrong=0)
def batch_work_gets_a_new_alloc_after_the_exit_code(code):
    tale, alloc = running(kind="batch")
    tale.exits(alloc, code)
    tale.at(60).launch("client-2", previous=alloc)
    return tale


@twins(rules.HOOK_RUNS_ONCE, right=1, wrong=0)
def a_prestart_task_runs_again_after_the_exit_code(code):
    tale = Tale()
    tale.job(tasks=(MAIN, TaskPolicy(name="init", hook="prestart")))
    alloc = tale.launch("client-1", ["init"])
    tale.at(1).end(alloc, "exited", code, task="init")
    tale.at(16).start(alloc, "init")
    tale.at(17).end(alloc, "exited", 0, task="init")
    tale.start(alloc)
    return tale


@twins(rules.SUCCESSOR_WAITS, right=54, wrong=51)
def the_successor_of_an_alloc_that_ends_at_54s_starts_at(moment):
    tale, alloc = running()
    tale.step("stop_alloc", alloc=alloc)
    with tale.one_write():
        tale.stop(alloc)
        successor = tale.place("client-2", previous=alloc)
    if moment < 54:
        tale.at(moment).start(successor)
    tale.at(54).end(alloc, "stopped", 0)
    tale.says(alloc, "complete")
    if moment >= 54:
        tale.at(moment).start(successor)
    return tale


@twins(rules.SUCCESSOR_WAITS, right="lost", wrong="running")
def a_successor_starts_beside_a_stopped_alloc_that_is(status):
    tale, alloc = running()
    tale.cut("client-1")
    tale.at(54).stop(alloc, status)
    tale.launch("client-2", previous=alloc)
    return tale


@twins(rules.FINISHED_STAYS_FINISHED, right=1, wrong=0)
def a_returned_original_restarts_long_after_its_heir_has_exited_with(code):
    tale, original = running(kind="batch", disconnect=Disconnect(lost_after=3600))
    tale.power_off("client-1")
    tale.at(54).miss(original)
    heir = tale.at(59).launch("client-2", previous=original)
    tale.at(70).exits(heir, code)
    tale.at(100).power_on("client-1")
    tale.report_back(original, "pending")
    tale.at(160).start(original)
    tale.at(170).exits(original, 0)
    return tale


@twins(rules.HOOK_RUNS_ONCE, right=False, wrong=True)
def a_prestart_task_runs_again_after_a_wipe_when_the_server_knew_of_its_success(knew):
    tale = Tale()
    tale.job(tasks=(MAIN, TaskPolicy(name="init", hook="prestart")))
    alloc = tale.launch("client-1", ["init"])
    tale.at(1).end(alloc, "exited", 0, task="init")
    if knew:
        tale.says(alloc, tasks={"init": TaskReport(state="dead")})
    tale.fault("wipe", node="client-1", what="alloc-dirs")
    tale.at(5).start(alloc, "init")
    return tale
