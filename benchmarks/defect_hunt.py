"""Whether `simoom explore` finds each defect unaided, and how short the files are.

python benchmarks/defect_hunt.py [--budget 60s] [--workers 2] [--starts 0 ...] [--only DEFECT ...]

With --exitfirst each hunt ends at its first shrunk file, so its time is the time to that file.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from typing import Any

from simoom.targets.defects import DEFECTS

# These two show no symptom alone.
PARTNERS = {
    "persist-destroyed-alloc": "restore-without-local-state",
    "delayed-eval-spawns-delayed": "lost-later-as-inplace",
}
MOST_STEPS = 10


def simoom(*arguments: str, defects: list[str], out: str) -> list[dict[str, Any]]:
    command = [sys.executable, "-m", "simoom", *arguments, "--out", out, "--json"]
    command += [f"--defect={defect}" for defect in defects]
    done = subprocess.run(command, capture_output=True, text=True)
    if not done.stdout:
        sys.exit(done.stderr)
    return [json.loads(line) for line in done.stdout.splitlines()]


def holds_up(failure: dict[str, Any], out: str) -> bool:
    replay = ("run", failure["file"], "--seed", str(failure["seed"]))
    [failing] = simoom(*replay, defects=failure["defects"], out=out)
    [passing] = simoom(*replay, defects=[], out=out)
    verdicts = [failing["verdict"], passing["verdict"]]
    return verdicts == ["violation", "pass"] and failure["steps"] <= MOST_STEPS


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--budget", default="60s")
    parser.add_argument("--workers", default="2")
    parser.add_argument("--starts", type=int, nargs="+", default=[0, 100_000, 200_000])
    parser.add_argument("--only", nargs="+", choices=list(DEFECTS), default=list(DEFECTS))
    parser.add_argument("--exitfirst", action="store_true")
    asked = parser.parse_args()
    misses = 0
    for defect in asked.only:
        defects = [defect, PARTNERS[defect]] if defect in PARTNERS else [defect]
        for start in asked.starts:
            limits = ["--seeds", f"{start}:", "--budget", asked.budget, "--workers", asked.workers]
            limits += ["--exitfirst"] * asked.exitfirst
            with tempfile.TemporaryDirectory() as out:
                *failures, totals = simoom("explore", *limits, defects=defects, out=out)
                good = [holds_up(failure, out) for failure in failures]
            misses += not (good and all(good))
            files = ", ".join(
                f"seed {failure['seed']} in {failure['steps']} steps{'' if fine else ' (BAD)'}"
                for failure, fine in zip(failures, good, strict=True)
            )
            effort = f"{totals['histories']} histories in {totals['wall_seconds']:.1f}s"
            print(f"{defect} from {start}, {effort}: {files or 'NOT FOUND'}", flush=True)
    return 1 if misses else 0


if __name__ == "__main__":
    sys.exit(main())
