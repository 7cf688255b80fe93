"""The runs that reached something new, and how often each point has been reached."""

import heapq
from collections import Counter
from collections.abc import Iterator
from random import Random

from simoom.explore.guidance.corpus import Corpus, Entry
from simoom.explore.guidance.points import Points

_RIVALS = 6  # A parent is the best of so many entries.


class Archive:
    def __init__(self, corpus: Corpus) -> None:
        self.entries = list(corpus.entries)
        self.reached = Counter(point for entry in self.entries for point in entry.points)
        self.points_at_first = len(self.reached)
        self._corpus = corpus
        self._runs = 0

    def add(self, entry: Entry, *, keep: bool) -> int:
        """Count a run, and return how many of its points are new. Only those make it an entry."""
        new = sum(point not in self.reached for point in entry.points)
        self.reached.update(entry.points)
        self._runs += 1
        if new and keep:
            self.entries.append(entry)
            self._corpus.add(entry)
        if new or self._runs % 100 == 1:
            self.save()
        return new

    def save(self) -> None:
        self._corpus.note_runs(self._runs)

    def prune(self) -> None:
        """Remove from the corpus the entries whose points cheaper ones have come to reach."""
        if self._corpus.folder is not None:
            needed = {entry.recipe for entry in cheapest_cover(self.entries, set())}
            for recipe in {entry.recipe for entry in self.entries} - needed:
                self._corpus.remove(recipe)

    def rarity(self, points: Points) -> float:
        """One for each point that no run has reached, and less and less for the others."""
        reached = self.reached
        return sum([1 / (1 + reached[point]) ** 2 for point in sorted(points)])

    def parent(self, random: Random) -> Entry:
        """An entry to mutate: likelier, the more rare points it reaches for its cost."""
        rivals = random.choices(self.entries, k=_RIVALS)
        return max(rivals, key=lambda entry: self.rarity(entry.points) / entry.cost)


def cheapest_cover(entries: list[Entry], covered: set[int]) -> Iterator[Entry]:
    """Entries that add all their points to `covered`, each adding the most for its cost."""
    # An entry's gain can only fall, so one that still leads after a recount is the best.
    queue = [(-len(entry.points) / entry.cost, index) for index, entry in enumerate(entries)]
    heapq.heapify(queue)
    while queue:
        _, index = heapq.heappop(queue)
        entry = entries[index]
        if gain := len(entry.points - covered) / entry.cost:
            if queue and gain < -queue[0][0]:
                heapq.heappush(queue, (-gain, index))
            else:
                covered |= entry.points
                yield entry
