"""What a drill keeps of each run."""

from dataclasses import dataclass
from typing import Any

from simoom.checks.findings import Verdict
from simoom.drill.plan import Trial
from simoom.drill.survivors import Survivor


@dataclass(frozen=True, kw_only=True)
class Result:
    trial: Trial
    verdict: Verdict
    known: bool
    violated: tuple[str, ...]
    survivors: dict[str, list[Survivor]]
    told: str
    fields: dict[str, Any]  # The JSON line of `simoom run`.

    @property
    def outage(self) -> float:
        return float(self.fields["outage_seconds"])

    @property
    def overlap(self) -> float:
        return float(self.fields["overlap_seconds"])

    @property
    def kinds(self) -> list[Survivor]:
        """Of all groups together."""
        return list(dict.fromkeys(kind for kinds in self.survivors.values() for kind in kinds))
