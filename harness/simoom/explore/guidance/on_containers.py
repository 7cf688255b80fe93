"""Guiding a search on containers, where one run costs as much as hundreds on `sim`.

Candidates are rehearsed on `sim`, and the one that promises most rare points for each second of
real time is sent. Only what real runs reach counts as reached. Results are used as they arrive,
since real runs do not repeat anyway. Candidates are always fresh: a packed story that is spliced
from an earlier one reaches no more that is new.
"""

import math
from itertools import count
from random import Random

from simoom.explore.guidance.archive import Archive
from simoom.explore.guidance.corpus import Corpus, Entry
from simoom.explore.guidance.guide import Guide
from simoom.explore.guidance.points import Points
from simoom.explore.recipe import Recipe
from simoom.explore.tasks import Rehearsal, Rehearse, Tried, TrySeed
from simoom.pool import Lost

# Rehearsals use the processor that the clusters need, and a worker has no cluster meanwhile.
REHEARSALS_PER_RUN = 4
_MOST_CANDIDATES = 60
_START_UP_SECONDS = 30.0


class ContainerGuide(Guide):
    archive: Archive

    def __init__(self, first_seed: int, corpus: Corpus) -> None:
        self.archive = Archive(corpus)
        first_recipe = Random(f"guide/{first_seed}/{corpus.earlier_runs}").getrandbits(40)
        self._fresh = map(Recipe, count(first_recipe))
        self._candidates: dict[Recipe, Rehearsal] = {}
        self._rehearsals_due = REHEARSALS_PER_RUN
        self._in_flight: dict[int, Points] = {}  # What each seed's rehearsal reached.
        # What was sent for and not reached, so that no difference from `sim` is chased for ever.
        self._missed: set[int] = set()

    def plan(self, seed: int) -> TrySeed | Rehearse:
        if self._rehearsals_due > 0:
            return Rehearse(seed, next(self._fresh))
        self._rehearsals_due += REHEARSALS_PER_RUN
        if not self._candidates:  # None could be played on `sim`.
            return TrySeed(seed, next(self._fresh))
        spoken_for = self._missed.union(*self._in_flight.values())

        def promise(recipe: Recipe) -> float:
            rehearsal = self._candidates[recipe]
            seconds = rehearsal.cluster_seconds + _START_UP_SECONDS
            return self.archive.rarity(rehearsal.points - spoken_for) / seconds

        best, *others = sorted(self._candidates, key=promise, reverse=True)
        self._in_flight[seed] = self._candidates[best].points
        self._candidates = {each: self._candidates[each] for each in others[:_MOST_CANDIDATES]}
        return TrySeed(seed, best)

    def take_rehearsal(self, task: Rehearse, rehearsal: Rehearsal | Lost) -> None:
        self._rehearsals_due -= 1
        if isinstance(rehearsal, Rehearsal) and rehearsal.passed:
            self._candidates[task.recipe] = rehearsal

    def take_run(self, task: TrySeed, tried: Tried | Lost) -> None:
        promised = self._in_flight.pop(task.seed, frozenset())
        # A run without a verdict has tested nothing, so its points are still to be reached.
        if isinstance(tried, Tried) and tried.has_verdict:
            self._missed |= promised - tried.points
            cost = math.ceil(tried.cluster_seconds + _START_UP_SECONDS)
            self.archive.add(Entry(recipe=task.recipe, cost=cost, points=tried.points), keep=True)

    def finish(self) -> None:
        self.archive.save()
