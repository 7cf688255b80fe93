"""What was exercised. A quiet exploration means little unless it got somewhere."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from typing import Self

from simoom.engine.result import RunResult
from simoom.history.records import AllocChanged, NodeChanged


@dataclass
class Exercised:
    steps: Counter[str] = field(default_factory=Counter)
    node_transitions: Counter[str] = field(default_factory=Counter)
    alloc_transitions: Counter[str] = field(default_factory=Counter)
    judged: Counter[str] = field(default_factory=Counter)
    histories_judged: Counter[str] = field(default_factory=Counter)

    @classmethod
    def of(cls, result: RunResult) -> Self:
        history, judged = result.history, result.judgement.judged
        allocs = history.of(AllocChanged)
        return cls(
            steps=Counter(s.started.keyword for s in history.steps if not s.started.closing),
            node_transitions=_transitions((n.id, n.status) for n in history.of(NodeChanged)),
            alloc_transitions=_transitions((a.id, a.status) for a in allocs),
            judged=Counter(judged),
            histories_judged=Counter(check for check, count in judged.items() if count),
        )

    def add(self, other: Self) -> None:
        for counter in fields(self):
            getattr(self, counter.name).update(getattr(other, counter.name))


def _transitions(states: Iterable[tuple[str, str]]) -> Counter[str]:
    last: dict[str, str] = {}
    seen: Counter[str] = Counter()
    for id, state in states:
        if (before := last.get(id, "new")) != state:
            seen[f"{before} > {state}"] += 1
            last[id] = state
    return seen
