"""Making a failing scenario small enough to read.

Shrinking the seed would not do: a smaller seed is just another story. So the scenario itself is
edited, and an edit is kept if the same promise of the same check still breaks. Passes that cut
deep come first, since a shorter scenario also runs faster, and all repeat until none helps.

Steps depend on each other: `corrupt_state` needs the `stop_agent` before it. Rather than know
such rules, the shrinker lets a candidate run, and if a step gets stuck, drops that one too.

A failure can slip into another on the way, such as an `expect` that fails merely because nothing
was submitted. So if defects caused it, the scenario must also go on passing without them. Slips
are rare: that is tested once after each pass, which is redone edit by edit if it slipped.
"""

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from enum import IntEnum
from functools import partial
from itertools import islice

from simoom.engine.result import RunOptions, RunResult
from simoom.engine.runner import run_scenario
from simoom.explore import simpler_cluster, simpler_jobs, simpler_steps
from simoom.explore.candidates import (
    SHORT_ENOUGH_STEPS,
    Pass,
    made_valid,
    most_records_after,
    reads_back,
    size_of,
)
from simoom.explore.failure import Symptom, scenario_of, shows
from simoom.explore.first_cut import subject_alone
from simoom.explore.subject import subject_of
from simoom.interrupts import raise_if_interrupted
from simoom.scenario.model import Scenario
from simoom.targets.names import capabilities_of

ATTEMPTS_ON_CONTAINERS = 3
_MOST_STUCK_STEPS_DROPPED = 2


class _OutOfTime(Exception):
    pass


class _Control(IntEnum):
    """How a scenario does without the defects, from worst to best."""

    FAILS_ALIKE = 0
    DOES_NOT_PASS = 1
    PASSES = 2


def usual_attempts(target: str) -> int:
    return 1 if capabilities_of(target).repeatable else ATTEMPTS_ON_CONTAINERS


