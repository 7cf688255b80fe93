"""One option of a step or one value of a filter, read by its declared type and role."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, Literal

from simoom.errors import BadInput, HarnessError, Unsupported
from simoom.history.records import SERVER
from simoom.scenario.limits import MAX_CLIENTS
from simoom.scenario.scope import Scope
from simoom.scenario.step_options import Kind, kind_of
from simoom.scenario.value import Value, quote
from simoom.targets.defects import DEFECTS
from simoom_faults.step import Role

_HOSTNAME = re.compile(r"[a-z0-9](?:[a-z0-9-]{0,61}[a-z0-9])?")
_RESERVED_HOSTNAME = re.compile(r"server-\d+|gateway|localhost")
_OF_A_LABEL = ".node"


def read_option(value: Value, kind: Kind, what: str, scope: Scope) -> Any:
    if value.data is None and kind.optional:
        return None
    if kind.role is not None:
        return _BY_ROLE[kind.role](value, what, scope)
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


def check_client_count(value: Value, clients: int) -> None:
    if clients > MAX_CLIENTS:
        raise value.refuse(f"a scenario may have at most {MAX_CLIENTS:,} clients")


def _node(value: Value, what: str, scope: Scope) -> str:
    name = value.text(what)
    if name.endswith(_OF_A_LABEL):
        label = name.removesuffix(_OF_A_LABEL)
        _label(Value(label, label, value.file, value.line), what, scope)
        return name
    if name in scope.labels and name not in scope.machines:
        meant = quote(name + _OF_A_LABEL)
        raise value.refuse(f"{quote(name)} is an alloc, not a node. Did you mean {meant}?")
    return value.name("node", scope.machines)


def _client(value: Value, what: str, scope: Scope) -> str:
    name = _node(value, what, scope)
    if name == SERVER:
        raise value.expected(what, "a client")
    return name


def _new_client(value: Value, what: str, scope: Scope) -> str:
    name = value.text(what)
    if not _HOSTNAME.fullmatch(name):
        raise value.expected(what, "a hostname of up to 63 small letters, digits and hyphens")
    if _RESERVED_HOSTNAME.fullmatch(name):
        raise value.refuse(f"a client cannot be called {quote(name)}; that name is reserved")
    scope.add_machine(name)
    check_client_count(value, len(scope.machines) - 1)
    return name


def _label(value: Value, what: str, scope: Scope) -> str:
    return value.name("label", scope.labels, "An earlier step must bind it with `as`.")


def _new_label(value: Value, what: str, scope: Scope) -> str:
    label = value.text(what)
    if not label or "." in label:
        raise value.expected(what, "a name without dots")
    scope.bind(label)
    return label


def _release(value: Value, what: str, scope: Scope) -> str:
    from simoom.targets.nomad.profile import find_build  # Slow to load, and seldom needed.

    release = value.text(what).removeprefix("nomad:")
    try:
        # Looking into a binary takes an engine. If there is none, the run will say so.
        with suppress(HarnessError, Unsupported):
            find_build(release)
    except BadInput as error:
        raise value.refuse(str(error)) from None
    return release


_BY_ROLE: dict[Role, Callable[[Value, str, Scope], object]] = {
    Role.NODE: _node,
    Role.CLIENT: _client,
    Role.NEW_CLIENT: _new_client,
    Role.ALLOC: _label,
    Role.NEW_LABEL: _new_label,
    Role.JOB: lambda value, _, scope: value.name("job", scope.jobs),
    Role.DEFECT: lambda value, _, __: read_defect(value),
    Role.RELEASE: _release,
    Role.DURATION: lambda value, what, _: value.seconds(what),
    Role.POSITIVE: lambda value, what, _: value.whole_number(what, least=1),
}
_BY_TYPE: dict[type, Callable[[Value, str], object]] = {
    bool: Value.flag,
    int: Value.whole_number,
    str: Value.text,
}
