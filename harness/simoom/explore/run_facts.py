"""A history as a series of situations, which mean the same on any target and in any run.

A situation is a set of facts about jobs, allocs and machines, with no alloc IDs, machine names or
times in them.
"""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cache, cached_property
from typing import NamedTuple

from simoom.explore.subject import Subject, family_of
from simoom.history.history import History
from simoom.history.machines import Machine
from simoom.history.objects import Alloc, Job
from simoom.history.records import StepEnded, StepStarted
from simoom.scenario.steps import Expect, Never, Repeat, Settle, Sleep, Together, Wait

Facts = frozenset[str]

_CONTROL_KEYWORDS = {
    step.keyword for step in (Sleep, Settle, Together, Repeat, Wait, Expect, Never)
}
_WITHOUT_EFFECT = (StepStarted, StepEnded)
REPAIRS = ("heal", "free_disk", "power_on", "resume", "start_agent")
IS_CUT_OFF = "is cut off"
_AT_ONCE_SECONDS = 3.0
_PAUSE_SECONDS = 1.5
_AFTER_A_PAUSE = "it comes after a pause"
_ON_MACHINE = "whose machine"
_OF_A_JOBS_ALLOC = re.compile(r"\S+: (any|\w+/\w+) ")
_INCIDENTAL = re.compile(
    r": stop/|is outdated|has restarted|deployment|: any that has no|a client that (?!is ready)"
    r"|^(it hits )?an alloc that (has no|has a replacement)|alloc .* #[1-9]|: .* #[1-9]"
)
_ANY_ALLOC = "an alloc"
_OF_SERVERS = "among the servers,"
_AGENT_IS_UP = "has its agent up"
JUST_BEFORE_SECONDS = 1e-7  # Less than a history can tell apart.


class Action(NamedTuple):
    """A fault or a write, the harness's closing ones too."""

    keyword: str
    at: float
    ended_at: float
    on_a_server: bool
    facts: Facts  # The situation that it met.
    suspicion: int = 0  # How much speaks for it as a cause of the violation.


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
        steps = [step for step in history.steps if is_action(step.started)]
        steps = [s for s in steps if subject is None or subject.is_touched_by(s.started, history)]
        self.steps = [step.started for step in steps]
        self._ends = [step.ended.at if step.ended else step.started.at for step in steps]
        self.actions = [self._action(position) for position in range(len(steps))]

    @cached_property
    def turning_points(self) -> list[float]:
        """The times at which the situation may have changed."""
        records = self._history.records
        return sorted({each.at for each in records if not isinstance(each, _WITHOUT_EFFECT)})

    def _action(self, position: int) -> Action:
        step = self.steps[position]
        history, moment = self._history, step.at - JUST_BEFORE_SECONDS
        node, facts = step.options.get("node"), set(self.facts_at(moment))
        if isinstance(node, str):
            facts.update(
                f"its machine {fact}" for fact in of_machine(history.machine(node), moment)
            )
            if (leader := history.servers.leader.at(moment)) and leader.leader == node:
                facts.add("its machine leads")
            earlier = [
                s for s in self.steps if s.step < step.step and s.options.get("node") == node
            ]
            if earlier and earlier[-1].at > moment - _AT_ONCE_SECONDS and step.keyword in REPAIRS:
                facts.add(f"it undoes {earlier[-1].keyword} at once")  # Too soon to show above.
        for alloc in self._allocs if self._is_about_jobs else ():
            if alloc.node == node or alloc.id == step.options.get("alloc"):
                facts.update(f"it hits {fact}" for fact in self._of_alloc(alloc, moment))
        if position and step.at - self._ends[position - 1] >= _PAUSE_SECONDS:
            facts.add(_AFTER_A_PAUSE)
        on_a_server = node in history.servers.names
        return Action(step.keyword, step.at, self._ends[position], on_a_server, frozenset(facts))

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
        facts += [f"{_ON_MACHINE} {fact}" for fact in surroundings]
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


def without_servers(facts: Facts) -> Facts:
    return frozenset(fact for fact in facts if not fact.startswith(_OF_SERVERS))


def of_work(facts: Facts) -> Facts:
    """Returns the facts about the allocs of a job, and not those about machines."""
    return frozenset(
        each for each in facts if _OF_A_JOBS_ALLOC.match(each) and _ON_MACHINE not in each
    )


def barest(facts: Facts) -> Facts:
    """Drops the facts that earlier steps have mostly left behind, such as a stopped alloc."""
    return frozenset(fact for fact in facts if not _INCIDENTAL.search(fact))


def without_pauses(facts: Facts) -> Facts:
    return facts - {_AFTER_A_PAUSE}
