"""How many of a folder of bugs `explore` finds. Each is a patch of system/, from `git diff`.

python benchmarks/planted_bugs.py FOLDER [--seeds 0:200] [--servers N] [--workers 1]

Exits 1 if any is missed.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import closing
from functools import cache, partial
from pathlib import Path

from mutation.trials import (
    PACKAGE,
    ROOT,
    Sources,
    Trial,
    explore,
    in_parallel,
    seed_range,
    sources_in,
)

_MOST_LOST = 3


def patched(patch: Path) -> Sources:
    """The files that the patch changes, as it leaves them. It is applied to a copy."""
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "system", PACKAGE)
        shutil.copytree(ROOT, copy, ignore=shutil.ignore_patterns("__pycache__"))
        subprocess.run(["git", "init", "--quiet"], cwd=folder, check=True, capture_output=True)
        command = ["git", "apply", "--recount", str(patch.resolve())]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        if done.returncode:
            sys.exit(f"{patch} does not apply:\n{done.stderr.strip()}")
        before, after = sources_in(ROOT), sources_in(copy)
    changed = {path: text for path, text in after.items() if text != before.get(path)}
    if not changed:
        sys.exit(f"{patch} changes no source in system/{PACKAGE}")
    for path, text in changed.items():
        try:
            compile(text, path, "exec")
        except SyntaxError as error:
            sys.exit(f"{patch} leaves no valid Python: {error}")
    return changed


@cache
def passes_unchanged(seed: int, servers: int | None) -> bool:
    [trial] = explore({}, [seed], servers=servers)
    return trial.verdict == "pass"


def hunt(seeds: range, servers: int | None, changed: Sources) -> tuple[bool, str]:
    """Whether the bug was found, and the words for that."""
    without_verdict: list[Trial] = []
    false_alarms: list[int] = []
    with closing(explore(changed, seeds, servers=servers)) as trials:
        for trial in trials:
            if trial.verdict == "violation" and passes_unchanged(trial.seed, servers):
                return True, f"{trial.check}, seed {trial.seed}: {trial.message}"
            if trial.verdict == "violation":
                false_alarms.append(trial.seed)
            elif trial.verdict != "pass":
                without_verdict.append(trial)
                if sum(each.verdict == "lost" for each in without_verdict) == _MOST_LOST:
                    break
    words = "missed"
    if without_verdict:
        first = without_verdict[0]
        words += f"; {len(without_verdict)} without a verdict, seed {first.seed}: {first.message}"
    if false_alarms:
        words += f"; seeds {false_alarms} fail on the unchanged system too"
    return False, words


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=seed_range, default=range(200), help="to explore (0:200)")
    parser.add_argument("--servers", type=int, choices=(1, 3, 5), help="as for explore")
    parser.add_argument("--workers", type=int, default=1)
    asked = parser.parse_args(arguments)
    patches = sorted([*asked.folder.glob("*.patch"), *asked.folder.glob("*.diff")])
    if not patches:
        parser.error(f"{asked.folder} holds no .patch or .diff file")
    if asked.workers < 1:
        parser.error("there must be a worker")
    bugs = [patched(patch) for patch in patches]
    score, width = 0, max(len(patch.stem) for patch in patches)
    results = in_parallel(partial(hunt, asked.seeds, asked.servers), bugs, asked.workers)
    for patch, (found, words) in zip(patches, results, strict=True):
        score += found
        print(f"{patch.stem:<{width}}  {words}", flush=True)
    print(f"Found {score} of {len(patches)} in seeds {asked.seeds.start}:{asked.seeds.stop}.")
    return 0 if score == len(patches) else 1


if __name__ == "__main__":
    sys.exit(main())
