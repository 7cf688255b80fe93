"""Terraform's functions, which Nomad lacks. Within `try` and `can` they fail, as they do there."""

from functools import partial, reduce
from typing import Any

from simoom.jobspec.hcl import operators, values
from simoom.jobspec.hcl.budget import check_size
from simoom.jobspec.hcl.conversion import convert
from simoom.jobspec.hcl.functions.collections import alike_sets
from simoom.jobspec.hcl.functions.registry import Context, function
from simoom.jobspec.hcl.functions.system import changing
from simoom.jobspec.hcl.types import ANY, COLLECTIONS, PRIMITIVES, Type
from simoom.jobspec.hcl.values import Number, Set, Unfit

_extra = partial(function, in_nomad=False)


def _register_conversion(wanted: Type) -> None:
    @_extra(f"to{wanted.name}", reads="structure")
    def conversion(value: Any) -> Any:
        return convert(value, wanted)


for _name in (*PRIMITIVES, *COLLECTIONS):
    _register_conversion(Type(_name, (ANY,) if _name in COLLECTIONS else ()))


@_extra("sum")
def total(items: list[Any]) -> Number:
    return reduce(operators.add, map(values.to_number, items), values.number(0))


@_extra()
def one(items: list[Any]) -> Any:
    if len(items) > 1:
        raise Unfit("the list has more than one item")
    return items[0] if items else None


@_extra()
def alltrue(items: list[Any]) -> bool:
    return all(map(values.to_flag, items))


@_extra()
def anytrue(items: list[Any]) -> bool:
    return any(map(values.to_flag, items))


@_extra()
def setsubtract(first: Set, second: Set) -> Set:
    first, second = alike_sets([first, second])
    unwanted = set(map(values.spelling, second))
    return Set((item for item in first if values.spelling(item) not in unwanted), first.element)


@_extra()
def startswith(text: str, prefix: str) -> bool:
    return text.startswith(prefix)


@_extra()
def endswith(text: str, suffix: str) -> bool:
    return text.endswith(suffix)


@_extra()
def strcontains(text: str, part: str) -> bool:
    return part in text


@_extra("regex")
def first_match(context: Context, pattern: str, text: str) -> Any:
    for match in context.patterns.matches(pattern, text):
        return _captures(match, context)
    raise Unfit("the pattern does not match")


@_extra()
def regexall(context: Context, pattern: str, text: str) -> list[Any]:
    return [_captures(match, context) for match in context.patterns.matches(pattern, text)]


def _captures(match: Any, context: Context) -> Any:
    context.budget.spend(1 + match.re.groups)
    check_size(characters=sum(match.end(at) - match.start(at) for at in range(match.re.groups + 1)))
    return context.budget.made(match.groupdict() or list(match.groups()) or match[0])


_extra("uuid", "timestamp")(changing)
