"""The summary of an exploration, as text and as JSON."""

from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from simoom.checks.expect import EXPECT
from simoom.durations import format_duration
from simoom.explore.campaign import Campaign
from simoom.explore.failure import Symptom
from simoom.explore.findings import Findings, Sightings
from simoom.scenario.registry import STEPS

_WIDTH = 100
_NEVER_DRAWN = ("expect", "never")


def counted(number: int, one: str, several: str | None = None) -> str:
    return f"{number:,} {one if number == 1 else several or f'{one}s'}"


def tally(campaign: Campaign) -> str:
    findings, seconds = campaign.findings, max(campaign.wall_seconds, 1e-9)
    known = f"{counted(len(findings.known), 'known bug')}, " * bool(findings.known)
    share = f" ({_inconclusive_share(findings):.1%})" * bool(findings.inconclusive)
    return (
        f"{counted(findings.histories, 'history', 'histories')} in {seconds:.1f}s "
        f"({findings.histories / seconds:.3g} a second, "
        f"{findings.cluster_seconds / seconds:,.0f} times real time): "
        f"{counted(len(findings.failures), 'failure')}, {known}"
        f"{findings.inconclusive:,} inconclusive{share}"
    )


def totals(campaign: Campaign) -> dict[str, Any]:
    findings, archive = campaign.findings, campaign.guide.archive
    bugs = [_bug(name, True, seen) for name, seen in findings.known.items()]
    bugs += [_bug(f.name, False, f.sightings) for f in findings.failures.values()]
    return {
        "histories": findings.histories,
        "inconclusive": findings.inconclusive,
        "cluster_seconds": round(findings.cluster_seconds, 3),
        "wall_seconds": round(campaign.wall_seconds, 4),
        "failures": len(findings.failures),
        "inconclusive_share": round(_inconclusive_share(findings), 4),
        "bugs": bugs,
        "points": len(archive.reached) if archive else None,
        "new_points": len(archive.reached) - archive.points_at_first if archive else None,
    }


def _bug(name: str, known: bool, sightings: Sightings) -> dict[str, Any]:
    seconds = sightings.first_seconds
    return {
        "name": name,
        "known": known,
        "runs": sightings.runs,
        "first_seed": sightings.first_seed,
        "first_seconds": None if seconds is None else round(seconds, 1),
    }


def _inconclusive_share(findings: Findings) -> float:
    return findings.inconclusive / max(1, findings.histories)


def bugs_seen(findings: Findings, files: Mapping[Symptom, Path | None]) -> Iterator[str]:
    for name, sightings in findings.known.items():
        yield f"Known bug {name} showed {_how_often(sightings)}"
    for failure in findings.failures.values():
        yield f"{failure.check} failed {_how_often(failure.sightings)}: {files[failure.symptom]}"
        if failure.name != failure.check:
            yield f"  {failure.name.removeprefix(f'{failure.check}: ')}"


def _how_often(sightings: Sightings) -> str:
    seconds = sightings.first_seconds
    when = "" if seconds is None else f" after {format_duration(round(seconds))}"
    return f"in {counted(sightings.runs, 'seed')}, first in seed {sightings.first_seed}{when}"


def what_was_exercised(campaign: Campaign) -> Iterator[str]:
    exercised = campaign.findings.exercised
    yield from _listed("Steps", _most_first(exercised.steps))
    untaken = [name for name in STEPS if not exercised.steps[name] and name not in _NEVER_DRAWN]
    yield from _listed("Steps never taken", untaken)
    yield from _listed("Node transitions", _most_first(exercised.node_transitions))
    yield from _listed("Alloc transitions", _most_first(exercised.alloc_transitions))
    if checks := [check for check in exercised.judged if check != EXPECT]:
        yield "Checks, and how often each had something to judge"
    for check in checks:
        histories = counted(exercised.histories_judged[check], "history", "histories")
        yield f"  {check:{max(map(len, checks))}}  {exercised.judged[check]:>9,} in {histories}"
    if archive := campaign.guide.archive:
        points, before = len(archive.reached), archive.points_at_first
        yield f"Coverage: {counted(points, 'point')}" + f", {points - before:,} new" * bool(before)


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
