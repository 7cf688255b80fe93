from simoom.history.policy import Disconnect, Reschedule, Update
from support.histories import Tale, rules
from unit.checks.twins.registry import several, twins


class Rollout:
    """At 50s, version 1 has just come, after a version 0 that was deployed whole."""

    def __init__(self, count=2, change=None, tale=None, **update):
        self.tale = tale = tale or Tale()
        self.counts = {"desired_total": count}
        tale.job(count=count, update=Update(**update))
        self.id = tale.deployment("running", **self.counts)
        self.old = [tale.launch("client-1", number=n, deployment=self.id) for n in range(count)]
        self.at(10).prove(*self.old).becomes("successful")
        self.at(50).tale.job(**({"fingerprint": "new"} if change is None else change))
        self.becomes("running", desired_canaries=update.get("canary", 0) if change is None else 0)

    def at(self, seconds):
        self.tale.at(seconds)
        return self

    def becomes(self, status, **counts):
        self.counts |= counts
        self.id = self.tale.deployment(status, **self.counts)
        return self

    def prove(self, *allocs):
        for alloc in allocs:
            self.tale.says(alloc, healthy=True)
        return self

    def replace(self, number):
        return self.tale.swap(self.old[number], deployment=self.id)

    def canary(self, number=0):
        self.becomes("running", placed=number + 1)
        return self.tale.launch("client-2", number=number, canary=True, deployment=self.id)

    def promote(self, *canaries, asked=True):
        if asked:
            self.tale.step("promote", job="web")
        with self.tale.one_write():
            self.becomes("running", promoted=True)
            for canary in canaries:
                self.tale.says(canary, canary=False)
        for old in self.old[: len(canaries)]:
            self.tale.wind_up(old)
        return self

    def fail_first(self):
        """The first new alloc crashes at 55s."""
        new = self.replace(0)
        self.tale.at(55).exits(new, 1)
        self.tale.says(new, healthy=False)
        return self

    def succeed(self, *allocs):
        self.tale.after(10)
        return self.prove(*allocs).becomes("successful").tale


@twins(rules.ROLLOUT_KEEPS_PACE, right=[2, 0], wrong=1)
def two_allocs_are_replaced_together_under_a_max_parallel_of(most):
    rollout = Rollout(max_parallel=most)
    return rollout.succeed(rollout.replace(0), rollout.replace(1))


@twins(rules.ROLLOUT_KEEPS_PACE)
def the_second_waits_for_the_health_of_the_first(waits):
    rollout = Rollout()
    first = rollout.replace(0)
    rollout.at(60).prove(*[first] * waits)
    return rollout.succeed(first, rollout.replace(1))


@twins(rules.ROLLOUT_KEEPS_PACE, right=2, wrong=1)
def a_crashed_successor_keeps_its_turn_under_a_max_parallel_of(most):
    rollout = Rollout(max_parallel=most).fail_first()
    second = rollout.at(56).replace(1)
    return rollout.at(66).prove(second).at(666).becomes("failed").tale


def _system_job(release=None, **update):
    tale = Tale(nomad_version=release)
    tale.job(kind="system", update=Update(**{"stagger": 30, **update}))
    old = [tale.launch(node) for node in ("client-1", "client-2")]
    tale.at(50).job(fingerprint="new")
    return tale, old


@twins(rules.ROLLOUT_KEEPS_PACE, right=30, wrong=20)
def under_a_stagger_of_30s_on_1_9_the_next_node_follows_after(seconds):
    tale, (first, second) = _system_job("1.9.7")
    tale.swap(first)
    tale.after(seconds).swap(second)
    return tale


@twins(rules.ROLLOUT_KEEPS_PACE)
def a_system_job_of_today_waits_for_health(waits):
    tale, (first, second) = _system_job()
    id = tale.deployment("running", desired_total=2)
    new = tale.swap(first, deployment=id)
    tale.at(60).says(new, healthy=waits or None)
    for alloc in (new, tale.swap(second, deployment=id)):
        tale.at(70).says(alloc, healthy=True)
    tale.deployment("successful", desired_total=2)
    return tale


