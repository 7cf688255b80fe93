"""What the faults did, by their effects and by whom they hit."""

from bisect import bisect_left, bisect_right
from itertools import accumulate
from math import inf
from typing import NamedTuple

from simoom.history.history import History
from simoom.history.objects import Alloc
from simoom.history.records import Effect, FaultLanded
from simoom.history.runs import Run

# How long an agent may take to write down a start or an exit, or a scheduler to hand in its plan.
WRITE_SECONDS = 1.0


class Hit(NamedTuple):
    """One effect of one fault step, and the time in which it landed."""

    start: float
    end: float
    text: str  # The step, for stories.
    task: str | None = None  # If it hit only one of an alloc's tasks.


class _Sequence:
    """Hits of one kind on one target, searchable by time although they may overlap."""

    def __init__(self, hits: list[Hit]) -> None:
        self._hits = sorted(hits, key=lambda hit: hit.start)
        self._starts = [hit.start for hit in self._hits]
        self._all_ended_by = list(accumulate((hit.end for hit in self._hits), max))

    def between(self, start: float, end: float) -> list[Hit]:
        near = self._hits[bisect_left(self._all_ended_by, start) : bisect_right(self._starts, end)]
        return near if start == -inf else [hit for hit in near if hit.end >= start]


class Faults:
    def __init__(self, history: History) -> None:
        self._history = history
        landed = {fault.step: fault for fault in history.of(FaultLanded)}
        hits: dict[tuple[Effect, str], list[Hit]] = {}
        for step in history.steps:
            started, ended = step.started, step.ended
            # A fault that could not be confirmed may have landed all the same.
            if step.effects and (started.step in landed or not ended or ended.outcome != "done"):
                over, options = landed.get(started.step) or ended, started.options
                hit = Hit(
                    started.earliest, over.at if over else inf, started.text, options.get("task")
                )
                target = str(options.get("alloc") or options.get("node"))
                for effect in step.effects:
                    hits.setdefault((effect, target), []).append(hit)
        self._sequences = {key: _Sequence(alike) for key, alike in hits.items()}

    def on(self, target: str, effect: Effect, start: float = -inf, end: float = inf) -> list[Hit]:
        """Returns the faults with that effect that may have hit the alloc or machine then."""
        sequence = self._sequences.get((effect, target))
        return sequence.between(start, end) if sequence else []

    def on_task(self, run: Run, effect: Effect, start: float, end: float) -> list[Hit]:
        return [h for h in self.on(run.alloc, effect, start, end) if h.task in (None, run.task)]

    def damaged(self, node: str, start: float = -inf, end: float = inf) -> bool:
        return bool(self.on(node, "destroys-records", start, end))

    def lost_power(self, node: str, start: float, end: float) -> bool:
        return any(not power.on for power in self._history.machine(node).power.during(start, end))

    def may_have_lost_state(self, node: str, start: float, end: float) -> bool:
        """Whether a power cut or damage may have cost the agent its record of its processes."""
        return self.lost_power(node, start, end) or self.damaged(node, start, end)

    def may_have_lost_track(self, alloc: Alloc, since: float) -> float:
        """Returns when the alloc's agent first lost its records or an executor, or infinity."""
        hits = self.on(alloc.node, "destroys-records", since) + self.on(
            alloc.id, "ends-executors", since
        )
        return min((hit.start for hit in hits), default=inf)

    def left_time_to_write(self, node: str, moment: float) -> bool:
        return self._history.machine(node).working.covers(moment, moment + WRITE_SECONDS)

    def killed_before_writing(self, run: Run) -> float | None:
        """Returns when the run's agent was killed, if too soon to have stored the start."""
        until = run.start + WRITE_SECONDS
        if not self.on(run.node, "kills-agent", end=until):
            return None
        for state in self._history.machine(run.node).agent.during(run.started.earliest, until):
            if state.state == "down" and not self.on(
                run.node, "stops-agent", state.earliest, state.at
            ):
                return state.at
        return None
