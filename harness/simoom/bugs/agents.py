"""Bugs in how a client agent keeps track of its tasks."""

from collections.abc import Iterator
from math import inf

from simoom.bugs.bug import Bug, Report, Risk
from simoom.bugs.evidence import Evidence
from simoom.checks.built_in import lean_restart, no_crashes, no_leaks, no_needless_stop
from simoom.checks.built_in.acknowledged_writes import rules as acknowledged_writes
from simoom.checks.built_in.converges import rules as converges
from simoom.checks.built_in.drain_policy import rules as drain_policy
from simoom.checks.built_in.no_duplicates import rules as no_duplicates
from simoom.checks.built_in.no_reruns import rules as no_reruns
from simoom.checks.built_in.task_lifecycle import rules as task_lifecycle
from simoom.checks.built_in.true_status import rules as true_status
from simoom.checks.facts.disks import may_have_failed_a_launch
from simoom.checks.facts.faults import WRITE_SECONDS
from simoom.checks.facts.room import allocs_by_node
from simoom.checks.graces import GRACE, Graces
from simoom.checks.wanted.stopping import is_wanted
from simoom.checks.wanted.writes import Writes
from simoom.history.objects import AWAY, Alloc
from simoom.history.records import NodeChanged
from simoom.history.runs import Run

# What a process breaks by living on when its agent believes that it has ended.
_BROKEN_BY_AN_ORPHAN = (
    no_duplicates.ONE_PROCESS_A_TASK,
    no_duplicates.SUCCESSOR_WAITS,
    no_duplicates.REPLACE_FALSE_HOLDS,
    no_duplicates.STOP_ON_CLIENT_AFTER_HOLDS,
    no_duplicates.COPIES_ARE_ENDED,
    no_leaks.UNWANTED_IS_ENDED,
    no_leaks.CUT_OFF_TASK_IS_STOPPED,
    true_status.STATUS_FOLLOWS,
    true_status.TASK_STATE_FOLLOWS,
    true_status.FAILED_IS_TRUE,
    true_status.COMPLETE_IS_TRUE,
    task_lifecycle.STARTS_IN_ORDER,
    task_lifecycle.STOPS_IN_ORDER,
    task_lifecycle.TASKS_END,
    acknowledged_writes.RESTART_SHOWS,
    drain_policy.DRAIN_AWAITS_THE_END,
)
# What an agent breaks by holding an alloc whose tasks it never starts.
_BROKEN_BY_AN_IDLE_ALLOC = (
    converges.TASKS_RUN,
    true_status.STATUS_FOLLOWS,
    true_status.TASK_STATE_FOLLOWS,
)
# What an agent breaks by failing an alloc whose tasks have not failed.
_BROKEN_BY_A_FAILED_SETUP = (
    no_needless_stop.KILL_HAS_A_PERMIT,
    true_status.FAILED_IS_TRUE,
    task_lifecycle.STOPS_IN_ORDER,
    task_lifecycle.RESTARTS_ARE_USED,
)

_SAVE_SECONDS = 60.0  # How often an agent writes each of its allocs down again.
_CATCH_UP_SECONDS = 5.0  # How long a restarted server may take to get the leader's state.


def _possible_orphans(seen: Evidence) -> Iterator[Run]:
    """An agent that still signals a process has not lost it."""
    if seen.breaks(*_BROKEN_BY_AN_ORPHAN):
        yield from (run for run in seen.live_runs if run.start < seen.at)


def _is_abandoned_since(run: Run, moment: float) -> bool:
    return run.signalled is None or run.signalled.earliest <= moment


def _outlives_its_records(seen: Evidence) -> bool:
    # Its agent does not see it end either, and so may call a failure complete.
    runs = seen.runs if seen.breaks(true_status.COMPLETE_IS_TRUE) else _possible_orphans(seen)
    return any(
        _is_abandoned_since(run, hit.end)
        for run in runs
        for hit in seen.faults.on(run.node, "destroys-records", run.start, min(run.end, seen.at))
    )


def _outlives_its_executor(seen: Evidence) -> bool:
    return any(
        _is_abandoned_since(run, hit.end)
        for run in _possible_orphans(seen)
        for hit in seen.faults.on_task(run, "ends-executors", run.start, seen.at)
    )


