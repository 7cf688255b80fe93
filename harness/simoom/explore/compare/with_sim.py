"""Each job of a run on Nomad against the same job on `sim`.

A difference is reported only if it is no race: every comparable run on `sim` ends alike, whatever
its seed and pace, and Nomad differs in the same way when the job is run again.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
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
from simoom.explore.subject import family_of, subject_of
from simoom.history.history import History
from simoom.interrupts import raise_if_interrupted
from simoom.scenario.model import Scenario
from simoom.scenario.steps import Sleep
from simoom.targets.names import capabilities_of
from simoom_faults.step import Step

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
    stories = [JobStory(history, id) for id in dict.fromkeys(map(family_of, history.jobs))]
    verdicts: dict[str, Divergence | str] = {}
    for story in stories:
        if reason := _why_not_compared(result, story):
            verdicts[story.job_id] = reason
    found: dict[str, list[tuple[Divergence, JobStory]]] = {story.job_id: [] for story in stories}
    replays = _replays(result)
    while (undecided := [s for s in stories if s.job_id not in verdicts]) and (
        replay := next(replays, None)
    ):
        for story in undecided:
            other = JobStory(replay, story.job_id)
            parting = divergence(story, other)
            if parting == "same":
                verdicts[story.job_id] = "the same"
            elif isinstance(parting, Divergence):
                found[story.job_id].append((parting, other))
    return {s.job_id: verdicts.get(s.job_id) or _weighed(s, found[s.job_id]) for s in stories}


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
    if any(each.outcome != other.outcome for _, each in found):
        return "sim gives several outcomes"
    names = chain(deliberate_differences(story), deliberate_differences(other))
    return next((f"a deliberate difference: {name}" for name in names), first)


def _replays(result: RunResult) -> Iterator[History]:
    scenario = for_sim(scenario_of(result))
    for offset, pace in enumerate(_PACES):
        raise_if_interrupted()
        paced = replace(scenario, steps=tuple(_paced(scenario, pace)))
        replay = run_scenario(paced, RunOptions(seed=result.history.header.seed ^ offset))
        if replay.judgement.verdict == "unsupported":
            return
        if why_incomplete(replay.history) is None:
            yield replay.history


def _paced(scenario: Scenario, pace: float) -> Iterator[Step]:
    for step in scenario.steps:
        yield Sleep(step.duration * pace) if isinstance(step, Sleep) else step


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
    """The job runs alone, with its faults aimed at it, so that they meet the same allocs."""
    finding = replace(violation.finding, at=math.inf, allocs=())
    subject = subject_of(result.history, finding)
    alone = subject_alone(scenario_of(result), result, finding, subject)
    again = run_scenario(alone, replace(options, awaits_admission=True))
    return Symptom.of(result.history, violation).violation_in(with_differences(again)) is not None


def _with_violations(result: RunResult, more: list[Violation]) -> RunResult:
    if not more:
        return result
    found = sorted([*result.judgement.violations, *more], key=lambda each: each.finding.at)
    judgement = replace(result.judgement, verdict="violation", violations=tuple(found))
    return replace(result, judgement=judgement)
