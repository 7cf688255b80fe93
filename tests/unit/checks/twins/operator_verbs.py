from msgspec.structs import replace

from simoom.checks.permits.permit import Cause
from simoom.history.policy import Reschedule, TaskPolicy
from simoom.history.records import Terms
from support.histories import MAIN, Tale, rules
from unit.checks.twins.registry import running, twins
from unit.checks.twins.rollout_policy import Rollout

HELPER = TaskPolicy(name="helper")


def restarts(tale, alloc, task="main"):
    tale.end(alloc, "stopped", 0, task)
    tale.start(alloc, task)


@twins(
    rules.KILL_HAS_A_PERMIT,
    right=[(None, 1), ("main", 1)],
    wrong=[("helper", 1), ("main", 2)],
    causes=(Cause.RESTART,),
)
def a_restart_names_the_task_and_main_is_restarted_times(case):
    task, times = case
    tale, alloc = running(tasks=(MAIN, HELPER))
    tale.asks("restart-alloc", alloc, terms=Terms(task=task))
    for _ in range(times):
        restarts(tale, alloc)
        tale.after(0.5)
    return tale


@twins(rules.RESTART_SHOWS, right="restarted", wrong=["left alone", "only stopped"])
def after_a_restart_the_task_is(what):
    tale, alloc = running()
    tale.asks("restart-alloc", alloc)
    if what == "restarted":
        restarts(tale, alloc)
    elif what == "only stopped":
        tale.end(alloc, "stopped", 0)
    return tale


@twins(rules.RESTART_IS_ALLOWED)
def a_task_that_waits_out_its_delay_starts_at_once_and_that_was_asked(asked):
    tale, alloc = running()
    tale.end(alloc, "exited", 1)
    if asked:
        tale.at(52).asks("restart-alloc", alloc)
    tale.at(52).start(alloc)
    return tale


def scaled(count):
    tale, _ = running()
    tale.asks("scale", "web", terms=Terms(group="app", count=2))
    if count:
        tale.job_says(version=1, groups=(replace(tale.groups_of(0)[0], count=count),))
    return tale


def reverted(version):
    tale, _ = running()
    tale.job(count=2)
    tale.at(100).job(count=3)
    tale.at(150).asks("revert", "web", terms=Terms(version=0))
    if version is not None:
        tale.job_says(version=3, groups=tale.groups_of(version))
    return tale


twins(rules.JOB_CHANGE_IS_ASKED, right=2, wrong=3)(scaled)
twins(rules.EDIT_SHOWS, right=2, wrong=[3, None])(scaled)
twins(rules.JOB_CHANGE_IS_ASKED, right=0, wrong=1)(reverted)
twins(rules.EDIT_SHOWS, right=0, wrong=[1, None])(reverted)


@twins(rules.KILL_HAS_A_PERMIT, right=False, wrong=True)
def a_stopped_job_is_reverted_and_much_later_its_alloc_is_stopped(is_stopped):
    tale, old = running()
    tale.stop_job()
    tale.wind_up(old)
    tale.at(70).asks("revert", "web", terms=Terms(version=0))
    tale.job_says(version=2, stopped=False)
    new = tale.launch("client-1")
    if is_stopped:
        tale.at(200).wind_up(new)
    return tale


def rolling():
    """At 65s, with the first of two allocs replaced and healthy. The deadline is 60s."""
    rollout = Rollout(progress_deadline=60.0)
    first = rollout.replace(0)
    rollout.at(61).prove(first)
    return rollout.tale.at(65), rollout.id, rollout.old[1]


def steer(tale, deployment, verb, status, asked=True):
    if asked:
        tale.asks(f"{verb}-deployment", "web", terms=Terms(deployment=deployment))
    if status:
        tale.deployment_says(deployment, status=status)


@twins(rules.PAUSE_IS_ASKED)
def a_deployment_is_paused_and_that_was_asked(asked):
    tale, deployment, _ = rolling()
    steer(tale, deployment, "pause", "paused", asked)
    return tale


