"""The operators that stand between two values."""

import math
import operator
from collections.abc import Callable
from fractions import Fraction
from typing import Any

from simoom.jobspec.hcl.values import Number, Unfit, equal, number, to_flag, to_number

_Operation = Callable[[Any, Any], Any]

EQUALITY = ("DOUBLE_EQ", "NEQ")
LOGIC: dict[str, _Operation] = {"DOUBLE_AMP": operator.and_, "DOUBLE_PIPE": operator.or_}
_ORDER: dict[str, _Operation] = {
    "LT": operator.lt,
    "GT": operator.gt,
    "LEQ": operator.le,
    "GEQ": operator.ge,
}


def _exactly(operation: _Operation) -> Callable[[Number, Number], Number]:
    def operate(left: Number, right: Number) -> Number:
        if isinstance(left, int) and isinstance(right, int) and operation is not operator.truediv:
            return number(operation(left, right))
        if math.isinf(left) or math.isinf(right):
            return number(operation(float(left), float(right)))
        return number(operation(Fraction(left), Fraction(right)))

    return operate


add, subtract, multiply = map(_exactly, (operator.add, operator.sub, operator.mul))


def _divide(left: Number, right: Number) -> Number:
    if right == 0 and left == 0:
        raise Unfit("zero cannot be divided by zero")
    return _exactly(operator.truediv)(left, right) if right else math.copysign(math.inf, left)


def _remainder(left: Number, right: Number) -> Number:
    if math.isinf(left) or math.isinf(right):
        raise Unfit("infinity has no remainder")
    return subtract(left, multiply(right, math.trunc(_divide(left, right)))) if right else left


ARITHMETIC = {
    "PLUS": add,
    "MINUS": subtract,
    "ASTERISK": multiply,
    "SLASH": _divide,
    "PERCENT": _remainder,
}


def operate(sign: str, left: Any, right: Any) -> Any:
    """Raises Unfit."""
    if sign in EQUALITY:
        return equal(left, right) == (sign == "DOUBLE_EQ")
    if sign in LOGIC:
        return LOGIC[sign](to_flag(left), to_flag(right))
    return (ARITHMETIC.get(sign) or _ORDER[sign])(to_number(left), to_number(right))