class Shrinker:
    """`best` is always a run that shows the failure, so it may be stopped at any time.

    Time does not run out before its runs have written `assured_records`. That much work is done
    alike on any machine, however slow.
    """

    def __init__(
        self,
        failing: RunResult,
        symptom: Symptom,
        options: RunOptions,
        *,
        attempts: int,
        within_seconds: float = math.inf,
        assured_records: int = 0,
        on_progress: Callable[[RunResult], None] = lambda best: None,
    ) -> None:
        self.best = failing
        self.runs = 0
        self._draft = failing  # It shows the failure too, but may have slipped.
        self._symptom = symptom
        self._options = options
        self._attempts = attempts
        self._deadline = time.monotonic() + within_seconds
        self._assured_records = assured_records
        self._on_progress = on_progress
        self._tried = {repr(scenario_of(failing))}
        # Beside a run on containers it costs nothing, and an interrupt then loses nothing.
        self._confirms_at_once = capabilities_of(options.target).containers and not options.defects
        self._controls: dict[str, _Control] = {}

    def shrink(self) -> bool:
        """Returns False if time ran out first."""
        try:
            while self._round() or self._costly_round():
                pass
        except _OutOfTime:
            return False
        return True

    def _round(self) -> bool:
        before = self.best
        for simplify in self._passes():
            self._apply(simplify)
        return self.best is not before

    def _passes(self) -> Iterator[Pass]:
        yield partial(simpler_steps.cut_short, self._symptom)
        yield self._first_cut
        yield simpler_jobs.fewer_jobs
        yield simpler_cluster.fewer_servers
        yield simpler_cluster.plainer_clients
        yield simpler_steps.brief_sleeps
        yield simpler_jobs.smaller_jobs
        yield simpler_jobs.bare_jobs
        yield simpler_steps.fewer_kinds
        size = len(scenario_of(self.best).steps)
        while size > 1:
            size = max(1, min(size, len(scenario_of(self.best).steps)) // 2)
            yield partial(simpler_steps.fewer_by, size)
        yield simpler_steps.unnested
        yield simpler_cluster.fewer_clients
        yield simpler_steps.servers_by_role
        yield simpler_steps.joined_pauses
        yield simpler_steps.joined_faults
        yield simpler_cluster.plainer_cluster
        yield simpler_jobs.plainer_jobs
        yield simpler_steps.plainer_options
        yield simpler_steps.without_skipping

    def _first_cut(self, scenario: Scenario, result: RunResult) -> Iterator[Scenario]:
        violation = self._symptom.violation_in(result)
        if violation and len(scenario.jobs) > 1:
            subject = subject_of(result.history, violation.finding)
            cut = subject_alone(scenario, result, violation.finding, subject)
            if size_of(cut) < size_of(scenario):
                yield cut

    def _costly_round(self) -> bool:
        """Tries the edits that take many runs, and names for labels, which replay less surely."""
        before, scenario = self.best, scenario_of(self.best)
        runs_are_cheap = capabilities_of(self._options.target).virtual_time
        long = runs_are_cheap and len(scenario.steps) > SHORT_ENOUGH_STEPS
        if long or scenario.cluster.clients == 1:
            self._apply(simpler_steps.machines_by_name)
        costly: tuple[Pass, ...] = (
            simpler_jobs.failing_by_script,
            simpler_steps.ending_in_a_sleep,
            partial(simpler_steps.steps_as_a_sleep, 2),
            partial(simpler_steps.steps_as_a_sleep, 3),
            simpler_jobs.fewer_attempts,
            simpler_steps.fewer_by_a_pair,
        )
        for simplify in costly:
            if long and self.best is before:
                self._apply(simplify)
        return self.best is not before

    def _apply(self, simplify: Pass) -> None:
        tried = set(self._tried)
        try:
            self._exhaust(simplify, confirm_each=self._confirms_at_once)
        except _OutOfTime:
            self._deadline = math.inf  # One more run saves what the pass has gained.
            self._confirm()
            raise
        if not self._confirm():
            self._draft, self._tried = self.best, tried
            self._exhaust(simplify, confirm_each=True)

    def _exhaust(self, simplify: Pass, *, confirm_each: bool) -> None:
        """After a success, go on from the same place: what failed just now would fail again."""
        failed = 0
        while True:
            before = self._draft
            for candidate in islice(simplify(scenario_of(before), before), failed, None):
                self._draft = self._still_failing(candidate) or before
                if confirm_each and not self._confirm():
                    self._draft = before
                if self._draft is not before:
                    break
                failed += 1
            else:
                return

    def _confirm(self) -> bool:
        if self._draft is not self.best and self._is_acceptable(scenario_of(self._draft)):
            self.best = self._draft
            self._on_progress(self.best)
        return self._draft is self.best

    def _still_failing(self, candidate: Scenario) -> RunResult | None:
        for _ in range(1 + _MOST_STUCK_STEPS_DROPPED):
            fitted = made_valid(candidate, scenario_of(self.best), self._symptom)
            if fitted is None or not self._is_new(fitted):
                return None
            candidate = fitted
            result = self._run_until_it_shows(candidate)
            stuck = simpler_steps.stuck_step(result)
            if result.history.end is None and self._draft.history.end is not None:
                return None
            tolerable = stuck is None or simpler_steps.stuck_step(self._draft) is not None
            if tolerable and self._symptom.violation_in(result):
                return result
            if stuck is None:
                return None
            candidate = simpler_steps.with_steps_replaced(candidate, stuck, stuck + 1)
        return None

    def _is_new(self, candidate: Scenario) -> bool:
        is_new = (text := repr(candidate)) not in self._tried
        self._tried.add(text)
        return is_new

    def _run_until_it_shows(self, candidate: Scenario) -> RunResult:
        for _ in range(self._attempts):
            result = self._run(candidate, self._options.defects)
            if self._symptom.violation_in(result):
                break
        return result

    def _is_acceptable(self, candidate: Scenario) -> bool:
        if not reads_back(candidate, self._options.checks):
            return False
        if not self._options.defects:
            return True
        control = self._control(candidate)
        return control is _Control.PASSES or control >= self._control(scenario_of(self.best))

    def _control(self, scenario: Scenario) -> _Control:
        if (text := repr(scenario)) not in self._controls:
            judgement = self._run(scenario, defects=()).judgement
            if shows(judgement, self._symptom.kind):
                self._controls[text] = _Control.FAILS_ALIKE
            else:
                passes = judgement.verdict == "pass"
                self._controls[text] = _Control.PASSES if passes else _Control.DOES_NOT_PASS
        return self._controls[text]

    def _run(self, candidate: Scenario, defects: tuple[str, ...]) -> RunResult:
        raise_if_interrupted()
        too_late = time.monotonic() + self._draft.wall_seconds > self._deadline
        if too_late and self._assured_records <= 0:
            raise _OutOfTime
        self.runs += 1
        most_records = most_records_after(self.best)
        options = replace(self._options, defects=defects, most_records=most_records)
        result = run_scenario(candidate, options)
        self._assured_records -= len(result.history.records)
        return result
