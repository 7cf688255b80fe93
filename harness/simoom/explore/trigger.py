"""What led up to a violation, in terms that any target's history can be tested for.

The reference system does not have Nomad's bugs, so on `sim` a candidate cannot be seen to fail.
It can be seen to set the same scene. A trigger is the faults and writes that touched the
violation's subject, each with the situation that it met, and the situation at the violation.
A situation is a set of facts with no alloc IDs, machine names or times in them.

Where the bug itself made a fact true, `sim` never shows that fact. So a trigger is first narrowed
to what `sim` reaches with the failing scenario.
"""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from functools import cache, cached_property
from typing import NamedTuple

from simoom.checks.findings import Violated
from simoom.explore.subject import Subject, family_of
from simoom.history.history import History
from simoom.history.machines import Machine
from simoom.history.objects import Alloc, Job
from simoom.history.records import StepEnded, StepStarted
from simoom.scenario.model import Scenario
from simoom.scenario.steps import Expect, Never, Repeat, Settle, Sleep, Together, Wait
from simoom.scenario.walk import walk

Facts = frozenset[str]

_CONTROL_KEYWORDS = {
    step.keyword for step in (Sleep, Settle, Together, Repeat, Wait, Expect, Never)
}
_REPAIRS = ("heal", "free_disk", "power_on", "resume", "start_agent")
_WITHOUT_EFFECT = (StepStarted, StepEnded)
IS_CUT_OFF = "is cut off"
_ANY_ALLOC = "an alloc"
_OF_SERVERS = "among the servers,"
_AGENT_IS_UP = "has its agent up"
# Timers have jitter, so the situation of the violation may come about this much later on `sim`.
_DELAYS_SECONDS = (0.0, 1.0, 2.5)
JUST_BEFORE_SECONDS = 1e-7  # Less than a history can tell apart.


class Action(NamedTuple):
    """A fault or a write, the harness's closing ones too."""

    keyword: str
    at: float
    on_a_server: bool
    facts: Facts  # The situation that it met.


def is_action(step: StepStarted) -> bool:
    return step.keyword not in _CONTROL_KEYWORDS


class RunFacts:
    """What happened to a subject, or else to every job and machine, in one history."""

    def __init__(self, history: History, subject: Subject | None = None) -> None:
        self._history = history
        self._jobs = [job for job in history.jobs if not subject or family_of(job) in subject.jobs]
        self._allocs = subject.allocs if subject else tuple(history.allocs.values())
        clients = subject.clients if subject else history.machines.keys() - history.servers.names
        self._is_about_jobs = subject is None or subject.is_a_job
        self._clients = [history.machine(name) for name in clients]
        self.facts_at = cache(self._facts_at)
        self.steps = [s.started for s in history.steps if is_action(s.started)]
        self.actions = [self._action(step) for step in self.steps]

    @cached_property
    def turning_points(self) -> list[float]:
        """The times at which the situation may have changed."""
        records = self._history.records
        return sorted({each.at for each in records if not isinstance(each, _WITHOUT_EFFECT)})

    def _action(self, step: StepStarted) -> Action:
        history, moment = self._history, step.at - JUST_BEFORE_SECONDS
        node, facts = step.options.get("node"), set(self.facts_at(moment))
        if isinstance(node, str):
            facts.update(
                f"its machine {fact}" for fact in of_machine(history.machine(node), moment)
            )
            if (leader := history.servers.leader.at(moment)) and leader.leader == node:
                facts.add("its machine leads")
        for alloc in self._allocs if self._is_about_jobs else ():
            if alloc.node == node or alloc.id == step.options.get("alloc"):
                facts.update(f"it hits {fact}" for fact in self._of_alloc(alloc, moment))
        return Action(step.keyword, step.at, node in history.servers.names, frozenset(facts))

    def _facts_at(self, moment: float) -> Facts:
        history = self._history
        facts = Counter(fact for alloc in self._allocs for fact in self._of_alloc(alloc, moment))
        if self._is_about_jobs:
            facts.update(
                {
                    f"{family_of(job)}: {fact}"
                    for job in self._jobs
                    for fact in self._of_job(job, moment)
                }
            )
        else:  # Whose work is on a machine hardly matters, nor how much.
            facts = Counter(fact for fact in set(facts) if fact.startswith(_ANY_ALLOC))
        for client in self._clients:
            facts.update(f"a client that {fact}" for fact in of_machine(client, moment))
        facts.update(f"{_OF_SERVERS} {fact}" for fact in _of_servers(history, moment))
        found = {f"{fact} #{n}" for fact, count in facts.items() for n in range(count)}
        if moment <= history.ends_at:
            found.add("the record goes on")
        return frozenset(found)

    def _of_alloc(self, alloc: Alloc, moment: float) -> Iterator[str]:
        state = alloc.at(moment)
        if state is None or alloc.is_gone_by(moment):
            return
        is_alive = any(run.start <= moment < run.end for run in alloc.runs)
        after_next = (later for each in alloc.replacements for later in each.replacements)
        if not is_alive and state.desired != "run" and any(a.at(moment) for a in after_next):
            return  # Two replacements later it no longer matters.
        newest = alloc.job.at(moment) if alloc.job else None
        traits = {
            "exists": True,
            "has a live task": is_alive,
            "has no live task": not is_alive,
            "is outdated": newest is not None and state.version < newest.version,
            "has a replacement": any(each.at(moment) for each in alloc.replacements),
            "is a canary": state.canary,
            "is to migrate": state.migrate,
            "is healthy": state.healthy is True,
            "is unhealthy": state.healthy is False,
            "has restarted": any(task.restarts for task in state.tasks.values()),
        }
        surroundings = of_machine(self._history.machine(alloc.node), moment)
        facts = [f"that {trait}" for trait, holds in traits.items() if holds]
        facts += [f"whose machine {fact}" for fact in surroundings]
        # Its status may be just what the bug gets wrong, so each fact is told without it too.
        job = family_of(alloc.job) if alloc.job else state.job
        for kind in (f"{job}: {state.desired}/{state.status}", f"{job}: any", _ANY_ALLOC):
            yield from (f"{kind} {fact}" for fact in facts)

    def _of_job(self, job: Job, moment: float) -> Iterator[str]:
        if (state := job.at(moment)) is None:
            return
        if job.removed is not None and job.removed.at <= moment:
            yield "a job that is gone"
            return
        yield f"a {'stopped' if state.stopped else state.status} job"
        for deployment in job.deployments:
            rollout = deployment.at(moment)
            if rollout and rollout.version == state.version and rollout.status != "successful":
                yield f"a {rollout.status} deployment"
        evals = (
            each.at(moment) for each in self._history.evals.values() if each.first.job == job.id
        )
        if any(each and each.status == "blocked" for each in evals):
            yield "a job that waits for room"


