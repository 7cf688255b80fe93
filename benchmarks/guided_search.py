"""The processor time that guided search takes to find a bug, over that of `--guide none`.

python benchmarks/guided_search.py [--sample 70] [--seed 15] [--repeats 5] [--first-seed 10000000]

The bugs are the twelve defects and a sample of mutants. Two unguided searches of their own drop the
mutants that are not found, and rank the rest, so that luck in the measured searches does not decide
which bugs count as hard. Each repeat then searches for each bug unguided, guided with no corpus
(cold), and guided with a corpus that was grown on the unchanged system (warm).

A run in which a mutant makes no difference is the unchanged system's run. So that is made once,
and its time is charged to every search that comes to it.
"""

import argparse
import statistics
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from copy import copy
from functools import partial
from itertools import count
from pathlib import Path
from typing import NamedTuple

from defect_hunt import PARTNERS
from mutants import in_sample_order
from mutation.baseline import all_mutants
from mutation.probes import Probes
from mutation.trials import ROOT, ChangedSystem, NoResult, Sources, sources_in
from simoom.checks.findings import Verdict
from simoom.explore.exercised import Exercised
from simoom.explore.guidance.corpus import Corpus
from simoom.explore.guidance.guide import Guide
from simoom.explore.guidance.on_sim import SimGuide
from simoom.explore.recipe import Recipe
from simoom.explore.tasks import Tried, TrySeed
from simoom.targets.defects import DEFECTS

ARMS = ("none", "cold", "warm")
_SEEDS_APART = 10_037  # So that each search begins at another plot.
_RUN_CPU_SECONDS = 3.0
_MOST_WITHOUT_VERDICT = 3


class Run(NamedTuple):
    verdict: Verdict
    seconds: float
    records: int = 1
    points: frozenset[int] = frozenset()
    points_seconds: float = 0.0  # Only a guided search pays for them.
    steps: tuple[str, ...] = ()
    marks: frozenset[int] = frozenset()


class Runs:
    """Those of one changed system. None is made twice."""

    def __init__(self, changed: Sources, defects: tuple[str, ...] = ()) -> None:
        self.made: dict[tuple[int, Recipe], Run] = {}
        self._system = ChangedSystem(changed, _RUN_CPU_SECONDS)
        self._defects = defects

    def get(self, task: TrySeed) -> Run:
        key = task.seed, task.recipe
        if key not in self.made:
            try:
                run, marks = self._system.call(partial(_run, *key, self._defects))
                self.made[key] = run._replace(marks=marks)
            except NoResult as failure:
                self.made[key] = Run("error", _RUN_CPU_SECONDS * (failure.verdict == "lost"))
        return self.made[key]

    def close(self) -> None:
        self._system.close()


def _run(seed: int, recipe: Recipe, defects: tuple[str, ...]) -> Run:
    from simoom.engine.result import RunOptions
    from simoom.explore.generator import run_seed
    from simoom.explore.guidance.points import points_of
    from simoom.explore.reach import reach_of

    began = time.process_time()
    result = run_seed(RunOptions(seed=seed, defects=defects), reach_of("sim"), {}, recipe=recipe)
    steps, judged = Exercised.of(result).steps, time.process_time()
    return Run(
        verdict=result.judgement.verdict,
        seconds=judged - began,
        records=len(result.history.records),
        steps=tuple(steps.elements()),
        points=points_of(result.history),
        points_seconds=time.process_time() - judged,
    )


class Bug(NamedTuple):
    name: str
    runs: Runs
    marks: set[int] | None = None  # A mutant makes no difference to a run that passes none.

    def run(self, healthy: Runs, task: TrySeed) -> Run:
        """A violation counts only if the unchanged system passes."""
        if self.marks is not None and self.marks.isdisjoint(healthy.get(task).marks):
            run = healthy.get(task)
        else:
            run = self.runs.get(task)
        if run.verdict == "violation" and healthy.get(task).verdict != "pass":
            return run._replace(verdict="inconclusive")
        return run


def search(guide: Guide, first_seed: int, run: Callable[[TrySeed], Run]) -> Iterator[Run]:
    """Each run, with the guide's own time added to its seconds."""
    for seed in count(first_seed):
        began = time.process_time()
        task = guide.plan(seed)
        assert isinstance(task, TrySeed)
        planning = time.process_time() - began
        made = run(task)
        tried = Tried(
            verdict=made.verdict,
            cluster_seconds=0,
            records=made.records,
            exercised=Exercised(steps=Counter(made.steps)),
            points=made.points,
        )
        guide.take_run(task, tried)
        guiding = planning + made.points_seconds if guide.archive else 0.0
        yield made._replace(seconds=made.seconds + guiding)


def seconds_to_find(runs: Iterator[Run], cap: float, gives_up: Callable[[], bool] = bool) -> float:
    """The cap, if it is not found by then."""
    seconds = 0.0
    while seconds < cap and not gives_up():
        run = next(runs)
        seconds += run.seconds
        if run.verdict == "violation":
            return min(seconds, cap)
    return cap