def _exits_on_damaged_records(seen: Evidence) -> bool:
    node = seen.node
    if (
        not seen.breaks(no_crashes.NO_EXIT_UNASKED)
        or not node
        or node in seen.history.servers.names
    ):
        return False
    start = seen.history.machine(node).start_before(seen.at)
    if start is None or seen.at > start.at + GRACE:
        return False
    last = seen.faults.on(node, "destroys-records", end=start.at)[-1:]
    sound = [
        *seen.faults.on(node, "removes-directories"),
        *seen.faults.on(node, "restores-old-records"),
    ]
    if not last or last[0] in sound:
        return False
    lives = seen.history.machine(node).working.between(last[0].end, start.earliest)
    return all(end - began < GRACE for began, end in lives)  # Else it has read them before.


def _takes_up_collected_allocs(seen: Evidence) -> bool:
    """The rule describes this bug and nothing else."""
    return seen.breaks(lean_restart.COLLECTED_STAYS_GONE)


def _forgets_what_it_collected_unreported(seen: Evidence) -> bool:
    for alloc in seen.allocs_if_it_breaks(*_BROKEN_BY_AN_IDLE_ALLOC):
        if seen.runs and not any(seen.live_runs):
            ended = max(run.end for run in seen.runs)
            collections = seen.history.view(Writes).collections(alloc.node, ended, seen.at)
            reachable = seen.history.machine(alloc.node).reachable
            return any(
                when not in reachable and seen.agent_started(alloc.node, when, seen.at)
                for when in collections
            )
    return False


def _calls_a_lost_exit_a_success(seen: Evidence) -> bool:
    return seen.breaks(true_status.EXIT_CODE_IS_TRUE) and any(
        seen.faults.on_task(run, "ends-executors", run.start, seen.at) for run in seen.runs
    )


def _started_on_a_full_disk(seen: Evidence) -> bool:
    """Its agent could not record the process, and was then restarted."""
    return any(
        seen.history.machine(run.node).full.touches(run.started.earliest, run.start)
        and (restart := seen.history.machine(run.node).start_before(seen.at))
        and run.start <= restart.at
        and _is_abandoned_since(run, restart.at)
        for run in _possible_orphans(seen)
    )


def _failure_on_a_full_disk_turns_complete(seen: Evidence) -> bool:
    return any(
        (failed := alloc.first_called("failed"))
        and may_have_failed_a_launch(seen.history, alloc.node, failed)
        and seen.agent_started(alloc.node, failed.earliest, seen.at)
        for alloc in seen.allocs_if_it_breaks(
            true_status.COMPLETE_IS_TRUE, converges.WORK_IS_PLACED
        )
        if "complete" in alloc.statuses
    )


def _runs_nothing_after_losing_its_records(seen: Evidence) -> bool:
    """The alloc was `running` when the records went, and has started nothing since."""
    for alloc in seen.allocs_if_it_breaks(*_BROKEN_BY_AN_IDLE_ALLOC):
        hits = seen.faults.on(alloc.node, "destroys-records", alloc.first.earliest, seen.at)
        for hit in hits if not any(seen.live_runs) else ():
            was_running = all(s.status == "running" for s in alloc.during(hit.start, seen.at))
            if was_running and all(run.start < hit.end for run in seen.runs):
                return True
    return False


def _reconnects(seen: Evidence, alloc: Alloc) -> Iterator[float]:
    """Yields when its agent may have fetched it as `unknown`. The report can come much later."""
    node = seen.history.nodes.get(alloc.node_id)
    returns = [back.at for _, back in node.stretches(_is_away) if back] if node else []
    for mark, report in alloc.stretches(lambda state: state.status == "unknown"):
        yield from (at for at in returns if mark.at < at < (report.at if report else inf))
        yield from [report.at] if report else []


def _is_away(node: NodeChanged) -> bool:
    return node.status in AWAY


def _restarts_soon_after_a_reconnect(seen: Evidence, alloc: Alloc) -> Iterator[float]:
    """Yields each start of an agent that had died before it could write the alloc down again."""
    machine = seen.history.machine(alloc.node)
    for back in _reconnects(seen, alloc):
        later = (state for state in machine.agent.changes if state.at > back)
        death = next((state for state in later if state.state == "down"), None)
        if death and death.at < back + _SAVE_SECONDS:
            was_orderly = seen.faults.on(alloc.node, "stops-agent", death.earliest, death.at)
            starts = [start.at for start in machine.starts if death.at <= start.at < seen.at]
            yield from () if was_orderly else starts[:1]