@twins(rules.CANARIES_COME_FIRST)
def the_rest_is_replaced_once_the_canary_is_promoted(promoted):
    rollout = Rollout(canary=1)
    canary = rollout.canary()
    rollout.at(60).prove(canary)
    if promoted:
        rollout.promote(canary)
    return rollout.succeed(rollout.replace(1))


@twins(rules.CANARIES_COME_FIRST, right=True, wrong=False)
def a_system_alloc_is_replaced_before_promotion_by_a_canary(is_canary):
    tale, (first, _) = _system_job(canary=50)
    id = tale.deployment("running", desired_total=2, desired_canaries=1, placed=1)
    new = tale.swap(first, deployment=id, canary=is_canary)
    tale.at(60).says(new, healthy=True)
    return tale


@twins(rules.CANARIES_COME_FIRST, right=0, wrong=1)
def a_system_alloc_that_fails_before_promotion_comes_back_at(version):
    tale, (first, second) = _system_job(canary=50)
    id = tale.deployment("running", desired_total=2, desired_canaries=1, placed=1)
    canary = tale.swap(first, deployment=id, canary=True)
    tale.at(60).says(canary, healthy=True)
    tale.at(70).exits(second, 1)
    tale.launch("client-2", version=version, previous=second)
    return tale


@twins(rules.HEALTH_IS_EARNED, right=60, wrong=51)
def an_alloc_that_was_updated_in_place_at_50s_is_healthy_again_at(moment):
    rollout = Rollout(1, change={"shutdown_delay": 1})
    [alloc] = rollout.old
    rollout.tale.says(alloc, version=1, deployment=rollout.id, healthy=None)
    return rollout.at(moment).prove(alloc).becomes("successful").tale


@twins(rules.HEALTH_IS_EARNED, right=80, wrong=60)
def an_update_in_place_at_50s_asks_for_30s_of_health_and_gets_its_verdict_at(moment):
    rollout = Rollout(1, change={"update": Update(min_healthy_time=30)})
    [alloc] = rollout.old
    rollout.tale.says(alloc, version=1, deployment=rollout.id, healthy=None)
    return rollout.at(moment).prove(alloc).becomes("successful").tale


@twins(rules.CANARIES_COME_FIRST, right=25, wrong=45)
def an_alloc_with_no_rival_is_back_at_20s_runs_again_at_40s_and_is_found_outdated_at(moment):
    tale = Tale()
    tale.job(update=Update(canary=1), disconnect=Disconnect(lost_after=3600, replace=False))
    alloc = tale.launch("client-1", deployment=tale.deployment("running", desired_total=1))
    tale.at(10).says(alloc, healthy=True)
    tale.deployment("successful", desired_total=1)
    tale.cut("client-1")
    tale.at(14).miss(alloc)
    tale.end(alloc, "exited", 1)
    tale.at(20).heal("client-1")
    tale.report_back(alloc, "pending")
    tale.at(min(moment, 40)).start(alloc)
    tale.says(alloc, "running")
    tale.at(moment).job(fingerprint="new")
    new = tale.swap(alloc, deployment=tale.deployment("running", desired_total=1))
    tale.after(10).says(new, healthy=True)
    tale.deployment("successful", desired_total=1)
    return tale


@twins(rules.CANARIES_ARE_ASKED, right=2, wrong=3)
@twins(rules.CANARIES_ARE_PLACED, right=2, wrong=[0, 1])
def an_update_that_asks_for_two_canaries_gets(canaries):
    rollout = Rollout(3, canary=2)
    placed = [rollout.canary(number) for number in range(canaries)]
    return rollout.at(60).prove(*placed).tale


@twins(rules.CANARIES_ARE_ASKED, right=None, wrong={"shutdown_delay": 1})
def a_canary_is_placed_for_the_change(change):
    rollout = Rollout(change=change, canary=1).becomes("running", desired_canaries=1)
    canary = rollout.canary()
    return rollout.at(60).prove(canary).tale