class Bench:
    def __init__(self, asked: argparse.Namespace) -> None:
        self._asked = asked
        self._sources = sources_in(ROOT)
        self._mutants = in_sample_order(all_mutants(self._sources), asked.seed)[: asked.sample]
        self._probes = Probes(self._mutants)
        paths = {mutant.path for mutant in self._mutants}
        self.healthy = Runs({p: self._probes.insert(p, self._sources[p]) for p in paths})
        warming, *starts = (asked.first_seed + _SEEDS_APART * n for n in range(3 + asked.repeats))
        self._rankings, self._repeats = starts[:2], starts[2:]
        with tempfile.TemporaryDirectory() as folder:
            guide = SimGuide(warming, Corpus(Path(folder)))
            runs = search(guide, warming, self.healthy.get)
            seconds = sum(next(runs).seconds for _ in range(asked.warm))
            guide.finish()
            began = time.process_time()
            self._corpus = Corpus(Path(folder))
            self._reading_seconds = time.process_time() - began
            self._corpus.folder = None
        entries = len(self._corpus.entries)
        print(f"The warm corpus has {entries} entries, from {asked.warm} runs in {seconds:.0f}s.")

    def bugs(self) -> Iterator[Bug]:
        for name in DEFECTS if self._asked.defects else ():
            yield Bug(name, Runs({}, (name, PARTNERS[name]) if name in PARTNERS else (name,)))
        for mutant in self._mutants:
            runs = Runs({mutant.path: mutant.apply(self._sources[mutant.path])})
            yield Bug(mutant.id, runs, self._probes.marks_for(mutant, mutant.matters_if))

    def hardness(self, bug: Bug) -> float | None:
        """The mean of two unguided searches. None for a mutant that the first does not find."""

        def gives_up() -> bool:
            made = bug.runs.made.values()
            without_verdict = sum(run.verdict not in ("pass", "violation") for run in made)
            is_hopeless = without_verdict >= _MOST_WITHOUT_VERDICT
            return bug.marks is not None and (is_hopeless or len(made) >= self._asked.patience)

        first, second = (
            search(Guide(), seed, partial(bug.run, self.healthy)) for seed in self._rankings
        )
        seconds = seconds_to_find(first, self._asked.cap, gives_up)
        if seconds == self._asked.cap and bug.marks is not None:
            return None
        return (seconds + seconds_to_find(second, self._asked.cap)) / 2

    def times(self, bug: Bug, arm: str) -> list[float]:
        return [self._time(bug, arm, seed) for seed in self._repeats]

    def _time(self, bug: Bug, arm: str, seed: int) -> float:
        began = time.process_time()
        corpus = copy(self._corpus) if arm == "warm" else Corpus()
        guide = Guide() if arm == "none" else SimGuide(seed, corpus)
        setting_up = time.process_time() - began + self._reading_seconds * (arm == "warm")
        runs = search(guide, seed, partial(bug.run, self.healthy))
        return setting_up + seconds_to_find(runs, self._asked.cap - setting_up)


class Measured(NamedTuple):
    hardness: float
    times: dict[str, list[float]]  # By arm, one for each repeat.


def summary(measured: Sequence[Measured], cap: float) -> Iterator[str]:
    ranked = sorted(measured, key=lambda each: -each.hardness)
    quarter = round(len(ranked) / 4)
    for title, bugs in (("hardest quarter", ranked[:quarter]), ("the rest", ranked[quarter:])):
        if not bugs:
            continue
        yield f"{title}, {len(bugs)} bugs"
        by_repeat = {
            arm: [sum(times) for times in zip(*(bug.times[arm] for bug in bugs), strict=True)]
            for arm in ARMS
        }
        for arm, totals in by_repeat.items():
            ratios = [own / none for own, none in zip(totals, by_repeat["none"], strict=True)]
            missed = sum(seconds >= cap - 1e-9 for bug in bugs for seconds in bug.times[arm])
            yield (
                f"  {arm}  {statistics.mean(totals) / len(bugs):6.2f}s a bug, "
                f"{sum(totals) / sum(by_repeat['none']):.2f} of unguided "
                f"({min(ratios):.2f} to {max(ratios):.2f}), {missed} searches met the cap"
            )


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--sample", type=int, default=70, help="mutants to draw; about half are found")
    add("--seed", type=int, default=15, help="of the sample")
    add("--defects", action=argparse.BooleanOptionalAction, default=True)
    add("--repeats", type=int, default=5)
    add("--first-seed", type=int, default=10_000_000)
    add("--warm", type=int, default=1000, help="runs that grow the warm corpus")
    add("--cap", type=float, default=20.0, help="seconds after which a search is given up")
    add("--patience", type=int, default=40, help="runs that bear on a mutant before it is dropped")
    asked = parser.parse_args(arguments)
    if min(asked.sample, asked.warm, asked.first_seed, asked.repeats - 1, asked.cap) < 0:
        parser.error("no number may be negative, and there must be a repeat")
    bench, measured = Bench(asked), []
    with closing(bench.healthy):
        for bug in bench.bugs():
            with closing(bug.runs):
                if (hardness := bench.hardness(bug)) is None:
                    print(f"{bug.name}: not found", flush=True)
                    continue
                times = {arm: bench.times(bug, arm) for arm in ARMS}
            measured.append(Measured(hardness, times))
            means = ", ".join(f"{arm} {statistics.mean(times[arm]):.2f}s" for arm in ARMS)
            print(f"{bug.name}: ranked at {hardness:.2f}s; {means}", flush=True)
    print("", *summary(measured, asked.cap), sep="\n")
    return 0


if __name__ == "__main__":
    sys.exit(main())
