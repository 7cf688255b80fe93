"""How much faster the simulation is than containers, and than real time.

python benchmarks/simulation.py [--no-docker]
"""

import statistics
import sys
import tempfile
from pathlib import Path

from simoom import catalog
from simoom.engine.result import RunOptions, RunResult
from simoom.engine.runner import run_scenario
from simoom.history.records import ClusterShape
from simoom.scenario.model import Scenario
from simoom.scenario.reader import read_scenario
from simoom.scenario.steps import Expect, Query, Sleep

REBOOT = Path(catalog.__file__).with_name("reboot-keeps-replacement.chaos.yaml")
_ALL_READY = Expect(Query("nodes", {"status": ("ready",)}, at_least=3))
IDLE = Scenario(name="idle", cluster=ClusterShape(clients=3), steps=(Sleep(3600.0), _ALL_READY))


def passing_runs(scenario: Scenario, target: str, seeds: int) -> list[RunResult]:
    with tempfile.TemporaryDirectory() as out:
        results = [
            run_scenario(scenario, RunOptions(target=target, seed=seed, out=Path(out)))
            for seed in range(seeds)
        ]
    for result in results:
        if result.judgement.verdict != "pass":
            sys.exit(f"{scenario.name} did not pass on {target}: {result.as_json()}")
    return results


def main() -> None:
    reboot = read_scenario(REBOOT)
    simulated = [result.wall_seconds for result in passing_runs(reboot, "sim", 21)]
    usual = statistics.median(simulated)
    print(f"reboot scenario on sim: {usual:.4f}s (median of 21; the first, {simulated[0]:.4f}s)")
    if "--no-docker" not in sys.argv:
        real = min(result.wall_seconds for result in passing_runs(reboot, "docker", 2))
        print(f"reboot scenario on docker: {real:.1f}s (the faster of 2)")
        print(f"sim is {real / usual:.0f} times faster; its first run, {real / simulated[0]:.0f}")
    speed = statistics.median(
        result.judgement.cluster_seconds / result.wall_seconds
        for result in passing_runs(IDLE, "sim", 5)
    )
    print(f"an idle hour with three clients: {speed:.0f} times real time (median of 5)")


if __name__ == "__main__":
    main()
