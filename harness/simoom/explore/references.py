"""The jobs, machines and labels that steps name, and keeping those valid as parts are removed."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from simoom.history.history import History
from simoom.scenario.model import Scenario
from simoom.scenario.step_options import Kind, kind_of, options_of
from simoom.scenario.steps import (
    FILTERS,
    FOLLOWER,
    LEADER,
    AddClient,
    Never,
    Repeat,
    Together,
    Watch,
)
from simoom.scenario.walk import walk
from simoom.scenario.writer import step_text
from simoom_faults.step import Role, Step

Name = tuple[Role, str]

_MACHINES = (Role.NODE, Role.CLIENT)
_NODE_OF = ".node"


def names_in(step: Step) -> Iterator[Name]:
    """Yields what the step itself names. Machines have the role NODE, and labels ALLOC."""
    for role, value in _values(step):
        if role in _MACHINES:
            yield _name_of_machine(value)
        elif role is Role.ALLOC or role is Role.JOB:
            yield role, value


def _name_of_machine(reference: str) -> Name:
    is_label = reference.endswith(_NODE_OF)
    return Role.ALLOC if is_label else Role.NODE, reference.removesuffix(_NODE_OF)


def _role(kind: Kind) -> Role | None:
    """Returns the role of an option's value, or of its items if it is a list."""
    return kind_of(kind.arguments[0]).role if kind.base is tuple else kind.role


def _values(step: Step) -> Iterator[tuple[Role | None, Any]]:
    for name, option in options_of(type(step)).items():
        if (value := getattr(step, name)) is not None:
            items = value if option.kind.base is tuple else (value,)
            yield from ((_role(option.kind), item) for item in items)
    if isinstance(step, Watch | Never):
        for name, values in step.query.filters.items():
            role = kind_of(FILTERS[step.query.subject][name]).role
            yield from ((role, value) for value in values)


def machine_labels(steps: Iterable[Step]) -> list[str]:
    """Returns the labels that are bound to a machine, and not to an alloc."""
    watches = (step for step in walk(steps) if isinstance(step, Watch))
    return [step.label for step in watches if step.label and step.query.subject == "nodes"]


def machines_meant(scenario: Scenario, history: History) -> dict[str, str]:
    """For each way in which a step names its machine, the one that it was in that run."""
    nodes = {step.started.text: step.started.options.get("node") for step in history.steps}
    return {
        reference: machine
        for step in walk(scenario.steps)
        if (reference := getattr(step, "node", None)) and (machine := nodes.get(step_text(step)))
    }


def with_each_step(steps: Iterable[Step], edit: Callable[[Step], Step]) -> tuple[Step, ...]:
    def edited(step: Step) -> Step:
        if isinstance(step, Together):
            return Together(tuple(with_each_step(branch, edit) for branch in step.steps))
        if isinstance(step, Repeat):
            return Repeat(step.times, with_each_step(step.steps, edit))
        return edit(step)

    return tuple(map(edited, steps))


def with_machines_renamed(steps: Iterable[Step], names: Mapping[str, str]) -> tuple[Step, ...]:
    return with_each_step(steps, partial(_renamed, names))


def _renamed(names: Mapping[str, str], step: Step) -> Step:
    if isinstance(step, Watch | Never) and "node" in step.query.filters:
        nodes = tuple(names.get(str(node), node) for node in step.query.filters["node"])
        query = replace(step.query, filters={**step.query.filters, "node": nodes})
        return replace(step, query=query)
    changes: dict[str, Any] = {}
    for name, option in options_of(type(step)).items():
        if _role(option.kind) in (*_MACHINES, Role.NEW_CLIENT):
            value = getattr(step, name)
            if isinstance(value, tuple):
                changes[name] = tuple(dict.fromkeys(names.get(each, each) for each in value))
            else:
                changes[name] = names.get(value, value)
    return replace(step, **changes)


def without_dangling_references(scenario: Scenario) -> Scenario:
    """Drop each step that names what is gone, then the jobs and labels that nothing names."""
    shape = scenario.cluster
    roles = (LEADER, FOLLOWER) if shape.servers > 1 else (LEADER,)
    known = {(Role.NODE, name) for name in (*roles, *shape.server_names, *shape.client_names)}
    known |= {(Role.JOB, label) for label in scenario.jobs}
    steps = tuple(_valid_steps(scenario.steps, known))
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


def _valid_steps(steps: Iterable[Step], known: set[Name]) -> Iterator[Step]:
    for step in steps:
        if isinstance(step, Together):
            branches = [tuple(_valid_steps(branch, known)) for branch in step.steps]
            if any(branches):
                yield Together(tuple(filter(None, branches)))
        elif isinstance(step, Repeat):
            if inner := tuple(_valid_steps(step.steps, known)):
                yield Repeat(step.times, inner)
        elif (kept := _with_known_peers(step, known)) and known.issuperset(names_in(kept)):
            if isinstance(kept, Watch) and kept.label:
                known.add((Role.ALLOC, kept.label))
            elif isinstance(kept, AddClient):
                known.add((Role.NODE, kept.name))
            yield kept


def _with_known_peers(step: Any, known: set[Name]) -> Step | None:
    """Drops unknown machines from `from`. Returns None if none is left, which would mean all."""
    kept: Step = step
    if written := getattr(step, "from_", ()):
        peers = tuple(p for p in written if p != step.node and _name_of_machine(p) in known)
        kept = replace(step, from_=peers)
        return kept if peers else None
    return kept
