"""A packed scenario's cluster, jobs and rounds."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from random import Random
from typing import NamedTuple

from simoom.errors import Unsupported
from simoom.explore import leaders
from simoom.explore.packed import faults, jobs, verbs
from simoom.explore.packed.jobs import BUSY_CLIENT, Picker
from simoom.explore.plots.jobs import Block
from simoom.explore.plots.preemption import PREEMPTING
from simoom.explore.plots.setup import Setup
from simoom.explore.reach import Reach
from simoom.explore.recipe import Recipe
from simoom.explore.situation import Move, Situation, Steps
from simoom.explore.standing import standing_faults
from simoom.explore.topology import draw_topology
from simoom.scenario.model import Scenario
from simoom.scenario.steps import Dispatch, Sleep, Submit, Uncordon, Wait
from simoom.targets.capabilities import Capabilities
from simoom.targets.names import capabilities_of
from simoom_faults.disk import FreeDisk
from simoom_faults.network import Heal

ROUNDS = 3

_CLIENTS: tuple[Block, ...] = (
    {"meta": {"rack": "r1"}, "host_volumes": ["pgdata"]},
    {"meta": {"rack": "r1"}, "host_volumes": ["pgdata"]},
    {"meta": {"rack": "r2"}, "datacenter": "east"},
)
# Tasks that all start at once would starve the host.
_SUBMITTED_AT_ONCE = 4
# A little over a grace. The next fault could mend what has gone wrong before a check counts it.
_REST_SECONDS = 19.0
_LAST_ROUND_BY_SECONDS = 110.0
# A label is bound to what is there already. In a replay it may come a little later, or never.
_BINDS_WITHIN_SECONDS = 5.0


class _Faults(NamedTuple):
    first: faults.Fault
    second: faults.Fault
    third: faults.Fault | None
    last: faults.Fault | None


def compose_packed(
    recipe: Recipe, random: Random, reach: Reach, target: str
) -> tuple[Scenario, Move]:
    """A scenario with no steps yet, and the story that gives them.

    The run's target may be `sim` while the reach is another's, to try a seed out. Its jobs then
    lack the blocks that `sim` does not have.
    """
    topology = draw_topology(random, reach, needs_several=False)
    setup = Setup("packed", recipe.seed, reach, topology)
    setup.described_cluster(*_CLIENTS, memory=jobs.CLIENT_MEMORY_MB)
    can = capabilities_of(target)
    at_start = []
    for place, alike in enumerate(jobs.TEMPLATES):
        template = setup.pick(f"job {place}", *alike)
        if _add(setup, template.__name__, template, can):
            at_start.append(template.__name__)
    if "bulky" in at_start:
        kind = "system"
        if reach.capabilities.has(["agent settings"]):
            kind = setup.pick("preemption by", "system", "service", "batch")
        setup.server_config = "" if kind == "system" else PREEMPTING % kind
        _add(setup, "urgent", lambda pick: jobs.urgent(pick, kind), can)
    rounds = [
        _Faults(
            setup.pick(f"first fault {number}", *faults.FIRST_FAULTS),
            setup.pick(f"second fault {number}", *faults.FURTHER_FAULTS),
            setup.pick(f"third fault {number}", *faults.FURTHER_FAULTS, *[None] * 20),
            setup.pick(f"last fault {number}", *faults.LAST_FAULTS),
        )
        for number in range(ROUNDS)
    ]

    def story(now: Situation) -> Steps:
        for step in _story(now, at_start, rounds):
            if isinstance(step, Wait) and step.label is not None:
                yield replace(step, within=_BINDS_WITHIN_SECONDS)
            else:
                yield step

    return replace(setup.workload(), skip_unmet=True), story


def _add(setup: Setup, name: str, template: jobs.Template, can: Capabilities) -> bool:
    """Adds two releases of the job, unless the target would refuse them. Old releases of Nomad
    lack some disconnect settings.
    """
    pick = Picker(setup, name)
    first = jobs.with_other_policies(pick, template(pick), can)
    added = False
    with suppress(Unsupported):
        for release in (first, jobs.next_release(pick, first)):
            quiet = jobs.without_logs(release)
            setup.fitted(quiet)
            added = bool(setup.add(quiet))
    return added


def _story(now: Situation, at_start: Sequence[str], rounds: Sequence[_Faults]) -> Steps:
    began = now.now
    for number, label in enumerate(at_start):
        if number and number % _SUBMITTED_AT_ONCE == 0:
            yield Sleep(1.5)
        yield Submit(label, wait=False)
        if "ParameterizedJob" in now.jobs[label].job:
            yield Dispatch(label, "first")
    yield Sleep(now.random.choice((3.0, 6.0)))
    for number, chosen in enumerate(rounds, 1):
        yield from _Round(now, is_first=number == 1).play(chosen)
        if number == len(rounds) or now.now + _REST_SECONDS > began + _LAST_ROUND_BY_SECONDS:
            break  # The run records on until every grace has run out.
        yield Sleep(_REST_SECONDS)


class _Round:
    """Faults on one client and on the servers, with the operator at work all the while."""

    def __init__(self, now: Situation, *, is_first: bool) -> None:
        self._now = now
        busy = [run.node for run in now.live_runs() if run.node in now.clients]
        self._node = BUSY_CLIENT if is_first or not busy else now.random.choice(busy)
        # The rest are left alone, since a write could mend what a fault has done to them.
        ids = list(now.first_releases)
        self._touched = now.random.sample(ids, len(ids) * 3 // 4)
        self._next: list[str] = []  # Each has its turn before any has another.
        now.meanwhile = lambda: self._operate(2)
        now.forget_roles()

    def play(self, chosen: _Faults) -> Steps:
        now, (first, second, third, last) = self._now, chosen
        yield from self._operate(4)
        yield from self._pause(0.05, 0.5, 1.5, 3.0)
        yield from first(now, self._node)
        yield from self._operate(3)
        missed_after = now.shape.longest_ttl + now.shape.heartbeat_grace
        yield from self._pause(2.0, missed_after + 1, missed_after + 1, missed_after + 4)
        yield from self._operate(4)
        yield from self._pause(0.1, 1.0, 3.0)
        yield from second(now, self._node)
        yield from self._operate(3)
        yield from self._pause(1.0, 4.0, 8.0)
        if third is not None:  # On another client, it hits the replacements.
            node = now.random.choice(now.clients) if now.chance(0.5) else self._node
            yield from third(now, node)
            yield from self._pause(0.5, 3.0)
        yield from self._undo_faults()
        yield from self._pause(0.05, 1.0, 3.0)
        yield from self._operate(2)
        if last is not None:
            yield from self._pause(0.5, 2.0)
            yield from last(now, self._node)

    def _pause(self, *seconds: float) -> Steps:
        yield Sleep(self._now.random.choice(seconds))

    def _operate(self, jobs_at_once: int) -> Steps:
        for _ in range(jobs_at_once):
            self._next = self._next or self._now.random.sample(self._touched, len(self._touched))
            yield from verbs.act_on(self._now, self._next.pop(), self._node)

    def _undo_faults(self) -> Steps:
        """Disks come first, since an agent cannot start on a full one, and cordons last."""
        now = self._now
        standing = [each for each in standing_faults(now) if each[0] is not Uncordon]
        remedies = [each for each in standing if each[0] is not Heal]
        remedies.sort(key=lambda each: each[0] is not FreeDisk)
        heals = [Heal()] * (len(remedies) < len(standing))
        if now.chance(0.5):
            yield from heals
            heals = []
        for remedy, node in remedies:
            yield remedy((yield from now.refer_to(node)) if node in now.servers else node)
        yield from heals
        if not now.is_led:
            yield from leaders.until_led(now)
        if now.is_led:
            yield from [Uncordon(node) for node in now.clients if now.is_cordoned(node)]
