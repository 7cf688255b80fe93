"""What goes into one run, and what comes out."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

from simoom.checks.findings import Check, Judgement
from simoom.history.file import digest
from simoom.history.history import History
from simoom.scenario.model import Scenario

RELEASE = version("simoom")


@dataclass(frozen=True, kw_only=True)
class RunOptions:
    target: str = "sim"
    seed: int = 0
    defects: tuple[str, ...] = ()
    out: Path | None = None  # Each run makes a new folder in it. With None, nothing is written.
    checks: Mapping[str, Check] = field(default_factory=dict)  # The user's own.
    keep: bool = False
    most_records: int | None = None  # A run that writes more is cut short, and judged so far.
    awaits_admission: bool = False  # Its containers start in turn, and only if the host has room.
    # Asked after the last step, and whenever the record would go on. True ends the run there.
    ends_once: Callable[[History, Judgement], bool] | None = None


@dataclass(frozen=True, kw_only=True)
class RunResult:
    history: History
    judgement: Judgement
    wall_seconds: float
    history_path: Path | None = None  # Its folder is the run's own.
    scenario: Scenario | None = None  # For a Python test, the steps that it took.
    logs: Mapping[str, str] = field(default_factory=dict)
    epoch: float | None = None  # The Unix time at 0, which puts the logs on the cluster's clock.
    check_files: tuple[Path, ...] = ()  # Of the user's own checks, which a replay needs too.
    kept: str | None = None  # How to reach and remove a cluster left up.

    @property
    def digest(self) -> str:
        return digest(self.history)

    def as_json(self) -> dict[str, Any]:
        header, judgement = self.history.header, self.judgement
        return {
            "scenario": header.scenario,
            "target": header.target,
            "seed": header.seed,
            "defects": list(header.defects),
            "verdict": judgement.verdict,
            "reason": judgement.reason,
            "known": judgement.known,
            "violations": [
                {"check": v.check, "at": round(v.finding.at, 3), "message": v.finding.message}
                for v in judgement.violations
            ],
            "judged": judgement.judged,
            "outage_seconds": round(judgement.outage_seconds, 3),
            "overlap_seconds": round(judgement.overlap_seconds, 3),
            "outage_ends": judgement.outage_ends,
            "overlap_ends": judgement.overlap_ends,
            "set_aside": list(judgement.set_aside),
            "steps_ended_early": judgement.steps_ended_early,
            "errors": list(judgement.errors),
            "left_out": list(judgement.left_out),
            "history": str(self.history_path) if self.history_path else None,
            "digest": self.digest,
            "cluster_seconds": round(judgement.cluster_seconds, 3),
            "wall_seconds": round(self.wall_seconds, 4),
        }
