from simoom.history.policy import Disconnect, Restart, TaskPolicy
from simoom.history.records import AgentSettings
from support.histories import MAIN, Tale, rules
from unit.checks.twins.registry import missed, running, twins

INIT = TaskPolicy(name="init", hook="prestart")
PROXY = TaskPolicy(name="proxy", hook="prestart", sidecar=True)
WARM = TaskPolicy(name="warm", hook="poststart")
TIDY = TaskPolicy(name="tidy", hook="poststop")
BOSS = TaskPolicy(name="boss", leader=True)


def _placed(*tasks):
    tale = Tale()
    tale.job(tasks=(MAIN, *tasks))
    return tale, tale.place("client-1")


def _stopping(tale=None, **job):
    tale, alloc = running(tale, **job)
    tale.stop_job()
    tale.stop(alloc)
    return tale, alloc


@twins(rules.STARTS_IN_ORDER, right="succeeded", wrong=["failed", "started", "not started"])
def the_main_task_starts_when_the_prestart_task_has(done):
    tale, alloc = _placed(INIT)
    if done != "not started":
        tale.start(alloc, "init")
    if done in ("succeeded", "failed"):
        tale.at(1).end(alloc, "exited", int(done == "failed"), task="init")
    tale.at(2).start(alloc)
    return tale


@twins(rules.STARTS_IN_ORDER, right="proxy main warm", wrong=["main proxy warm", "proxy warm main"])
def a_sidecar_a_main_and_a_poststart_task_start_in_the_order(order):
    tale, alloc = _placed(PROXY, WARM)
    for task in order.split():
        tale.after(1).start(alloc, task)
    return tale


@twins(rules.STARTS_IN_ORDER)
def a_poststop_task_waits_for_the_end_of_the_main_task(waits):
    tale, alloc = _stopping(tasks=(MAIN, TIDY))
    tale.signal(alloc)
    if not waits:
        tale.at(51).start(alloc, "tidy")
    tale.at(52).end(alloc, "stopped", 0)
    if waits:
        tale.start(alloc, "tidy")
    return tale


@twins(rules.STOPS_IN_ORDER, right="boss main proxy", wrong=["main boss proxy", "boss proxy main"])
def a_leader_a_main_task_and_a_sidecar_stop_in_the_order(order):
    tale, alloc = _stopping(tasks=(PROXY, BOSS, MAIN))
    for task in order.split():
        tale.after(1).end(alloc, "stopped", 0, task=task)
    return tale


@twins(rules.SHUTDOWN_DELAY_IS_KEPT, right=7, wrong=[0, 4, 6.9])
def under_delays_of_4s_and_3s_a_task_is_signalled_after(seconds):
    tale, alloc = _stopping(shutdown_delay=4, tasks=(TaskPolicy(name="main", shutdown_delay=3),))
    tale.after(seconds).end(alloc, "stopped", 0)
    return tale


@twins(rules.SHUTDOWN_DELAY_IS_KEPT, right="purge", wrong="stop_job")
def the_delay_is_skipped_after_a(write):
    tale, alloc = running(shutdown_delay=10)
    getattr(tale, write)()
    tale.wind_up(alloc)
    return tale


def _retuned(**settings):
    """At 50s, just after an update in place."""
    tale, alloc = running(tasks=(TaskPolicy(name="main", restart=Restart(attempts=2, delay=1)),))
    tale.job(tasks=(TaskPolicy(name="main", **settings),))
    tale.says(alloc, version=1)
    return tale, alloc


@twins(rules.SHUTDOWN_DELAY_IS_KEPT, right=55, wrong=100)
def a_delay_that_came_in_place_at_50s_is_skipped_at(moment):
    tale, alloc = _retuned(shutdown_delay=10)
    tale.at(moment).stop_job()
    tale.wind_up(alloc)
    return tale


@twins(rules.RESTART_IS_ALLOWED, right=55, wrong=100)
def a_restart_delay_that_came_in_place_at_50s_is_skipped_at(moment):
    tale, alloc = _retuned(restart=Restart(attempts=2, delay=15))
    tale.at(moment).end(alloc, "exited", 1)
    tale.after(1).start(alloc)
    return tale


