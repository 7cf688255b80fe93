"""What the user asks of a drill, on the command line or in pytest's settings."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from simoom.drill.faults import Fault, choose_faults
from simoom.drill.own_cluster import OwnCluster, read_own_cluster
from simoom.drill.pace import USUAL_MAX_WAIT_SECONDS, read_duration, read_max_wait
from simoom.history.records.header import Requirements


@dataclass(frozen=True, kw_only=True)
class DrillOptions:
    max_wait: float = USUAL_MAX_WAIT_SECONDS
    cluster: OwnCluster | None = None
    requirements: Requirements = field(default_factory=Requirements)
    faults: tuple[Fault, ...] = ()  # With none, all that can happen to the job.
    repeat: int | None = None


def read_drill_options(
    spelt: Callable[[str], str],
    *,
    max_wait: str | None,
    cluster: Path | None,
    max_outage: str | None,
    max_twice: str | None,
    start_time: str | None,
    faults: Sequence[str],
    repeat: int | None,
) -> DrillOptions:
    """Reads the options. `spelt` gives each parameter's name as the user knows it, for errors."""

    def seconds(text: str | None, name: str) -> float | None:
        return None if text is None else read_duration(text, spelt(name))

    return DrillOptions(
        max_wait=(
            USUAL_MAX_WAIT_SECONDS
            if max_wait is None
            else read_max_wait(max_wait, spelt("max_wait"))
        ),
        requirements=Requirements(
            max_outage=seconds(max_outage, "max_outage"),
            max_twice=seconds(max_twice, "max_twice"),
            start_time=seconds(start_time, "start_time") or 0.0,
        ),
        faults=choose_faults(faults, spelt("faults")),
        repeat=repeat,
        cluster=None if cluster is None else read_own_cluster(cluster),
    )