@twins(rules.FAILURE_ENDS_ROLLOUT)
def after_a_failed_deployment_the_rest_is_left_alone(left):
    rollout = Rollout(max_parallel=2, progress_deadline=0).fail_first().becomes("failed")
    if not left:
        rollout.at(60).replace(1)
    return rollout.tale


@twins(rules.IN_PLACE_STOPS_NOTHING, right=None, wrong={"shutdown_delay": 1})
def an_alloc_is_replaced_for_the_change(change):
    rollout = Rollout(1, change)
    return rollout.succeed(rollout.replace(0))


@twins(rules.UPDATE_REACHES_ALL, right={"shutdown_delay": 1}, wrong=None)
def an_alloc_is_updated_in_place_for_the_change(change):
    rollout = Rollout(1, change)
    rollout.tale.says(rollout.old[0], version=1, deployment=rollout.id, healthy=None)
    return rollout.succeed(*rollout.old)


@twins(rules.UPDATE_REACHES_ALL, right=74, wrong=80)
def after_the_first_is_healthy_at_60s_the_second_is_replaced_at(moment):
    rollout = Rollout()
    first = rollout.replace(0)
    return rollout.at(60).prove(first).at(moment).succeed(rollout.replace(1))


@twins(rules.IN_PLACE_REACHES_ALL, right=2, wrong=1)
def of_two_allocs_so_many_are_updated_in_place(updated):
    rollout = Rollout(change={"shutdown_delay": 1})
    for alloc in rollout.old[:updated]:
        rollout.tale.says(alloc, version=1, deployment=rollout.id, healthy=None)
    return rollout.succeed(*rollout.old[:updated])


@twins(rules.HEALTH_IS_EARNED, right=60, wrong=[50, 58])
@twins(rules.HEALTH_IS_REPORTED, right=74, wrong=76)
def an_alloc_that_started_at_50s_is_called_healthy_at(moment):
    rollout = Rollout(1)
    new = rollout.replace(0)
    return rollout.at(moment).prove(new).becomes("successful").tale


@twins(rules.HEALTH_IS_EARNED, right=66, wrong=61)
def an_alloc_whose_task_restarted_at_56s_is_called_healthy_at(moment):
    rollout = Rollout(1)
    new = rollout.replace(0)
    rollout.tale.at(55).end(new, "exited", 1)
    rollout.tale.at(56).start(new)
    return rollout.at(moment).prove(new).becomes("successful").tale


@twins(rules.HEALTH_IS_EARNED, right=True, wrong=False)
def an_alloc_is_called_unhealthy_early_when_its_task_has_crashed(crashed):
    rollout = Rollout(1, progress_deadline=0)
    new = rollout.replace(0)
    if crashed:
        rollout.tale.at(55).exits(new, 1)
    rollout.tale.at(55).says(new, healthy=False)
    return rollout.becomes("failed").tale


@twins(rules.HEALTH_IS_REPORTED, right=110, wrong=200)
def a_crash_loop_under_a_healthy_deadline_at_110s_is_called_unhealthy_at(moment):
    rollout = Rollout(1, healthy_deadline=60, progress_deadline=0)
    new = rollout.replace(0)
    rollout.tale.at(52).end(new, "exited", 1)
    rollout.tale.at(moment).says(new, healthy=False)
    return rollout.becomes("failed").tale


@twins(rules.PROMOTION_IS_ALLOWED, right=["promote", "auto_promote"], wrong="nobody")
def a_healthy_canary_is_promoted_by(whom):
    rollout = Rollout(1, canary=1, auto_promote=whom == "auto_promote")
    canary = rollout.canary()
    rollout.at(60).prove(canary).promote(canary, asked=whom == "promote")
    return rollout.succeed()


