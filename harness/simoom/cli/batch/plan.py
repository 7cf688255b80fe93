"""From what was asked to the runs that will be made. All bad input is found here."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from simoom.checks.known import under_test
from simoom.cli.batch.runs import Run
from simoom.cli.batch.selection import Picked
from simoom.engine.header import header_of
from simoom.engine.result import RunOptions
from simoom.errors import BadInput, HarnessError, Unsupported
from simoom.scenario.model import Scenario
from simoom.scenario.reader import read_scenario
from simoom.scenario.walk import all_clients
from simoom.targets.names import capabilities_of, check_target, spellings_of_target

RACY_REPEATS = 5


@dataclass(frozen=True)
class Series:
    """One scenario on one target, once for each seed."""

    first: Run
    length: int

    def __iter__(self) -> Iterator[Run]:
        options = self.first.options
        for seed in range(options.seed, options.seed + self.length):
            yield replace(self.first, options=replace(options, seed=seed))


def plan(
    selection: Sequence[Picked], targets: Sequence[str], options: RunOptions, repeat: int | None
) -> list[Series]:
    for target in targets:
        check_target(target, options.defects, 1)
        # This looks into a local binary. What is missing for that, each run will report.
        with suppress(HarnessError, Unsupported):
            spellings_of_target(target)
    if options.keep and not any(capabilities_of(target).containers for target in targets):
        raise BadInput("--keep needs containers: add --target docker or --target nomad:VERSION")
    scenarios = [read_scenario(picked.path, options.checks) for picked in selection]
    names = Counter(scenario.name for scenario in scenarios)
    series = []
    for picked, scenario in zip(selection, scenarios, strict=True):
        for target in targets:
            try:
                clients = len(all_clients(scenario))
                check_target(target, options.defects, clients, scenario.cluster.servers)
            except BadInput as error:
                raise BadInput(f"{picked.path}: {error}") from None
            there = replace(options, target=target)
            first = Run(
                label=scenario.name if names[scenario.name] == 1 else str(picked.path),
                scenario=scenario,
                options=replace(there, keep=options.keep and capabilities_of(target).containers),
                by_name=picked.by_name,
            )
            series.append(Series(first, repeat or _default_repeat(scenario, there)))
    return series


def _default_repeat(scenario: Scenario, options: RunOptions) -> int:
    """Repeat a scenario with a racy bug, since one pass does not show that a release lacks it."""
    racy = any(entry.racy for entry in under_test(header_of(scenario, options)))
    return RACY_REPEATS if racy and not options.keep else 1
