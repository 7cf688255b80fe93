"""Candidates with fewer or plainer steps, the boldest first."""

import math
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import combinations, groupby
from typing import Any

from simoom.engine.result import RunResult
from simoom.explore.failure import Symptom
from simoom.explore.references import machine_labels, names_in, with_machines_renamed
from simoom.history.history import Step as StepTaken
from simoom.scenario.model import Scenario
from simoom.scenario.step_options import Option, options_of
from simoom.scenario.steps import (
    FOLLOWER,
    LEADER,
    Expect,
    Never,
    Repeat,
    Settle,
    Sleep,
    Together,
    Wait,
)
from simoom.scenario.walk import walk
from simoom_faults.agent import KillAgent, RestartAgent, StartAgent, StopAgent
from simoom_faults.power import PowerOff, PowerOn, Reboot
from simoom_faults.step import Role, Step

_ROUND_SECONDS = (1.0, 5.0, 10.0, 30.0, 60.0, 600.0)
_ROUND_SHIFTS_SECONDS = (1.0, 10.0, 60.0, 600.0, 3600.0, 86400.0)
_BRIEF_SECONDS = 30.0  # Longer than a grace.
_WIDEST_PAIR = 6
MOST_CLIENTS_TRIED = 5


def steps_taken(result: RunResult) -> list[StepTaken]:
    """Returns the record of each top-level step that the run reached, in order."""
    steps = result.history.steps
    return [step for step in steps if step.started.parent is None and not step.started.closing]


def stuck_step(result: RunResult) -> int | None:
    """The index of the step that ended the steps as inconclusive."""
    taken = steps_taken(result)
    ended = taken[-1].ended if taken else None
    return len(taken) - 1 if ended and ended.outcome == "inconclusive" else None


def with_sleeps_joined(scenario: Scenario) -> Scenario:
    steps: list[Step] = []
    for step in scenario.steps:
        if isinstance(step, Sleep) and steps and isinstance(earlier := steps[-1], Sleep):
            steps[-1] = Sleep(round(earlier.duration + step.duration, 3))
        else:
            steps.append(step)
    return replace(scenario, steps=tuple(steps))


def with_steps_replaced(scenario: Scenario, start: int, stop: int, *steps: Step) -> Scenario:
    return replace(scenario, steps=(*scenario.steps[:start], *steps, *scenario.steps[stop:]))


def cut_short(symptom: Symptom, scenario: Scenario, result: RunResult) -> Iterator[Scenario]:
    """Drops the steps after the violation's cause, or else those after the violation itself."""
    violation = symptom.violation_in(result)
    assert violation is not None
    finding = violation.finding
    causes = sorted(at for at, _ in finding.story if at < finding.at)
    for at in (*causes[-1:], finding.at):
        before = sum(step.started.at <= at for step in steps_taken(result))
        yield with_steps_replaced(scenario, before, len(scenario.steps))


def brief_sleeps(scenario: Scenario, _: RunResult) -> Iterator[Scenario]:
    """Shortens all long sleeps in one edit, since they slow down every later run."""
    brief = Sleep(_BRIEF_SECONDS)
    steps = (
        brief if isinstance(step, Sleep) and step.duration > brief.duration else step
        for step in scenario.steps
    )
    yield replace(scenario, steps=tuple(steps))


def fewer_kinds(scenario: Scenario, _: RunResult) -> Iterator[Scenario]:
    for keyword in dict.fromkeys(step.keyword for step in reversed(scenario.steps)):
        kept = tuple(step for step in scenario.steps if step.keyword != keyword)
        if len(kept) < len(scenario.steps) - 1:
            yield replace(scenario, steps=kept)


