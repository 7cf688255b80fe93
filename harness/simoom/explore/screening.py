"""Choosing, on `sim`, the few candidates that are worth a run on containers.

A run there takes a minute, so one edit at a time would take an hour. Instead the failing scenario
is minimised on `sim` several times over, each time keeping less of the trigger. That gives a
ladder of candidates, from the cautious to the bold, which are then run side by side.

Where `sim` cannot run the scenario, or never reaches the trigger, the first cuts and single edits
are offered as they are.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, islice

from simoom.checks.expect import EXPECT
from simoom.checks.findings import Violated
from simoom.checks.registry import CHECKS
from simoom.engine.result import RunOptions, RunResult
from simoom.engine.runner import run_scenario
from simoom.explore import simpler_cluster, simpler_jobs, simpler_steps
from simoom.explore.candidates import SHORT_ENOUGH_STEPS, Pass, mended, reads_back, size_of
from simoom.explore.failure import Symptom, scenario_of, shows
from simoom.explore.first_cut import subject_alone, up_to_the_violation
from simoom.explore.shrinker import Shrinker
from simoom.explore.subject import subjects_of
from simoom.explore.trigger import Course, Trigger, trigger_of
from simoom.interrupts import raise_if_interrupted
from simoom.scenario.model import Scenario
from simoom.scenario.steps import Sleep

# Work lands on other nodes with another seed, which shows up a candidate that relies on luck.
_SEEDS = 2
_ACTIONS_KEPT = (4, 2, 1, 0)
_MOST_RUNS = 600
_MOST_SINGLE_EDITS = 12
_LEAST_RECORDS_ALLOWED = 2000
_SHORT_SLEEPS_SECONDS = (2.0, 6.0, 14.0, 30.0)
_SLOWER_ON_CONTAINERS = 1.5


def ladder(failing: RunResult, symptom: Symptom, options: RunOptions) -> list[Scenario]:
    """Smaller scenarios that may show the bug too, in the order in which to try them."""
    scenario, violation = scenario_of(failing), symptom.violation_in(failing)
    assert violation is not None
    screen = _Screen(failing, violation.finding, symptom, options)
    descents = [rungs for each in screen.descents() if (rungs := _distinct(each, scenario))]
    likeliest = [_longest_short_one(rungs) for rungs in descents]
    boldest = [rungs[-1] for rungs in descents]
    safest = [rungs[0] for rungs in descents]
    others = sorted(chain(*descents), key=size_of)
    single = islice(screen.single_edits(), _MOST_SINGLE_EDITS)
    candidates = chain(likeliest, boldest[:1], safest, others, screen.cuts, single)
    return [each for each in _distinct(candidates, scenario) if reads_back(each, options.checks)]


def _longest_short_one(rungs: Sequence[Scenario]) -> Scenario:
    return next((each for each in rungs if len(each.steps) <= SHORT_ENOUGH_STEPS), rungs[-1])


def _distinct(candidates: Iterable[Scenario], failing: Scenario) -> list[Scenario]:
    """The first of any that differ only in their sleeps, which are not worth a run each."""

    def outline(scenario: Scenario) -> str:
        steps = tuple(Sleep(0.0) if isinstance(step, Sleep) else step for step in scenario.steps)
        return repr(replace(scenario, steps=steps))

    found = {outline(failing): failing}
    for candidate in candidates:
        if size_of(candidate) < size_of(failing):
            found.setdefault(outline(candidate), candidate)
    return list(found.values())[1:]


class _Screen:
    def __init__(
        self, failing: RunResult, finding: Violated, symptom: Symptom, options: RunOptions
    ) -> None:
        self._failing = failing
        self._finding = finding
        self._symptom = symptom
        self._options = replace(options, target="sim", out=None, keep=False)
        self._scenario = scenario_of(failing)
        self._runs: dict[tuple[str, int], tuple[RunResult, Course]] = {}
        self._situation: Trigger | None = None  # The least trigger that `sim` has reached.
        self._fails_unaided = False
        self.cuts: list[Scenario] = []

    def descents(self) -> Iterator[list[Scenario]]:
        """Each from the most cautious candidate to the boldest. The likeliest descent first."""
        if self._options.defects and (alike := self._shrunk_on_sim()):
            yield [alike]
        failing, finding, scenario = self._failing, self._finding, self._scenario
        shortened = up_to_the_violation(scenario, failing, finding)
        for subject in subjects_of(failing.history, finding):
            cuts = (subject_alone(scenario, failing, finding, subject), shortened)
            starts = [each for cut in cuts if (each := mended(cut, scenario, self._symptom))]
            self.cuts += starts
            whole = trigger_of(failing.history, finding, subject)
            triggers = dict.fromkeys([whole.without_servers(), whole][not subject.jobs :])
            for trigger in triggers:
                yield from islice(filter(None, (self._descent(s, trigger) for s in starts)), 1)

    def single_edits(self) -> Iterator[Scenario]:
        """Those after which the situation of the violation still comes about."""
        scenario = self._scenario
        passes: list[Pass] = [
            simpler_jobs.half_the_jobs,
            simpler_cluster.fewer_servers,
            *_fewer_steps(scenario),
            simpler_jobs.fewer_jobs,
            simpler_jobs.smaller_jobs,
            simpler_steps.unnested,
        ]
        for simplify in passes:
            for edited in simplify(scenario, self._failing):
                candidate = mended(
                    simpler_steps.with_sleeps_joined(edited), scenario, self._symptom
                )
                if candidate and (not self._situation or self._reaches(self._situation, candidate)):
                    yield candidate

    def _shrunk_on_sim(self) -> Scenario | None:
        """The reference system has the same defects on `sim`, so the bug itself may show there."""
        failing = run_scenario(self._scenario, self._options)
        if self._symptom.violation_in(failing) is None:
            return None
        shrinker = Shrinker(failing, self._symptom, self._options, attempts=1)
        shrinker.shrink()
        return scenario_of(shrinker.best)

    def _narrowed(self, trigger: Trigger, scenario: Scenario) -> Trigger | None:
        narrowed: Trigger | None = trigger
        for offset in range(_SEEDS):
            narrowed = narrowed and narrowed.narrowed_to(self._run(scenario, offset)[1])
        return narrowed

    def _descent(self, scenario: Scenario, whole: Trigger) -> list[Scenario]:
        """Empty if `sim` does not reach the trigger with that scenario."""
        if (trigger := self._narrowed(whole, scenario)) is None:
            return []
        self._fails_unaided = shows(self._run(scenario)[0].judgement, self._symptom.kind)
        if not self._reaches(trigger, scenario):
            return []
        self._situation = self._situation or trigger.last(0)
        rungs = [self._least(scenario, trigger, _keeping_time)]
        for count in _ACTIONS_KEPT:
            scenario = self._least(rungs[-1], trigger.last(count), _fewer_steps)
            rungs.append(self._with_short_sleeps(scenario, trigger.last(count)))
        return [*rungs, self._least(rungs[-1], trigger.last(0), _plainer)]

    def _least(
        self, scenario: Scenario, trigger: Trigger, passes: Callable[[Scenario], Sequence[Pass]]
    ) -> Scenario:
        """One server if that will do, and then each pass once."""
        on_servers = any(action.on_a_server for action in trigger.actions)
        first: list[Pass] = [] if on_servers else [simpler_cluster.fewer_servers]
        for simplify in (*first, *passes(scenario)):
            failed = 0
            while (smaller := self._next(scenario, trigger, simplify, failed)) is not None:
                failed, scenario = smaller
        return scenario

    def _next(
        self, scenario: Scenario, trigger: Trigger, simplify: Pass, failed: int
    ) -> tuple[int, Scenario] | None:
        """The first edit that reaches the trigger, past those that have just failed to."""
        edits = simplify(scenario, self._run(scenario)[0])
        for position, edited in islice(enumerate(edits), failed, None):
            candidate = mended(simpler_steps.with_sleeps_joined(edited), scenario, self._symptom)
            is_smaller = candidate is not None and size_of(candidate) < size_of(scenario)
            if candidate and is_smaller and self._reaches(trigger, candidate):
                return position, candidate
        return None

    def _with_short_sleeps(self, scenario: Scenario, trigger: Trigger) -> Scenario:
        """Each a good deal longer than `sim` needs."""
        for index, step in enumerate(scenario.steps):
            for seconds in _SHORT_SLEEPS_SECONDS if isinstance(step, Sleep) else ():
                safe = Sleep(seconds * _SLOWER_ON_CONTAINERS)
                if isinstance(step, Sleep) and safe.duration < step.duration:
                    both = [
                        simpler_steps.spliced(scenario, index, index + 1, sleep)
                        for sleep in (Sleep(seconds), safe)
                    ]
                    if all(self._reaches(trigger, each) for each in both):
                        scenario = both[1]
                        break
        return scenario

    def _reaches(self, trigger: Trigger, candidate: Scenario) -> bool:
        for offset in range(_SEEDS):
            if len(self._runs) >= _MOST_RUNS and (repr(candidate), offset) not in self._runs:
                return False
            result, course = self._run(candidate, offset)
            # Failing without the bug, as an `expect` may, is another failure.
            has_slipped = shows(result.judgement, self._symptom.kind) and not self._fails_unaided
            is_stuck = simpler_steps.stuck_step(result) is not None
            if has_slipped or is_stuck or not trigger.is_reached_in(course):
                return False
        return True

    def _run(self, scenario: Scenario, seed_offset: int = 0) -> tuple[RunResult, Course]:
        if (key := (repr(scenario), seed_offset)) not in self._runs:
            raise_if_interrupted()
            options = replace(
                self._options,
                seed=self._options.seed ^ seed_offset,
                defects=(),
                most_records=_LEAST_RECORDS_ALLOWED + 2 * len(self._failing.history.records),
            )
            result = run_scenario(_for_sim(scenario, {self._symptom.kind.check, EXPECT}), options)
            self._runs[key] = result, Course(result.history)
        return self._runs[key]


def _for_sim(scenario: Scenario, checks: Collection[str]) -> Scenario:
    """Without the agents' settings, which `sim` refuses, and the checks that only cost time."""
    skipped = dict.fromkeys((name for name in CHECKS if name not in checks), "screening")
    return replace(scenario, client_config="", skip_checks={**skipped, **scenario.skip_checks})


def _keeping_time(_: Scenario) -> list[Pass]:
    return [
        simpler_steps.unnested,
        simpler_steps.fewer_but_sleeps,
        simpler_steps.fewer_labels,
        simpler_steps.without_skipping,
    ]


def _fewer_steps(scenario: Scenario) -> list[Pass]:
    sizes = [size for size in (16, 8, 4, 2) if 2 * size <= len(scenario.steps)]
    return [
        *(partial(simpler_steps.fewer_by, size) for size in (*sizes, 1)),
        simpler_steps.servers_by_role,
        simpler_steps.fewer_labels,
        simpler_steps.joined_faults,
        simpler_steps.fewer_remedied_faults,
    ]


def _plainer(scenario: Scenario) -> list[Pass]:
    return [
        simpler_steps.waits_by_job,
        simpler_jobs.smaller_jobs,
        simpler_jobs.bare_jobs,
        simpler_cluster.plainer_clients,
        simpler_cluster.fewer_clients,
        *_fewer_steps(scenario),
    ]
