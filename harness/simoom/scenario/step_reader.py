"""Steps from what a user wrote, in a file or in Python."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from simoom.scenario.api_reader import checked_api
from simoom.scenario.client_reader import read_client_keys
from simoom.scenario.clients import Clients
from simoom.scenario.limits import MAX_STEPS
from simoom.scenario.machine_names import check_client_count
from simoom.scenario.matchable import check_node_counts, check_places, possible_machines
from simoom.scenario.matchable_work import check_work
from simoom.scenario.option_reader import read_option
from simoom.scenario.possible import check_possible
from simoom.scenario.query_reader import read_query
from simoom.scenario.registry import STEPS
from simoom.scenario.scope import Scope
from simoom.scenario.step_options import options_of
from simoom.scenario.step_values import WATCH_KEYS
from simoom.scenario.steps import (
    AddClient,
    Api,
    Dispatch,
    Never,
    Query,
    Repeat,
    Submit,
    Together,
    Watch,
)
from simoom.scenario.value import Value
from simoom.scenario.walk import walk
from simoom.suggestions import quote
from simoom_faults.step import Step


def read_step(value: object, scope: Scope) -> Step:
    """Reads one step. The labels that it binds, and the clients that it adds, join the scope."""
    written = Value.of(value)
    check_length(written)
    scope.queries.clear()
    with scope.apart() as introduced:
        step = _step(written, scope)
        check_work(scope.queries, scope.jobs, scope)  # A later step may submit any of them.
        check_places(scope.queries, scope.clients)
        check_node_counts(scope.queries, scope.clients)
    scope.adopt(introduced)
    return step


def read_steps(value: Value, what: str, scope: Scope) -> tuple[Step, ...]:
    items = value.items(what)
    if not items:
        raise value.refuse(f"{what} needs at least one step")
    return tuple(_step(item, scope) for item in items)


def check_length(value: Value) -> int:
    """Count steps with each `repeat` expanded. It needs no scope, so it can come first."""
    length = 1
    match value.data:
        case list(items):
            length = 0
            for item in items:
                length += check_length(item)
                if length > MAX_STEPS:
                    value = item
                    break
        case {"together": Value(data={"steps": Value() as inner}) | (Value() as inner)}:
            length = check_length(inner)
        case {"repeat": Value(data={"times": Value(data=int(times)), "steps": Value() as inner})}:
            length = max(1, times * check_length(inner))  # Even an empty one takes its turn.
    if length > MAX_STEPS:
        raise value.refuse(f"there are more than {MAX_STEPS:,} steps, with `repeat` expanded")
    return length


def foresee_clients(value: Value, clients: Clients) -> None:
    """Finds the clients that unread steps add or change. The jobs, read first, need them."""
    match value.data:
        case {"add_client": Value(data={"name": Value() as name}) as keys}:
            clients.add(name.written, read_client_keys(keys, "`add_client`", beside=("name",)))
            check_client_count(name, len(clients.now))
        case {"add_client": Value() as name}:
            clients.add(name.written, {})
            check_client_count(name, len(clients.now))
        case {"start_agent": Value(data={"node": Value() as node, "set": Value() as keys})}:
            clients.change(node.written, read_client_keys(keys, "`set` of `start_agent`"))
        case dict(entries):
            for inner in entries.values():
                foresee_clients(inner, clients)
        case list(items):
            for inner in items:
                foresee_clients(inner, clients)


def _step(value: Value, scope: Scope) -> Step:
    name, argument = _split(value)
    step_type = STEPS[name.name("step", STEPS, "See `simoom list steps`.")]
    if step_type is Together:
        return _together(argument, scope)
    if step_type is Repeat:
        return _repeat(argument, scope)
    if issubclass(step_type, Watch | Never):
        return step_type(**_watch_options(step_type, argument, scope))
    argument = _in_full(step_type, argument)
    try:
        step = step_type(**_options(step_type, argument, scope))
    except ValueError as error:  # A step's own rule across its options.
        raise value.refuse(str(error)) from None
    check_possible(step, argument, scope)
    scope.clients.follow(step)
    if isinstance(step, Submit) and step.env:
        return replace(step, env=_masked(step.env, scope))
    if isinstance(step, Dispatch) and step.meta:
        return replace(step, meta=_masked(step.meta, scope))
    return checked_api(step, argument.entries("`api`"), scope) if isinstance(step, Api) else step


def _masked(values: Mapping[str, str], scope: Scope) -> dict[str, str]:
    return {key: scope.masks.mask(text) for key, text in values.items()}


def _split(value: Value) -> tuple[Value, Value]:
    if isinstance(value.data, str):
        name, _, rest = value.data.replace(":", " ", 1).partition(" ")
        if rest and name in STEPS:
            meant = quote(f"{name}: {rest.strip()}")
            raise value.refuse(f"no step is called {quote(value.data)}. Did you mean {meant}?")
        return value, Value(None, "", value.file, value.line)
    if not isinstance(value.data, dict) or not value.data:
        raise value.expected("a step", "a name, `name: argument` or `name: {options}`")
    name, *others = value.data
    if others:
        raise value.key(others[0]).refuse(
            f"a step has one name, but {quote(others[0])} stands beside {quote(name)}. "
            "Put an option inside the step, and start the next step with a dash."
        )
    return value.key(name), value.data[name]


def _in_full(step_type: type[Step], argument: Value) -> Value:
    if isinstance(argument.data, dict):
        return argument
    first = next(iter(options_of(step_type)))
    return Value(
        {} if argument.data is None else {first: argument}, "", argument.file, argument.line
    )


def _options(step_type: type[Step], argument: Value, scope: Scope) -> dict[str, Any]:
    options = {option.key: option for option in options_of(step_type).values()}
    what = f"`{step_type.keyword}`"
    read: dict[str, Any] = {}
    if step_type is AddClient:
        del options["keys"]
        read["keys"] = read_client_keys(argument, what, beside=tuple(options))
        given = {key: value for key, value in argument.entries(what).items() if key in options}
        argument = replace(argument, data=given)
    required = (key for key, option in options.items() if option.required)
    return read | {
        options[key].name: read_option(value, options[key].kind, f"`{key}` of {what}", scope)
        for key, value in argument.options(what, options, required, noun="option").items()
    }


def _watch_options(step_type: type[Step], argument: Value, scope: Scope) -> dict[str, Any]:
    options = options_of(step_type)
    beside = {key: options[name] for name, key in WATCH_KEYS.items() if name in options}
    query = read_query(argument, step_type.keyword, beside, scope)
    given = argument.entries(step_type.keyword)
    read = {
        option.name: read_option(given[key], option.kind, f"`{key}`", scope)
        for key, option in beside.items()
        if key in given
    }
    if read.get("label") is not None:
        _bind(read["label"], query, given["as"], scope)
    return {"query": query, **read}


def _bind(label: str, query: Query, written: Value, scope: Scope) -> None:
    if query.subject not in ("runs", "allocs", "nodes"):
        raise written.refuse(
            "`as` binds an alloc or a machine, so it needs `runs`, `allocs` or `nodes`"
        )
    if query.at_least == 0:
        raise written.refuse("`as` needs a match to bind, but this query holds with none")
    is_machine = query.subject == "nodes"
    if label in (scope.bound_by if is_machine else scope.machine_labels):
        other = "an alloc" if is_machine else "a machine"
        raise written.refuse(f"an earlier step binds {quote(label)} to {other}. Use another label.")
    if is_machine:
        scope.machine_labels.setdefault(label, set()).update(possible_machines(query, scope))
    else:
        scope.bound_by.setdefault(label, []).append(query.filters)


def _together(argument: Value, scope: Scope) -> Together:
    """Reads a `together`. No branch may use what another introduces, or bind the same label."""
    if isinstance(argument.data, dict):
        argument = argument.options("`together`", ["steps"], ["steps"], noun="option")["steps"]
    branches, introductions = [], []
    bound: set[str] = set()
    for item in argument.items("`together`"):
        with scope.apart() as introduced:
            if isinstance(item.data, list):
                branch = read_steps(item, "a list inside `together`", scope)
            else:
                branch = (_step(item, scope),)
        labels = {step.label for step in walk(branch) if isinstance(step, Watch) and step.label}
        if twice := labels & bound:
            raise item.refuse(f"two steps of this `together` bind {quote(min(twice))}")
        bound |= labels
        branches.append(branch)
        introductions.append(introduced)
    if not branches:
        raise argument.refuse("`together` needs at least one step")
    for introduced in introductions:
        scope.adopt(introduced)
    return Together(tuple(branches))


def _repeat(argument: Value, scope: Scope) -> Repeat:
    given = argument.options("`repeat`", ["times", "steps"], ["times", "steps"], noun="option")
    times = given["times"].whole_number("`times`")
    with scope.apart() as introduced:
        steps = read_steps(given["steps"], "`steps` of `repeat`", scope)
    if times > 0:
        scope.adopt(introduced)
    return Repeat(times, steps)
