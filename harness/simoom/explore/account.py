"""An exploration, told in plain text."""

from collections import Counter
from collections.abc import Iterator

from simoom.checks.expect import EXPECT
from simoom.explore.campaign import Campaign
from simoom.scenario.registry import STEPS

_WIDTH = 100
_NEVER_DRAWN = ("expect", "never")


def counted(number: int, one: str, several: str | None = None) -> str:
    return f"{number:,} {one if number == 1 else several or f'{one}s'}"


def tally(campaign: Campaign) -> str:
    seconds = max(campaign.wall_seconds, 1e-9)
    return (
        f"{counted(campaign.histories, 'history', 'histories')} in {seconds:.1f}s "
        f"({campaign.histories / seconds:.3g} a second, "
        f"{campaign.cluster_seconds / seconds:,.0f} times real time): "
        f"{counted(len(campaign.failures), 'failure')}, {campaign.inconclusive:,} inconclusive"
    )


def exercised(campaign: Campaign) -> Iterator[str]:
    coverage = campaign.coverage
    yield from _listed("Steps", _most_first(coverage.steps))
    untaken = [name for name in STEPS if not coverage.steps[name] and name not in _NEVER_DRAWN]
    yield from _listed("Steps never taken", untaken)
    yield from _listed("Node transitions", _most_first(coverage.node_transitions))
    yield from _listed("Alloc transitions", _most_first(coverage.alloc_transitions))
    if checks := [check for check in coverage.judged if check != EXPECT]:
        yield "Checks, and how often each had something to judge"
    for check in checks:
        histories = counted(coverage.histories_judged[check], "history", "histories")
        yield f"  {check:{max(map(len, checks))}}  {coverage.judged[check]:>9,} in {histories}"


def _most_first(counts: Counter[str]) -> list[str]:
    return [f"{name} {count:,}" for name, count in counts.most_common()]


def _listed(heading: str, entries: list[str]) -> Iterator[str]:
    if not entries:
        return
    yield heading
    line = f"  {entries[0]}"
    for entry in entries[1:]:
        if len(f"{line}, {entry},") > _WIDTH:
            yield f"{line},"
            line = f"  {entry}"
        else:
            line += f", {entry}"
    yield line
