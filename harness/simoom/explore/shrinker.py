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
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from enum import IntEnum
from functools import partial
from itertools import islice
from pathlib import Path

from simoom.checks.expect import EXPECT
from simoom.engine.result import RunOptions, RunResult
from simoom.engine.runner import run_scenario
from simoom.errors import BadInput
from simoom.explore import simpler_cluster, simpler_jobs, simpler_steps
from simoom.explore.failure import Kind, shows
from simoom.explore.references import names_in, without_loose_ends
from simoom.interrupts import raise_if_interrupted
from simoom.scenario.model import Scenario
from simoom.scenario.reader import read_scenario
from simoom.scenario.steps import Expect, Never, Submit
from simoom.scenario.walk import walk
from simoom.scenario.writer import write_scenario
from simoom.targets.names import capabilities_of
from simoom_faults.step import Role

Pass = Callable[[Scenario, RunResult], Iterator[Scenario]]

SHORT_ENOUGH_STEPS = 8
ATTEMPTS_ON_CONTAINERS = 3
_MOST_STUCK_STEPS_DROPPED = 2
_LEAST_RECORDS_ALLOWED = 2000


class _OutOfTime(Exception):
    pass


class _Control(IntEnum):
    """How a scenario does without the defects, from worst to best."""

    FAILS_ALIKE = 0
    DOES_NOT_PASS = 1
    PASSES = 2


def usual_attempts(target: str) -> int:
    return 1 if capabilities_of(target).repeatable else ATTEMPTS_ON_CONTAINERS


def scenario_of(result: RunResult) -> Scenario:
    assert result.scenario is not None
    return result.scenario


