"""The agent runs what it is given."""

from collections.abc import Iterator
from math import inf

from simoom.checks import stories
from simoom.checks.built_in.converges import rules
from simoom.checks.facts.contact import Contact
from simoom.checks.facts.disks import writable_from
from simoom.checks.facts.faults import WRITE_SECONDS
from simoom.checks.facts.gossip import follower_astray
from simoom.checks.facts.releases import is_the_reference
from simoom.checks.facts.room import allocs_by_node
from simoom.checks.facts.tasks import alive, cannot_start, done_at, is_one_shot, out_of_time_from
from simoom.checks.findings import Finding, Undecided
from simoom.checks.graces import GRACE, Graces, Overdue
from simoom.checks.obligations import demand
from simoom.checks.permits.evictions import took_the_room_of
from simoom.checks.wanted.occupancy import stop_on_client_wait
from simoom.checks.wanted.stopping import is_wanted, stop_seconds
from simoom.history.history import History
from simoom.history.objects import Alloc
from simoom.history.policy import GroupPolicy, Restart, TaskPolicy
from simoom.history.records import AllocChanged
from simoom.history.spans import ALWAYS, INSTANT, NEVER, Span, Spans
from simoom.history.timing import RESTART_JITTER

# After a failed query, Nomad's agent logs "error querying previous alloc" and a wait of 30 to 60s.
_ASKS_AGAIN_WITHIN_SECONDS = 60.0


def idle_tasks(history: History, alloc: Alloc) -> Iterator[Finding | None]:
    graces, group = history.view(Graces), alloc.policy()
    wanted = alloc.surely(is_wanted)
    if group is None or not graces.lasting(wanted):
        return
    if (limit := out_of_time_from(alloc)) < inf:
        wanted = Spans(wanted.between(-inf, limit))
    if not alloc.runs and history.ends_at in wanted:
        yield _still_backing_off(history, alloc)
    busy = {task.name: _busy(history, alloc, task) for task in group.tasks}
    for task in group.tasks:
        is_first = task.hook == "prestart" and cannot_start(alloc, task)
        if task.hook and is_one_shot(alloc, task) and not is_first:
            continue
        idle = wanted - busy[task.name]
        if task.hook and not is_first:  # A sidecar is owed while the main tasks run.
            for main in (other for other in group.tasks if other.hook is None):
                idle &= alive(alloc, main)
        if graces.lasting(idle):
            idle &= history.machine(alloc.node).tenure(alloc.node_id)
            idle -= history.machine(alloc.node).full
            yield _demand(
                history,
                alloc,
                group,
                task,
                idle - _rightly_idle(history, alloc, group, task, busy),
            )


def _demand(
    history: History, alloc: Alloc, group: GroupPolicy, task: TaskPolicy, idle: Spans
) -> Finding | None:
    def tell(overdue: Overdue) -> Iterator[stories.Line | None]:
        earlier = [run for run in alloc.task_runs.get(task.name, ()) if run.start <= overdue.due]
        status = (alloc.at(overdue.due) or alloc.first).status
        yield alloc.first.at, f"{alloc} was placed on {alloc.node}"
        yield from map(stories.ended, earlier[-1:])
        yield overdue.due, f"the task had no process, and the server called the alloc {status}"

    seconds = GRACE + (stop_seconds(alloc) if len(group.tasks) > 1 else 0.0)
    rule = rules.TASKS_RUN
    claim = f"{alloc.name} is wanted on {alloc.node}, but its task {task.name} does not run"
    if cannot_start(alloc, task):
        rule = rules.FAILED_LAUNCH_FAILS
        claim = f"{alloc.name} does not fail, although its task {task.name} cannot be launched"
        seconds += max(_trying_seconds(each.restart) for each in alloc.task_policies(task.name))
        # As after an exit, the record does not go on for the delays.
        idle = Spans(span for span in idle if span[0] + seconds - GRACE <= history.ends_at)
    return demand(history, rule, claim, idle, tell, of=alloc, node=alloc.node, seconds=seconds)


