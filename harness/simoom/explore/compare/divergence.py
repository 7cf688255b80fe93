"""Where one job's story parts in two runs of a scenario, and whether that says anything.

Two runs may place work on different nodes, so that a fault hits one and misses the other. One may
be a little slower, so that a step finds an alloc still pending. What follows is then not
comparable. So the runs are compared before each step that touches the job, and only a first
difference that had come to rest in both counts.
"""

import math
from collections import Counter
from dataclasses import dataclass
from itertools import zip_longest
from typing import Literal

from simoom.explore.compare.outcome import AllocOutcome, Chain, by_name, chain_of
from simoom.explore.run_facts import IS_CUT_OFF, JUST_BEFORE_SECONDS, is_action, of_machine
from simoom.explore.subject import family_of
from simoom.history.history import History, Step
from simoom.history.objects import Alloc
from simoom_faults.network import Heal

# Longer than the jitter of any timer, and than Nomad takes to act on an eval.
AT_REST_SECONDS = 10.0
_LEADER, _FOLLOWER = ("the leader",), ("a follower",)
# What such a step does to a job does not depend on just where the job had got to.
_FROM_AFAR = (_LEADER, _FOLLOWER)
_SOON_SECONDS = 120.0  # Two records of one scenario end less far apart than this.


@dataclass(frozen=True)
class Divergence:
    at: float  # In the first run.
    ours: tuple[Chain, ...]  # Those that only the first run had then.
    theirs: tuple[Chain, ...]
    allocs: tuple[Alloc, ...]  # Of `ours`.


class JobStory:
    """One job's allocs through one run, whatever their names and nodes."""

    def __init__(self, history: History, job_id: str) -> None:
        self.history = history
        self.job_id = job_id
        self.jobs = [job for job in history.jobs if family_of(job) == job_id]
        self.allocs = [alloc for job in self.jobs for alloc in job.allocs]
        self._namesakes = list(by_name(self.allocs).values())

    def chains(self, moment: float) -> Counter[Chain]:
        return Counter(filter(None, (_plain(each, moment) for each in self._namesakes)))

    @property
    def outcome(self) -> Counter[Chain]:
        """How often a task had started before its alloc was stopped is a matter of speed."""

        def blurred(alloc: AllocOutcome) -> AllocOutcome:
            return alloc if alloc.state.startswith("run/") else alloc._replace(runs=0)

        return Counter(tuple(map(blurred, chain)) for chain in self.chains(math.inf).elements())

    def allocs_with(self, chains: Counter[Chain], moment: float) -> tuple[Alloc, ...]:
        alike = (each for each in self._namesakes if _plain(each, moment) in chains)
        return tuple(alloc for each in alike for alloc in each if alloc.at(moment))

    def is_at_rest(self, moment: float) -> bool:
        return self.chains(moment - AT_REST_SECONDS) == self.chains(moment)

    @property
    def has_ended_at_rest(self) -> bool:
        """Otherwise its outcome depends on when the record happened to end."""
        ids, soon = {job.id for job in self.jobs}, self.history.ends_at + _SOON_SECONDS
        evals = (each.last for each in self.history.evals.values() if each.last.job in ids)
        if any(each.status == "pending" and (each.wait_until or 0.0) < soon for each in evals):
            return False
        return not any(map(_is_yet_to_change, self.allocs))

    def surroundings(self, moment: float) -> Counter[str]:
        """The state of the machines that its work is on."""
        machines = (self.history.machine(alloc.node) for alloc in self._at_work(moment))
        return Counter(", ".join(of_machine(machine, moment)) for machine in machines)

    def steps_met(self) -> list[Step]:
        actions = (step for step in self.history.steps if is_action(step.started))
        return [step for step in actions if self.exposure(step)]

    def exposure(self, step: Step) -> tuple[str, ...]:
        """What a step met of the job. Empty if it did not touch it."""
        started, history = step.started, self.history
        options, moment = started.options, started.at - JUST_BEFORE_SECONDS
        node = options.get("node")
        if step.ended and step.ended.outcome == "skipped":
            target: tuple[str, ...] = ()
        elif "job" in options:
            target = ("the job",) * (options["job"] == self.job_id)
        elif node in history.servers.names:
            leader = history.servers.leader.at(moment)
            target = _FOLLOWER if leader and leader.leader != node else _LEADER
        elif started.keyword == Heal.keyword and node is None:
            cut = (each for each in self.surroundings(moment).elements() if IS_CUT_OFF in each)
            target = tuple(sorted(cut))
        elif node is None and "alloc" not in options:
            target = ("the cluster",)
        else:
            hit = [
                a for a in self._at_work(moment) if a.node == node or a.id == options.get("alloc")
            ]
            target = tuple(sorted(str(chain_of([alloc], moment)[0][1:4]) for alloc in hit))
        return target

    def _at_work(self, moment: float) -> list[Alloc]:
        return [
            alloc
            for alloc in self.allocs
            if (state := alloc.at(moment))
            and (state.desired == "run" or any(r.start <= moment < r.end for r in alloc.runs))
            and not alloc.is_gone_by(moment)
        ]


