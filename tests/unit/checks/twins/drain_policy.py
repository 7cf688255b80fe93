from simoom.history.policy import Drain, Migrate
from simoom.history.records import AgentSettings
from support.histories import Tale, rules
from unit.checks.twins.registry import running, several, twins


def _move(tale, alloc, healthy_after=None):
    tale.says(alloc, migrate=True)
    new = tale.swap(alloc, "client-2")
    if healthy_after is not None:
        tale.after(healthy_after).says(new, healthy=True)
    return new


def _evacuate(tale, alloc):
    tale.says(alloc, migrate=True)
    tale.wind_up(alloc)


def _done(tale, node="client-1"):
    tale.node(node, "ready", draining=False)
    return tale


def _all_at_once(tale, allocs):
    moved = [_move(tale, alloc) for alloc in allocs]
    tale.after(10)
    for alloc in moved:
        tale.says(alloc, healthy=True)
    return _done(tale)


@twins(rules.DRAIN_KEEPS_PACE, right=2, wrong=1)
def two_allocs_move_together_under_a_max_parallel_of(most):
    tale, allocs = several(2, migrate=Migrate(max_parallel=most))
    tale.drain("client-1")
    return _all_at_once(tale, allocs)


@twins(rules.DRAIN_KEEPS_PACE, right={"force": True}, wrong={"deadline": 60})
def two_allocs_move_together_in_a_drain_with(options):
    tale, allocs = several(2, migrate=Migrate())
    tale.drain("client-1", **options)
    return _all_at_once(tale, allocs)


@twins(rules.DRAIN_KEEPS_PACE, right=0, wrong=60)
def two_allocs_move_together_under_a_drain_on_shutdown_whose_deadline_is(seconds):
    settings = AgentSettings(drain_on_shutdown=Drain(deadline=seconds))
    tale, allocs = several(2, Tale(settings=settings), migrate=Migrate())
    tale.fault("stop_agent", node="client-1")
    tale.node("client-1", "ready", eligible=False, draining=True)
    return _all_at_once(tale, allocs)


@twins(rules.DRAIN_KEEPS_PACE)
def two_draining_nodes_take_turns(waits):
    tale = Tale(clients=3)
    tale.job(count=2, migrate=Migrate())
    first, second = tale.launch("client-1"), tale.launch("client-3", number=1)
    for alloc, node in ((first, "client-1"), (second, "client-3")):
        tale.at(10).says(alloc, healthy=True)
        tale.drain(node)
    _move(tale.at(11), first, 10 if waits else None)
    _move(_done(tale), second, 10)
    return _done(tale, "client-3")


@twins(rules.DRAIN_SPARES_BATCH, right=110, wrong=100)
@twins(rules.DRAIN_MEETS_DEADLINE, right=124, wrong=126)
def batch_work_under_a_drain_that_ends_at_110s_is_stopped_at(moment):
    tale, alloc = running(kind="batch")
    tale.drain("client-1", deadline=60)
    _evacuate(tale.at(moment), alloc)
    return _done(tale)


@twins(rules.DRAIN_MEETS_DEADLINE, right=None, wrong=60)
def batch_work_runs_on_under_a_drain_whose_deadline_is(seconds):
    tale, _ = running(kind="batch")
    tale.drain("client-1", deadline=seconds)
    return tale


@twins(
    rules.DRAIN_TAKES_SYSTEM_LAST,
    right=[("ended", None), ("told to stop", "1.5.6")],
    wrong=[("running", None), ("told to stop", None), ("running", "1.5.6")],
)
def a_system_alloc_is_drained_when_the_service_is(state_and_release):
    state, release = state_and_release
    tale, service = running(Tale(nomad_version=release))
    tale.job("logs", "system")
    system = tale.launch("client-1", job="logs")
    tale.at(60).drain("client-1")
    if state != "running":
        tale.stop(service, "complete" if state == "ended" else None, migrate=True)
    _evacuate(tale.at(61), system)
    tale.at(62).stop(service, "complete")
    return _done(tale)


@twins(rules.DRAIN_TAKES_SYSTEM_LAST, right=False, wrong=True)
def a_forced_drain_stops_a_system_alloc_when_ignore_system_is(ignores):
    tale, alloc = running(kind="system")
    tale.drain("client-1", force=True, ignore_system=ignores)
    _evacuate(tale, alloc)
    return _done(tale)


@twins(rules.DRAIN_GOES_ON, right=74, wrong=80)
def after_the_first_is_healthy_at_60s_the_second_moves_at(moment):
    tale, (first, second) = several(2, migrate=Migrate())
    tale.drain("client-1")
    _move(tale, first, 10)
    _move(tale.at(moment), second, 10)
    return _done(tale)


@twins(rules.DRAIN_GOES_ON, right=True, wrong=False)
def a_system_alloc_is_left_alone_when_ignore_system_is(ignores):
    tale, _ = running(kind="system")
    tale.drain("client-1", ignore_system=ignores)
    return _done(tale)


@twins(rules.DRAIN_GOES_ON, right=64, wrong=66)
def the_drain_of_an_empty_node_at_50s_ends_at(moment):
    tale = Tale()
    tale.at(50).drain("client-1")
    return _done(tale.at(moment))


@twins(rules.MIGRATE_HEALTH_IS_EARNED, right=[30, 40], wrong=[10, 60])
def under_a_min_healthy_time_of_30s_a_moved_alloc_is_healthy_after(seconds):
    tale = Tale()
    tale.job(migrate=Migrate(min_healthy_time=30))
    alloc = tale.launch("client-1")
    tale.at(30).says(alloc, healthy=True)
    tale.at(50).drain("client-1")
    new = _move(tale, alloc)
    _done(tale).after(seconds).says(new, healthy=True)
    return tale


@twins(rules.DRAIN_KEEPS_PACE)
def allocs_that_are_stopped_with_no_mark_take_turns_too(waits):
    tale, (first, second) = several(2, migrate=Migrate())
    tale.drain("client-1")
    new = tale.swap(first, "client-2")
    tale.after(10).says(new, healthy=waits or None)
    new = tale.swap(second, "client-2")
    _done(tale).after(10).says(new, healthy=True)
    return tale


@twins(rules.DRAIN_GOES_ON, right="uncordon", wrong="cordon")
def a_drain_is_over_with_batch_work_still_there_after_a(keyword):
    tale, _ = running(kind="batch")
    tale.drain("client-1")
    tale.at(55).step(keyword, node="client-1")
    tale.node("client-1", "ready", eligible=keyword == "uncordon", draining=False)
    return tale


@twins(rules.DRAIN_AWAITS_THE_END, right=[(3600, 61), (1, 52)], wrong=(3600, 52))
def an_alloc_takes_until_60s_to_end_and_a_drain_with_the_deadline_is_complete_at(case):
    deadline, moment = case
    tale, [alloc] = several(1, shutdown_delay=10.0)
    tale.drain("client-1", deadline=deadline)
    tale.says(alloc, migrate=True)
    tale.stop(alloc)
    if moment < 60:
        tale.at(moment).node("client-1", "ready", draining=False)
    tale.at(60).end(alloc, "stopped", 0)
    tale.says(alloc, "complete")
    if moment > 60:
        tale.at(moment).node("client-1", "ready", draining=False)
    return tale
