"""One option of a step or one value of a filter, read by its declared type and role."""

from collections.abc import Callable, Mapping
from typing import Any, Literal

from simoom.scenario.client_reader import read_client_keys, read_release
from simoom.scenario.machine_names import (
    check_client_count,
    read_alloc,
    read_client,
    read_client_name,
    read_node,
)
from simoom.scenario.scope import Scope
from simoom.scenario.step_options import Kind, kind_of
from simoom.scenario.value import Value
from simoom.suggestions import quote
from simoom.targets.defects import DEFECTS
from simoom_faults.step import Role


def read_option(value: Value, kind: Kind, what: str, scope: Scope) -> Any:
    if value.data is None and kind.optional:
        return None
    if kind.role is not None:
        return _BY_ROLE[kind.role](value, what, scope)
    if kind.base is Any:
        return value.plain()
    if kind.base is Literal:
        return value.choice(what, kind.arguments)
    if kind.base is tuple:
        each = kind_of(kind.arguments[0])
        return tuple(read_option(item, each, what, scope) for item in value.one_or_more())
    if kind.base is Mapping:
        each = kind_of(kind.arguments[1])
        return {
            value.key(key).text(f"a key of {what}"): read_option(item, each, quote(key), scope)
            for key, item in value.entries(what).items()
        }
    return _BY_TYPE[kind.base](value, what)


def read_defect(value: Value) -> str:
    return value.name("defect", DEFECTS, "See `simoom list defects`.")


def _new_client(value: Value, what: str, scope: Scope) -> str:
    name = read_client_name(value, what, scope.cluster.servers == 1 and not scope.cluster.described)
    scope.add_machine(name)
    check_client_count(value, len(scope.machines) - scope.cluster.servers)
    return name


def _new_label(value: Value, what: str, scope: Scope) -> str:
    label = value.text(what)
    if not label or "." in label:
        raise value.expected(what, "a name without dots")
    scope.bind(label)
    return label


_BY_ROLE: dict[Role, Callable[[Value, str, Scope], object]] = {
    Role.NODE: read_node,
    Role.CLIENT: read_client,
    Role.NEW_CLIENT: _new_client,
    Role.ALLOC: read_alloc,
    Role.NEW_LABEL: _new_label,
    Role.JOB: lambda value, _, scope: value.name("job", scope.jobs),
    Role.DEFECT: lambda value, _, __: read_defect(value),
    Role.RELEASE: lambda value, what, _: read_release(value, what),
    Role.DURATION: lambda value, what, _: value.seconds(what),
    Role.SHIFT: lambda value, what, _: value.shift(what),
    Role.CLIENT_KEYS: lambda value, what, _: read_client_keys(value, what),
    Role.POSITIVE: lambda value, what, _: value.whole_number(what, least=1),
}
_BY_TYPE: dict[type, Callable[[Value, str], object]] = {
    bool: Value.flag,
    int: Value.whole_number,
    str: Value.text,
}