def _of_servers(history: History, moment: float) -> Iterator[str]:
    servers = history.servers
    leaders = [each.leader for each in servers.leader.changes if each.at <= moment]
    if len(set(filter(None, leaders))) > 1:
        yield "the leader has changed"
    for server in servers.machines:
        role = "the leader" if leaders[-1:] == [server.name] else "another"
        faults = (fact for fact in of_machine(server, moment) if fact != _AGENT_IS_UP)
        yield from (f"{role} {fact}" for fact in faults)


def of_machine(machine: Machine, moment: float) -> Iterator[str]:
    power, agent = machine.power.at(moment), machine.agent.at(moment)
    link, clock, disk = machine.link.at(moment), machine.clock.at(moment), machine.disk.at(moment)
    node = next((state for node in reversed(machine.nodes) if (state := node.at(moment))), None)
    traits = {
        "is off": power and not power.on,
        f"has its agent {agent and agent.state}": agent,
        IS_CUT_OFF: link and link.cut,
        "has a shifted clock": clock and clock.offset,
        "has a full disk": disk and disk.full,
        f"is {node and node.status}": node,
        "is ineligible": node and not node.eligible,
        "is draining": node and node.draining,
    }
    return (trait for trait, holds in traits.items() if holds)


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
        actions = tuple(own._replace(facts=own.facts & other.facts) for own, other in pairs)
        then = pairs[-1][1].at + self.at - ours[-1].at
        delay = max(_DELAYS_SECONDS, key=lambda by: len(self.facts & run_facts.facts_at(then + by)))
        facts = self.facts & run_facts.facts_at(then + delay)
        since = pairs[-1][1].at
        for at in reversed([at for at in run_facts.turning_points if since <= at <= then + delay]):
            if not facts <= run_facts.facts_at(at - JUST_BEFORE_SECONDS):
                since = at
                break
        return Trigger(
            actions, self.at + delay, facts, min(self.stood_seconds, then + delay - since)
        )

    def last(self, count: int) -> "Trigger":
        """Keeps the last actions. Earlier ones count only by the situation that they left."""
        return replace(self, actions=self.actions[max(0, len(self.actions) - count) :])

    def without_servers(self) -> "Trigger":
        def rest(facts: Facts) -> Facts:
            return frozenset(fact for fact in facts if not fact.startswith(_OF_SERVERS))

        actions = (a._replace(facts=rest(a.facts)) for a in self.actions if not a.on_a_server)
        return replace(self, actions=tuple(actions), facts=rest(self.facts))

    def has_its_steps_in(self, scenario: Scenario) -> bool:
        """Whether the scenario could reach it at all. The closing repairs need not be written."""
        steps = list(walk(scenario.steps))
        coming = (step.keyword for step in steps)
        wanted = (action.keyword for action in self.actions if action.keyword not in _REPAIRS)
        return any(isinstance(step, Repeat) for step in steps) or all(k in coming for k in wanted)

    def is_reached_in(self, run_facts: RunFacts) -> bool:
        if not self.actions:
            spans = ((at, at + self.stood_seconds) for at in run_facts.turning_points)
            return any(all(self.facts <= run_facts.facts_at(at) for at in span) for span in spans)
        *earlier, last = self.actions
        coming = iter(run_facts.actions)
        return all(any(_is_like(wanted, each) for each in coming) for wanted in earlier) and any(
            _is_like(last, each) and self.facts <= run_facts.facts_at(each.at + self.at - last.at)
            for each in coming
        )


def _is_like(wanted: Action, action: Action) -> bool:
    alike = (action.keyword, action.on_a_server) == (wanted.keyword, wanted.on_a_server)
    return alike and wanted.facts <= action.facts


def trigger_of(history: History, finding: Violated, subject: Subject) -> Trigger:
    run_facts = RunFacts(history, subject)
    actions = (
        action
        for step, action in zip(run_facts.steps, run_facts.actions, strict=True)
        if action.at <= finding.at and subject.is_touched_by(step, history)
    )
    return Trigger(tuple(actions), finding.at, run_facts.facts_at(finding.at))
