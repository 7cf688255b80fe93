from simoom.history.policy import Disconnect, Restart, TaskPolicy
from simoom.history.records import TaskReport
from support.histories import MAIN, Tale, rules
from unit.checks.twins.registry import missed, running, twins

BOTH = (MAIN, TaskPolicy(name="other"))


@twins(rules.FAILED_IS_TRUE, right=1, wrong=0)
def batch_work_is_called_failed_after_the_exit_code(code):
    tale, alloc = running(kind="batch")
    tale.end(alloc, "exited", code)
    tale.says(alloc, "failed")
    tale.job_says(status="dead")
    return tale


@twins(rules.FAILED_IS_TRUE, right=None, wrong=[0, 0.1, 5])
@twins(rules.KILL_HAS_A_PERMIT, right=None, wrong=[0, 0.1, 5])
def an_agent_calls_a_task_failed_and_stops_it_after(seconds):
    """With None, it had crashed."""
    tale, alloc = running()
    if seconds is None:
        tale.end(alloc, "exited", 1)
    tale.says(alloc, "failed", tasks={"main": TaskReport(state="dead", failed=True)})
    if seconds is not None:
        tale.after(seconds).end(alloc, "stopped", 0)
    tale.job_says(status="dead")
    return tale


@twins(rules.FAILED_IS_TRUE, right="other", wrong="main")
def after_a_crash_of_other_the_blame_goes_to(task):
    tale, alloc = running(tasks=BOTH)
    tale.end(alloc, "exited", 1, task="other")
    tale.says(alloc, "failed", tasks={task: TaskReport(state="dead", failed=True)})
    tale.at(52).end(alloc, "stopped", 0)
    tale.job_says(status="dead")
    return tale


@twins(rules.FAILED_IS_TRUE, right="complete", wrong="failed")
def an_alloc_that_obeyed_its_stop_is_called(status):
    tale, alloc = running()
    tale.stop_job()
    tale.stop(alloc)
    tale.end(alloc, "stopped", 0)
    tale.says(alloc, status)
    tale.job_says(status="dead")
    return tale


@twins(
    rules.COMPLETE_IS_TRUE,
    right=("batch", "exited", 0),
    wrong=[("batch", "exited", 1), ("batch", "killed", None), ("service", "exited", 0)],
)
def a_wanted_alloc_is_called_complete_after(ending):
    kind, *end = ending
    tale, alloc = running(kind=kind)
    tale.end(alloc, *end)
    tale.says(alloc, "complete")
    tale.job_says(status="dead")
    return tale


@twins(rules.COMPLETE_IS_TRUE, right=50, wrong=54)
def a_stopped_alloc_is_called_complete_at_50s_and_its_process_ends_at(moment):
    tale, alloc = running()
    tale.stop_job()
    tale.stop(alloc, "complete")
    tale.job_says(status="dead")
    tale.at(moment).end(alloc, "stopped", 0)
    return tale


@twins(rules.STATUS_FOLLOWS, right="running", wrong="pending")
def an_alloc_whose_process_runs_is_called(status):
    tale = Tale()
    tale.job()
    alloc = tale.place("client-1")
    tale.start(alloc)
    tale.says(alloc, status)
    return tale


@twins(rules.STATUS_FOLLOWS, right="complete", wrong="running")
def work_that_has_succeeded_is_called(status):
    tale, alloc = running(kind="batch")
    tale.end(alloc, "exited", 0)
    tale.says(alloc, status)
    tale.job_says(status="dead" if status == "complete" else "running")
    return tale


@twins(rules.STATUS_FOLLOWS, right="running", wrong="unknown")
def an_alloc_whose_node_is_back_is_called(status):
    tale, alloc = missed("unknown", disconnect=Disconnect(lost_after=3600))
    tale.at(56).heal("client-1")
    tale.report_back(alloc, status)
    return tale


@twins(rules.TASK_STATE_FOLLOWS, right="dead", wrong="running")
def a_task_that_has_ended_beside_a_live_one_is_called(state):
    tale, alloc = running(kind="batch", tasks=BOTH)
    tale.end(alloc, "exited", 0, task="other")
    tale.says(alloc, tasks={"other": TaskReport(state=state)})
    return tale


@twins(rules.TASK_STATE_FOLLOWS, right="running", wrong=["pending", "dead"])
def one_of_two_live_tasks_is_called(state):
    tale, alloc = running(tasks=BOTH)
    tale.says(alloc, tasks={"other": TaskReport(state=state)})
    return tale


@twins(rules.JOB_STATUS_FOLLOWS, right="running", wrong=["pending", "dead"])
def a_job_with_a_live_alloc_is_called(status):
    tale, _ = running()
    tale.job_says(status=status)
    return tale


@twins(rules.JOB_STATUS_FOLLOWS, right="dead", wrong=["running", "pending"])
def a_finished_job_is_called(status):
    tale, alloc = running(kind="batch")
    tale.exits(alloc, 0)
    tale.job_says(status=status)
    return tale


@twins(rules.JOB_STATUS_FOLLOWS, right="blocked", wrong="complete")
def a_job_with_no_live_alloc_is_pending_beside_an_eval_that_is(status):
    tale, alloc = running()
    tale.exits(alloc, 1)
    tale.eval(status=status)
    tale.job_says(status="pending")
    return tale


@twins(rules.JOB_STATUS_FOLLOWS, right="dead", wrong="running")
def a_stopped_job_that_never_had_an_alloc_is_called(status):
    tale = Tale()
    tale.job()
    tale.at(5).stop_job()
    tale.job_says(status=status)
    return tale


@twins(rules.TASK_STATE_FOLLOWS, right="running", wrong="dead")
def the_only_task_of_a_running_alloc_is_called(state):
    tale, alloc = running()
    tale.says(alloc, tasks={"main": TaskReport(state=state)})
    return tale


@twins(rules.COMPLETE_IS_TRUE, right=0, wrong=1)
def ten_hours_after_damage_work_is_called_complete_after_the_exit_code(code):
    tale, alloc = running(kind="batch")
    tale.fault("corrupt_state", node="client-1", how="delete")
    tale.at(36000).end(alloc, "exited", code)
    tale.says(alloc, "complete")
    tale.job_says(status="dead")
    return tale


@twins(rules.FAILED_IS_TRUE, right=False, wrong=True)
def a_live_task_of_a_running_alloc_is_reported_with_failed(failed):
    tale, alloc = running(tasks=BOTH)
    tale.says(alloc, tasks={"other": TaskReport(state="running", failed=failed)})
    return tale


@twins(rules.COMPLETE_IS_TRUE, right=0, wrong=1)
def work_that_runs_again_and_crashes_was_called_complete_after_exit_code(code):
    task = TaskPolicy(name="main", restart=Restart(attempts=0))
    tale, alloc = running(kind="batch", tasks=(task,))
    tale.end(alloc, "exited", code)
    tale.says(alloc, "complete")
    tale.job_says(status="dead")
    tale.at(60).start(alloc)
    tale.at(61).end(alloc, "exited", 1)
    return tale


@twins(rules.COMPLETE_IS_TRUE, right=1, wrong=0)
def work_that_crashed_before_its_stop_is_called_complete_with_attempts(attempts):
    task = TaskPolicy(name="main", restart=Restart(attempts=attempts))
    tale, alloc = running(kind="batch", tasks=(task,))
    tale.end(alloc, "exited", 1)
    tale.at(55).stop_job()
    tale.stop(alloc, "complete")
    tale.job_says(status="dead")
    return tale
