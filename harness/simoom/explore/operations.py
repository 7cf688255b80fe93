"""An operator's moves. Like every move, one that has nothing to act on yields no step."""

from simoom.explore import client_traits, faults, interventions, pauses
from simoom.explore.situation import Move, Situation, Steps
from simoom.explore.standing import bring_back, mend_all
from simoom.jobspec.defaults import SECOND, SYSTEM_TYPES
from simoom.scenario import steps

_MOST_CLIENTS = 6
# What a `submit` that waits can roll out in its five minutes, one alloc after another.
_MOST_ALLOCS_AWAITED = 8
_LONGEST_HEALTH_AWAITED = 20 * SECOND


def first_submit(now: Situation, label: str) -> Steps:
    job = now.jobs[label].job
    groups = job["TaskGroups"]
    health = max(each.get("Update", {}).get("MinHealthyTime", 0) for each in [job, *groups])
    quick = sum(g["Count"] for g in groups) <= _MOST_ALLOCS_AWAITED
    quick &= health <= _LONGEST_HEALTH_AWAITED and now.always_healthy(label)
    yield steps.Submit(label, wait=quick and now.chance(0.7))
    if now.is_parent(job["ID"]):
        yield from interventions.start_a_child(now)


def update(now: Situation) -> Steps:
    if len({entry.id for entry in now.jobs.values()}) < len(now.jobs) and now.chance(0.6):
        yield from resubmit(now)  # A job has two releases to go between.
        return
    yield steps.Submit(_any_label(now), env=now.next_release(), wait=False)


def resubmit(now: Situation) -> Steps:
    yield steps.Submit(_any_label(now), wait=False)


def scale(now: Situation) -> Steps:
    if labels := [label for label, e in now.jobs.items() if e.job["Type"] not in SYSTEM_TYPES]:
        count = now.random.choice((0, 1, 1, 2, 2, 3, 5))
        yield steps.Submit(now.random.choice(labels), count=count, wait=False)


def stop_job(now: Situation) -> Steps:
    if labels := _registered(now):
        yield steps.StopJob(now.random.choice(labels), purge=now.chance(0.5))


def evaluate(now: Situation) -> Steps:
    if labels := [label for label in _registered(now) if not now.is_parent(now.jobs[label].id)]:
        yield steps.Evaluate(now.random.choice(labels))


def promote(now: Situation) -> Steps:
    ready = [label for label in now.jobs if now.awaits_promotion(now.jobs[label].id)]
    yield from map(steps.Promote, ready[:1])


def stop_alloc(now: Situation) -> Steps:
    known = now.view.tables.rows["allocs"]
    runs = [run for run in now.live_runs() if run.alloc in known]
    if runs and (label := (yield from now.label(now.random.choice(runs)))):
        yield steps.StopAlloc(label)


def drain(now: Situation) -> Steps:
    if nodes := _known_clients(now):
        node = now.pick_node(nodes)
        reference = yield from now.refer_to(node)
        ignore_system = now.chance(0.2)
        if now.chance(0.25):
            yield steps.Drain(reference, force=True, ignore_system=ignore_system)
        else:
            deadline = now.random.choice((3.0, 15.0, 3600.0))
            now.drain_deadlines[node] = now.now + deadline
            yield steps.Drain(reference, deadline, ignore_system=ignore_system)


def cordon(now: Situation) -> Steps:
    if nodes := [node for node in _known_clients(now) if not now.is_cordoned(node)]:
        yield steps.Cordon((yield from now.refer_to(now.pick_node(nodes))))


def no_room(now: Situation) -> Steps:
    """Work needs a place while no node will take it."""
    nodes = [node for node in _known_clients(now) if not now.is_cordoned(node)]
    if not nodes:
        return
    ways: tuple[Move, ...] = (*[faults.kill_task] * 4, update, stop_alloc)
    unseat = now.random.choice(ways)
    yield from map(steps.Cordon, nodes)
    yield from unseat(now)
    yield from pauses.eventful_while(now)
    for server in now.servers:
        yield from bring_back(now, server, server)
    if now.is_led:
        yield from (steps.Uncordon(node) for node in _known_clients(now) if node in nodes)
        if now.chance(0.7):  # What was forgotten during the wait shows the next time.
            yield steps.Sleep(now.random.choice((2.0, 3.0, 5.0)))
            yield from unseat(now)
            yield from pauses.a_while(now)


def collect_on_server(now: Situation) -> Steps:
    """What the server has forgotten shows at the next eval."""
    yield steps.Gc(steps.LEADER)
    if now.chance(0.6):
        yield from evaluate(now)


def add_client(now: Situation) -> Steps:
    yield from join(
        now, client_traits.harmless_keys(now.random, now.shape) if now.shape.described else {}
    )


def join(now: Situation, keys: client_traits.Block) -> Steps:
    number = len(now.view.machines) - len(now.servers) + 1
    if number <= _MOST_CLIENTS:
        now.clients.append(f"client-{number}")
        yield steps.AddClient(now.clients[-1], keys)


def give_work_a_chance(now: Situation) -> Steps:
    """A seed in which no task ever started would have no verdict."""
    yield from mend_all(now)
    yield steps.Settle()
    yield from mend_all(now)  # A cordon shows only to one who can reach a leader.
    for label, entry in now.jobs.items():
        if not now.view.runs and now.is_led:
            count = None if entry.job["Type"] in SYSTEM_TYPES else 1
            yield steps.Submit(label, count=count, wait=False)
            yield from interventions.start_a_child(now)
            yield steps.Settle()


def _any_label(now: Situation) -> str:
    return now.random.choice(list(now.jobs))


def _registered(now: Situation) -> list[str]:
    return [label for label, entry in now.jobs.items() if entry.id in now.view.jobs]


def _known_clients(now: Situation) -> list[str]:
    return [node for node in now.clients if now.status(node) is not None]


# All of these need a leader to answer.
OPERATIONS: dict[Move, int] = {
    update: 4,
    resubmit: 2,
    scale: 2,
    stop_job: 1,
    evaluate: 1,
    stop_alloc: 1,
    drain: 2,
    cordon: 1,
    no_room: 1,
    collect_on_server: 1,
    add_client: 1,
    **interventions.INTERVENTIONS,
}
