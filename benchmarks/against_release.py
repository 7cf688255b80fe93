"""How fast `sim` is, with all checks on, against release 0.1.0. It needs the git history.

python benchmarks/against_release.py [--first-seed 9500000] [--seeds 200] [--rounds 2]

The two run at the same time on one core, so that other load slows both alike, and each is measured
by its CPU time. Both have their bytecode compiled beforehand, as an installed package has.

- explore: each explores the same seeds, for which it draws its own scenarios. Start-up counts.
- replay: both run the same scenario files, which the old release drew. Only the runs count.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

RELEASE = "b29e81f"
_NO_VERDICT = 125
_MESSAGES = "stderr.txt"
_PACKAGES = ("harness", "system", "faults", "compose")
_ROOT = Path(__file__).resolve().parents[1]

_DRAW = """
import pathlib, sys
from simoom.engine.result import RunOptions
from simoom.explore.generator import run_seed
from simoom.explore.reach import reach_of
from simoom.scenario.writer import write_scenario
for seed in range(int(sys.argv[2]), int(sys.argv[3])):
    scenario = run_seed(RunOptions(seed=seed), reach_of("sim"), {}).scenario
    pathlib.Path(sys.argv[1], f"{seed}.chaos.yaml").write_text(write_scenario(scenario))
"""
_REPLAY = """
import json, pathlib, sys, time
from simoom.engine.result import RunOptions
from simoom.engine.runner import run_scenario
from simoom.scenario.reader import read_scenario
files = sorted(pathlib.Path(sys.argv[1]).iterdir())
runs = [(read_scenario(file), RunOptions(seed=int(file.name.split(".")[0]))) for file in files]
run_scenario(*runs[0])
began = time.process_time()
judgements = [run_scenario(*run).judgement for run in runs]
cpu_seconds = time.process_time() - began
for (_, options), judgement in zip(runs, judgements):
    if judgement.verdict != "pass":
        print(f"{sys.argv[2]}, seed {options.seed}: {judgement.verdict}: {judgement.reason or ''}")
print(json.dumps({
    "cpu_seconds": cpu_seconds,
    "histories": len(runs),
    "cluster_seconds": sum(each.cluster_seconds for each in judgements),
    "inconclusive": sum(each.verdict != "pass" for each in judgements),
}))
"""


class Work(NamedTuple):
    histories: int
    cluster_seconds: float
    not_passed: int
    cpu_seconds: float

    def __str__(self) -> str:
        return (
            f"{self.histories / self.cpu_seconds:.1f} histories and "
            f"{self.cluster_seconds / self.cpu_seconds:,.0f}s of cluster time a CPU-second "
            f"({self.histories} histories, {self.not_passed} that did not pass)"
        )


def start(tree: Path, scratch: Path, arguments: Sequence[str]) -> "subprocess.Popen[str]":
    settings = {
        "PYTHONPATH": os.pathsep.join(str(tree / package) for package in _PACKAGES),
        "PYTHONPYCACHEPREFIX": str(scratch / "bytecode"),
        "PYTHONDONTWRITEBYTECODE": "",
    }
    command = [sys.executable, *arguments]
    with (scratch / _MESSAGES).open("a") as messages:
        return subprocess.Popen(
            command,
            cwd=scratch,
            env=os.environ | settings,
            stdout=subprocess.PIPE,
            stderr=messages,
            text=True,
        )


def finish(process: "subprocess.Popen[str]", scratch: Path) -> Work:
    """Returns the totals on its last line. Unless they give the CPU time, all of it counts."""
    before = os.times()
    output, _ = process.communicate()
    after = os.times()
    # A violation ends the benchmark too, since its shrinking would be counted.
    if process.returncode not in (0, _NO_VERDICT) or not output:
        messages = (scratch / _MESSAGES).read_text()[-2000:]
        sys.exit(f"a run ended with status {process.returncode}:\n{output}{messages}")
    *remarks, last_line = output.splitlines()
    for remark in remarks:
        print(remark)
    totals = json.loads(last_line)
    used = sum(after[2:4]) - sum(before[2:4])
    return Work(
        totals["histories"],
        totals["cluster_seconds"],
        totals["inconclusive"],
        totals.get("cpu_seconds", used),
    )


def explore(old: Path, scratch: Path, seeds: range) -> tuple[Work, Work]:
    command = ["-m", "simoom", "explore", "--seeds", f"{seeds.start}:{seeds.stop}"]
    command += ["--workers", "1", "--budget", "24h", "--json"]
    then, now = start(old, scratch, command), start(_ROOT, scratch, [*command, "--guide", "none"])
    return finish(then, scratch), finish(now, scratch)


def replay(old: Path, scratch: Path, seeds: range) -> tuple[Work, Work]:
    folder = tempfile.mkdtemp(dir=scratch)
    drawing = start(old, scratch, ["-c", _DRAW, folder, str(seeds.start), str(seeds.stop)])
    drawing.communicate()
    if drawing.returncode:
        sys.exit(f"the old release drew no scenarios:\n{(scratch / _MESSAGES).read_text()[-2000:]}")
    then = start(old, scratch, ["-c", _REPLAY, folder, "release 0.1.0"])
    now = start(_ROOT, scratch, ["-c", _REPLAY, folder, "this tree"])
    return finish(then, scratch), finish(now, scratch)


def check_out_release(folder: Path) -> None:
    command = ["git", "archive", RELEASE, *_PACKAGES]
    archive = subprocess.run(command, cwd=_ROOT, capture_output=True)
    if archive.returncode:
        sys.exit(f"cannot read commit {RELEASE}: {archive.stderr.decode().strip()}")
    folder.mkdir()
    subprocess.run(["tar", "x"], cwd=folder, input=archive.stdout, check=True)


def speed_up(then: Work, now: Work) -> float:
    return (now.histories / now.cpu_seconds) / (then.histories / then.cpu_seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    parser.add_argument("--first-seed", type=int, default=9_500_000)
    parser.add_argument("--seeds", type=int, default=200, help="in each round")
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--only", choices=("explore", "replay"))
    asked = parser.parse_args()
    if asked.seeds < 1 or asked.rounds < 1:
        parser.error("--seeds and --rounds must be at least 1")
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    starts = range(asked.first_seed, asked.first_seed + asked.rounds * asked.seeds, asked.seeds)
    with tempfile.TemporaryDirectory() as folder:
        scratch, old = Path(folder), Path(folder, "release")
        check_out_release(old)
        explore(old, scratch, range(3))  # Compiles the bytecode.
        for measure in (explore, replay):
            if asked.only not in (None, measure.__name__):
                continue
            rounds = [measure(old, scratch, range(first, first + asked.seeds)) for first in starts]
            then, now = (
                Work(*map(sum, zip(*side, strict=True))) for side in zip(*rounds, strict=True)
            )
            each = ", ".join(f"{speed_up(*pair):.2f}" for pair in rounds)
            print(f"{measure.__name__}, release 0.1.0: {then}")
            print(f"{measure.__name__}, this tree:     {now}")
            print(
                f"{measure.__name__}: {speed_up(then, now):.2f} times as fast ({each})", flush=True
            )


if __name__ == "__main__":
    main()
