"""`format` and `formatlist`."""

import math
import re
from decimal import Context as Digits
from decimal import Decimal
from typing import Any, NamedTuple

from simoom.jobspec.hcl import values
from simoom.jobspec.hcl.budget import check_size
from simoom.jobspec.hcl.functions.encoding import jsonencode
from simoom.jobspec.hcl.functions.registry import Context, function
from simoom.jobspec.hcl.functions.text import characters
from simoom.jobspec.hcl.precision import shortest
from simoom.jobspec.hcl.types import NUMBER, STRING
from simoom.jobspec.hcl.values import List, Number, Unfit

_VERB = re.compile(r"%%|%([-+# 0]*)(\d*)(?:\.(\d*))?(?:\[(\d+)\])?(.?)", re.ASCII | re.DOTALL)
_BASE_PREFIXES = {"d": "", "b": "0b", "o": "0", "x": "0x", "X": "0X"}
_EXACT = Digits(prec=1200)  # Enough for 512 bits at the smallest size.


class _Verb(NamedTuple):
    flags: str
    width: int
    precision: int | None
    letter: str


@function("format")
def format_text(context: Context, pattern: str, *arguments: Any) -> str:
    position = highest = 0

    def fill(found: re.Match[str]) -> str:
        nonlocal position, highest
        context.budget.spend(2)
        if found[0] == "%%":
            return "%"
        flags, width, precision, chosen, letter = found.groups()
        position = int(chosen) if chosen else position + 1
        highest = max(highest, position)
        if not 1 <= position <= len(arguments):
            raise Unfit(f"there is no argument for {found[0]}")
        verb = _Verb(
            flags, int(width or 0), None if precision is None else int(precision or 0), letter
        )
        check_size(characters=verb.width + (verb.precision or 0))
        argument = context.budget.walked(arguments[position - 1])
        return str(context.budget.made(_formatted(context, argument, verb)))

    text = _VERB.sub(fill, context.budget.made(pattern))
    if highest < len(arguments):
        raise Unfit(f"nothing uses argument {highest + 1}")
    return text


def _formatted(context: Context, value: Any, verb: _Verb) -> str:
    match verb.letter:
        case "v" if "#" not in verb.flags and isinstance(value, str):
            text = value
        case "v" if "#" not in verb.flags and values.type_of(value) == NUMBER:
            text = "null" if values.is_null(value) else _real(value, _Verb("", 0, None, "g"))
        case "v":
            text = jsonencode(value)
        case "s" | "q":
            text = "".join(characters(context, values.to_text(value))[: verb.precision or None])
            text = jsonencode(text) if verb.letter == "q" else text
        case "t":
            return values.to_text(values.to_flag(value))
        case "d" | "b" | "o" | "x" | "X":
            return _whole(values.to_integer(value), verb)
        case "e" | "E" | "f" | "g" | "G":
            return _real(values.to_number(value), verb)
        case _:
            raise Unfit(f"%{verb.letter} is not a format verb")
    missing = verb.width - len(characters(context, text)) if verb.width else 0
    padding = ("0" if "0" in verb.flags else " ") * missing
    return text + padding if "-" in verb.flags else padding + text


def _whole(value: int, verb: _Verb) -> str:
    if value == 0 and verb.precision == 0:
        return ""
    digits = format(abs(value), verb.letter).zfill(verb.precision or 0)
    prefix = _BASE_PREFIXES[verb.letter] if "#" in verb.flags else ""
    zeros = verb.precision is None and "-" not in verb.flags
    return _padded(_sign(value, verb) + prefix, digits, verb, zeros)


def _real(value: Number, verb: _Verb) -> str:
    if math.isinf(value):
        return _padded(_sign(value, verb) or "+", "Inf", verb, zeros=False)
    size = -value if value < 0 else value
    exact = _EXACT.divide(*size.as_integer_ratio())
    places = 6 if verb.precision is None else verb.precision
    if verb.letter == "f":
        digits = f"{exact:.{places}f}"
    elif verb.letter in "eE":
        digits = _with_exponent(exact, places)
    else:
        places = min(places or 1, _EXACT.prec)
        exact = shortest(size) if verb.precision is None else Digits(places).normalize(exact)
        fits = -4 <= exact.adjusted() < places
        digits = f"{exact:f}" if fits else _with_exponent(exact, len(exact.as_tuple().digits) - 1)
    digits = digits.upper() if verb.letter.isupper() else digits
    return _padded(_sign(value, verb), digits, verb, zeros=True)


def _with_exponent(value: Decimal, places: int) -> str:
    digits, exponent = f"{value:.{places}e}".split("e")
    return f"{digits}e{int(exponent) if value else 0:+03}"


def _sign(value: Number, verb: _Verb) -> str:
    return "-" if value < 0 else "+" if "+" in verb.flags else " " if " " in verb.flags else ""


def _padded(head: str, digits: str, verb: _Verb, zeros: bool) -> str:
    if zeros and "0" in verb.flags:
        return head + digits.rjust(verb.width - len(head), "0")
    if "-" in verb.flags:
        return (head + digits).ljust(verb.width)
    return (head + digits).rjust(verb.width)


@function()
def formatlist(context: Context, pattern: str, *arguments: Any) -> List:
    lengths = {len(each) for each in arguments if isinstance(each, list)} or {1}
    if len(lengths) > 1:
        raise Unfit("the lists differ in length")
    count = lengths.pop()
    context.budget.spend(count * len(arguments))
    rows = (
        [each[index] if isinstance(each, list) else each for each in arguments]
        for index in range(count)
    )
    return List((format_text(context, pattern, *row) for row in rows), STRING)
