"""Guiding a search on `sim`.

A seed's recipe depends only on the results of seeds well below it, taken in order, and cost is
counted in records, not time. So the same seeds and corpus give the same runs on any number of
workers, and those workers seldom wait for each other.
"""

from random import Random

from simoom.explore.guidance.archive import Archive, cheapest_cover
from simoom.explore.guidance.corpus import Corpus, Entry
from simoom.explore.guidance.guide import Guide
from simoom.explore.guidance.mutations import redealt, reseeded
from simoom.explore.recipe import Recipe
from simoom.explore.tasks import Tried, TrySeed
from simoom.pool import Lost

# So many runs may be under way at once, or this share of all so far, for a large cluster's sake.
LEAST_LAG = 32
_LAG_SHARE = 0.125


class SimGuide(Guide):
    archive: Archive

    def __init__(self, first_seed: int, corpus: Corpus) -> None:
        self.archive = Archive(corpus)
        self._random = Random(f"guide/{first_seed}/{corpus.earlier_runs}")
        self._first_seed = self._next_to_learn = first_seed
        self._fresh = self._random.getrandbits(40) if corpus.earlier_runs else first_seed
        self._replays = cheapest_cover(corpus.entries)
        self._unlearned: dict[int, tuple[Entry, bool] | None] = {}

    def plan(self, seed: int) -> TrySeed | None:
        lag = max(LEAST_LAG, int(_LAG_SHARE * (seed - self._first_seed)))
        while self._next_to_learn <= seed - lag:
            if self._next_to_learn not in self._unlearned:
                return None
            self._learn(self._next_to_learn)
            self._next_to_learn += 1
        return TrySeed(seed, self._recipe())

    def take_run(self, task: TrySeed, tried: Tried | Lost) -> None:
        self._unlearned[task.seed] = None
        if isinstance(tried, Tried) and tried.has_verdict:
            entry = Entry(recipe=task.recipe, cost=tried.records, points=tried.points)
            self._unlearned[task.seed] = entry, tried.verdict == "pass"

    def finish(self) -> None:
        for seed in sorted(self._unlearned):
            self._learn(seed)
        self.archive.save()

    def _learn(self, seed: int) -> None:
        if run := self._unlearned.pop(seed):
            self.archive.add(run[0], keep=run[1])

    def _recipe(self) -> Recipe:
        random = self._random
        if random.random() < 0.5 and (entry := next(self._replays, None)):
            return entry.recipe
        if self.archive.entries and random.random() < 0.25:
            recipe = redealt(self.archive.parent(random).recipe, random)
            return reseeded(recipe, random, random.randint(1, 20))
        self._fresh += 1
        return Recipe(self._fresh - 1)
