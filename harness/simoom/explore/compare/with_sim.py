"""Each job of a run on Nomad against the same job on `sim`.

A difference is reported only if it is no race: every comparable run on `sim` ends alike, whatever
its seed and pace, and Nomad differs in the same way when the job is run again.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from itertools import chain, zip_longest

from simoom.checks.findings import SAME_AS_SIM, Violated, Violation
from simoom.engine.result import RunOptions, RunResult
from simoom.engine.runner import run_scenario
from simoom.errors import BadInput
from simoom.explore.compare.deliberate import deliberate_differences
from simoom.explore.compare.divergence import Divergence, JobStory, divergence
from simoom.explore.compare.outcome import format_chain, why_incomplete
from simoom.explore.failure import Symptom, scenario_of
from simoom.explore.first_cut import subject_alone
from simoom.explore.on_sim import blocks_left_out, for_sim
from simoom.explore.subject import family_of, lacked_room, subject_of, with_rivals
from simoom.history.history import History
from simoom.interrupts import raise_if_interrupted
from simoom.scenario.model import Scenario
from simoom.scenario.steps import Sleep
from simoom.targets.names import capabilities_of

_PROMISE = "A job has the same outcome on Nomad and on sim, but for deliberate differences."

# One run on `sim` for each, with a seed of its own and its sleeps stretched by so much.
_PACES = (1.0, 0.8, 1.25, 1.0, 0.9, 1.1, 1.0, 1.0)
_LEAST_COMPARABLE_RUNS = 3


def check_comparable(target: str) -> None:
    if capabilities_of(target).scheduler != "nomad":
        raise BadInput(
            f"--compare sets Nomad against sim, so it needs --target nomad:VERSION, not {target}"
        )


def compared(result: RunResult, options: RunOptions) -> RunResult:
    """With a violation for each job that differs from `sim`, and does so again in a second run."""
    confirmed = [each for each in differences(result) if _recurs(result, each, options)]
    return _with_violations(result, confirmed)


def with_differences(result: RunResult) -> RunResult:
    """As `compared`, but taking one run's word for it."""
    return _with_violations(result, list(differences(result)))


def differences(result: RunResult) -> Iterator[Violation]:
    for job_id, found in compare_jobs(result).items():
        if isinstance(found, Divergence):
            yield Violation(SAME_AS_SIM, _finding(job_id, found))


def compare_jobs(result: RunResult) -> dict[str, Divergence | str]:
    """For each job how it differs, or else why there is nothing to report."""
    history = result.history
    replay = cache(partial(_replay, scenario_of(result), history.header.seed))
    verdicts: dict[str, Divergence | str] = {}
    for job_id in dict.fromkeys(map(family_of, history.jobs)):
        story = JobStory(history, job_id)
        verdicts[job_id] = _why_not_compared(result, story) or _compare(result, story, replay)
    return verdicts


def _compare(
    result: RunResult, story: JobStory, replay_all: Callable[[int], History | None]
) -> Divergence | str:
    """One replay of the whole scenario clears most jobs. The others are replayed alone."""
    replay = replay_all
    if not lacked_room(result.history, [story.job_id]):
        replay = partial(_replay, _alone(result, story.job_id), result.history.header.seed)
    found: list[tuple[Divergence, JobStory]] = []
    for turn in range(len(_PACES)):
        if len(found) + len(_PACES) - turn < _LEAST_COMPARABLE_RUNS:
            break
        if (history := (replay if turn else replay_all)(turn)) is not None:
            other = JobStory(history, story.job_id)
            parting = divergence(story, other)
            if parting == "same":
                return "the same"
            if isinstance(parting, Divergence):
                found.append((parting, other))
    return _weighed(story, found)


