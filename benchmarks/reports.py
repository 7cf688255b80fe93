"""What its pages, stored verdict and Allure result add to a simulated run, in CPU time."""

import tempfile
import time
from collections import Counter
from pathlib import Path

from simoom.catalog import catalog
from simoom.engine.result import RunOptions
from simoom.engine.runner import run_scenario
from simoom.report.allure.results import add_result
from simoom.report.publish import publish
from simoom.scenario.reader import read_scenario

SEEDS = 4


def main() -> None:
    scenarios = [read_scenario(path) for path in catalog().values()]
    nanoseconds: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder)
        publish(run_scenario(scenarios[0], RunOptions(out=out)))  # Compiles the template.
        for scenario in scenarios:
            for seed in range(SEEDS):
                began = time.process_time_ns()
                result = run_scenario(scenario, RunOptions(seed=seed, out=out))
                ran = time.process_time_ns()
                stored = publish(result)
                drawn = time.process_time_ns()
                add_result(out / "allure-results", stored)
                nanoseconds["Allure result"] += time.process_time_ns() - drawn
                nanoseconds["pages and verdict"] += drawn - ran
                nanoseconds["run"] += ran - began
    for part, total in nanoseconds.most_common():
        print(f"{part}: {total / 1e6 / (SEEDS * len(scenarios)):.1f} ms a run")


if __name__ == "__main__":
    main()