@twins(
    rules.STEERING_SHOWS,
    right=[("pause", "paused"), ("fail", "failed")],
    wrong=[("pause", ""), ("fail", "paused")],
)
def a_deployment_is_asked_to_and_becomes(case):
    tale, deployment, _ = rolling()
    steer(tale, deployment, *case)
    return tale


@twins(rules.FAILURE_IS_EARNED)
def a_deployment_fails_early_and_that_was_asked(asked):
    tale, deployment, _ = rolling()
    steer(tale, deployment, "fail", "failed", asked)
    return tale


@twins(rules.PAUSE_HOLDS, right="moved", wrong="updated")
def in_a_paused_deployment_an_alloc_is(what):
    tale, deployment, second = rolling()
    steer(tale, deployment, "pause", "paused")
    if what == "moved":
        tale.at(80).asks("stop-alloc", second)
    new = tale.at(80).swap(second, deployment=deployment)
    tale.at(90).says(new, healthy=True)
    return tale


@twins(rules.PAUSE_STOPS_THE_CLOCK, right=None, wrong=125)
def a_paused_deployment_fails_at(moment):
    tale, deployment, _ = rolling()
    steer(tale, deployment, "pause", "paused")
    if moment:
        tale.at(moment).deployment_says(deployment, status="failed")
    return tale


@twins(rules.PAUSE_STOPS_THE_CLOCK, right=260, wrong=205)
def a_deployment_that_is_resumed_at_200s_fails_at(moment):
    tale, deployment, second = rolling()
    steer(tale, deployment, "pause", "paused")
    steer(tale.at(200), deployment, "resume", "running")
    new = tale.swap(second, deployment=deployment)
    tale.end(new, "exited", 1)
    tale.at(moment).deployment_says(deployment, status="failed")
    tale.says(new, "failed", healthy=False)
    return tale


@twins(rules.UPDATE_REACHES_ALL, right=False, wrong=True)
def a_paused_deployment_replaces_no_more_and_is_resumed(is_resumed):
    tale, deployment, _ = rolling()
    steer(tale, deployment, "pause", "paused")
    if is_resumed:
        steer(tale.at(200), deployment, "resume", "running")
    return tale


@twins(rules.WORK_IS_PLACED, right=(None, False), wrong=[(None, True), ("1.9.7", False)])
def batch_work_is_stopped_and_never_placed_again_on_the_release_with_reschedule(case):
    release, reschedule = case
    tale, alloc = running(Tale(nomad_version=release), kind="batch")
    tale.asks("stop-alloc", alloc, terms=Terms(reschedule=reschedule))
    tale.wind_up(alloc)
    return tale


@twins(rules.WORK_IS_PLACED, right=("1.11.3", True), wrong=[("1.11.3", False), (None, True)])
def a_system_alloc_stops_and_is_not_replaced_on_the_release_when_asked_is(case):
    release, asked = case
    tale, alloc = running(Tale(clients=1, nomad_version=release), kind="system")
    if asked:
        tale.asks("stop-alloc", alloc)
    tale.wind_up(alloc)
    return tale


def stopped_batch_work(case):
    release, attempts, wait = case
    policy = Reschedule(attempts=attempts, interval=3600.0, delay=30.0)
    tale, alloc = running(Tale(nomad_version=release), kind="batch", reschedule=policy)
    for _ in range(2):
        tale.asks("stop-alloc", alloc, terms=Terms(reschedule=release != "1.9.7"))
        tale.wind_up(alloc)
        alloc = tale.after(wait).launch("client-1", previous=alloc)
    return tale


twins(rules.DELAY_IS_KEPT, right=[(None, 2, 30), ("1.9.7", 2, 1)], wrong=(None, 2, 1))(
    stopped_batch_work
)
twins(rules.ATTEMPTS_ARE_KEPT, right=("1.9.7", 1, 30), wrong=(None, 1, 30))(stopped_batch_work)
