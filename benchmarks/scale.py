"""How the simulation's time and memory grow with the cluster.

python benchmarks/scale.py [CLIENTS ...]

Every client holds five allocs. All are cut off until the server has missed them, then healed.
"""

import multiprocessing
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

from simoom.engine.result import RunOptions
from simoom.engine.runner import run_scenario
from simoom.scenario.reader import read_scenario

ALLOCS_PER_CLIENT = 5
SCENARIO = """
cluster: {{clients: {clients}, memory: {memory}}}
jobs:
  web:
    spec: |
      job "web" {{
        group "app" {{
          count = {allocs}
          disconnect {{ lost_after = "10m" }}
          update {{ min_healthy_time = "1s" }}
          task "server" {{
            driver = "raw_exec"
            resources {{ memory = 100 }}
          }}
        }}
      }}
steps:
  - submit: web
  - expect: {{runs: {{job: web, alive: true}}, count: {allocs}}}
  - partition: server-1
  - expect: {{allocs: {{job: web, status: unknown}}, count: {allocs}}}
  - heal
  - settle
  - expect: {{allocs: {{job: web, status: running}}, count: {allocs}}}
"""
_RSS_UNITS_PER_MB = 2**20 if sys.platform == "darwin" else 2**10


class Measured(NamedTuple):
    wall_seconds: float
    cpu_seconds: float
    cluster_seconds: float
    peak_mb: float


def run_once(clients: int) -> Measured:
    text = SCENARIO.format(
        clients=clients, allocs=ALLOCS_PER_CLIENT * clients, memory=ALLOCS_PER_CLIENT * 100
    )
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "partition-and-heal.chaos.yaml")
        path.write_text(text)
        scenario = read_scenario(path)
        began = time.process_time()
        result = run_scenario(scenario, RunOptions(out=Path(folder)))
    if result.judgement.verdict != "pass":
        sys.exit(f"{clients} clients did not pass: {str(result.as_json())[:2000]}")
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / _RSS_UNITS_PER_MB
    cpu_seconds = time.process_time() - began
    return Measured(result.wall_seconds, cpu_seconds, result.judgement.cluster_seconds, peak_mb)


def measure(clients: int) -> Measured:
    run_once(1)  # Imports would flatter the growth from the smallest size.
    return run_once(clients)


def main() -> None:
    previous = None
    for clients in [int(word) for word in sys.argv[1:]] or [10, 100, 1000]:
        # A process of its own, so that its peak memory is its own.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            now = pool.submit(measure, clients).result()
        line = (
            f"{clients:>5} clients: {now.wall_seconds:.2f}s ({now.cpu_seconds:.2f}s of CPU) "
            f"for {now.cluster_seconds:.0f}s of cluster time, peak {now.peak_mb:.0f} MB"
        )
        if previous:
            line += f"; {now.wall_seconds / previous.wall_seconds:.1f} times the time before"
        print(line, flush=True)
        previous = now


if __name__ == "__main__":
    main()