def _is_yet_to_change(alloc: Alloc) -> bool:
    if alloc.removed or alloc.last.status not in ("pending", "running"):
        return False
    tasks = (task for group in alloc.policies() for task in group.tasks if task.hook is None)
    will_end = any(task.script.on(alloc.node).runs_for is not None for task in tasks)
    return will_end or (alloc.last.desired, alloc.last.status) != ("run", "running")


def _plain(namesakes: list[Alloc], moment: float) -> Chain:
    """Without what comes in its own time: collection, and a late report of a lost alloc."""
    plain = []
    for alloc, outcome in zip(namesakes, chain_of(namesakes, moment), strict=False):
        lost = alloc.first_called("lost")
        state = "stop/lost" if lost and lost.at <= moment else outcome.state
        plain.append(outcome._replace(is_deleted=False, state=state))
    return tuple(plain)


def divergence(ours: JobStory, theirs: JobStory) -> Divergence | Literal["same", "incomparable"]:
    if ours.outcome == theirs.outcome:
        return "same"
    if not (ours.has_ended_at_rest and theirs.has_ended_at_rest):
        return "incomparable"
    for our_step, their_step in zip_longest(ours.steps_met(), theirs.steps_met()):
        if (
            our_step is None
            or their_step is None
            or our_step.started.keyword != their_step.started.keyword
        ):
            return "incomparable"
        met = ours.exposure(our_step)
        now, then = (step.started.at - JUST_BEFORE_SECONDS for step in (our_step, their_step))
        if ours.chains(now) != theirs.chains(then):
            if ours.is_at_rest(now) and theirs.is_at_rest(then):
                return _between(ours, now, theirs, then)
            if met not in _FROM_AFAR:
                return "incomparable"
        elif not _have_alike_surroundings(ours, our_step, theirs, their_step):
            return "incomparable"
        if met != theirs.exposure(their_step):
            return "incomparable"
    return _between(ours, math.inf, theirs, math.inf)


def _have_alike_surroundings(
    ours: JobStory, step: Step, theirs: JobStory, their_step: Step
) -> bool:
    """Before the step or after it, since on `sim` several steps may fall on one instant."""

    def moments(each: Step) -> tuple[float, float]:
        return each.started.at - JUST_BEFORE_SECONDS, (each.ended or each.started).at

    pairs = zip(moments(step), moments(their_step), strict=True)
    return any(ours.surroundings(now) == theirs.surroundings(then) for now, then in pairs)


def _between(ours: JobStory, now: float, theirs: JobStory, then: float) -> Divergence:
    only_ours = ours.chains(now) - theirs.chains(then)
    only_theirs = theirs.chains(then) - ours.chains(now)
    return Divergence(
        min(now, ours.history.ends_at),
        tuple(sorted(only_ours.elements())),
        tuple(sorted(only_theirs.elements())),
        ours.allocs_with(only_ours, now),
    )