def _is_one_too_many(seen: Evidence, alloc: Alloc, run: Run) -> bool:
    """Whether the server no longer wants the process, or the agent has started another for it."""
    state = alloc.at(seen.at)
    is_doubled = any(run.start < other.start <= seen.at for other in alloc.task_runs[run.task])
    return is_doubled or state is None or not is_wanted(state)


def _forgets_a_reconnected_alloc(seen: Evidence) -> bool:
    """Nothing has been started since the restart, or a process from before it is left alone."""
    is_idle = seen.breaks(*_BROKEN_BY_AN_IDLE_ALLOC) and not any(seen.live_runs)
    for alloc in seen.allocs:
        for restart in _restarts_soon_after_a_reconnect(seen, alloc):
            if is_idle and all(run.start < restart for run in seen.runs):
                return True
            if any(
                run.start < restart + WRITE_SECONDS and _is_one_too_many(seen, alloc, run)
                for run in _possible_orphans(seen)
                if run.alloc == alloc.id and not run.signalled
            ):
                return True
    return False


def _cannot_register_its_services(seen: Evidence) -> bool:
    """Its set-up failed, and the agent had no leader when it took the alloc up."""
    for alloc in seen.allocs_if_it_breaks(*_BROKEN_BY_A_FAILED_SETUP):
        machine, failed = seen.history.machine(alloc.node), alloc.first_called("failed")
        node = seen.history.nodes.get(alloc.node_id)
        if failed and node and any(group.services for group in alloc.policies()):
            start = machine.start_before(min(failed.at, seen.at))
            since = max(alloc.first.at, start.at if start else -inf)
            events = {event.type for task in failed.tasks.values() for event in task.events}
            setting_up = since, min(failed.at, since + GRACE)
            # A server that has lost its leader fails the heartbeats too, with every link whole.
            was_missed = any(_is_away(s) for s in node.during(*setting_up))
            was_in_touch = machine.reachable.covers(*setting_up) and not was_missed
            # One that has only just started denies what it cannot yet verify.
            is_one_new = any(
                seen.agent_started(server, since - _CATCH_UP_SECONDS, setting_up[1])
                for server in seen.history.servers.names
                if seen.history.machine(server).starts[1:]
            )
            return "Setup Failure" in events and (is_one_new or not was_in_touch)
    return False


def _starts_what_the_server_has_collected(seen: Evidence) -> bool:
    """It is a task's first start since a reboot, at first contact, and the alloc has gone."""
    for alloc in seen.allocs_if_it_breaks(no_reruns.TERMINAL_STARTS_NOTHING):
        start = seen.history.machine(alloc.node).start_before(seen.at)
        if start and alloc.is_gone_by(seen.at):
            task = next(run.task for run in seen.runs if run.start == seen.at)
            earlier = [run for run in seen.runs if run.task == task and run.start < seen.at]
            died_unseen = earlier and earlier[-1].ended and earlier[-1].ended.cause == "power"
            is_prompt = seen.at <= seen.history.view(Graces).due(alloc.node, start.at)
            return bool(died_unseen) and is_prompt
    return False


def _waits_for_a_collection(seen: Evidence) -> bool:
    """It begins only once the delays of the work that had finished on its node are over."""
    for alloc in seen.allocs_if_it_breaks(converges.TASKS_RUN):
        delays = (
            group.shutdown_delay
            for other in seen.history.view(allocs_by_node)[alloc.node_id]
            if (group := other.policy())
            if (state := other.at(alloc.first.at))
            and (state.desired, state.status) == ("run", "complete")
        )
        has_begun = seen.runs or (alloc.at(seen.at) or alloc.first).tasks
        over = alloc.first.at + sum(delays)
        begins_at = alloc.runs[0].start if alloc.runs else seen.history.ends_at
        return not has_begun and seen.at <= over and begins_at <= over + GRACE
    return False