def fewer_by(size: int, scenario: Scenario, _: RunResult) -> Iterator[Scenario]:
    """Drops `size` steps in a row, starting at the end, where a removal disturbs least."""
    for stop in range(len(scenario.steps), size - 1, -max(1, size // 2)):
        yield with_steps_replaced(scenario, stop - size, stop)


def fewer_but_sleeps(scenario: Scenario, _: RunResult) -> Iterator[Scenario]:
    """Drops one step that is no sleep, so that the others keep their timing."""
    for index, step in reversed(list(enumerate(scenario.steps))):
        if not isinstance(step, Sleep):
            yield with_steps_replaced(scenario, index, index + 1)


def without_skipping(scenario: Scenario, _: RunResult) -> Iterator[Scenario]:
    if scenario.skip_unmet:
        yield replace(scenario, skip_unmet=False)


def fewer_remedied_faults(scenario: Scenario, _: RunResult) -> Iterator[Scenario]:
    """Drops a fault with the next step on the same machine, which mostly undoes it."""
    nodes = [getattr(step, "node", None) for step in scenario.steps]
    for earlier, node in reversed(list(enumerate(nodes))):
        if node is not None and node in nodes[earlier + 1 :]:
            later = nodes.index(node, earlier + 1)
            yield with_steps_replaced(
                with_steps_replaced(scenario, later, later + 1), earlier, earlier + 1
            )


def fewer_by_a_pair(scenario: Scenario, _: RunResult) -> Iterator[Scenario]:
    """Drops two nearby steps, such as a fault and its remedy, neither of which can go alone."""
    for later, earlier in combinations(reversed(range(len(scenario.steps))), 2):
        if later - earlier <= _WIDEST_PAIR:
            yield with_steps_replaced(
                with_steps_replaced(scenario, later, later + 1), earlier, earlier + 1
            )


def unnested(scenario: Scenario, _: RunResult) -> Iterator[Scenario]:
    for index, step in enumerate(scenario.steps):
        for steps in _flatter(step):
            yield with_steps_replaced(scenario, index, index + 1, *steps)


def _flatter(step: Step) -> Iterator[tuple[Step, ...]]:
    if isinstance(step, Together):
        yield from step.steps
        yield tuple(inner for branch in step.steps for inner in branch)
        for index in range(len(step.steps)):
            yield (Together((*step.steps[:index], *step.steps[index + 1 :])),)
    elif isinstance(step, Repeat):
        yield step.steps
        for times in lower(step.times, least=2):
            yield (Repeat(times, step.steps),)
        for index in range(len(step.steps)):
            yield (Repeat(step.times, (*step.steps[:index], *step.steps[index + 1 :])),)


def joined_pauses(scenario: Scenario, result: RunResult) -> Iterator[Scenario]:
    """Several pauses in a row become one."""
    reached = range(min(len(steps_taken(result)), len(scenario.steps)))
    for is_pause, group in groupby(reached, lambda index: _is_pause(scenario.steps[index])):
        first, *rest = group
        if is_pause and rest:
            yield with_steps_replaced(scenario, first, rest[-1] + 1, Settle())
            yield from _slept_through(scenario, result, first, rest[-1] + 1)


def steps_as_a_sleep(size: int, scenario: Scenario, result: RunResult) -> Iterator[Scenario]:
    """Replaces `size` steps by a sleep, in case only the time that they take matters."""
    for stop in range(min(len(steps_taken(result)), len(scenario.steps)), size - 1, -1):
        yield from _slept_through(scenario, result, stop - size, stop)


def ending_in_a_sleep(scenario: Scenario, result: RunResult) -> Iterator[Scenario]:
    """Replaces the last steps by a sleep, in case they only keep the record going."""
    for start, step in enumerate(steps_taken(result)[: len(scenario.steps) - 1]):
        rest = Sleep(float(math.ceil(result.history.ends_at - step.started.at)))
        yield with_steps_replaced(scenario, start, len(scenario.steps), rest)


def _slept_through(
    scenario: Scenario, result: RunResult, start: int, stop: int
) -> Iterator[Scenario]:
    taken = steps_taken(result)
    ended = taken[stop - 1].ended
    if ended and (seconds := round(ended.at - taken[start].started.at, 6)) > 0:
        for duration in (float(math.ceil(seconds)), seconds):
            yield with_steps_replaced(scenario, start, stop, Sleep(duration))


def _is_pause(step: Step) -> bool:
    return isinstance(step, Sleep | Settle) or (isinstance(step, Wait) and step.label is None)


def joined_faults(scenario: Scenario, _: RunResult) -> Iterator[Scenario]:
    for index in range(len(scenario.steps)):
        match scenario.steps[index : index + 3]:
            case [StopAgent(node) | KillAgent(node, None), StartAgent(same) as start, *_] if (
                start == StartAgent(same)
            ):
                joined: tuple[int, Step] = 2, RestartAgent(node)
            case [PowerOff(node), PowerOn(same), *_]:
                joined = 2, Reboot(node)
            case [PowerOff(node), Sleep(seconds), PowerOn(same)]:
                joined = 3, Reboot(node, seconds)
            case _:
                continue
        if node == same:
            yield with_steps_replaced(scenario, index, index + joined[0], joined[1])


def with_reboots(scenario: Scenario, result: RunResult) -> Scenario:
    """Writes each power cut that is soon over as one `reboot`, which does the very same."""

    def reboots(each: Scenario) -> int:
        return sum(isinstance(step, Reboot) for step in each.steps)

    joined = (each for each in joined_faults(scenario, result) if reboots(each) > reboots(scenario))
    return next((with_reboots(each, result) for each in joined), scenario)


def machines_by_name(scenario: Scenario, _: RunResult) -> Iterator[Scenario]:
    """`LABEL.node` becomes a name, which frees the `wait` that binds the label."""
    named = (name for step in walk(scenario.steps) for name in names_in(step))
    labels = dict.fromkeys(label for role, label in named if role is Role.ALLOC)
    clients, of_machines = scenario.cluster.client_names, machine_labels(scenario.steps)
    for label in labels:
        servers = scenario.cluster.server_names if label in of_machines else []
        yield from _with_label_as(scenario, label, [*servers, *clients[:MOST_CLIENTS_TRIED]])


def fewer_labels(scenario: Scenario, _: RunResult) -> Iterator[Scenario]:
    """A `wait` goes, and its client is called by another label, or by name if it is alone."""
    waits = {n: s.label for n, s in enumerate(scenario.steps) if isinstance(s, Wait) and s.label}
    clients = scenario.cluster.client_names
    for index, label in reversed(waits.items()):
        others = [f"{other}.node" for n, other in waits.items() if n < index]
        names = [*others, *clients] if len(clients) == 1 else others
        yield from _with_label_as(with_steps_replaced(scenario, index, index + 1), label, names)


def servers_by_role(scenario: Scenario, _: RunResult) -> Iterator[Scenario]:
    """A label is needed only to find a server again once its role has changed."""
    for label in machine_labels(scenario.steps):
        yield from _with_label_as(scenario, label, (LEADER, FOLLOWER))


def _with_label_as(scenario: Scenario, label: str, names: Iterable[str]) -> Iterator[Scenario]:
    for name in names:
        steps = with_machines_renamed(scenario.steps, {f"{label}.node": name})
        yield replace(scenario, steps=steps)


def waits_by_job(scenario: Scenario, _: RunResult) -> Iterator[Scenario]:
    for index, step in enumerate(scenario.steps):
        for plainer in _by_job(step, scenario.jobs):
            yield with_steps_replaced(scenario, index, index + 1, plainer)


def _by_job(step: Step, jobs: Iterable[str]) -> Iterator[Step]:
    """A `wait` for an alloc by its name would pin the job's count."""
    if isinstance(step, Wait) and "name" in step.query.filters:
        filters = {key: value for key, value in step.query.filters.items() if key != "name"}
        for job in jobs:
            yield replace(step, query=replace(step.query, filters={"job": (job,), **filters}))


def plainer_options(scenario: Scenario, _: RunResult) -> Iterator[Scenario]:
    for index, step in enumerate(scenario.steps):
        for plainer in _plainer(step, scenario.jobs):
            yield with_steps_replaced(scenario, index, index + 1, plainer)


def _plainer(step: Step, jobs: Iterable[str]) -> Iterator[Step]:
    if isinstance(step, Expect | Never | Together | Repeat):  # A changed claim is another claim.
        return
    yield from _by_job(step, jobs)
    for name, option in options_of(type(step)).items():
        for value in _plainer_values(option, getattr(step, name)):
            with suppress(ValueError):  # The step has a rule across its options.
                yield replace(step, **{name: value})


def _plainer_values(option: Option, value: Any) -> Iterator[Any]:
    if value == option.default or option.kind.role is Role.NEW_LABEL:
        return
    if not option.required:
        yield option.default
    if option.kind.role is Role.DURATION:
        yield from (seconds for seconds in _ROUND_SECONDS if seconds < value)
        if value > 1 and value % 1:
            yield float(round(value))
    elif option.kind.role is Role.SHIFT:
        sizes = (seconds for seconds in _ROUND_SHIFTS_SECONDS if seconds < abs(value))
        yield from (math.copysign(seconds, value) for seconds in sizes)
    elif isinstance(value, tuple) and len(value) > 1:
        yield from (tuple(each for each in value if each != gone) for gone in value)
    elif isinstance(value, Mapping) and len(value) > 1:
        yield from ({key: each for key, each in value.items() if key != gone} for gone in value)
    elif option.kind.base is int and option.kind.role is None:
        yield from lower(value, least=1)


def lower(number: int, *, least: int) -> list[int]:
    return sorted({n for n in (least, least + 1, number // 2, number - 1) if least <= n < number})
