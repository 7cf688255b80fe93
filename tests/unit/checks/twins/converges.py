from simoom.history.policy import Constraint, Restart, TaskPolicy, Update
from simoom.history.records import AgentSettings
from support.histories import Tale, rules
from unit.checks.twins.registry import missed, running, twins


@twins(rules.NODE_IS_FOLLOWED, right=54, wrong=80)
def a_node_that_fell_silent_at_50s_is_missed_at(moment):
    tale = Tale()
    tale.at(50).power_off("client-1")
    tale.at(moment).node("client-1", "down")
    return tale


@twins(rules.NODE_IS_FOLLOWED, right=0.1, wrong=50)
def a_node_is_missed_only_after_40s_when_heartbeats_per_second_is(rate):
    tale = Tale(settings=AgentSettings(heartbeats_per_second=rate))
    tale.at(50).power_off("client-1")
    tale.at(90).node("client-1", "down")
    return tale


@twins(rules.NODE_IS_FOLLOWED, right="ready", wrong=["initializing", "down"])
def a_node_that_is_back_is_called(status):
    tale = a_node_that_fell_silent_at_50s_is_missed_at(54)
    tale.at(60).power_on("client-1")
    tale.at(61).node("client-1", status)
    return tale


@twins(rules.WORK_IS_PLACED, right=68, wrong=70)
def an_alloc_that_was_lost_at_54s_is_replaced_at(moment):
    tale, alloc = missed("lost")
    tale.at(moment).launch("client-2", previous=alloc)
    return tale


@twins(rules.WORK_IS_PLACED, right=1, wrong=0)
def finished_work_runs_again_in_its_alloc_under_version_1_and_ends_at_version(version):
    tale, alloc = running(kind="batch")
    tale.exits(alloc, 0)
    tale.after(1).start(alloc)
    tale.says(alloc, "running")
    tale.job(shutdown_delay=1.0)
    tale.says(alloc, version=version)
    tale.after(1).exits(alloc, 0)
    return tale


@twins(rules.WORK_IS_PLACED, right="running", wrong="successful")
def an_old_system_alloc_fails_and_is_not_replaced_by_an_update_that_is(status):
    update = Update(progress_deadline=3600)
    tale, alloc = running(
        Tale(clients=1),
        kind="system",
        update=update,
        tasks=(TaskPolicy(name="main", restart=Restart(attempts=0)),),
    )
    tale.job(shutdown_delay=1.0)
    deployment = tale.deployment("running")
    tale.at(52).exits(alloc, 1)
    tale.at(80).deployment_says(deployment, status=status)
    return tale


def _never_placed(offer=(), settings=(), **job):
    tale = Tale(clients=1, settings=AgentSettings(**dict(settings)))
    tale.offer("client-1", **dict(offer))
    tale.job(**job)
    tale.eval("queued-allocs", status="blocked", unplaced_groups=("app",))
    return tale


@twins(rules.WORK_IS_PLACED, right=["regexp ^2", "= 2"], wrong=["regexp ^1", "= 1.2.0"])
def beside_a_node_of_release_1_2_0_a_job_is_never_placed_that_asks_for(rule):
    constraint = Constraint("${meta.release}", *rule.split(" "))
    return _never_placed({"attributes": {"meta.release": "1.2.0"}}, constraints=(constraint,))


@twins(rules.WORK_IS_PLACED, right=[4096, 7999], wrong=8000)
def a_job_of_8000_mb_is_never_placed_on_a_node_that_offers(memory):
    return _never_placed({"memory": memory}, tasks=(TaskPolicy(name="main", memory=8000),))


@twins(rules.WORK_IS_PLACED, right=99, wrong=100)
def a_job_of_100_mhz_is_never_placed_on_a_node_that_offers(cpu):
    return _never_placed({"cpu": cpu})


@twins(
    rules.WORK_IS_PLACED,
    right=[{"unscheduled": ("service",)}, {"limits_disk": True}],
    wrong=[{"unscheduled": ("batch",)}, {}],
)
def a_service_is_never_placed_under(settings):
    return _never_placed(settings=settings)


@twins(rules.WORK_IS_PLACED, right=1, wrong=2)
def a_second_alloc_is_never_placed_under_a_max_allocs_per_node_of(most):
    tale = _never_placed(settings={"max_allocs_per_node": most}, count=2)
    tale.launch("client-1")
    return tale


@twins(rules.TASKS_RUN, right=14, wrong=16)
def the_task_of_a_new_alloc_starts_at(moment):
    tale = Tale()
    tale.job()
    alloc = tale.place("client-1")
    tale.at(moment).start(alloc)
    tale.says(alloc, "running")
    return tale


@twins(
    rules.TASKS_RUN,
    right=[("1.11.3", "client-2", 55, 130)],
    wrong=[
        ("1.11.3", "client-2", 55, 135),
        ("1.11.3", "client-2", 40, 100),
        ("1.11.3", "client-1", 55, 100),
        (None, "client-2", 55, 100),
    ],
)
def a_successor_is_placed_at_50s_on_a_node_that_is_cut_off_for_a_second_and_starts_at(case):
    release, node, cut_at, moment = case
    tale, old = running()
    tale.wind_up(old)
    new = tale.place(node, previous=old)
    tale.at(cut_at).cut(node)
    tale.after(1).heal(node)
    tale.at(moment).start(new)
    tale.says(new, "running")
    return tale.on(release)


@twins(rules.TASKS_RUN, right=20, wrong=None)
def a_successor_on_the_same_node_starts_45s_after_a_cut_and_the_agent_restarted_at(moment):
    tale, old = running()
    if moment:
        tale.at(moment).agent("client-1", "down")
        tale.agent("client-1", "up")
    tale.at(50).wind_up(old)
    new = tale.place("client-1", previous=old)
    tale.at(55).cut("client-1")
    tale.after(1).heal("client-1")
    tale.at(100).start(new)
    tale.says(new, "running")
    return tale.on("1.11.3")


@twins(rules.TASKS_RUN, right=18.75, wrong=40)
def under_a_restart_delay_of_15s_a_task_restarts_after(seconds):
    tale, alloc = running()
    tale.end(alloc, "exited", 1)
    tale.after(seconds).start(alloc)
    return tale


@twins(rules.WORK_IS_PLACED, right=["version >=2.0", "< 1"], wrong=["version >=1.0", "> 1"])
def beside_that_node_a_job_is_never_placed_that_compares_by(rule):
    return beside_a_node_of_release_1_2_0_a_job_is_never_placed_that_asks_for(rule)


@twins(rules.OLD_NODE_IS_MISSED, right=56, wrong=100)
def a_machine_joins_as_a_new_node_at_52s_and_the_old_one_is_missed_at(moment):
    tale = Tale()
    tale.at(50).agent("client-1", "down")
    tale.at(52).agent("client-1", "up")
    tale.node("client-1", "ready", id="wiped")
    tale.at(moment).node("client-1", "down")
    return tale
