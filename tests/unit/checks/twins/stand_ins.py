from simoom.checks.permits.permit import Cause
from simoom.history import records as r
from simoom.history.policy import Behaviour, EphemeralDisk, Script, Service, TaskPolicy
from support.histories import MAIN, Tale, rules
from unit.checks.twins.registry import running, twins

BROKEN = Script(usually=Behaviour(fails_to_start=True))


@twins(
    rules.FAILED_LAUNCH_FAILS,
    right=[(None, 1), (None, 35), ("prestart", 35)],
    wrong=[(None, 90), ("prestart", 90)],
)
def a_task_with_the_hook_cannot_be_launched_and_fails_at(case):
    hook, moment = case
    tale = Tale()
    tale.job(
        kind="system",
        tasks=(TaskPolicy(name="broken", script=BROKEN, hook=hook), *[MAIN] * bool(hook)),
    )
    tale.node("client-2", "ready", eligible=False)
    alloc = tale.place("client-1")
    tale.at(moment).says(alloc, "failed")
    return tale


@twins(rules.RESTARTS_ARE_USED, right="client-1", wrong="client-2")
def an_alloc_on_client_1_fails_with_no_run_and_cannot_be_launched_on(node):
    tale = Tale()
    tale.job(tasks=(TaskPolicy(name="main", script=Script(by_node={node: BROKEN.usually})),))
    tale.says(tale.place("client-1"), "failed")
    return tale


@twins(rules.KILL_TIMEOUT_IS_KEPT, right=[(4, "stopped"), (5, "killed")], wrong=(2, "killed"))
def a_slow_task_with_a_kill_timeout_of_5s_ends_after(case):
    seconds, cause = case
    tale, alloc = running(
        tasks=(TaskPolicy(name="main", script=Script(usually=Behaviour(stops_after=4.0))),)
    )
    tale.stop_job()
    tale.stop(alloc)
    tale.signal(alloc)
    tale.after(seconds).end(alloc, cause)
    return tale


def timed_out(limit):
    tale, alloc = running(kind="batch", max_run_duration=limit)
    tale.end(alloc, "stopped", 0)
    tale.says(alloc, "complete")
    tale.job_says(status="dead")
    return tale


twins(rules.KILL_HAS_A_PERMIT, right=50, wrong=60, causes=(Cause.TIME_LIMIT,))(timed_out)
twins(rules.COMPLETE_IS_TRUE, right=50, wrong=[60, None])(timed_out)
twins(rules.WORK_IS_PLACED, right=50, wrong=60)(timed_out)


def with_cores(tale, cores, count, mhz=1000):
    offer = r.NodeOffer(cpu=4000, memory=4096, cores=cores, core_mhz=mhz)
    tale.node("client-1", "ready", offer=offer)
    tale.job(count=count, tasks=(TaskPolicy(name="main", cpu=0, cores=2),))
    return tale


@twins(rules.NODE_HAS_ROOM, right=(4, 1000), wrong=[(3, 1000), (4, 1500)])
def two_allocs_of_two_cores_go_to_a_node_with_cores_of_mhz(case):
    tale = with_cores(Tale(clients=1), case[0], 2, case[1])
    for number in range(2):
        tale.launch("client-1", number=number)
    return tale


@twins(rules.WORK_IS_PLACED, right=3, wrong=4)
def a_second_alloc_of_two_cores_waits_for_a_node_with(cores):
    tale = with_cores(Tale(clients=1), cores, 2)
    tale.launch("client-1")
    return tale


@twins(
    rules.EXIT_CODE_IS_TRUE,
    right=[("killed", -1), ("exited", 0), ("stopped", 0)],
    wrong=[("killed", 0), (None, 0)],
)
def an_executor_is_killed_and_the_process_ends_and_is_reported_with(case):
    cause, code = case
    tale, alloc = running()
    tale.fault("kill_executor", alloc=alloc)
    if cause:
        tale.end(alloc, cause, None if cause == "killed" else 0)
    events = (r.TaskEvent("Started"), r.TaskEvent("Terminated", code))
    tale.at(51).says(alloc, "pending", tasks={"main": r.TaskReport(state="pending", events=events)})
    return tale


@twins(rules.UPDATE_REACHES_ALL)
def only_the_pool_of_a_job_with_a_migrating_disk_changes_and_its_alloc_moves(does):
    tale = Tale()
    tale.offer("client-2", {"node.pool": "other"})
    tale, alloc = running(tale, ephemeral_disk=EphemeralDisk(sticky=True, migrate=True))
    tale.job(pool="other")
    if does:
        tale.swap(alloc, "client-2")
    else:
        tale.says(alloc, version=1)
    return tale


def registered(task=None):
    tale, alloc = running(services=(Service("http", task),))
    of = {"name": "http", "job": "web", "alloc": alloc, "node_id": "client-1"}
    tale.at(1).add(r.ServiceChanged, index=1, id="http-1", **of)
    return tale.at(50), alloc


@twins(
    rules.SERVICES_ARE_REGISTERED,
    right=[(None, False), ("main", False)],
    wrong=[(None, True), ("main", True)],
)
def the_service_of_a_running_alloc_belongs_to_and_is_dropped(case):
    tale, _ = registered(case[0])
    if case[1]:
        tale.remove("service", "http-1")
    return tale


@twins(rules.SERVICES_ARE_REMOVED)
def the_service_of_an_alloc_that_has_ended_is_removed(is_removed):
    tale, alloc = registered()
    tale.stop_job()
    tale.wind_up(alloc)
    tale.job_says(status="dead")
    if is_removed:
        tale.remove("service", "http-1")
    return tale
