"""The pauses between moves, which decide when the next one lands.

A `wait` that times out leaves the seed without a verdict, so only what is bound to happen is
waited for. What is merely due is approached with a `sleep`.
"""

from collections.abc import Iterator

from simoom.explore.situation import Move, Situation, Steps
from simoom.history.timing import orderly_stop_seconds
from simoom.scenario.steps import Query, Settle, Sleep, Wait

_AROUND_A_DEADLINE_SECONDS = (-1.0, -0.2, -0.02, 0.002, 0.02, 0.2, 1.0, 3.0)
_USUAL_WAIT_SECONDS = 60.0


def instant(now: Situation) -> Steps:
    """While messages are in flight and processes start."""
    yield Sleep(now.random.choice((0.002, 0.01, 0.03, 0.1, 0.25, 0.5)))


def a_while(now: Situation) -> Steps:
    yield Sleep(now.random.choice((1.0, 2.0, 3.0, 5.0, 8.0, 12.0, 20.0)))


def long_while(now: Situation) -> Steps:
    """Long enough for graces to run out, and for housekeeping that goes by the minute."""
    yield Sleep(float(round(now.reach.longest_pause_seconds * now.random.uniform(0.5, 1.0))))


def until_settled(now: Situation) -> Steps:
    """A slow or half-cut link may keep a node flapping for good."""
    steady = all(now.is_sound(node) or now.is_silent(node) for node in now.clients)
    if steady and now.is_predictable and not now.armed:
        yield Settle(horizon=min(Settle().horizon, now.reach.longest_pause_seconds))


def around_a_deadline(now: Situation) -> Steps:
    latest = now.now + now.reach.longest_pause_seconds
    if due := sorted(at for at in _deadlines(now) if now.now < at <= latest):
        seconds = now.random.choice(due) - now.now + now.random.choice(_AROUND_A_DEADLINE_SECONDS)
        yield Sleep(max(0.001, round(seconds, 3)))


def just_after_a_change(now: Situation) -> Steps:
    """Up to three changes in a row: a node is missed, then a replacement starts, and so on."""
    for _ in range(now.random.randint(1, 3)):
        changes = [*_nodes_missed(now), *_nodes_back(now), *_starts(now)]
        if not changes or not now.is_predictable:
            return
        yield from now.random.choice(changes)
        if now.chance(0.5):
            yield from instant(now)


def eventful_while(now: Situation) -> Steps:
    """Another move may come before or after the server acts. Many bugs take two at once."""
    early = now.chance(0.5)
    if early:
        yield from now.random.choice((instant, a_while))(now)
        yield from now.meanwhile()
    yield from _until_acted_on(now)
    if not early and (step := next(steps := now.meanwhile(), None)):
        yield step
        yield from steps
        yield from now.random.choice((instant, a_while, _until_acted_on))(now)


def _until_acted_on(now: Situation) -> Steps:
    """The server misses a silent node, and gets some or all of the way with what follows."""
    # A cluster looks settled while a long heartbeat runs out.
    if now.is_predictable and now.chance(0.9):
        yield from next(_nodes_missed(now), ())
    if now.chance(0.65):
        yield from until_settled(now)
    else:
        yield from around_a_deadline(now)
        yield from now.random.choice((instant, a_while, a_while))(now)


PAUSES: dict[Move, int] = {
    instant: 1,
    a_while: 3,
    long_while: 2,
    until_settled: 3,
    around_a_deadline: 2,
    just_after_a_change: 3,
}


def _nodes_missed(now: Situation) -> Iterator[Steps]:
    shape = now.shape
    missed_by = now.now + shape.longest_ttl + shape.heartbeat_grace
    missed_by = max(missed_by, now.term_renewed_at + shape.failover_heartbeat)
    if len(now.view.elections) > 1:
        missed_by = max(missed_by, now.view.servers_changed_at + shape.failover_heartbeat)
    missed_soon = missed_by + shape.heartbeat_grace - now.now < _USUAL_WAIT_SECONDS * 0.75
    for node in now.clients:
        if now.is_silent(node) and now.status(node) == "ready" and missed_soon:
            yield _status(now, node, "disconnected", "down")


def _nodes_back(now: Situation) -> Iterator[Steps]:
    for node in now.clients:
        if now.is_sound(node) and now.status(node) != "ready":
            yield _status(now, node, *now.random.choice((("ready",), ("initializing", "ready"))))


def _status(now: Situation, node: str, *statuses: str) -> Steps:
    reference = yield from now.refer_to(node)
    yield Wait(Query("nodes", {"node": (reference,), "status": statuses}))


def _starts(now: Situation) -> Iterator[Steps]:
    """An alloc that was just placed on a sound node starts, unless another change overtakes it."""
    view = now.view
    in_flux = any(now.is_sound(node) != (now.status(node) == "ready") for node in now.clients)
    in_flux |= any(machine.node and machine.node.draining for machine in view.machines.values())
    for label, entry in now.jobs.items():
        evals = view.open_evals.get(entry.id, {}).values()
        if in_flux or any(e.status == "pending" and not e.wait_until for e in evals):
            continue
        if _may_be_held_up(now, entry.id):
            continue
        for alloc in (view.allocs[id] for id in sorted(view.unstarted.get(entry.id, ()))):
            if now.is_sound(alloc.node) and not view.latest_runs.get(alloc.id):
                seen = sum(run.job == entry.id for run in view.runs.values())
                yield iter([Wait(Query("runs", {"job": (label,)}, at_least=seen + 1))])
                break


def _may_be_held_up(now: Situation, job: str) -> bool:
    """A new alloc waits for the last task of the one before it, or of one that it has evicted."""
    allocs = now.view.allocs
    busy = (allocs.get(run.alloc) for run in now.live_runs())
    if any(a is None or a.desired != "run" or a.status in ("failed", "lost") for a in busy):
        return True
    own = (alloc for alloc in allocs.values() if alloc.job == job and alloc.desired != "run")
    return any(alloc.status in ("pending", "running", "unknown") for alloc in own)


def _deadlines(now: Situation) -> Iterator[float]:
    view, shape = now.view, now.shape
    yield from now.drain_deadlines.values()
    for evals in view.open_evals.values():
        yield from (e.wait_until for e in evals.values() if e.wait_until)
    for deployment in view.deployments.values():
        yield from (g.progress_by for g in deployment.groups.values() if g.progress_by)
    for node in now.clients:
        if now.is_silent(node):
            yield view.steady_since(node) + shape.heartbeat + shape.heartbeat_grace
    yield from _task_deadlines(now)


def _task_deadlines(now: Situation) -> Iterator[float]:
    view = now.view
    for alloc in view.allocs.values():
        if (policy := view.policy(alloc)) is None:
            continue
        group = policy[1]
        for run in view.latest_runs.get(alloc.id, {}).values():
            if (task := now.task_of(run)) is None:
                continue
            if run.ended_at is not None:
                yield run.ended_at + task.restart.delay
                continue
            yield now.scripted_end(run)
            if alloc.desired != "run":
                yield alloc.at + orderly_stop_seconds(group, task.name)
            if group.update and alloc.healthy is None:
                yield run.started_at + group.update.min_healthy_time
            if (fence := group.disconnect.stop_on_client_after) and not now.is_sound(run.node):
                yield view.steady_since(run.node) + fence
