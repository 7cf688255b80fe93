"""How many distinct bugs a search on real Nomad showed, and when it first showed each.

python benchmarks/hunt_on_nomad.py FOLDER [--minutes 30] [--skip 0]

FOLDER is the `--out` of one search, which stores every run but those that pass. Each is judged
again by today's checks, so that two searches are measured alike. A run ended when its history was
last written.
"""

import argparse
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from simoom.bugs import diagnose
from simoom.checks.judge import judge
from simoom.history.file import read_history


class StoredRun(NamedTuple):
    began: float  # Unix time.
    ended: float
    verdict: str
    bugs: set[str]
    unexplained: set[str]  # Each is a bug that the catalogue lacks, or a false alarm.


def judged_again(path: Path) -> StoredRun:
    history, ended = read_history(path), path.stat().st_mtime
    judgement = judge(history)
    diagnoses = diagnose(history, judgement.violations)
    bugs = {each.known for each in diagnoses if each.known}
    unexplained = {each.kind for each in diagnoses if not each.known}
    return StoredRun(ended - history.ends_at, ended, judgement.verdict, bugs, unexplained)


def print_first_sightings(title: str, sightings: list[tuple[float, set[str]]]) -> None:
    first = {name: minute for minute, names in reversed(sightings) for name in names}
    runs = Counter(name for _, names in sightings for name in names)
    print(f"{len(first)} {title}")
    for name in sorted(first, key=lambda name: (first[name], name)):
        print(f"  minute {first[name]:4.1f}  {runs[name]:3} runs  {name}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--minutes", type=float, default=30, help="Count runs begun in this time.")
    parser.add_argument("--skip", type=float, default=0, help="Leave out the first minutes.")
    options = parser.parse_args()
    # A new failure is stored a second time, under the name of its check.
    stored = [judged_again(path) for path in options.folder.glob("runs/explored/*/history.jsonl")]
    if not stored:
        parser.error(f"{options.folder} holds no run of a search")
    start = min(run.began for run in stored) + options.skip * 60
    runs = [run for run in stored if start <= run.began < start + options.minutes * 60]
    runs.sort(key=lambda run: run.ended)
    verdicts = Counter(run.verdict for run in runs)
    print(f"{len(runs)} stored:", ", ".join(f"{n} {name}" for name, n in verdicts.most_common()))
    timed = [((run.ended - start) / 60, run) for run in runs]
    print_first_sightings("distinct bugs", [(minute, run.bugs) for minute, run in timed])
    print_first_sightings("unexplained kinds", [(minute, run.unexplained) for minute, run in timed])


if __name__ == "__main__":
    main()
