"""What three and five servers cost `sim`, against one. The same scenarios run side by side.

python benchmarks/several_servers.py [--seeds 100]

Exits 1 if three take more than 1.5 times as long as one.
"""

import argparse
import sys
import time
from collections.abc import Sequence
from dataclasses import replace

from msgspec import structs

from simoom.engine.result import RunOptions
from simoom.engine.runner import run_scenario
from simoom.explore.generator import run_seed
from simoom.explore.reach import reach_of
from simoom.history.records import ClusterShape
from simoom.scenario.model import Scenario
from simoom.scenario.steps import Expect, Query, Sleep

SERVERS = (1, 3, 5)
MOST_FOR_THREE = 1.5
_ALL_READY = Expect(Query("nodes", {"status": ("ready",)}, at_least=3))
IDLE = Scenario(name="idle", cluster=ClusterShape(clients=3), steps=(Sleep(3600.0), _ALL_READY))


def drawn(seeds: int) -> list[Scenario]:
    results = (run_seed(RunOptions(seed=seed), reach_of("sim"), {}) for seed in range(seeds))
    return [
        each.scenario for each in results if each.scenario and each.scenario.cluster.servers == 1
    ]


def compare(label: str, scenarios: Sequence[Scenario]) -> float:
    """Returns the cost of three. A run that ends early would flatter, so all three must pass."""
    totals, counted = dict.fromkeys(SERVERS, 0.0), 0
    for seed, scenario in enumerate(scenarios):
        seconds = {}
        for servers in SERVERS:
            resized = replace(scenario, cluster=structs.replace(scenario.cluster, servers=servers))
            began = time.process_time()
            if run_scenario(resized, RunOptions(seed=seed)).judgement.verdict == "pass":
                seconds[servers] = time.process_time() - began
        if len(seconds) == len(SERVERS):
            counted += 1
            totals = {servers: totals[servers] + seconds[servers] for servers in SERVERS}
    if not counted:
        sys.exit(f"{label}: none passed")
    print(
        f"{label} ({counted} of {len(scenarios)} runs): one server {totals[1]:.2f}s of CPU, "
        f"three {totals[3] / totals[1]:.2f} times that, five {totals[5] / totals[1]:.2f}"
    )
    return totals[3] / totals[1]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=100)
    costs = (
        compare("drawn scenarios", drawn(parser.parse_args().seeds)),
        compare("an idle hour with three clients", [IDLE] * 12),
    )
    return int(max(costs) > MOST_FOR_THREE)


if __name__ == "__main__":
    sys.exit(main())