def _killed_after(seconds, kill_timeout, **settings):
    task = TaskPolicy(name="main", kill_timeout=kill_timeout)
    tale, alloc = _stopping(Tale(settings=AgentSettings(**settings)), tasks=(task,))
    if seconds is not None:
        tale.signal(alloc)
    tale.after(seconds or 0).end(alloc, "killed")
    return tale


@twins(rules.KILL_TIMEOUT_IS_KEPT, right=20, wrong=[None, 5, 18])
@twins(rules.TASKS_END, right=34, wrong=36)
def under_a_kill_timeout_of_20s_the_kill_follows_the_signal_after(seconds):
    return _killed_after(seconds, 20)


@twins(rules.KILL_TIMEOUT_IS_KEPT, right=30, wrong=60)
def a_kill_timeout_of_60s_ends_after_30s_under_a_max_kill_timeout_of(cap):
    return _killed_after(30, 60, max_kill_timeout=cap)


@twins(rules.TASKS_END, right=60, wrong=30)
def a_kill_timeout_of_60s_is_waited_out_under_a_max_kill_timeout_of(cap):
    return _killed_after(60, 60, max_kill_timeout=cap)


@twins(rules.TASKS_END, right=51, wrong=100)
def after_its_leader_succeeded_at_50s_a_task_is_stopped_at(moment):
    tale, alloc = running(kind="batch", tasks=(BOSS, MAIN))
    tale.end(alloc, "exited", 0, task="boss")
    tale.at(moment).end(alloc, "stopped", 0)
    return tale


@twins(rules.TASKS_END, right=51, wrong=100)
def a_sidecar_that_is_alone_from_50s_is_stopped_at(moment):
    tale, alloc = running(kind="batch", tasks=(PROXY, MAIN))
    tale.end(alloc, "exited", 0)
    tale.at(moment).end(alloc, "stopped", 0, task="proxy")
    return tale


def _crash_loop(waits, lives=1, **restart):
    policy = Restart(**{"attempts": 2, "interval": 300, "delay": 15, **restart})
    tale, alloc = running(tasks=(TaskPolicy(name="main", restart=policy),))
    for wait in waits:
        tale.after(lives).end(alloc, "exited", 1)
        tale.after(wait).start(alloc)
    return tale, alloc


@twins(rules.RESTART_IS_ALLOWED, right=[(15,), (15, 18)], wrong=[(14,), (15, 1), (15, 15, 15)])
def with_two_attempts_and_a_delay_of_15s_a_task_restarts_after(waits):
    return _crash_loop(waits)[0]


@twins(rules.RESTART_IS_ALLOWED)
def a_process_is_killed_a_second_from_the_next_start_and_was_an_orphan_by_then(orphaned):
    tale, alloc = running()
    if orphaned:
        tale.fault("kill_executor", alloc=alloc)
        tale.at(66).start(alloc)
        tale.at(67).end(alloc, "killed")
    else:
        tale.at(65).end(alloc, "killed")
        tale.at(66).start(alloc)
    return tale


@twins(rules.RESTART_IS_ALLOWED, right=60.5, wrong=62)
def nomads_agent_starts_at_60s_and_at_once_restarts_a_task_that_exits_at(moment):
    tale, alloc = _crash_loop([])
    tale.agent("client-1", "down")
    tale.at(60).agent("client-1", "up")
    tale.at(moment).end(alloc, "exited", 1)
    tale.after(0.1).start(alloc)
    return tale.on("1.11.3")


@twins(rules.RESTART_IS_ALLOWED, right=60.5, wrong=62)
def an_agent_starts_at_60s_and_makes_one_restart_too_many_if_it_saw_the_exit_at(moment):
    tale, alloc = _crash_loop([], attempts=1)
    tale.agent("client-1", "down")
    tale.at(60).agent("client-1", "up")
    for exits_at in (moment, 100):
        tale.at(exits_at).end(alloc, "exited", 1)
        tale.after(15).start(alloc)
    return tale


@twins(rules.RESTART_IS_ALLOWED, right=400, wrong=10)
def a_task_restarts_three_times_and_each_time_lives_for(seconds):
    return _crash_loop([15] * 3, lives=seconds)[0]


