"""From what was asked to the runs that will be made. All bad input is found here."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from simoom.checks.custom import load_checks
from simoom.checks.known import applicable, on_nomad
from simoom.cli.selection import Picked
from simoom.errors import BadInput, HarnessError, Unsupported
from simoom.history.records import FORMAT, Header
from simoom.scenario.model import Scenario
from simoom.scenario.reader import read_scenario
from simoom.scenario.walk import all_clients
from simoom.targets.names import check_target, is_nomad, is_simulated, profile_for

RACY_REPEATS = 5


@dataclass(frozen=True, kw_only=True)
class Request:
    targets: tuple[str, ...]
    defects: tuple[str, ...]
    seed: int
    repeat: int | None
    keep: bool
    out: Path
    checks: Path | None


@dataclass(frozen=True, kw_only=True)
class Series:
    """One scenario on one target, once for each seed."""

    label: str  # The scenario's name, or its path if another has the same.
    scenario: Scenario
    by_name: bool
    target: str
    seeds: range
    request: Request


def plan(selection: Sequence[Picked], request: Request) -> list[Series]:
    for target in request.targets:
        check_target(target, request.defects, 1)
        if is_nomad(target):
            # This looks into a local binary. What is missing for that, each run will report.
            with suppress(HarnessError, Unsupported):
                profile_for(target)
    if request.keep and all(map(is_simulated, request.targets)):
        raise BadInput("--keep needs containers: add --target docker or --target nomad:VERSION")
    own_checks = load_checks(request.checks) if request.checks else {}
    scenarios = [read_scenario(picked.path, own_checks) for picked in selection]
    names = Counter(scenario.name for scenario in scenarios)
    series = []
    for picked, scenario in zip(selection, scenarios, strict=True):
        for target in request.targets:
            try:
                check_target(target, request.defects, len(all_clients(scenario)))
            except BadInput as error:
                raise BadInput(f"{picked.path}: {error}") from None
            runs = request.repeat or _usual_runs(scenario, target, request)
            series.append(
                Series(
                    label=scenario.name if names[scenario.name] == 1 else str(picked.path),
                    scenario=scenario,
                    by_name=picked.by_name,
                    target=target,
                    seeds=range(request.seed, request.seed + runs),
                    request=request,
                )
            )
    return series


def header_before_start(scenario: Scenario, target: str, request: Request, seed: int) -> Header:
    """As much of a history's header as is known without a cluster."""
    return Header(
        format=FORMAT,
        release="",
        scenario=scenario.name,
        target=target,
        seed=seed,
        cluster=scenario.cluster,
        defects=request.defects,
        known=scenario.known,
    )


def _usual_runs(scenario: Scenario, target: str, request: Request) -> int:
    """One pass does not clear any release of a racy bug, known to have it or not."""
    header = header_before_start(scenario, target, request, request.seed)
    entries = list(applicable(header))
    if on_nomad(header):
        entries += [entry for entry in scenario.known if entry.targets]
    racy = any(entry.racy for entry in entries)
    return RACY_REPEATS if racy and not request.keep else 1
