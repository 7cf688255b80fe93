"""Calls functions, converting each argument to the type that its parameter is annotated with."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, TypeVar

from simoom.jobspec.hcl import values
from simoom.jobspec.hcl.budget import Budget
from simoom.jobspec.hcl.conversion import as_list, as_set
from simoom.jobspec.hcl.types import STRING
from simoom.jobspec.hcl.values import List, Number, Set, Unfit, known
from simoom.jobspec.patterns import Patterns
from simoom.suggestions import did_you_mean

F = TypeVar("F", bound=Callable[..., Any])

# How much of its arguments a function reads: all of them, how they are arranged, or one item.
# Only the first kind needs every item to be known.
Reads = Literal["all", "structure", "item"]

_CONVERSIONS: dict[Any, Callable[[Any], Any]] = {
    str: values.to_text,
    int: values.to_integer,
    Number: values.to_number,
    bool: values.to_flag,
    list[Any]: values.to_list,
    list[str]: lambda value: [values.to_text(item) for item in as_list(value, STRING)],
    List: as_list,
    Set: as_set,
    dict[str, Any]: values.to_map,
    Any: known,
}


@dataclass(frozen=True)
class Context:
    """Given to a function whose first parameter asks for it."""

    budget: Budget
    folder: Path
    patterns: Patterns = field(default_factory=Patterns)


class _Function:
    def __init__(self, body: Callable[..., Any], reads: Reads, in_nomad: bool) -> None:
        parameters = list(inspect.signature(body).parameters.values())
        self.body = body
        self.reads = reads
        self.in_nomad = in_nomad
        self.takes_context = bool(parameters) and parameters[0].annotation is Context
        parameters = parameters[self.takes_context :]
        self.conversions = [_CONVERSIONS[each.annotation] for each in parameters]
        self.takes_more = any(each.kind is each.VAR_POSITIONAL for each in parameters)
        self.least = sum(each.default is each.empty for each in parameters) - self.takes_more


_FUNCTIONS: dict[str, _Function] = {}


def function(*names: str, reads: Reads = "all", in_nomad: bool = True) -> Callable[[F], F]:
    """Registers a function under these names, or else under its own."""

    def register(body: F) -> F:
        for name in names or (body.__name__,):
            _FUNCTIONS[name] = _Function(body, reads, in_nomad)
        return body

    return register


def call_function(
    name: str, arguments: list[Any], context: Context, only_nomads: bool = False
) -> Any:
    """Raises Unfit."""
    if not (called := _FUNCTIONS.get(name)):
        context.budget.spend(len(_FUNCTIONS))
        raise Unfit(f"no function is called {name!r}{did_you_mean(name, _FUNCTIONS)}")
    if only_nomads and not called.in_nomad:
        raise Unfit(f"Nomad has no function called {name!r}")
    most = len(called.conversions)
    if len(arguments) < called.least or (len(arguments) > most and not called.takes_more):
        raise Unfit(f"{name} cannot take {len(arguments)} arguments")
    context.budget.spend(len(arguments))
    converted = [context] if called.takes_context else []
    for index, argument in enumerate(arguments):
        if called.reads == "all":
            context.budget.wholly_known(argument)
        elif called.reads == "structure":
            context.budget.walked(argument)
        converted.append(called.conversions[min(index, most - 1)](argument))
    try:
        return called.body(*converted)
    except (ValueError, ArithmeticError) as error:
        raise Unfit(str(error)[:200]) from None
