"""Which small changes of the reference system alter what happens, and still pass every check.

python benchmarks/mutants.py [--sample N] [--seed S] [--seeds 0:200] [--only ID|PREFIX ...]

Exits 1 if a survivor has no reason in harmless_mutants.toml, or a reason there has no mutant.
"""

import argparse
import hashlib
import sys
import time
import tomllib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple, get_args

from mutation.baseline import Baseline, all_mutants
from mutation.fates import Fate, Kind, fate_of
from mutation.operators import Mutant
from mutation.trials import ROOT, in_parallel, seed_range, sources_in

# Forked workers find the parent's here.
baseline_for = cache(Baseline)

# The tables of the file of reasons, and what a survivor in each is called.
_STANDINGS = {"harmless": "harmless", "known_gaps": "known gap"}


class Reason(NamedTuple):
    standing: str
    words: str


def parse(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--sample", type=int, help="so many mutants, and not all")
    add("--seed", type=int, default=0, help="of the sample; a larger sample holds the smaller")
    add("--skip", type=int, default=0, help="go on after so many of the sample")
    add("--only", nargs="+", default=[], help="IDs, or their beginnings, such as agent.health")
    add("--seeds", type=seed_range, default=range(200), help="to explore (0:200)")
    add("--patience", type=int, default=30, help="seeds for one that shows no difference; 0 is all")
    add("--workers", type=int, default=1)
    add("--list", action="store_true", help="show the mutants, and run nothing")
    add("--harmless", type=Path, default=Path(__file__).with_name("harmless_mutants.toml"))
    add("--cache", type=Path, default=Path("simoom-results/mutants"))
    asked = parser.parse_args(arguments)
    if min(asked.sample or 0, asked.skip, asked.patience, asked.workers - 1) < 0:
        parser.error("no number may be negative, and there must be a worker")
    return asked


def in_sample_order(mutants: Sequence[Mutant], seed: int) -> list[Mutant]:
    """The order comes from each one's own ID, so a change elsewhere leaves a sample as it was."""
    return sorted(mutants, key=lambda each: hashlib.sha256(f"{seed} {each.id}".encode()).digest())


def choose(mutants: Sequence[Mutant], asked: argparse.Namespace) -> list[Mutant]:
    for prefix in asked.only:
        if not any(mutant.id.startswith(prefix) for mutant in mutants):
            sys.exit(f"no mutant's ID begins with {prefix!r}. See --list.")
    chosen = [mutant for mutant in mutants if mutant.id.startswith(tuple(asked.only or [""]))]
    if asked.sample is not None:
        chosen = in_sample_order(chosen, asked.seed)
    return chosen[asked.skip : asked.sample]


def read_reasons(path: Path) -> dict[str, Reason]:
    try:
        tables = tomllib.loads(path.read_text("utf-8"))
    except (OSError, ValueError) as error:
        sys.exit(f"{path}: {error}")
    reasons: dict[str, Reason] = {}
    for name, table in tables.items():
        if name not in _STANDINGS or not isinstance(table, dict):
            sys.exit(f"{path}: {name!r} must stand under [harmless] or [known_gaps]")
        for key, words in table.items():
            if not isinstance(words, str) or not words.strip():
                sys.exit(f"{path}: {key!r} must be a quoted ID with a reason in words")
            if key in reasons:
                sys.exit(f"{path}: {key!r} cannot be both harmless and a known gap")
            reasons[key] = Reason(_STANDINGS[name], words)
    return reasons


def change_of(mutant: Mutant, sources: Mapping[str, str]) -> str:
    before, after = mutant.diff(sources[mutant.path])
    return f"    {mutant.path}:{mutant.span[0]}\n    - {before}\n    + {after}"


def account(
    mutant: Mutant, fate: Fate, sources: Mapping[str, str], reason: Reason | None
) -> Iterator[str]:
    if fate.violation:
        yield f"caught        {mutant.id} by {fate.violation.check}, seed {fate.violation.seed}"
    elif fate.kind == "survived" and reason:
        yield f"{reason.standing:<13} {mutant.id}: {reason.words}"
    elif fate.kind == "survived":
        yield f"SURVIVED      {mutant.id}\n{change_of(mutant, sources)}"
        yield from _differences(fate)
    elif fate.without_verdict:
        first = fate.without_verdict[0]
        yield f"no verdict    {mutant.id}\n{change_of(mutant, sources)}"
        yield f"    seed {first.seed}: {first.verdict}: {first.message.partition(chr(10))[0]}"
        yield f"    {len(fate.without_verdict)} of {fate.seeds_run} seeds have no verdict"
    else:
        yield f"{fate.kind:<13} {mutant.id}, {fate.seeds_run} seeds run"


def _differences(fate: Fate) -> Iterator[str]:
    seed, found = next(iter(fate.differing.items()))
    yield f"    seed {seed}: {found[0].words}"
    weightier = {
        seed: difference
        for seed, found in fate.differing.items()
        if (difference := next((each for each in found if not each.only_in_time), None))
    }
    if weightier and found[0].only_in_time:
        seed, difference = next(iter(weightier.items()))
        yield f"    seed {seed}: {difference.words}"
    differing = f"{len(fate.differing)} of {fate.seeds_run} seeds differ"
    yield f"    {differing}, {len(weightier)} in more than timing"


def summary(fates: Mapping[Mutant, Fate]) -> Iterator[str]:
    kinds = get_args(Kind)
    counts = Counter(
        (package, fate.kind)
        for mutant, fate in fates.items()
        for package in (mutant.path.rpartition("/")[0].partition("/")[0] or "(top)", "all")
    )
    yield f"{'':<10}" + "".join(f"{kind:>14}" for kind in kinds)
    for package in sorted({each for each, _ in counts}, key=lambda each: (each == "all", each)):
        yield f"{package:<10}" + "".join(f"{counts[package, kind]:>14}" for kind in kinds)
    checks = Counter(fate.violation.check for fate in fates.values() if fate.violation)
    if checks:
        yield "Caught by " + ", ".join(f"{check} {count}" for check, count in checks.most_common())


def _fate(asked: argparse.Namespace, mutant: Mutant) -> Fate:
    return fate_of(mutant, baseline_for(asked.seeds, asked.cache, asked.workers), asked.patience)


def main(arguments: Sequence[str] | None = None) -> int:
    asked, began = parse(arguments), time.monotonic()
    reasons = read_reasons(asked.harmless)
    if asked.list:
        sources = sources_in(ROOT)
        for mutant in choose(all_mutants(sources), asked):
            print(f"{mutant.id}\n{change_of(mutant, sources)}")
        return 0

    baseline = baseline_for(asked.seeds, asked.cache, asked.workers)
    for trial in baseline.left_out:
        print(f"seed {trial.seed} is left out: {trial.verdict} when unchanged: {trial.message}")
    if not baseline.passed:
        sys.exit("no seed passes on the unchanged system")
    chosen = choose(baseline.mutants, asked)
    fates: dict[Mutant, Fate] = {}
    results = in_parallel(partial(_fate, asked), chosen, asked.workers)
    for mutant, fate in zip(chosen, results, strict=True):
        fates[mutant] = fate
        print(
            *account(mutant, fate, baseline.sources, reasons.get(mutant.id)), sep="\n", flush=True
        )

    survivors = {mutant.id for mutant, fate in fates.items() if fate.kind == "survived"}
    unexplained = survivors - reasons.keys()
    explained = Counter(reasons[key].standing for key in survivors - unexplained)
    orphans = reasons.keys() - {mutant.id for mutant in all_mutants(baseline.sources)}
    print("", *summary(fates), sep="\n")
    for key in sorted(orphans):
        print(f"{asked.harmless}: there is no mutant {key}")
    print(
        f"{len(fates)} of {len(baseline.mutants):,} mutants, "
        f"{sum(fate.seeds_run for fate in fates.values()):,} histories "
        f"in {time.monotonic() - began:.0f}s. "
        f"Survivors: {explained['harmless']} harmless, {explained['known gap']} in known gaps, "
        f"{len(unexplained)} unexplained."
    )
    return 1 if unexplained or orphans else 0


if __name__ == "__main__":
    sys.exit(main())
