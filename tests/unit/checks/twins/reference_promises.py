"""What Nomad may do, and the reference system promises not to."""

from functools import partial

from simoom.history.policy import Disconnect, Migrate
from simoom.history.records import SERVER
from support.histories import Tale, rules
from unit.checks.twins.launch_policy import periodic
from unit.checks.twins.registry import running, several, twins

only_nomad_may = partial(twins, right="1.11.3", wrong=None)


def restart_agent(tale, node="client-1"):
    tale.agent(node, "down")
    tale.after(1).agent(node, "up")
    return tale


@only_nomad_may(rules.RESTART_IS_ALLOWED)
def a_restart_of_the_agent_cuts_a_restart_delay_short(release):
    tale, alloc = running()
    tale.end(alloc, "exited", 1)
    restart_agent(tale.at(53)).start(alloc)
    return tale.on(release)


@only_nomad_may(rules.SUCCESSOR_WAITS)
def a_restarted_agent_does_not_wait_for_the_predecessor(release):
    tale, old = running(shutdown_delay=10.0)
    tale.stop(old)
    new = tale.place("client-2", previous=old)
    restart_agent(tale.at(52), "client-2").start(new)
    tale.at(60).end(old, "stopped", 0)
    tale.says(old, "complete")
    return tale.on(release)


@only_nomad_may(rules.KILL_HAS_A_PERMIT)
def a_service_is_killed_for_the_loss_of_its_executor(release):
    tale, alloc = running()
    tale.fault("kill_executor", alloc=alloc)
    tale.end(alloc, "killed")
    return tale.on(release)


@only_nomad_may(rules.FINISHED_STAYS_FINISHED)
def an_unreported_success_runs_again_after_the_state_db_is_lost(release):
    tale, alloc = running(kind="batch")
    tale.end(alloc, "exited", 0)
    tale.at(55).fault("corrupt_state", node="client-1", how="delete")
    tale.at(56).start(alloc)
    return tale.on(release)


@only_nomad_may(rules.WORK_IS_PLACED)
def one_allocs_fence_holds_up_the_others_of_its_group(release):
    fenced = Disconnect(stop_on_client_after=60.0)
    tale, [alloc] = several(1, Tale(), disconnect=fenced)
    tale.power_off("client-1")
    tale.at(54).miss(alloc, "lost")
    tale.at(55).job(count=2)
    for number in range(2):
        tale.at(119).launch("client-2", number=number)
    return tale.on(release)


@only_nomad_may(rules.DUE_IS_LAUNCHED)
def a_first_launch_that_was_missed_is_not_made_up_for(release):
    tale = periodic("1 12 * * *")
    tale.at(50).agent(SERVER, "down")
    tale.at(70).agent(SERVER, "up")
    return tale.on(release)


@only_nomad_may(rules.DRAIN_KEEPS_PACE)
def a_drain_goes_on_once_a_replacement_has_been_called_unhealthy(release):
    migrate = Migrate(healthy_deadline=10)
    tale, (first, second) = several(2, migrate=migrate)
    tale.drain("client-1")
    tale.says(first, migrate=True)
    new = tale.swap(first, "client-2")
    tale.after(10).says(new, healthy=False)
    tale.after(2).says(second, migrate=True)
    last = tale.swap(second, "client-2")
    tale.node("client-1", "ready", draining=False)
    tale.after(10).says(last, healthy=False)
    return tale.on(release)


def _sysbatch_is_updated_after(exit_code, **change):
    tale, alloc = running(Tale(clients=1), kind="sysbatch")
    tale.exits(alloc, exit_code)
    tale.at(60).job(**change)
    return tale


@only_nomad_may(rules.WORK_IS_PLACED)
def sysbatch_work_that_succeeded_is_left_alone_by_a_version_that_changes_no_task(release):
    return _sysbatch_is_updated_after(0, shutdown_delay=1.0).on(release)


@twins(rules.WORK_IS_PLACED, right=[], wrong=[(1, {}), (0, {"fingerprint": "other"})])
def nomad_does_not_run_sysbatch_work_again_after_the_exit_code_and_the_change(code_and_change):
    code, change = code_and_change
    return _sysbatch_is_updated_after(code, shutdown_delay=1.0, **change).on("1.11.3")
