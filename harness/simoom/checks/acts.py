"""What the operator and the faults did, by whom they did it to."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Mapping
from itertools import accumulate
from math import inf
from typing import Any, NamedTuple

from simoom.history.history import History
from simoom.history.records import FaultLanded

DAMAGE = ("corrupt_state", "wipe")

_OPERATOR_KEYWORDS = ("stop_alloc", "drain", "gc")


class Act(NamedTuple):
    start: float
    end: float
    options: Mapping[str, Any]


class _Sequence:
    """Acts of one kind on one target, searchable by time although they may overlap."""

    def __init__(self, acts: list[Act]) -> None:
        self._acts = sorted(acts, key=lambda act: act.start)
        self._starts = [act.start for act in self._acts]
        self._all_ended_by = list(accumulate((act.end for act in self._acts), max))

    def between(self, start: float, end: float) -> list[Act]:
        near = self._acts[bisect_left(self._all_ended_by, start) : bisect_right(self._starts, end)]
        return near if start == -inf else [act for act in near if act.end >= start]


class Acts:
    def __init__(self, history: History) -> None:
        acts: dict[tuple[str, str], list[Act]] = {}
        for keyword, act in _all_acts(history):
            if target := act.options.get("alloc") or act.options.get("node"):
                acts.setdefault((keyword, str(target)), []).append(act)
        self._sequences = {key: _Sequence(alike) for key, alike in acts.items()}

    def on(self, target: str, *keywords: str, start: float = -inf, end: float = inf) -> list[Act]:
        """Those that may have hit the alloc or the machine between the two moments."""
        found = []
        for keyword in keywords:
            if sequence := self._sequences.get((keyword, target)):
                found += sequence.between(start, end)
        return found


def _all_acts(history: History) -> Iterator[tuple[str, Act]]:
    for fault in history.of(FaultLanded):
        yield fault.keyword, Act(fault.earliest, fault.at, fault.options)
    for step in history.steps:
        started, ended = step.started, step.ended
        # A fault that could not be confirmed may have landed all the same.
        if started.keyword in _OPERATOR_KEYWORDS or not ended or ended.outcome != "done":
            end = ended.at if ended else inf
            yield started.keyword, Act(started.earliest, end, started.options)
