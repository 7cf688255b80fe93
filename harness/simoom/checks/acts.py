"""What the operator and the faults did, by whom they did it to."""

from collections.abc import Mapping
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


class Acts:
    def __init__(self, history: History) -> None:
        self._acts: dict[tuple[str, str], list[Act]] = {}
        for fault in history.of(FaultLanded):
            self._add(fault.keyword, Act(fault.earliest, fault.at, fault.options))
        for step in history.steps:
            started, ended = step.started, step.ended
            # A fault that could not be confirmed may have landed all the same.
            if started.keyword in _OPERATOR_KEYWORDS or not ended or ended.outcome != "done":
                act = Act(started.earliest, ended.at if ended else inf, started.options)
                self._add(started.keyword, act)

    def _add(self, keyword: str, act: Act) -> None:
        if target := act.options.get("alloc") or act.options.get("node"):
            self._acts.setdefault((keyword, str(target)), []).append(act)

    def on(self, target: str, *keywords: str, start: float = -inf, end: float = inf) -> list[Act]:
        """Those that may have hit the alloc or the machine between the two moments."""
        return [
            act
            for keyword in keywords
            for act in self._acts.get((keyword, target), ())
            if act.start <= end and act.end >= start
        ]
