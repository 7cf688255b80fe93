"""Which runs the index compares. A page on disk cannot read other files, so they are made ahead."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path

from simoom.report.stored import Summary


def runs_to_compare(summaries: Mapping[Path, Summary]) -> Iterator[tuple[Path, Path]]:
    """Pairs of folders: a run to go by, which passed if any did, and another of its scenario.

    Runs that share their target, defects and ending are alike, so one stands for them all.
    """
    scenarios: dict[str, dict[tuple[str, ...], list[Path]]] = defaultdict(dict)
    saved_by = {
        folder.absolute().parts[-3:]: _scenario_of(each) for folder, each in summaries.items()
    }
    for folder, summary in sorted(summaries.items(), key=lambda run: _precedence(run[1])):
        if summary.ending not in ("unsupported", "error"):
            # A replay of a run's saved scenario belongs with that run.
            identity = saved_by.get(Path(summary.identity).parts[-4:-1], _scenario_of(summary))
            scenarios[identity].setdefault(_kind(summary), []).append(folder)
    for kinds in scenarios.values():
        compared: set[frozenset[tuple[str, ...]]] = set()
        for kind in sorted(kinds, key=lambda kind: kind[0] == "pass"):
            folder = kinds[kind][0]
            others = {run: other for other, runs in kinds.items() if other != kind for run in runs}
            if others:
                summary = summaries[folder]
                base = min(others, key=lambda run: _unlikeness(summaries[run], summary))
                if (both := frozenset((kind, others[base]))) not in compared:
                    compared.add(both)
                    yield base, folder


def _kind(summary: Summary) -> tuple[str, ...]:
    return (summary.ending, summary.header.target, *summary.header.defects)


def _precedence(summary: Summary) -> tuple[int, tuple[str, ...], float]:
    """Time only tells a run from its repeats, since workers finish in any order."""
    return summary.header.seed, _kind(summary), -summary.finished_at


def _scenario_of(summary: Summary) -> str:
    """Without a file or a test behind it, as in a search, each seed is a scenario of its own."""
    is_generated = summary.identity == summary.name
    return f"{summary.name}, seed {summary.header.seed}" if is_generated else summary.identity


def _unlikeness(base: Summary, run: Summary) -> tuple[bool, ...]:
    """The best run to go by passed, and differs from the other in as little as possible."""
    ours, theirs = base.header, run.header
    return (
        base.ending != "pass",
        ours.target != theirs.target,
        (ours.nomad_version is None) != (theirs.nomad_version is None),
        ours.seed != theirs.seed,
        ours.defects != theirs.defects,
    )
