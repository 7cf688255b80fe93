"""The jobs, machines and labels that steps name, and keeping those valid as parts are removed."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from simoom.history.records import SERVER
from simoom.scenario.model import Scenario
from simoom.scenario.step_options import kind_of, options_of
from simoom.scenario.steps import FILTERS, AddClient, Never, Repeat, Together, Watch
from simoom.scenario.walk import walk
from simoom_faults.step import Role, Step

Name = tuple[Role, str]

_MACHINES = (Role.NODE, Role.CLIENT)
_NODE_OF = ".node"


def names_in(step: Step) -> Iterator[Name]:
    """Its own, without those of steps inside it. Every machine has the role NODE."""
    for role, value in _values(step):
        if role in _MACHINES and value.endswith(_NODE_OF):
            yield Role.ALLOC, value.removesuffix(_NODE_OF)
        elif role in _MACHINES:
            yield Role.NODE, value
        elif role is Role.ALLOC or role is Role.JOB:
            yield role, value


def _values(step: Step) -> Iterator[tuple[Role | None, Any]]:
    for name, option in options_of(type(step)).items():
        if (value := getattr(step, name)) is not None:
            yield option.kind.role, value
    if isinstance(step, Watch | Never):
        for name, values in step.query.filters.items():
            role = kind_of(FILTERS[step.query.subject][name]).role
            yield from ((role, value) for value in values)


def with_machines_renamed(steps: Iterable[Step], names: Mapping[str, str]) -> tuple[Step, ...]:
    return tuple(_renamed(step, names) for step in steps)


def _renamed(step: Any, names: Mapping[str, str]) -> Step:
    if isinstance(step, Together):
        return Together(tuple(with_machines_renamed(branch, names) for branch in step.steps))
    if isinstance(step, Repeat):
        return Repeat(step.times, with_machines_renamed(step.steps, names))
    if isinstance(step, Watch | Never) and "node" in step.query.filters:
        nodes = tuple(names.get(str(node), node) for node in step.query.filters["node"])
        query = replace(step.query, filters={**step.query.filters, "node": nodes})
        return replace(step, query=query)
    node = getattr(step, "node", None) or ""
    renamed: Step = replace(step, node=names[node]) if node in names else step
    return renamed


def without_loose_ends(scenario: Scenario) -> Scenario:
    """Drop each step that names what is gone, then the jobs and labels that nothing names."""
    known = {(Role.NODE, name) for name in (SERVER, *scenario.cluster.client_names)}
    known |= {(Role.JOB, label) for label in scenario.jobs}
    steps = tuple(_sound(scenario.steps, known))
    used = {name for step in walk(steps) for name in names_in(step)}
    return replace(
        scenario,
        jobs={label: job for label, job in scenario.jobs.items() if (Role.JOB, label) in used},
        steps=tuple(
            replace(step, label=None)
            if isinstance(step, Watch) and (Role.ALLOC, step.label) not in used
            else step
            for step in steps
        ),
    )


def _sound(steps: Iterable[Step], known: set[Name]) -> Iterator[Step]:
    for step in steps:
        if isinstance(step, Together):
            branches = [tuple(_sound(branch, known)) for branch in step.steps]
            if any(branches):
                yield Together(tuple(filter(None, branches)))
        elif isinstance(step, Repeat):
            if inner := tuple(_sound(step.steps, known)):
                yield Repeat(step.times, inner)
        elif known.issuperset(names_in(step)):
            if isinstance(step, Watch) and step.label:
                known.add((Role.ALLOC, step.label))
            elif isinstance(step, AddClient):
                known.add((Role.NODE, step.name))
            yield step