@twins(rules.PROMOTION_IS_ALLOWED, right=2, wrong=1)
def two_canaries_are_promoted_with_so_many_healthy(healthy):
    rollout = Rollout(canary=2, auto_promote=True)
    canaries = [rollout.canary(0), rollout.canary(1)]
    rollout.at(60).prove(*canaries[:healthy]).promote(*canaries, asked=False)
    return rollout.succeed(*canaries)


@twins(rules.FAILURE_IS_EARNED, right=110, wrong=[55, 105])
@twins(rules.DEPLOYMENT_MOVES_ON, right=120, wrong=140)
def under_a_progress_deadline_at_110s_a_bad_release_fails_at(moment):
    return Rollout(progress_deadline=60).fail_first().at(moment).becomes("failed").tale


@twins(rules.FAILURE_IS_EARNED, right=0, wrong=2)
def a_bad_release_fails_at_once_with_so_many_reschedule_attempts(attempts):
    limited = Reschedule(attempts=attempts, interval=3600, delay=30, unlimited=False)
    change = {"fingerprint": "new", "reschedule": limited}
    return Rollout(change=change, progress_deadline=60).fail_first().becomes("failed").tale


@twins(rules.FAILURE_IS_EARNED, right=130, wrong=111)
def progress_at_70s_moves_the_deadline_and_the_deployment_fails_at(moment):
    rollout = Rollout(progress_deadline=60)
    first = rollout.replace(0)
    second = rollout.at(70).prove(first).replace(1)
    rollout.tale.at(75).exits(second, 1)
    rollout.tale.says(second, healthy=False)
    return rollout.at(moment).becomes("failed").tale


@twins(rules.FAILURE_IS_EARNED, right="running", wrong="failed")
def long_after_its_canary_was_healthy_a_deployment_is(status):
    rollout = Rollout(canary=1, progress_deadline=60)
    canary = rollout.canary()
    return rollout.at(60).prove(canary).at(300).becomes(status).tale


@twins(rules.SUCCESS_IS_EARNED, right=2, wrong=1)
def a_deployment_succeeds_with_so_many_of_two_healthy(healthy):
    rollout = Rollout(max_parallel=2)
    return rollout.succeed(*[rollout.replace(0), rollout.replace(1)][:healthy])


@twins(rules.SUCCESS_IS_EARNED)
def a_deployment_succeeds_once_its_canary_is_promoted(promoted):
    rollout = Rollout(1, canary=1)
    canary = rollout.canary()
    rollout.at(60).prove(canary)
    return (rollout.promote(canary) if promoted else rollout).succeed()


@twins(rules.DEPLOYMENT_MOVES_ON, right=74, wrong=76)
def a_deployment_that_was_done_at_60s_succeeds_at(moment):
    rollout = Rollout(1)
    new = rollout.replace(0)
    return rollout.at(60).prove(new).at(moment).becomes("successful").tale


@twins(rules.DEPLOYMENT_MOVES_ON, right=False, wrong=True)
def a_healthy_canary_waits_for_good_when_auto_promote_is(auto_promote):
    rollout = Rollout(canary=1, auto_promote=auto_promote)
    canary = rollout.canary()
    return rollout.at(60).prove(canary).tale


@twins(rules.DEPLOYMENT_MOVES_ON, right="cancelled", wrong="running")
def when_its_job_is_purged_a_deployment_is(status):
    rollout = Rollout(1).at(51).becomes(status)
    rollout.tale.purge()
    rollout.tale.wind_up(rollout.old[0])
    return rollout.tale


@twins(rules.DEPLOYMENT_MOVES_ON, right="cancelled", wrong="running")
def when_its_job_is_stopped_a_deployment_is(status):
    rollout = Rollout(1).at(51).becomes(status)
    rollout.tale.stop_job()
    rollout.tale.wind_up(rollout.old[0])
    return rollout.tale


def _failed(auto_revert, back_to):
    rollout = Rollout(progress_deadline=0, auto_revert=auto_revert).fail_first()
    tale = rollout.tale
    with tale.one_write():
        rollout.becomes("failed")
        if back_to is not None:
            tale.job_says(version=2, groups=tale.groups_of(back_to))
    if back_to == 0:
        tale.says(rollout.old[1], version=2)
    return tale