@twins(rules.RESTART_IS_ALLOWED, right=220, wrong=15)
def in_mode_delay_the_third_restart_comes_after(seconds):
    return _crash_loop([15, 15, seconds], mode="delay")[0]


@twins(rules.RESTART_IS_ALLOWED)
def the_count_starts_again_with_the_agent(restarted):
    tale, alloc = _crash_loop([15, 15])
    if restarted:
        tale.after(2).agent("client-1", "down")
        tale.after(1).agent("client-1", "up")
    tale.after(2).end(alloc, "exited", 1)
    tale.after(15).start(alloc)
    return tale


@twins(rules.RESTARTS_ARE_USED, right=2, wrong=[0, 1])
def with_two_attempts_a_task_is_given_up_after_so_many_restarts(restarts):
    tale, alloc = _crash_loop([15] * restarts)
    tale.after(1).exits(alloc, 1)
    return tale


@twins(rules.RESTARTS_ARE_USED, right=2, wrong=1)
def with_two_attempts_a_task_that_runs_again_later_was_given_up_after(restarts):
    tale, alloc = _crash_loop([15] * restarts)
    tale.after(1).exits(alloc, 1)
    tale.after(5).agent("client-1", "down")
    tale.after(20).agent("client-1", "up")
    tale.after(1).start(alloc)
    return tale


@twins(rules.RESTARTS_ARE_USED, right=3, wrong=9)
def the_second_of_four_kills_takes_the_executor_and_the_task_fails_with_attempts(attempts):
    policy = Restart(attempts=attempts, interval=3600, delay=1)
    tale, alloc = running(tasks=(TaskPolicy(name="main", restart=policy),))
    for fault in ("kill_task", "kill_executor", "kill_task"):
        tale.after(10).fault(fault, alloc=alloc)
        tale.end(alloc, "killed")
        tale.after(1).start(alloc)
    tale.after(10).exits(alloc, 1)
    return tale


@twins(rules.RESTARTS_ARE_USED, right="fail", wrong="delay")
def a_task_with_no_attempt_left_is_given_up_in_the_mode(mode):
    tale, alloc = _crash_loop([15, 15], mode=mode)
    tale.after(1).exits(alloc, 1)
    return tale


@twins(rules.HOOKS_RUN, right=1, wrong=[60, None])
def the_poststart_task_starts_at(moment):
    tale, alloc = _placed(WARM)
    tale.start(alloc)
    if moment:
        tale.at(moment).start(alloc, "warm")
    return tale


@twins(rules.HOOKS_RUN)
def the_poststop_task_of_an_alloc_placed_as_its_node_booted_runs(runs):
    tale = Tale()
    tale.job(tasks=(MAIN, TIDY))
    alloc = tale.at(1, slack=2).place("client-1")
    tale.at(2).start(alloc)
    tale.at(50).stop_job()
    tale.wind_up(alloc)
    if runs:
        tale.start(alloc, "tidy")
        tale.at(51).end(alloc, "exited", 0, task="tidy")
    return tale


@twins(rules.HOOKS_RUN)
def the_poststop_task_runs_on_a_stopped_alloc(runs):
    tale, alloc = _stopping(tasks=(MAIN, TIDY))
    tale.end(alloc, "stopped", 0)
    if runs:
        tale.start(alloc, "tidy")
        tale.at(51).end(alloc, "exited", 0, task="tidy")
    tale.says(alloc, "complete")
    return tale


@twins(rules.HOOKS_RUN, right="purge", wrong="stop_job")
def the_poststop_task_is_skipped_after_a(write):
    tale, alloc = running(tasks=(MAIN, TIDY))
    getattr(tale, write)()
    tale.wind_up(alloc)
    return tale


@twins(rules.RESTART_NEEDS_NO_SERVER, right=76, wrong=200)
def a_task_that_exits_at_60s_behind_a_cut_is_restarted_at(moment):
    tale, alloc = missed("unknown", disconnect=Disconnect(lost_after=3600))
    tale.at(60).end(alloc, "exited", 1)
    tale.at(moment).start(alloc)
    return tale
