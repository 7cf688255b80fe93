"""What led up to a violation, in terms that any target's history can be tested for.

The reference system does not have Nomad's bugs, so on `sim` a candidate cannot be seen to fail.
It can be seen to set the same scene. A trigger is the faults and writes that touched the
violation's subject, each with the situation that it met, and the situation at the violation.

Where the bug itself made a fact true, `sim` never shows that fact. So a trigger is first narrowed
to what `sim` reaches with the failing scenario. Most of its actions have nothing to do with the
bug, so they are ranked, and the bolder candidates keep only the most suspect.
"""

import math
from bisect import bisect_right
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from difflib import SequenceMatcher

from simoom.checks.findings import Violated
from simoom.explore.run_facts import (
    JUST_BEFORE_SECONDS,
    REPAIRS,
    Action,
    Facts,
    RunFacts,
    of_work,
    without_servers,
)
from simoom.explore.subject import Subject
from simoom.history.history import History
from simoom.history.objects import Alloc
from simoom.history.records import StepStarted
from simoom.scenario.model import Scenario
from simoom.scenario.steps import Repeat
from simoom.scenario.walk import walk
from simoom_faults.registry import FAULTS

_FAULT_KEYWORDS = {fault.keyword for fault in FAULTS}
_TOLD_WITHIN_SECONDS = 4.0
# Timers have jitter, so the situation of the violation may come about this much later on `sim`.
_DELAYS_SECONDS = (0.0, 1.0, 2.5)


@dataclass(frozen=True)
class Trigger:
    actions: tuple[Action, ...]
    at: float  # Of the violation.
    facts: Facts  # The situation then.
    stood_seconds: float = math.inf  # For how long it had been so, since the last action.

    def narrowed_to(self, run_facts: RunFacts) -> "Trigger | None":
        """Returns the part that the run reaches too, or None if it lacks the last action."""
        ours, theirs = self.actions, run_facts.actions
        wanted, taken = [each.keyword for each in ours], [each.keyword for each in theirs]
        matcher = SequenceMatcher(None, wanted, taken, autojunk=False)
        pairs = [
            (ours[block.a + offset], theirs[block.b + offset])
            for block in matcher.get_matching_blocks()
            for offset in range(block.size)
        ]
        if not pairs or pairs[-1][0] is not ours[-1]:
            return None
        then = self._time_after(pairs[-1][1])
        delay = max(_DELAYS_SECONDS, key=lambda by: len(self.facts & run_facts.facts_at(then + by)))
        facts = self.facts & run_facts.facts_at(then + delay)
        # What `sim` never shows may be the bug's own doing, so whatever began that is suspect.
        causes = {self._cause_of(fact) for fact in of_work(self.facts - facts)}
        actions = tuple(
            own._replace(
                facts=own.facts & other.facts, suspicion=own.suspicion + (own.at in causes)
            )
            for own, other in pairs
        )
        since = pairs[-1][1].at
        for at in reversed([at for at in run_facts.turning_points if since <= at <= then + delay]):
            if not facts <= run_facts.facts_at(at - JUST_BEFORE_SECONDS):
                since = at
                break
        return Trigger(
            actions, self.at + delay, facts, min(self.stood_seconds, then + delay - since)
        )

    def _time_after(self, last: Action) -> float:
        """Returns when the violation would come in a run whose last action was that one."""
        return last.ended_at + max(0.0, self.at - self.actions[-1].ended_at)

    def _cause_of(self, fact: str) -> float | None:
        """Returns the time of the action since which the fact has held."""
        return next((each.at for each in reversed(self.actions) if fact not in each.facts), None)

    def most_suspect(self, count: int) -> "Trigger":
        """Keeps so many actions. Of the final situation, only what those had brought about."""
        ranked = sorted(enumerate(self.actions), key=lambda each: (each[1].suspicion, each[0]))
        kept = sorted(position for position, _ in ranked[max(0, len(ranked) - count) :])
        facts = self.facts
        if kept and kept[-1] + 1 < len(self.actions):
            facts &= self.actions[kept[-1] + 1].facts
        return replace(self, actions=tuple(self.actions[each] for each in kept), facts=facts)

    def with_facts(self, choose: Callable[[Facts], Facts]) -> "Trigger":
        actions = tuple(each._replace(facts=choose(each.facts)) for each in self.actions)
        return replace(self, actions=actions, facts=choose(self.facts))

    def without_servers(self) -> "Trigger":
        actions = tuple(each for each in self.actions if not each.on_a_server)
        return replace(self, actions=actions).with_facts(without_servers)

    def has_its_steps_in(self, scenario: Scenario) -> bool:
        """Whether the scenario could reach it at all. The closing repairs need not be written."""
        steps = list(walk(scenario.steps))
        coming = (step.keyword for step in steps)
        wanted = (action.keyword for action in self.actions if action.keyword not in REPAIRS)
        return any(isinstance(step, Repeat) for step in steps) or all(k in coming for k in wanted)

    def is_reached_in(self, run_facts: RunFacts) -> bool:
        if not self.actions:
            spans = ((at, at + self.stood_seconds) for at in run_facts.turning_points)
            return any(all(self.facts <= run_facts.facts_at(at) for at in span) for span in spans)
        *earlier, last = self.actions
        coming = iter(run_facts.actions)
        return all(any(_is_like(wanted, each) for each in coming) for wanted in earlier) and any(
            _is_like(last, each) and self.facts <= run_facts.facts_at(self._time_after(each))
            for each in coming
        )


def _is_like(wanted: Action, action: Action) -> bool:
    alike = (action.keyword, action.on_a_server) == (wanted.keyword, wanted.on_a_server)
    return alike and wanted.facts <= action.facts


def trigger_of(history: History, finding: Violated, subject: Subject) -> Trigger:
    run_facts = RunFacts(history, subject)
    touching = [
        (step, action)
        for step, action in zip(run_facts.steps, run_facts.actions, strict=True)
        if action.at <= finding.at
    ]
    named = [alloc for alloc in subject.allocs if alloc.id in finding.allocs]
    times = [action.at for _, action in touching]
    # The last action before each line of the story or the violation, and any shortly before.
    told = set()
    for at in (*(at for at, _ in finding.story), finding.at):
        last = bisect_right(times, at) - 1
        told |= {last, *range(bisect_right(times, at - _TOLD_WITHIN_SECONDS), last)}
    actions = (
        action._replace(suspicion=(position in told) + _closeness(step, named))
        for position, (step, action) in enumerate(touching)
    )
    return Trigger(tuple(actions), finding.at, run_facts.facts_at(finding.at))


def _closeness(step: StepStarted, allocs: Iterable[Alloc]) -> int:
    """Returns 2 for a step on one of the allocs, 1 for a fault on its machine, and else 0."""
    placed = [alloc for alloc in allocs if alloc.at(step.at)]
    if any(step.options.get("alloc") == alloc.id for alloc in placed):
        return 2
    is_a_fault = step.keyword in _FAULT_KEYWORDS
    return is_a_fault and any(step.options.get("node") == alloc.node for alloc in placed)
