"""The faults on a machine's links. One fault touches many, which are drawn as one bar."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from simoom.history.history import History
from simoom.history.records import LinkChanged
from simoom.report.timeline.shapes import stretches
from simoom_faults.machine import Way

# In containers a step changes its links one after the other.
_TOGETHER_SECONDS = 1.0
_FROM_THE_OTHER_END = {"both": "both", "out": "in", "in": "out"}


class LinkFault(NamedTuple):
    start: float
    end: float
    label: str
    ways: list[str]
    with_everyone: bool


@dataclass
class _Period:
    fault: str
    start: float
    end: float
    ways: list[Way]


def link_faults(history: History, end: float) -> dict[str, list[LinkFault]]:
    """By machine. A client's link shows in its lane, and one between servers in both of theirs."""
    servers = history.servers.names
    changes: dict[str, dict[Way, list[LinkChanged]]] = defaultdict(dict)
    for opener, machine in history.machines.items():
        for (server, channel), link in machine.links.items():
            for name in (opener, server) if opener in servers else (opener,):
                changes[name][Way(opener, server, channel)] = link.changes
    return {
        name: [_summarised(period, name, servers) for period in _periods(name, of_ways, end)]
        for name, of_ways in changes.items()
    }


def _periods(name: str, changes: dict[Way, list[LinkChanged]], end: float) -> list[_Period]:
    single = [
        _Period(fault, link.at, until, [way])
        for way, links in changes.items()
        for fault, link, until in stretches(links, partial(_describe_link, seen_from=name), end)
        if fault
    ]
    periods: list[_Period] = []
    for one in sorted(single, key=lambda period: period.start):
        if same := next(_same_fault(one, periods), None):
            same.ways += one.ways
            same.end = max(same.end, one.end)
        else:
            periods.append(one)
    return periods


def _same_fault(one: _Period, earlier: list[_Period]) -> Iterator[_Period]:
    for other in reversed(earlier):
        if one.start - other.start > _TOGETHER_SECONDS:
            return
        at_once = one.start <= other.end and abs(one.end - other.end) <= _TOGETHER_SECONDS
        if at_once and one.fault == other.fault and one.ways[0] not in other.ways:
            yield other


def _describe_link(link: LinkChanged, seen_from: str) -> str:
    parts = []
    if link.cut:
        own = link.direction if link.node == seen_from else _FROM_THE_OTHER_END[link.direction]
        parts.append(f"partition ({link.cut}{'' if own == 'both' else f', {own}'})")
    if link.delay or link.jitter:
        parts.append(f"latency {link.delay:g}s" + (f" ± {link.jitter:g}s" if link.jitter else ""))
    if link.rate_kb_per_s is not None:
        parts.append(f"throttled to {link.rate_kb_per_s} KB/s")
    return ", ".join(parts)


def _summarised(period: _Period, name: str, servers: Collection[str]) -> LinkFault:
    ways = sorted(period.ways)
    peers = sorted({way.server if way.opener == name else way.opener for way in ways})
    with_everyone = {*peers, name}.issuperset(servers)
    words = [period.fault if with_everyone else f"{period.fault} from {', '.join(peers)}"]
    if name in servers:
        if len(channels := {way.channel for way in ways}) == 1:
            words.append(f"{channels.pop()} only")
        openers = {way.opener for way in ways}
        if openers == {name}:
            words.append("opened by it")
        elif name not in openers:
            words.append("opened by peers")
    listed = [f"{way.opener} → {way.server} ({way.channel})" for way in ways]
    return LinkFault(
        period.start,
        period.end,
        ", ".join(words),
        listed if len(servers) > 1 else [],
        with_everyone,
    )
