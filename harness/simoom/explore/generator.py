"""From a seed to a scenario, by running it.

Steps drawn blindly mostly miss: the task has ended, the node holds nothing, the deadline is long
past. So each step is drawn with the running cluster in view, and carried out before the next is
drawn. The steps that were taken make an ordinary scenario, which on `sim` replays exactly.
"""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from random import Random

from simoom.engine.result import RunOptions, RunResult
from simoom.engine.session import Observer, Session
from simoom.engine.step_runner import StepsEnded
from simoom.errors import Unsupported
from simoom.explore.choices import Choices
from simoom.explore.focus import FOCUSES
from simoom.explore.operations import give_work_a_chance
from simoom.explore.packed.story import compose_packed
from simoom.explore.plots.moves import rest
from simoom.explore.plots.setup import Setup
from simoom.explore.random_moves import extra_moves, random_story
from simoom.explore.reach import Reach
from simoom.explore.recipe import Recipe
from simoom.explore.rotation import HANDOVERS, turn_of
from simoom.explore.situation import Move, Situation, Steps
from simoom.explore.topology import addressed, draw_topology, with_a_change_of_leader
from simoom.explore.workload import draw_workload
from simoom.scenario.model import Scenario, ScenarioJob
from simoom.scenario.steps import Settle, Sleep

# A scheduler that loops writes hundreds a second, and a single seed would use up the budget.
_RUNAWAY_RECORDS = 20_000
_RECORDS_PER_ALLOC = 200
_WITH_EXTRA_MOVES = 0.25  # The share of plots that random moves follow.
_MOST_RECORDS_FOR_EXTRA_MOVES = 250
_UNLIKE_AT_RANDOM = 0.3  # The further share of random stories whose clients differ.


def run_seed(
    options: RunOptions,
    reach: Reach,
    own_jobs: Mapping[str, ScenarioJob],
    observer: Observer | None = None,
    recipe: Recipe | None = None,
) -> RunResult:
    """The result's `scenario` holds the steps that were taken. The usual recipe is the seed."""
    recipe = recipe or Recipe(options.seed)
    random, reseeds = Random(f"explore/{recipe.seed}"), dict(recipe.reseeds)
    if reach.packed and not own_jobs:
        workload, story = compose_packed(recipe, random, reach, options.target)
    else:
        reach = replace(reach, packed=False)
        workload, story = compose(recipe, random, reach, own_jobs)
    allocs = sum(group["Count"] for e in workload.jobs.values() for group in e.job["TaskGroups"])
    most_records = _RUNAWAY_RECORDS + _RECORDS_PER_ALLOC * allocs
    options = replace(options, most_records=most_records, awaits_admission=True)
    with Session(workload, options, observer) as session:
        with suppress(StepsEnded):
            session.start()
            now = Situation(random, reach, workload, session.records, session.resting_view)
            now.catch_up()
            for taken, step in enumerate(_addressed_steps(story, now), 1):
                session.perform(step)
                now.catch_up()
                has_crashed = any(machine.crashed for machine in now.view.machines.values())
                if has_crashed and not reach.packed:
                    break
                if taken in reseeds:
                    random.seed(reseeds[taken])
        return session.finish()


def compose(
    recipe: Recipe, random: Random, reach: Reach, own_jobs: Mapping[str, ScenarioJob]
) -> tuple[Scenario, Move]:
    """A scenario with no steps yet, and the story that gives them. Plots bring their own jobs."""
    plot, turn = (None, recipe.seed) if own_jobs else turn_of(recipe.seed, reach.servers)
    topology = draw_topology(random, reach, needs_several=plot in HANDOVERS)
    if plot is not None:
        setup = Setup(plot.__name__, turn, reach, topology)
        story = plot(setup)
        with suppress(Unsupported):
            return setup.workload(), partial(_play, story, recipe.extensions)
    focus = Choices("swarm", turn).pick("focus", *FOCUSES)
    topology = topology._replace(unlike=topology.unlike or random.random() < _UNLIKE_AT_RANDOM)
    return draw_workload(random, reach, focus, own_jobs, topology), partial(
        random_story, focus=focus
    )


def _addressed_steps(story: Move, now: Situation) -> Steps:
    for step in story(now):
        yield addressed(now, step)
    if not now.view.runs:
        yield from give_work_a_chance(now)


def _play(story: Move, extensions: Sequence[int], now: Situation) -> Steps:
    ends_at = now.now + 2 * now.reach.story_seconds if now.reach.real_time else math.inf
    for step in story(now):
        if now.is_server_armed:  # It could die over any step, which would then have no answer.
            return
        yield from with_a_change_of_leader(now, step)
        if now.now > ends_at and isinstance(step, Sleep | Settle):
            return
    by_chance = not now.reach.real_time and now.chance(_WITH_EXTRA_MOVES)
    if by_chance or extensions:
        yield from rest(now)
    if by_chance:
        yield from extra_moves(now, _MOST_RECORDS_FOR_EXTRA_MOVES)
    for seed in extensions:
        now.random.seed(seed)
        yield from extra_moves(now)
