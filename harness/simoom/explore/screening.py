"""Choosing, on `sim`, the few candidates that are worth a run on containers.

A run there takes a minute, so one edit at a time would take an hour. Instead the failing scenario
is minimised on `sim` several times over, each time keeping less of the trigger. That gives a
ladder of candidates, from the cautious to the bold, which are then run side by side.

Where `sim` cannot run the scenario, or never reaches the trigger, the first cuts and single edits
are offered as they are.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from enum import IntEnum
from functools import cached_property, partial
from itertools import chain, islice, zip_longest

from simoom.checks.findings import SAME_AS_SIM
from simoom.engine.result import RunOptions, RunResult
from simoom.engine.runner import run_scenario
from simoom.explore import simpler_cluster, simpler_jobs, simpler_steps
from simoom.explore.candidates import (
    SHORT_ENOUGH_STEPS,
    Pass,
    made_valid,
    most_records_after,
    outline_of,
    reads_back,
    size_of,
)
from simoom.explore.failure import Symptom, scenario_of, shows
from simoom.explore.first_cut import subject_alone, up_to_the_violation
from simoom.explore.on_sim import for_sim
from simoom.explore.run_facts import Facts, RunFacts, barest, without_pauses
from simoom.explore.shrinker import Shrinker
from simoom.explore.subject import Subject, lacked_room, subjects_of, with_rivals
from simoom.explore.trigger import Trigger, trigger_of
from simoom.interrupts import raise_if_interrupted
from simoom.scenario.model import Scenario
from simoom.scenario.steps import Sleep

# Work lands on other nodes with another seed, which shows up a candidate that relies on luck.
_SEEDS = 2
# For each rung, how many of the trigger's actions it keeps, and which more facts it gives up.
_RUNGS: tuple[tuple[int, Callable[[Facts], Facts]], ...] = (
    (5, frozenset),
    (3, barest),
    (2, without_pauses),
    (1, frozenset),
)
_ACTIONS_KEPT_WHEN_PLAIN = 2  # That candidate is also tried with simpler jobs and fewer clients.
_MOST_RUNS = 300
_MOST_SINGLE_EDITS = 12
_SHORT_SLEEPS_SECONDS = (2.0, 6.0, 14.0, 30.0)
_SLOWER_ON_CONTAINERS = 1.5
_HASTY_SECONDS = 1.0  # Enough for a task to start on `sim`, but not in a container.


class Approach(IntEnum):
    """Each gives a ladder of its own. The likeliest and cheapest comes first."""

    WITHOUT_SERVER_FAULTS = 0
    WITH_SERVER_FAULTS = 1
    SINGLE_EDITS = 2


def ladder(
    failing: RunResult, symptom: Symptom, options: RunOptions, approach: Approach
) -> list[Scenario]:
    """Smaller scenarios that may show the bug too, in the order in which to try them."""
    scenario = scenario_of(failing)
    screen = _Screen(failing, symptom, options, approach)
    candidates: Iterable[Scenario]
    if approach is Approach.SINGLE_EDITS:
        candidates = chain(screen.cuts(), islice(screen.single_edits(), _MOST_SINGLE_EDITS))
    else:
        descents = [rungs for each in screen.descents() if (rungs := _distinct(each, scenario))]
        candidates = filter(None, chain(*zip_longest(*map(_in_order_of_trial, descents))))
    valid = [each for each in _distinct(candidates, scenario) if reads_back(each, options.checks)]
    if options.defects and _passes_without_defects(scenario, options):
        return [each for each in valid if _passes_without_defects(each, options)]
    return valid


def _passes_without_defects(scenario: Scenario, options: RunOptions) -> bool:
    sound = replace(options, target="sim", defects=(), out=None, keep=False)
    return run_scenario(scenario, sound).judgement.verdict == "pass"


def _in_order_of_trial(rungs: Sequence[Scenario]) -> list[Scenario]:
    """First the longest that is short enough, and then in turn a safer one and a bolder one."""
    short = (n for n, each in enumerate(rungs) if len(each.steps) <= SHORT_ENOUGH_STEPS)
    first = next(short, len(rungs) - 1)
    turns = sorted(range(len(rungs)), key=lambda n: (abs(n - first), n))
    return [rungs[n] for n in turns]


def _distinct(candidates: Iterable[Scenario], failing: Scenario) -> list[Scenario]:
    found = {outline_of(failing): failing}
    for candidate in candidates:
        if size_of(candidate) < size_of(failing):
            found.setdefault(outline_of(candidate), candidate)
    return list(found.values())[1:]


class _Screen:
    def __init__(
        self, failing: RunResult, symptom: Symptom, options: RunOptions, approach: Approach
    ) -> None:
        violation = symptom.violation_in(failing)
        assert violation is not None
        self._failing = failing
        self._scenario = scenario_of(failing)
        self._finding = violation.finding
        self._symptom = symptom
        self._approach = approach
        self._options = replace(options, target="sim", out=None, keep=False)
        self._runs: dict[tuple[str, int], tuple[RunResult, RunFacts]] = {}
        self._fails_without_the_bug = False
        began = (step.started for step in failing.history.steps)
        came_in_closing = any(step.closing and step.at <= self._finding.at for step in began)
        # Without it a candidate keeps a last sleep, in which it fails, and can then end at once.
        is_an_outcome = symptom.kind.check == SAME_AS_SIM
        self._needs_closing = came_in_closing or is_an_outcome or approach is Approach.SINGLE_EDITS

    @cached_property
    def _subjects(self) -> list[Subject]:
        """All the jobs count if it was they that left the failing one no room."""
        history, finding = self._failing.history, self._finding
        subjects = subjects_of(history, finding)
        subject = subjects[0]
        if subject.is_a_job and lacked_room(history, subject.jobs, finding.at):
            alone = self._valid(subject_alone(self._scenario, self._failing, finding, subject))
            if alone and not lacked_room(self._run(alone)[0].history, subject.jobs):
                return [with_rivals(history, subject)]
        return subjects

    def cuts(self) -> list[Scenario]:
        """Returns a first cut for each subject, and then one that keeps all the jobs."""
        where = (self._scenario, self._failing, self._finding)
        cuts = [subject_alone(*where, subject) for subject in self._subjects]
        return [self._valid(cut) or self._scenario for cut in (*cuts, up_to_the_violation(*where))]

    def descents(self) -> Iterator[list[Scenario]]:
        """Yields lists of candidates, each from the most cautious to the boldest."""
        with_servers = self._approach is Approach.WITH_SERVER_FAULTS
        if self._options.defects and not with_servers and (alike := self._shrunk_on_sim()):
            yield [alike]
        *cuts, all_jobs = self.cuts()
        for subject, cut in zip(self._subjects, cuts, strict=True):
            whole = trigger_of(self._failing.history, self._finding, subject)
            if with_servers and whole == whole.without_servers():
                continue
            trigger = whole if with_servers else whole.without_servers()
            yield self._descent(cut, trigger) or self._descent(all_jobs, trigger) or [cut]

    def single_edits(self) -> Iterator[Scenario]:
        """Yields single edits. If `sim` reaches the violation's situation, they must keep it."""
        scenario = self._scenario
        whole = trigger_of(self._failing.history, self._finding, self._subjects[0])
        trigger = self._narrowed(whole.without_servers(), scenario)
        passes: list[Pass] = [
            simpler_jobs.half_the_jobs,
            simpler_cluster.fewer_servers,
            *_fewer_steps(scenario),
            simpler_jobs.fewer_jobs,
            simpler_jobs.smaller_jobs,
            simpler_steps.unnested,
        ]
        for edited in chain.from_iterable(each(scenario, self._failing) for each in passes):
            candidate = self._valid(edited)
            if candidate and (trigger is None or self._reaches(trigger.most_suspect(0), candidate)):
                yield candidate

    def _valid(self, edited: Scenario) -> Scenario | None:
        candidate = made_valid(edited, self._scenario, self._symptom)
        return candidate and simpler_steps.with_sleeps_joined(candidate)

    def _shrunk_on_sim(self) -> Scenario | None:
        """The reference system has the same defects on `sim`, so the bug itself may show there."""
        failing = run_scenario(self._scenario, self._options)
        if self._symptom.violation_in(failing) is None:
            return None
        shrinker = Shrinker(failing, self._symptom, self._options, attempts=1)
        shrinker.shrink()
        return scenario_of(shrinker.best)

    def _narrowed(self, whole: Trigger, scenario: Scenario) -> Trigger | None:
        """What `sim` reaches of it with that scenario, under every seed."""
        trigger: Trigger | None = whole
        for offset in range(_SEEDS):
            trigger = trigger and trigger.narrowed_to(self._run(scenario, offset)[1])
        self._fails_without_the_bug = shows(self._run(scenario)[0].judgement, self._symptom.kind)
        return trigger if trigger and self._reaches(trigger, scenario) else None

    def _descent(self, scenario: Scenario, whole: Trigger) -> list[Scenario]:
        """Returns ever smaller candidates, or none if `sim` does not reach the trigger."""
        if self._approach is Approach.WITHOUT_SERVER_FAULTS and scenario.cluster.servers > 1:
            alone = self._valid(simpler_cluster.without_server_faults(scenario, self._failing))
            if alone and (rungs := self._descent(alone, whole)):
                return rungs
        if (trigger := self._narrowed(whole, scenario)) is None:
            return []
        rungs = [plain := self._least(scenario, trigger, _keeping_time)]
        for count, fewer_facts in _RUNGS:
            trigger = trigger.most_suspect(count).with_facts(fewer_facts)
            scenario = self._least(rungs[-1], trigger, _fewer_steps)
            if len(scenario.steps) <= SHORT_ENOUGH_STEPS:
                scenario = self._with_short_sleeps(scenario, trigger)
            rungs.append(scenario)
            if count == _ACTIONS_KEPT_WHEN_PLAIN:
                plain = self._least(scenario, trigger, _plainer)
        joined = (simpler_steps.with_reboots(each, self._failing) for each in (*rungs, plain))
        return sorted(joined, key=size_of, reverse=True)

    def _least(
        self, scenario: Scenario, trigger: Trigger, passes: Callable[[Scenario], Sequence[Pass]]
    ) -> Scenario:
        for simplify in passes(scenario):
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
            if not trigger.has_its_steps_in(edited):
                continue
            candidate = self._valid(edited)
            is_smaller = candidate is not None and size_of(candidate) < size_of(scenario)
            if candidate and is_smaller and self._reaches(trigger, candidate):
                return position, candidate
        return None

    def _with_short_sleeps(self, scenario: Scenario, trigger: Trigger) -> Scenario:
        """Makes each sleep half as long again as `sim` needs, so a very short one may grow."""
        for index, step in enumerate(scenario.steps):
            lasts = step.duration if isinstance(step, Sleep) else 0.0
            for seconds in _SHORT_SLEEPS_SECONDS[: 1 if lasts < _HASTY_SECONDS else None]:
                tight, safe = (
                    simpler_steps.with_steps_replaced(scenario, index, index + 1, Sleep(each))
                    for each in (seconds, seconds * _SLOWER_ON_CONTAINERS)
                )
                is_a_gain = seconds * _SLOWER_ON_CONTAINERS < lasts or 0 < lasts < _HASTY_SECONDS
                if is_a_gain and self._reaches(trigger, tight) and self._reaches(trigger, safe):
                    scenario = safe
                    break
        return scenario

    def _reaches(self, trigger: Trigger, candidate: Scenario) -> bool:
        if not trigger.has_its_steps_in(candidate):
            return False
        for offset in range(_SEEDS):
            if len(self._runs) >= _MOST_RUNS and (repr(candidate), offset) not in self._runs:
                return False
            result, run_facts = self._run(candidate, offset)
            # Failing without the bug, as an `expect` may, is another failure.
            has_slipped = (
                shows(result.judgement, self._symptom.kind) and not self._fails_without_the_bug
            )
            is_stuck = simpler_steps.stuck_step(result) is not None
            if has_slipped or is_stuck or not trigger.is_reached_in(run_facts):
                return False
        return True

    def _run(self, scenario: Scenario, seed_offset: int = 0) -> tuple[RunResult, RunFacts]:
        if (key := (repr(scenario), seed_offset)) not in self._runs:
            raise_if_interrupted()
            options = replace(
                self._options,
                seed=self._options.seed ^ seed_offset,
                defects=(),
                most_records=most_records_after(self._failing),
                ends_once=None if self._needs_closing else lambda *_: True,
            )
            result = run_scenario(for_sim(scenario, [self._symptom.kind.check]), options)
            self._runs[key] = result, RunFacts(result.history)
        return self._runs[key]


def _keeping_time(_: Scenario) -> list[Pass]:
    return [
        simpler_jobs.half_the_jobs,
        simpler_jobs.fewer_jobs,
        simpler_steps.without_skipping,
        simpler_steps.unnested,
        simpler_steps.fewer_but_sleeps,
        simpler_steps.fewer_labels,
    ]


def _fewer_steps(scenario: Scenario) -> list[Pass]:
    sizes = [size for size in (16, 8, 4, 2) if 3 * size <= len(scenario.steps)]
    return [
        *(partial(simpler_steps.fewer_by, size) for size in (*sizes, 1)),
        simpler_steps.fewer_remedied_faults,
        simpler_steps.servers_by_role,
        simpler_steps.fewer_labels,
        simpler_steps.without_skipping,
    ]


def _plainer(scenario: Scenario) -> list[Pass]:
    return [
        simpler_cluster.fewer_servers,
        simpler_steps.waits_by_job,
        simpler_jobs.smaller_jobs,
        simpler_jobs.bare_jobs,
        simpler_cluster.plainer_clients,
        simpler_cluster.fewer_clients,
        *_fewer_steps(scenario),
    ]