def _why_not_compared(result: RunResult, story: JobStory) -> str | None:
    if result.judgement.verdict not in ("pass", "violation") or why_incomplete(result.history):
        return "the run is incomplete"
    history = result.history
    for finding in (violation.finding for violation in result.judgement.violations):
        subject = subject_of(history, finding)
        is_of_the_servers = not subject.is_a_job and finding.node in history.servers.names
        if is_of_the_servers or story.job_id in subject.jobs:
            return "it broke a check"
    scenario = scenario_of(result)
    versions = [blocks_left_out(e.job) for e in scenario.jobs.values() if e.id == story.job_id]
    if scenario.client_config or any(each != versions[0] for each in versions):
        return "sim lacks what it relies on"
    if any(job.first.periodic for job in story.jobs):
        return "its launches depend on the time of day"
    return None if story.has_ended_at_rest else "it was still changing at the end"


def _weighed(story: JobStory, found: list[tuple[Divergence, JobStory]]) -> Divergence | str:
    if len(found) < _LEAST_COMPARABLE_RUNS:
        return "its steps met other allocs on sim"
    first, other = found[0]
    history = story.history
    has_rivals = len(history.jobs) > len(story.jobs) and len(history.nodes) > 1
    if has_rivals and any(lacked_room(each.history, [each.job_id]) for each in (story, other)):
        return "its room depended on where other jobs landed"
    if any(each.outcome != other.outcome for _, each in found):
        return "sim gives several outcomes"
    names = chain(deliberate_differences(story), deliberate_differences(other))
    return next((f"a deliberate difference: {name}" for name in names), first)


def _alone(result: RunResult, job_id: str) -> Scenario:
    """With the faults aimed at that job, so that they meet the same allocs wherever those land."""
    whole_run = Violated(math.inf, "", job=job_id)
    subject = subject_of(result.history, whole_run)
    if lacked_room(result.history, [job_id]):
        subject = with_rivals(result.history, subject)
    return subject_alone(scenario_of(result), result, whole_run, subject)


def _replay(scenario: Scenario, seed: int, turn: int) -> History | None:
    """None if it has no outcome."""
    raise_if_interrupted()
    pace, steps = _PACES[turn], scenario.steps
    paced = (Sleep(step.duration * pace) if isinstance(step, Sleep) else step for step in steps)
    replay = run_scenario(
        for_sim(replace(scenario, steps=tuple(paced))), RunOptions(seed=seed ^ turn)
    )
    return None if why_incomplete(replay.history) else replay.history


def _finding(job_id: str, found: Divergence) -> Violated:
    story = [(found.at, f"on Nomad: {format_chain(each)}") for each in found.ours]
    story += [(found.at, f"on sim: {format_chain(each)}") for each in found.theirs]
    message = f"job {job_id} {_first_difference(found)}"
    allocs = tuple(alloc.id for alloc in found.allocs)
    return Violated(found.at, message, tuple(story), _PROMISE, allocs, job_id)


def _first_difference(found: Divergence) -> str:
    """In words that stay the same as the scenario shrinks."""
    chains = (next(iter(each), ()) for each in (found.ours, found.theirs))
    ours, theirs = next((a, b) for a, b in zip_longest(*chains) if a != b)
    if theirs is None:
        return f"has a {ours.state} alloc that it lacks on sim"
    if ours is None:
        return f"lacks a {theirs.state} alloc that it has on sim"
    if ours.state != theirs.state:
        return f"has an alloc that is {ours.state}, and on sim {theirs.state}"
    if ours.version != theirs.version:
        return f"has a {ours.state} alloc of another version than on sim"
    if ours.runs != theirs.runs:
        often = "more" if ours.runs > theirs.runs else "less"
        return f"has a {ours.state} alloc whose tasks started {often} often than on sim"
    return f"has a {ours.state} alloc that names another as its previous one than on sim"


def _recurs(result: RunResult, violation: Violation, options: RunOptions) -> bool:
    assert violation.finding.job is not None
    alone = _alone(result, violation.finding.job)
    again = run_scenario(alone, replace(options, awaits_admission=True))
    return Symptom.of(result.history, violation).violation_in(with_differences(again)) is not None


def _with_violations(result: RunResult, more: list[Violation]) -> RunResult:
    if not more:
        return result
    found = sorted([*result.judgement.violations, *more], key=lambda each: each.finding.at)
    judgement = replace(result.judgement, verdict="violation", violations=tuple(found))
    return replace(result, judgement=judgement)
