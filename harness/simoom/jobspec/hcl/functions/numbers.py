"""Functions on numbers, and conversions."""

import math
from typing import Any

from simoom.jobspec.hcl import values
from simoom.jobspec.hcl.functions.registry import function
from simoom.jobspec.hcl.values import Number, Unfit, number


@function("abs")
def absolute(value: Number) -> Number:
    return abs(value)


@function()
def ceil(value: Number) -> int:
    return math.ceil(value)


@function()
def floor(value: Number) -> int:
    return math.floor(value)


@function()
def log(value: Number, base: Number) -> Number:
    return number(math.log(value, base))


@function("pow")
def power(base: Number, exponent: Number) -> Number:
    return number(math.pow(base, exponent))


@function()
def signum(value: Number) -> int:
    return (value > 0) - (value < 0)


@function("max")
def largest(first: Number, *others: Number) -> Number:
    return max((first, *others))


@function("min")
def smallest(first: Number, *others: Number) -> Number:
    return min((first, *others))


@function("sum")
def total(items: list[Any]) -> Number:
    return number(sum(map(values.to_number, items)))


@function()
def parseint(digits: str, base: int) -> Number:
    if not digits.removeprefix("-").isalnum() or not 2 <= base <= 36:
        raise Unfit(f"not a whole number in base {base}")
    return number(int(digits[:1000], base))


@function()
def tonumber(value: Any) -> Number | None:
    return None if value is None else values.to_number(value)


@function()
def tostring(value: Any) -> str | None:
    return None if value is None else values.to_text(value)


@function()
def tobool(value: Any) -> bool | None:
    return None if value is None else values.to_flag(value)
