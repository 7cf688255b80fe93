"""What Simoom adds to Nomad's own start-up, for a two-client cluster with warm caches.

python benchmarks/cluster_setup.py [nomad:VERSION]
"""

import statistics
import sys
import time

from simoom.engine.result import RunOptions
from simoom.engine.session import Session
from simoom.history.records import AgentChanged, AnyRecord, NodeChanged
from simoom.scenario.model import Scenario

CLUSTERS = 7


def one_cluster(target: str) -> tuple[float, float, float]:
    """Nomad's start-up runs from its first process to its last ready node. The rest is ours."""
    records: list[AnyRecord] = []
    began = time.perf_counter()
    with Session(Scenario(name="set-up"), RunOptions(target=target), records.append) as session:
        session.start()
        ready = time.perf_counter()
    removed = time.perf_counter()
    launched = min(record.at for record in records if isinstance(record, AgentChanged))
    joined = max(record.at for record in records if isinstance(record, NodeChanged))
    return joined - launched, ready - began - (joined - launched), removed - ready


def main() -> None:
    target = sys.argv[1] if len(sys.argv) > 1 else "nomad:1.11.3"
    one_cluster(target)  # Warms the caches.
    columns = zip(*(one_cluster(target) for _ in range(CLUSTERS)), strict=True)
    start_up, set_up, teardown = map(statistics.median, columns)
    print(f"{target}, medians of {CLUSTERS} clusters")
    print(f"Nomad's own start-up {start_up:.2f}s; set-up {set_up:.2f}s; teardown {teardown:.2f}s")
    print(f"set-up and teardown take {(set_up + teardown) / start_up:.2f} of that start-up")


if __name__ == "__main__":
    main()