@twins(rules.REVERT_IS_ASKED, right=True, wrong=False)
def a_job_reverts_when_auto_revert_is(auto_revert):
    return _failed(auto_revert, back_to=0)


@twins(rules.REVERT_IS_ASKED, right=0, wrong=1)
@twins(rules.FAILURE_IS_UNDONE, right=0, wrong=None)
def under_auto_revert_a_job_goes_back_to_version(version):
    return _failed(True, back_to=version)


@twins(rules.FAILURE_IS_UNDONE, right=124, wrong=126)
def the_canary_of_a_deployment_that_failed_at_110s_is_stopped_at(moment):
    rollout = Rollout(canary=2, progress_deadline=50)
    good, bad = rollout.canary(0), rollout.canary(1)
    rollout.tale.at(55).end(bad, "exited", 1)
    rollout.tale.says(bad, "pending", healthy=False)
    rollout.at(60).prove(good).at(110).becomes("failed")
    rollout.tale.stop(bad, "complete")
    rollout.tale.at(moment).wind_up(good)
    return rollout.tale


@twins(rules.SUCCESS_IS_EARNED, right=3, wrong=1)
def a_deployment_succeeds_with_so_many_of_three_replaced_and_the_rest_go_at_once(replaced):
    rollout = Rollout(3)
    for number in range(replaced):
        new = rollout.replace(number)
        rollout.at(60 + 10 * number).prove(new)
    rollout.becomes("successful")
    for old in rollout.old[replaced:]:
        rollout.tale.swap(old)
    return rollout.tale


@twins(rules.ROLLOUT_KEEPS_PACE, right=0, wrong=1)
def with_no_deployment_each_is_called_healthy_at_once_under_a_max_parallel_of(most):
    tale = Tale()
    tale.job(count=2, update=Update(max_parallel=most))
    old = [tale.launch("client-1", number=number) for number in range(2)]
    tale.at(50).job(fingerprint="new")
    for alloc in old:
        tale.says(tale.swap(alloc), healthy=True)
    return tale


@twins(rules.PAUSE_IS_ASKED)
def a_deployment_does_not_pause_itself(goes_on):
    rollout = Rollout()
    first = rollout.replace(0)
    rollout.at(60).prove(first)
    return rollout.succeed(rollout.replace(1)) if goes_on else rollout.becomes("paused").tale


@twins(rules.UPDATE_NEEDS_A_SUCCESSOR)
def all_are_stopped_one_by_one_each_along_with_placing_its_successor(together):
    rollout = Rollout(3, max_parallel=3)
    if together:
        return rollout.succeed(*map(rollout.replace, range(3)))
    tale = rollout.tale
    for old in rollout.old:
        tale.wind_up(old)
    new = [tale.at(51).launch("client-1", number=n, deployment=rollout.id) for n in range(3)]
    return rollout.succeed(*new)


@twins(rules.CANCEL_IS_EARNED, right=["job", "stop_job", "purge"], wrong="eval")
def a_deployment_is_cancelled_after_a(write):
    rollout = Rollout(1).at(51)
    tale = rollout.tale
    getattr(tale, write)()
    tale.deployment_says(rollout.id, status="cancelled")
    if write == "job":
        rollout.becomes("running").succeed(rollout.replace(0))
    elif write == "eval":
        tale.at(52).stop_job()
    return tale


@twins(rules.CANARIES_ARE_ASKED, right=1, wrong=2)
def a_third_of_three_nodes_is_so_many_canaries_though_a_fourth_joins_later(canaries):
    tale = Tale(clients=3)
    tale.job(kind="system", update=Update(canary=30, max_parallel=2, stagger=30))
    old = [tale.launch(f"client-{number}") for number in (1, 2, 3)]
    tale.at(50).job(fingerprint="new")
    id = tale.deployment("running", desired_total=3, desired_canaries=canaries, placed=canaries)
    for new in [tale.swap(alloc, deployment=id, canary=True) for alloc in old[:canaries]]:
        tale.at(60).says(new, healthy=True)
    tale.at(170).power_on("client-4")
    tale.node("client-4", "ready")
    return tale


