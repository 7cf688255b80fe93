"""Functions on numbers."""

import math
import re
import string
from typing import Any

from simoom.jobspec.hcl.functions.registry import function
from simoom.jobspec.hcl.values import Number, Unfit, describe, number

_DIGITS = string.digits + string.ascii_letters


@function("abs")
def absolute(value: Number) -> Number:
    return -value if value < 0 else value


@function()
def ceil(value: Number) -> Number:
    return value if math.isinf(value) else math.ceil(value)


@function()
def floor(value: Number) -> Number:
    return value if math.isinf(value) else math.floor(value)


@function()
def log(value: Number, base: Number) -> Number:
    above, below = (math.log(each) if each else -math.inf for each in (float(value), float(base)))
    return number(above / below if below else above * math.inf)


@function("pow")
def power(base: Number, exponent: Number) -> Number:
    return math.inf if base == 0 and exponent < 0 else number(math.pow(base, exponent))


@function()
def signum(value: int) -> int:
    return (value > 0) - (value < 0)


@function("max")
def largest(first: Number, *others: Number) -> Number:
    return max((first, *others))


@function("min")
def smallest(first: Number, *others: Number) -> Number:
    return min((first, *others))


@function()
def parseint(text: Any, base: int) -> Number:
    if not isinstance(text, str):
        raise Unfit(f"needs a string, not {describe(text)}")
    if not 2 <= base <= len(_DIGITS):
        raise Unfit(f"the base must be from 2 to {len(_DIGITS)}")
    text = text.lower() if base <= 36 else text
    if not re.fullmatch(f"[-+]?[{_DIGITS[:base]}]+", text):
        raise Unfit(f"not a whole number in base {base}")
    whole = 0
    for digit in text.lstrip("+-0")[:1000]:
        whole = whole * base + _DIGITS.index(digit)
    return number(-whole if text[0] == "-" else whole)
