"""How fast `simoom explore` is on one worker and on two, and whether its memory stays flat.

python benchmarks/exploration.py [--seeds 500] [--memory-seeds 20000]
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

# The peak of a child alone can be read only by a parent that has had no other.
_MEASURED = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:])
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""
_RSS_UNITS_PER_MB = 2**20 if sys.platform == "darwin" else 2**10


class Measured(NamedTuple):
    totals: dict[str, float]
    cpu_seconds: float
    peak_mb: float


def children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def explore(seeds: int, workers: int, out: Path) -> Measured:
    command = [sys.executable, "-c", _MEASURED, sys.executable, "-m", "simoom", "explore"]
    command += ["--seeds", f"0:{seeds}", "--workers", str(workers), "--out", str(out), "--json"]
    before = children_cpu_seconds()
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    lines = done.stdout.splitlines()
    if len(lines) < 2:
        sys.exit(done.stderr)
    totals = json.loads(lines[-2])
    for failure in map(json.loads, lines[:-2]):
        print(f"seed {failure['seed']} failed, and the figures include its shrinking")
    return Measured(totals, children_cpu_seconds() - before, int(lines[-1]) / _RSS_UNITS_PER_MB)


def tell(label: str, measured: Measured) -> None:
    totals = measured.totals
    print(
        f"{label}: {totals['histories']:,} histories in {totals['wall_seconds']:.1f}s "
        f"({measured.cpu_seconds:.1f}s of CPU), "
        f"{totals['histories'] / totals['wall_seconds']:.1f} a second, "
        f"{totals['cluster_seconds'] / totals['wall_seconds']:,.0f} times real time, "
        f"{totals['inconclusive']} inconclusive, largest process {measured.peak_mb:.0f} MB",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=500)
    parser.add_argument("--memory-seeds", type=int, default=20_000, help="0 leaves that run out")
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        one = explore(asked.seeds, 1, Path(folder))
        tell("one worker", one)
        two = explore(asked.seeds, 2, Path(folder))
        tell("two workers", two)
        gain = one.totals["wall_seconds"] / two.totals["wall_seconds"]
        print(f"two workers give {gain:.2f} times one", flush=True)
        if asked.memory_seeds:
            many = explore(asked.memory_seeds, 2, Path(folder))
            tell("two workers, many seeds", many)
            print(f"peak memory grew {many.peak_mb / two.peak_mb:.2f}-fold")


if __name__ == "__main__":
    main()
