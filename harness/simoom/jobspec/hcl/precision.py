"""HCL's numbers are binary, with 512 bits. That decides whether `floor(0.29 * 100)` is 28 or 29."""

from decimal import Context, Decimal
from fractions import Fraction
from functools import lru_cache

_BITS = 512
# 512 bits are a little over 154 digits. A shorter number shows itself at 150 by its zeros.
_DIGITS = [Context(prec=digits) for digits in range(150, 158)]


def rounded(value: Fraction) -> Fraction:
    size = abs(value.numerator).bit_length() - value.denominator.bit_length()
    size += abs(value) >= Fraction(2) ** size
    scale = Fraction(2) ** (_BITS - size)
    return round(value * scale) / scale


@lru_cache(maxsize=256, typed=True)
def shortest(value: int | float | Fraction) -> Decimal:
    """The fewest digits that are read back as this number."""
    if not isinstance(value, Fraction):
        return Decimal(repr(value)).normalize(_DIGITS[-1])
    options = (each.normalize(each.divide(*value.as_integer_ratio())) for each in _DIGITS)
    return next(option for option in options if rounded(Fraction(option)) == value)
