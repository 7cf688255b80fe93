"""Guiding a search on `sim`.

The rotation of plots is already a good order in which to meet common bugs, so at least half of the
seeds keep their plot. Each of those replays the entry of the corpus that adds most for its plot, or
else draws a fresh story. The other seeds go where coverage still grows: to a fresh story of a plot
whose entries reach rare points, or to a mutation of such an entry.

A seed's recipe depends only on the results of seeds well below it, taken in order, and cost is
counted in records, not time. So the same seeds and corpus give the same runs on any number of
workers, and those workers seldom wait for each other.
"""

from collections import defaultdict
from itertools import count
from random import Random

from simoom.explore.guidance.archive import Archive, cheapest_cover
from simoom.explore.guidance.corpus import Corpus, Entry
from simoom.explore.guidance.guide import Guide
from simoom.explore.guidance.mutations import extended, reseeded
from simoom.explore.plots.setup import Plot
from simoom.explore.recipe import Recipe
from simoom.explore.rotation import turn_of
from simoom.explore.tasks import Tried, TrySeed
from simoom.pool import Lost

# So many runs may be under way at once, or this share of all so far, for a large cluster's sake.
_LEAST_LAG = 32
_LAG_SHARE = 0.125
# The share of seeds that leave the rotation. At first it is less, and with no corpus none do.
_STEERED = 0.5
_STEERED_AT_FIRST = 0.15
_FIRST_ROUND_SEEDS = 200


class SimGuide(Guide):
    archive: Archive

    def __init__(
        self, first_seed: int, corpus: Corpus, *, servers: int | None = None, has_plots: bool = True
    ) -> None:
        self.archive = Archive(corpus)
        self._servers, self._has_plots = servers, has_plots
        self._random = Random(f"guide/{first_seed}/{corpus.earlier_runs}")
        self._first_seed = self._next_to_learn = first_seed
        # After earlier explorations, the same seeds must draw other stories.
        self._fresh = count(self._random.getrandbits(40) if corpus.earlier_runs else first_seed)
        self._steered_at_first = _STEERED_AT_FIRST if corpus.entries else 0.0
        self._unlearned: dict[int, tuple[Entry, bool] | None] = {}  # With whether it passed.
        by_plot: dict[Plot | None, list[Entry]] = defaultdict(list)
        for entry in corpus.entries:
            by_plot[self._plot_of(entry.recipe.seed)].append(entry)
        covered: set[int] = set()
        self._replays = {plot: cheapest_cover(own, covered) for plot, own in by_plot.items()}

    def plan(self, seed: int) -> TrySeed | None:
        planned = seed - self._first_seed
        while self._next_to_learn <= seed - max(_LEAST_LAG, int(_LAG_SHARE * planned)):
            if self._next_to_learn not in self._unlearned:
                return None
            self._learn(self._next_to_learn)
            self._next_to_learn += 1
        steered = _STEERED if planned >= _FIRST_ROUND_SEEDS else self._steered_at_first
        if self.archive.entries and self._random.random() < steered:
            return TrySeed(seed, self._near(self.archive.parent(self._random)))
        return TrySeed(seed, self._in_rotation())

    def take_run(self, task: TrySeed, tried: Tried | Lost) -> None:
        self._unlearned[task.seed] = None
        if isinstance(tried, Tried) and tried.has_verdict:
            steps = tried.exercised.steps.total()
            entry = Entry(recipe=task.recipe, cost=tried.records, steps=steps, points=tried.points)
            self._unlearned[task.seed] = entry, tried.verdict == "pass"

    def finish(self) -> None:
        for seed in sorted(self._unlearned):
            self._learn(seed)
        self.archive.save()
        self.archive.prune()

    def _learn(self, seed: int) -> None:
        if run := self._unlearned.pop(seed):
            entry, passed = run
            # Mutations of a failing run would mostly fail in the same way.
            self.archive.add(entry, keep=passed)

    def _plot_of(self, seed: int) -> Plot | None:
        """None stands for random moves."""
        return turn_of(seed, self._servers)[0] if self._has_plots else None

    def _in_rotation(self) -> Recipe:
        seed = next(self._fresh)
        replay = next(self._replays.get(self._plot_of(seed), iter(())), None)
        return Recipe(seed) if replay is None else replay.recipe

    def _near(self, parent: Entry) -> Recipe:
        random, plot = self._random, self._plot_of(parent.recipe.seed)
        if random.random() < 0.5:
            seeds = count(random.getrandbits(40))
            return Recipe(next(seed for seed in seeds if self._plot_of(seed) is plot))
        if plot is not None:
            return extended(parent.recipe, random)
        return reseeded(parent.recipe, random, random.randint(1, max(1, parent.steps)))