BUGS = (
    Bug(
        "damaged-state-db-is-set-aside",
        "An agent crashes on a damaged state DB, or refuses to start. Its tasks run on unowned",
        Report(3977),
        _exits_on_damaged_records,
        Risk(
            "runs twice",
            "if its agent cannot read its state DB, and so refuses to start",
            faults=("damaged-state-db",),
            check="no-crashes",
            defect="exit-on-damaged-state",
            advice="Its tasks run on unowned until you stop them, "
            "remove state.db and start the agent",
        ),
    ),
    Bug(
        "lost-state-db-leaves-no-orphan",
        "An agent without its state DB does not find the tasks that still run, and never stops "
        "them",
        Report(9512),
        _outlives_its_records,
        Risk(
            "runs twice", "if its agent starts without its state DB, and forgets the running copy"
        ),
    ),
    Bug(
        "lost-state-db-restarts-work",
        "An agent without its state DB never starts the tasks of an alloc that the server holds as "
        "`running`. It stays `running`, with no process",
        Report(9512, is_only_alike=True),
        _runs_nothing_after_losing_its_records,
        Risk(
            "goes down",
            "for good, and is still called running, if its node boots without its state DB",
        ),
    ),
    Bug(
        "killed-executor-leaves-no-orphan",
        "A task whose executor is killed runs twice, where the agent has no cgroups to sweep",
        Report(24219),
        _outlives_its_executor,
        Risk(
            "runs twice", "if its executor is killed, since the task runs on and is started again"
        ),
    ),
    Bug(
        "full-disk-leaves-no-orphan",
        "A task that restarts while its agent cannot write is not recorded. After the agent's next "
        "restart it runs twice, and the first copy is never stopped",
        None,
        _started_on_a_full_disk,
        Risk(
            "runs twice",
            "if it restarts while its node's disk is full, and the agent is then restarted",
            "restart",
        ),
    ),
    Bug(
        "full-disk-failure-stays-failed",
        "An alloc that failed on a full disk becomes `complete` when its agent restarts. Batch "
        "work that never ran then counts as done, and is not rescheduled",
        None,
        _failure_on_a_full_disk_turns_complete,
        Risk(
            "is left undone",
            "and called complete, if it fails on a full disk and the agent is then restarted",
            "reschedule",
            ("batch",),
        ),
    ),
    Bug(
        "reconnected-alloc-outlasts-a-restart",
        "An agent that dies soon after a reconnect drops an alloc that came back `pending`. Its "
        "tasks are never stopped or, after a reboot, never started, and still count as `running`",
        None,
        _forgets_a_reconnected_alloc,
        Risk(
            "goes down",
            "and is still called running, if its node reboots soon after a reconnect",
            "disconnect",
            needs=lambda group: group.disconnect.lost_after,
        ),
    ),
    Bug(
        "cut-off-restart-keeps-services",
        "An agent that restarts out of the servers' reach fails each alloc with a Nomad service, "
        "and kills its tasks",
        Report(26079),
        _cannot_register_its_services,
        Risk(
            "goes down",
            "if its agent restarts while no server can register its services",
            needs=lambda group: group.services,
        ),
    ),
    Bug(
        "killed-executor-is-no-success",
        "A task that died with its executor is reported with exit code 0",
        Report(25453, "pull"),
        _calls_a_lost_exit_a_success,
    ),
    Bug(
        "restart-skips-collected-allocs",
        "A restarted agent takes up the finished allocs that it had collected",
        Report(20354),
        _takes_up_collected_allocs,
        also_in=("restart-after-500-allocs", "collected-batch-stays-finished"),
    ),
    Bug(
        "collected-work-is-still-reported",
        "Sysbatch work stays `running` if it ended and was collected behind a partition, and its "
        "node then rebooted",
        None,
        _forgets_what_it_collected_unreported,
        Risk(
            "is misreported",
            "as running, if it ends and is collected behind a partition",
            "disconnect",
            ("sysbatch",),
        ),
    ),
    Bug(
        "client-gc-blocks-no-start",
        "New work waits while the agent collects finished work that has a `shutdown_delay`",
        Report(25123, "pull"),
        _waits_for_a_collection,
    ),
    Bug(
        "rebooted-agent-starts-no-collected-alloc",
        "A rebooted agent starts the tasks of a `lost` alloc that the server has collected "
        "meanwhile, and stops them only afterwards",
        Report(17424, is_only_alike=True),
        _starts_what_the_server_has_collected,
        Risk("runs twice", "for a moment, if its node boots after its lost alloc was collected"),
    ),
)
