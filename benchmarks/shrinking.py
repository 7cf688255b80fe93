"""How soon a failure on Nomad is down to eight steps: screened and side by side, against neither.

python benchmarks/shrinking.py RUN_FOLDER [--only NAME] [--workers 3]

RUN_FOLDER holds a failed run of 15 steps or more, such as `simoom explore --target nomad:1.11.3
--no-shrink` leaves. Both arms start from its history and give a candidate three attempts. The slow
one is stopped once it has taken so long that the target is met. Exits 1 if the fast arm takes more
than a third of the slow one's time.
"""

import argparse
import os
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from signal import SIGINT

from simoom.checks.findings import Violation
from simoom.cli.shrink_inputs import stored_run, worth_shrinking
from simoom.engine.result import RunOptions, RunResult
from simoom.explore.candidates import SHORT_ENOUGH_STEPS
from simoom.explore.failure import Symptom, scenario_of
from simoom.explore.shrinker import Shrinker, usual_attempts
from simoom.explore.shrinking import Shrinking, shrink_side_by_side
from simoom.pool import LocalWorkers
from simoom.scenario.writer import step_text

LEAST_STEPS = 15
LEAST_SPEED_UP = 3.0

Progress = Callable[[RunResult], None]


class ShortEnough(Exception):
    pass


def fast(failing: RunResult, violation: Violation, workers: int, progress: Progress) -> None:
    shrinking = Shrinking(failing, violation, workers=workers)
    shrink_side_by_side([shrinking], LocalWorkers(workers), {}, lambda _: progress(shrinking.best))


def slow(failing: RunResult, violation: Violation, progress: Progress) -> None:
    header = failing.history.header
    options = RunOptions(target=header.target, seed=header.seed, defects=header.defects)
    symptom, attempts = Symptom.of(failing.history, violation), usual_attempts(header.target)
    Shrinker(failing, symptom, options, attempts=attempts, on_progress=progress).shrink()


def timed(arm: Callable[[Progress], None], limit_seconds: float) -> float | None:
    """The seconds until it had eight steps or fewer. None if it had not by the limit."""
    began, took = time.monotonic(), None

    def progress(best: RunResult) -> None:
        nonlocal took
        steps, seconds = scenario_of(best).steps, time.monotonic() - began
        print(f"  {seconds:4.0f}s  {len(steps)} steps", flush=True)
        if len(steps) <= SHORT_ENOUGH_STEPS:
            took = seconds
            print(*(f"           {step_text(step)}" for step in steps), sep="\n", flush=True)
            raise ShortEnough

    alarm = threading.Timer(limit_seconds, os.kill, [os.getpid(), SIGINT])
    alarm.start()
    try:
        with suppress(ShortEnough):
            arm(progress)
    except KeyboardInterrupt:
        if time.monotonic() - began < limit_seconds:
            raise
    finally:
        alarm.cancel()
    return took


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only")
    parser.add_argument("--workers", type=int, default=3)
    parser.add_argument("--limit", type=float, default=600, help="seconds, for the fast arm")
    given = parser.parse_args()
    failing = stored_run(given.folder, RunOptions())
    violations, steps = worth_shrinking(failing, given.only), len(scenario_of(failing).steps)
    if not violations or steps < LEAST_STEPS:
        parser.error(f"{given.folder} holds no such failure of {LEAST_STEPS} steps or more")
    violation = violations[0]
    print(f"{steps} steps. {violation.check}: {violation.finding.message}")

    print(f"Screened, {given.workers} workers", flush=True)
    quick = timed(lambda progress: fast(failing, violation, given.workers, progress), given.limit)
    if quick is None:
        print(f"It did not get down to {SHORT_ENOUGH_STEPS} steps")
        return 1
    print("Not screened, one worker", flush=True)
    plain = timed(lambda progress: slow(failing, violation, progress), LEAST_SPEED_UP * quick)
    if plain is None:
        print(f"{quick:.0f}s against more than {LEAST_SPEED_UP * quick:.0f}s")
        return 0
    print(f"{quick:.0f}s against {plain:.0f}s: {plain / quick:.1f} times as fast")
    return int(plain < LEAST_SPEED_UP * quick)


if __name__ == "__main__":
    sys.exit(main())