@twins(rules.ROLLOUT_KEEPS_PACE, right=2, wrong=1)
def two_outdated_system_allocs_return_and_are_replaced_together_under(max_parallel):
    tale, away = Tale(clients=3), ("client-2", "client-3")
    update = Update(max_parallel=max_parallel, stagger=30)
    tale.job(kind="system", update=update, disconnect=Disconnect(lost_after=3600))
    first, *others = [tale.launch(node) for node in ("client-1", *away)]
    for node, alloc in zip(away, others, strict=True):
        tale.at(30).cut(node)
        tale.at(34).miss(alloc)
    tale.at(50).job(fingerprint="new")
    new = tale.swap(first, deployment=tale.deployment("running", desired_total=1))
    tale.at(60).says(new, healthy=True)
    tale.deployment("successful", desired_total=1)
    for node, alloc in zip(away, others, strict=True):
        tale.at(100).heal(node)
        tale.report_back(alloc)
    for alloc in others:
        tale.swap(alloc)
    return tale


def _lost_meanwhile(rollout):
    """At 74s, client-1 and its old allocs are lost, while a healthy canary awaits promotion."""
    canary, tale = rollout.canary(), rollout.tale
    rollout.at(60).prove(canary)
    tale.at(70).power_off("client-1")
    tale.at(74).miss(rollout.old[0], "lost")
    return tale


@twins(rules.CANARIES_COME_FIRST, right=0, wrong=1)
@twins(rules.WORK_IS_PLACED, right=0, wrong=None)
def an_alloc_that_is_lost_before_the_promotion_comes_back_at_version(version):
    rollout = Rollout(1, canary=1)
    tale = _lost_meanwhile(rollout)
    if version is not None:
        tale.launch("client-2", previous=rollout.old[0], version=version)
    return tale


@twins(rules.CANARIES_COME_FIRST, right=0, wrong=1)
def an_update_that_also_raises_the_count_places_so_many_beside_its_canary(more):
    rollout = Rollout(1, {"fingerprint": "new", "count": 2}, canary=1)
    new = [rollout.becomes("running", desired_canaries=1).canary()]
    new += [rollout.tale.launch("client-2", number=1, deployment=rollout.id) for _ in range(more)]
    return rollout.at(60).prove(*new).tale


@twins(rules.NEW_JOB_IS_DEPLOYED, right=2, wrong=[None, 1])
def a_new_service_of_two_is_placed_with_a_deployment_for(total):
    tale = Tale()
    tale.job(count=2, update=Update())
    id = total and tale.deployment("running", desired_total=total)
    allocs = [tale.launch("client-1", number=number, deployment=id) for number in range(2)]
    for alloc in allocs if total else ():
        tale.at(10).says(alloc, healthy=True)
    if total:
        tale.deployment("successful", desired_total=total)
    return tale


@twins(rules.HIGHEST_NAMES_GO, right=2, wrong=[0, 1])
def scaling_from_3_to_2_stops_number(number):
    tale, allocs = several(3)
    tale.job(count=2)
    tale.wind_up(allocs.pop(number))
    for alloc in allocs:
        tale.says(alloc, version=1)
    return tale


@twins(rules.PROMOTION_IS_ALLOWED)
def a_canary_is_promoted_and_that_very_record_shows_it_healthy(is_healthy):
    rollout = Rollout(1, canary=1, auto_promote=True)
    canary = rollout.canary()
    with rollout.at(61).tale.one_write():
        rollout.becomes("running", promoted=True)
        rollout.tale.says(canary, canary=False, healthy=is_healthy or None)
    rollout.tale.wind_up(rollout.old[0])
    return rollout.becomes("successful").tale
