"""What a reschedule policy allows each alloc, counted from the history and not from its tracker.

Releases differ on what a replacement inherits from an alloc that was lost, moved or updated. So
there are two counts: the attempts that were surely spent, to tell that a replacement came too
soon, and those that may have been, to tell that one is overdue.
"""

from functools import partial
from math import inf
from typing import NamedTuple

from simoom.checks.facts.clocks import Clocks
from simoom.checks.facts.releases import server_is_before
from simoom.checks.wanted.drains import Drains
from simoom.checks.wanted.stopping import is_wanted
from simoom.checks.wanted.writes import Writes
from simoom.history.history import History
from simoom.history.objects import Alloc, Job
from simoom.history.policy import Reschedule
from simoom.history.records import AllocChanged
from simoom.history.spans import INSTANT

# By then any growing delay is past the longest duration.
_MOST_STEPS = 100


class Attempts(NamedTuple):
    step: int = 0  # How far the delay has grown.
    placed: tuple[AllocChanged, ...] = ()  # The latest, as many as the policy can count.

    def after(self, placement: AllocChanged, step: int, policy: Reschedule) -> "Attempts":
        return Attempts(step, (*self.placed, placement)[-max(policy.attempts, 2) :])


def delay_at(policy: Reschedule, step: int) -> float:
    if policy.delay_function == "constant":
        return policy.delay
    before, delay = 0.0, policy.delay
    for _ in range(min(step, _MOST_STEPS)):
        before, delay = delay, delay + (delay if policy.delay_function == "exponential" else before)
    return min(delay, policy.max_delay or inf)


def failed_at_earliest(alloc: Alloc, failure: AllocChanged) -> float:
    last_runs = {run.task: run for run in alloc.runs if run.start <= failure.at}.values()
    finishes = alloc.job is not None and alloc.job.is_batch
    ends = [
        run.end
        for run in last_runs
        if run.end <= failure.at
        and not (run.succeeded and (task := alloc.task(run.task)) and (task.hook or finishes))
    ]
    return min(ends, default=alloc.first.earliest)


class Reschedules:
    def __init__(self, history: History) -> None:
        self._history = history
        self.failures: dict[Alloc, AllocChanged] = {}  # For each reschedule, what it answers.
        self._sure: dict[Alloc, Attempts] = {}
        self._possible: dict[Alloc, Attempts] = {}
        for job in history.jobs:
            if not job.per_node:
                self._follow(job)

    def surely_spent(self, alloc: Alloc) -> Attempts:
        return self._sure.get(alloc, Attempts())

    def least_delay(self, alloc: Alloc, failure: AllocChanged, policy: Reschedule) -> float:
        return delay_at(policy, self._least_step(alloc, failure, policy))

    def due_by(self, alloc: Alloc, since: float, at: float, policy: Reschedule) -> float:
        """Returns when a replacement is due at the latest, for a failure in that time."""
        spent = self._possible.get(alloc, Attempts())
        delay = delay_at(policy, spent.step)
        clocks = self._history.view(Clocks)
        agent = [alloc.node] if "failed" in alloc.statuses else []  # It dates the failure.
        if not policy.unlimited:
            recent = sum(
                since <= clocks.latest((p.earliest, p.at), p.at + policy.interval, read_by=agent)
                for p in spent.placed
            )
            if recent >= policy.attempts or (spent.step and delay >= policy.interval):
                return inf
        return clocks.latest((since, at), at + delay, dated_by=agent)

    def is_within(self, seconds: float, placed: AllocChanged, failed_by: float, node: str) -> bool:
        """Whether a failure on that node surely seemed to come so soon after the placement."""
        dated, over = (placed.earliest, placed.at), placed.earliest + seconds
        return failed_by < self._history.view(Clocks).earliest(dated, over, read_by=[node])

    def _least_step(self, alloc: Alloc, failure: AllocChanged, policy: Reschedule) -> int:
        spent = self.surely_spent(alloc)
        is_within = partial(self.is_within, failed_by=failure.at, node=alloc.node)
        if policy.max_delay and not is_within(policy.max_delay + INSTANT, alloc.first):
            return 0  # A capped delay starts over once an alloc has outlived it.
        if policy.unlimited:
            return spent.step
        # Attempts from before the interval are forgotten.
        return min(spent.step, sum(is_within(policy.interval, placed) for placed in spent.placed))

    def _follow(self, job: Job) -> None:
        busy_until: dict[str, float] = {}  # For each name, of all its allocs but the last.
        for alloc in job.allocs:
            if alloc.turn > 1:
                older = _stood_until(alloc.slot[alloc.turn - 2])
                busy_until[alloc.name] = max(busy_until.get(alloc.name, 0), older)
            original = alloc.replaces
            group = original.policy() if original else None
            if original is None or group is None:
                continue
            policy, before = group.reschedule, self._possible.get(original, Attempts())
            self._possible[alloc] = before.after(alloc.first, before.step + 1, policy)
            failure = self._failure_behind(job, original, alloc)
            # With no link, it may just as well stand in for an older alloc of its name.
            if failure and (alloc.first.previous or busy_until.get(alloc.name, 0) < failure.index):
                self.failures[alloc] = failure
                step = self._least_step(original, failure, policy) + 1
                self._sure[alloc] = self.surely_spent(original).after(alloc.first, step, policy)

    def _failure_behind(self, job: Job, original: Alloc, alloc: Alloc) -> AllocChanged | None:
        """Returns the failure that the replacement answers, if it counts as a reschedule.

        It does not if the original was lost, moved, updated or collected, or failed while away.
        """
        if "failed" not in original.statuses:
            return self._stop_behind(job, original, alloc) if job.is_batch else None
        placed = alloc.first
        failure = original.first_called("failed")
        if failure is None or failure.index >= placed.index or failure.desired != "run":
            return None
        before, then = original.as_of(failure.index - 1), original.as_of(placed.index) or failure
        latest = job.as_of(placed.index)
        if (before and before.status == "unknown") or then.migrate or then.status != "failed":
            return None
        if latest is None or not latest.version == placed.version == failure.version:
            return None
        if original.removed and original.removed.earliest <= placed.at and not placed.previous:
            return None
        stopped = self._history.view(Writes).about(original.id, "stop-alloc", end=placed.at)
        return None if stopped else failure

    def _stop_behind(self, job: Job, original: Alloc, alloc: Alloc) -> AllocChanged | None:
        """Returns the `stop_alloc` of batch work that counts as a failure, from Nomad 1.11 on."""
        history, stop, placed = self._history, original.stopped, alloc.first
        asked = history.view(Writes).about(original.id, "stop-alloc", end=placed.at)
        if stop is None or not asked or server_is_before(history, 1, 11):
            return None
        is_plain = (
            all(write.accepted and write.terms.reschedule for write in asked)
            and asked[0].start <= stop.at
            and original.statuses.isdisjoint(("unknown", "lost"))
            and placed.previous == original.id
            and placed.version == original.first.version
            and not history.view(Drains).on(original.node_id, original.first.earliest, placed.at)
        )
        return stop if is_plain else None


def _stood_until(alloc: Alloc) -> float:
    over = alloc.when(lambda state: not is_wanted(state))
    return over.index if over else inf