def _trying_seconds(policy: Restart) -> float:
    seconds = policy.attempts * (RESTART_JITTER * policy.delay + WRITE_SECONDS)
    return seconds if policy.mode == "fail" and seconds < policy.interval else inf


def _busy(history: History, alloc: Alloc, task: TaskPolicy) -> Spans:
    """When the task may have been running, or waiting out a restart delay."""
    runs = alloc.task_runs.get(task.name, [])
    spans = []
    for exits, run in enumerate(runs, 1):
        until = run.gone_by + INSTANT
        if (
            run.ended
            and run.ended.cause != "power"
            and not (run.succeeded and is_one_shot(alloc, task))
        ):
            policies = [each.restart for each in alloc.task_policies(task.name)]
            delay = RESTART_JITTER * max(
                policy.interval
                if policy.mode == "delay" and exits > policy.attempts
                else policy.delay
                for policy in policies
            )
            # The delay begins when the agent sees the exit, and may begin again with the agent.
            machine = history.machine(alloc.node)
            working = machine.working.between(until, inf)
            dues = ((writable_from(machine, start + delay), end) for start, end in working)
            until = next((due for due, end in dues if due <= end), inf)
        if exits < len(runs):
            until = min(until, runs[exits].start)
        spans.append((run.started.earliest, max(until, run.gone_by + INSTANT)))
    return Spans(spans)


def _has_not_ended(state: AllocChanged) -> bool:
    return state.status in ("pending", "running")


def _rightly_idle(
    history: History, alloc: Alloc, group: GroupPolicy, task: TaskPolicy, busy: dict[str, Spans]
) -> Spans:
    """Returns when the task rightly had no process: it awaited another, or was done first."""
    spans: list[Span] = []
    for other in group.tasks:
        waited_for = busy[other.name]
        if other.hook == "prestart" and task.hook != "prestart" and cannot_start(alloc, other):
            return ALWAYS
        if other.hook == "prestart" and other.sidecar:
            waited_for -= alive(alloc, other)
        if other.hook in ("prestart", "poststop"):
            spans += waited_for
        if not other.sidecar:
            spans += busy[other.name].between(done_at(alloc, task), inf)
    first_start = alloc.runs[0].start if alloc.runs else inf
    for victim in history.view(allocs_by_node).get(alloc.node_id, ()):
        if took_the_room_of(history, alloc, victim):
            ending = victim.possibly(_has_not_ended) | Spans(
                (run.start, run.gone_by) for run in victim.runs
            )
            spans += ending.between(-inf, first_start)
    if (previous := alloc.replaces) and alloc.first.previous:
        not_ended = previous.possibly(_has_not_ended)
        not_ended |= Spans(stop_on_client_wait(history, previous))
        not_ended |= _backing_off(history, alloc)
        spans += not_ended.between(-inf, first_start)
    return Spans(spans)


def _still_backing_off(history: History, alloc: Alloc) -> Undecided | None:
    """Asks for a longer record, a grace at a time, since the wait may end at any moment."""
    now = history.ends_at
    if (wait := _backing_off(history, alloc).around(now)) is None or wait[1] == inf:
        return None
    return Undecided(f"the record ends too soon to tell whether {alloc.name} starts", now + GRACE)


def _asks_the_server(history: History, alloc: Alloc, previous: Alloc) -> bool:
    """Whether the agent may lack the previous alloc: it is elsewhere, or from a past life."""
    first_start = alloc.runs[0].start if alloc.runs else inf
    start = history.machine(alloc.node).start_before(first_start)
    return previous.node_id != alloc.node_id or (start is not None and start.at > previous.first.at)


def _backing_off(history: History, alloc: Alloc) -> Spans:
    """Returns when Nomad's agent may have been waiting to ask again about the previous alloc."""
    previous = alloc.replaces if alloc.first.previous and not is_the_reference(history) else None
    if previous is None or not _asks_the_server(history, alloc, previous):
        return NEVER
    breaks = (ALWAYS - history.view(Contact).in_touch(alloc.node)) | history.view(follower_astray)
    return Spans(
        (start, end + _ASKS_AGAIN_WITHIN_SECONDS)
        for start, end in breaks.between(alloc.first.earliest, inf)
    )