class Shrinker:
    """`best` is always a run that shows the failure, so it may be stopped at any time.

    Time does not run out before its runs have written `assured_records`. That much work is done
    alike on any machine, however slow.
    """

    def __init__(
        self,
        failing: RunResult,
        kind: Kind,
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
        self._kind = kind
        self._options = options
        self._attempts = attempts
        self._deadline = time.monotonic() + within_seconds
        self._assured_records = assured_records
        self._on_progress = on_progress
        self._tried = {repr(scenario_of(failing))}
        self._controls: dict[str, _Control] = {}

    def shrink(self) -> bool:
        """False if time ran out first."""
        try:
            while self._round() or self._last_resort():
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
        yield partial(simpler_steps.cut_short, self._kind)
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

    def _last_resort(self) -> bool:
        """Costly edits, and labels, which let a scenario replay wherever the work lands."""
        before, scenario = self.best, scenario_of(self.best)
        runs_are_cheap = capabilities_of(self._options.target).virtual_time
        long = runs_are_cheap and len(scenario.steps) > SHORT_ENOUGH_STEPS
        if long or scenario.cluster.clients == 1:
            self._apply(simpler_steps.machines_by_name)
        costly: tuple[Pass, ...] = (
            simpler_jobs.failing_unaided,
            simpler_steps.ending_in_a_sleep,
            partial(simpler_steps.time_alone, 2),
            partial(simpler_steps.time_alone, 3),
            simpler_jobs.failing_sooner,
            simpler_steps.fewer_by_a_pair,
        )
        for simplify in costly:
            if long and self.best is before:
                self._apply(simplify)
        return self.best is not before

    def _apply(self, simplify: Pass) -> None:
        tried = set(self._tried)
        try:
            self._exhaust(simplify, wary=False)
        except _OutOfTime:
            self._deadline = math.inf  # One more run saves what the pass has gained.
            self._confirm()
            raise
        if not self._confirm():
            self._draft, self._tried = self.best, tried
            self._exhaust(simplify, wary=True)

    def _exhaust(self, simplify: Pass, *, wary: bool) -> None:
        """After a success, go on from the same place: what failed just now would fail again."""
        failed = 0
        while True:
            before = self._draft
            for candidate in islice(simplify(scenario_of(before), before), failed, None):
                self._draft = self._still_failing(candidate) or before
                if wary and not self._confirm():
                    self._draft = before
                if self._draft is not before:
                    break
                failed += 1
            else:
                return

    def _confirm(self) -> bool:
        if self._draft is not self.best and self._holds_up(scenario_of(self._draft)):
            self.best = self._draft
            self._on_progress(self.best)
        return self._draft is self.best

    def _still_failing(self, candidate: Scenario) -> RunResult | None:
        for _ in range(1 + _MOST_STUCK_STEPS_DROPPED):
            fitted = simpler_jobs.fitted_to_the_clients(without_loose_ends(candidate))
            if fitted is None or not self._is_worth_a_run(fitted):
                return None
            candidate = fitted
            result = self._run_until_it_shows(candidate)
            stuck = _stuck_step(result)
            if result.history.end is None and self._draft.history.end is not None:
                return None
            tolerable = stuck is None or _stuck_step(self._draft) is not None
            if tolerable and shows(result.judgement, self._kind):
                return result
            if stuck is None:
                return None
            candidate = simpler_steps.spliced(candidate, stuck, stuck + 1)
        return None

    def _is_worth_a_run(self, candidate: Scenario) -> bool:
        if not candidate.steps or (text := repr(candidate)) in self._tried:
            return False
        self._tried.add(text)
        return self._kind.check != EXPECT or _unsubmitted(candidate) <= _unsubmitted(
            scenario_of(self.best)
        )

    def _run_until_it_shows(self, candidate: Scenario) -> RunResult:
        for _ in range(self._attempts):
            result = self._run(candidate, self._options.defects)
            if shows(result.judgement, self._kind):
                break
        return result

    def _holds_up(self, candidate: Scenario) -> bool:
        if not self._reads_back(candidate):
            return False
        if not self._options.defects:
            return True
        control = self._control(candidate)
        return control is _Control.PASSES or control >= self._control(scenario_of(self.best))

    def _control(self, scenario: Scenario) -> _Control:
        if (text := repr(scenario)) not in self._controls:
            judgement = self._run(scenario, defects=()).judgement
            if shows(judgement, self._kind):
                self._controls[text] = _Control.FAILS_ALIKE
            else:
                passes = judgement.verdict == "pass"
                self._controls[text] = _Control.PASSES if passes else _Control.DOES_NOT_PASS
        return self._controls[text]

    def _reads_back(self, candidate: Scenario) -> bool:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "candidate.chaos.yaml")
            path.write_text(write_scenario(candidate), encoding="utf-8")
            try:
                read = read_scenario(path, self._options.checks)
            except BadInput:
                return False
        return replace(read, name=candidate.name, path=candidate.path) == candidate

    def _run(self, candidate: Scenario, defects: tuple[str, ...]) -> RunResult:
        raise_if_interrupted()
        too_late = time.monotonic() + self._draft.wall_seconds > self._deadline
        if too_late and self._assured_records <= 0:
            raise _OutOfTime
        self.runs += 1
        # An edit can set off a storm of evals, and no such candidate is worth waiting for.
        most_records = _LEAST_RECORDS_ALLOWED + 2 * len(self.best.history.records)
        options = replace(self._options, defects=defects, most_records=most_records)
        result = run_scenario(candidate, options)
        self._assured_records -= len(result.history.records)
        return result


def _stuck_step(result: RunResult) -> int | None:
    taken = simpler_steps.steps_taken(result)
    ended = taken[-1].ended if taken else None
    return len(taken) - 1 if ended and ended.outcome == "inconclusive" else None


def _unsubmitted(scenario: Scenario) -> set[str]:
    """The jobs that a claim speaks of before any step has submitted them."""
    submitted: set[str] = set()
    missing: set[str] = set()
    for step in walk(scenario.steps):
        if isinstance(step, Submit):
            submitted.add(step.job)
        elif isinstance(step, Expect | Never):
            missing |= {name for role, name in names_in(step) if role is Role.JOB} - submitted
    return missing
