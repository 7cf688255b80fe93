"""A scenario, validated: inner code trusts these values."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from simoom.history.records import ClusterShape, Known
from simoom.history.records.header import Requirements
from simoom_faults.step import Step


@dataclass(frozen=True)
class ScenarioJob:
    """Ready to send: in Nomad's API form, with stand-in tasks and with its secrets masked."""

    job: dict[str, Any]
    set_aside: tuple[str, ...] = ()
    translate: bool = True

    @property
    def id(self) -> str:
        return str(self.job["ID"])


@dataclass(frozen=True, kw_only=True)
class Scenario:
    name: str
    jobs: Mapping[str, ScenarioJob] = field(default_factory=dict)
    steps: tuple[Step, ...] = ()
    cluster: ClusterShape = field(default_factory=ClusterShape)
    server_config: str = ""
    client_config: str = ""
    title: str | None = None
    source: str | None = None
    skip_checks: Mapping[str, str] = field(default_factory=dict)
    skip_unmet: bool = False  # A step whose precondition is unmet is skipped, and the rest go on.
    known: tuple[Known, ...] = ()
    requirements: Requirements = field(default_factory=Requirements)
    path: Path | None = None  # The file that it was read from.
