"""`format`, and functions on times."""

import re
from datetime import datetime, timedelta
from typing import Any

from simoom.durations import parse_duration
from simoom.jobspec.hcl import values
from simoom.jobspec.hcl.budget import check_size
from simoom.jobspec.hcl.functions.encoding import jsonencode
from simoom.jobspec.hcl.functions.registry import Context, function
from simoom.jobspec.hcl.values import Unfit

_VERB = re.compile(r"%([-+# 0]*)(\d*)(?:\.(\d+))?(?:\[(\d+)\])?(.?)", re.ASCII | re.DOTALL)
_DATE_PART = re.compile(r"'([^']*)'|([A-Za-z])\2*")
_DATE_CODES = {
    "YYYY": "%Y",
    "YY": "%y",
    "MMMM": "%B",
    "MMM": "%b",
    "MM": "%m",
    "DD": "%d",
    "EEEE": "%A",
    "EEE": "%a",
    "hh": "%H",
    "HH": "%I",
    "mm": "%M",
    "ss": "%S",
    "AA": "%p",
    "ZZZZ": "%z",
}


@function("format")
def format_text(context: Context, pattern: str, *arguments: Any) -> str:
    position = 0

    def fill(verb: re.Match[str]) -> str:
        nonlocal position
        context.budget.spend(2)
        flags, width, precision, chosen, letter = verb.groups()
        if letter == "%":
            return "%"
        position = int(chosen) if chosen else position + 1
        if not 1 <= position <= len(arguments):
            raise Unfit(f"there is no argument for {verb[0]}")
        check_size(characters=int(width or 0) + int(precision or 0))
        argument = context.budget.walked(arguments[position - 1])
        text = _formatted(argument, letter, flags, precision)
        return str(context.budget.made(_padded(text, flags, int(width or 0))))

    return _VERB.sub(fill, context.budget.made(pattern))


def _formatted(value: Any, letter: str, flags: str, precision: str | None) -> str:
    sign = "+" if "+" in flags else " " if " " in flags else ""
    match letter:
        case "v" if "#" in flags or value is None or isinstance(value, list | dict):
            return jsonencode(value)
        case "v" | "s" | "q":
            text = values.to_text(value)[: int(precision) if precision else None]
            return jsonencode(text) if letter == "q" else text
        case "t":
            return values.to_text(values.to_flag(value))
        case "d" | "b" | "o" | "x" | "X":
            return f"{values.to_integer(value):{sign}{letter}}"
        case "e" | "E" | "f" | "g" | "G":
            return f"{values.to_number(value):{sign}.{precision or 6}{letter}}"
        case _:
            raise Unfit(f"%{letter} is not a format verb")


def _padded(text: str, flags: str, width: int) -> str:
    if "-" in flags:
        return text.ljust(width)
    return text.zfill(width) if "0" in flags else text.rjust(width)


@function()
def formatlist(context: Context, pattern: str, *arguments: Any) -> list[str]:
    lengths = {len(each) for each in arguments if isinstance(each, list)} or {1}
    if len(lengths) > 1:
        raise Unfit("the lists differ in length")
    count = lengths.pop()
    context.budget.spend(count * len(arguments))
    rows = (
        [each[index] if isinstance(each, list) else each for each in arguments]
        for index in range(count)
    )
    return [format_text(context, pattern, *row) for row in rows]


@function()
def timeadd(timestamp: str, duration: str) -> str:
    later = datetime.fromisoformat(timestamp) + timedelta(seconds=parse_duration(duration[:200]))
    return later.isoformat(timespec="seconds").replace("+00:00", "Z")


@function()
def formatdate(context: Context, pattern: str, timestamp: str) -> str:
    context.budget.spend(len(pattern))
    moment = datetime.fromisoformat(timestamp)
    return _DATE_PART.sub(
        lambda part: _date_part(part[0], moment) if part[2] else part[1] or "'", pattern
    )


def _date_part(code: str, moment: datetime) -> str:
    offset = moment.strftime("%z")
    if code in _DATE_CODES:
        return moment.strftime(_DATE_CODES[code])
    if code in ("M", "D", "h", "H", "m", "s"):
        return str(int(moment.strftime(_DATE_CODES[code * 2])))
    if code == "aa":
        return moment.strftime("%p").lower()
    if code in ("Z", "ZZZ") and offset == "+0000":
        return "Z" if code == "Z" else "UTC"
    if code in ("Z", "ZZZ", "ZZZZZ"):
        return offset if code == "ZZZ" else f"{offset[:3]}:{offset[3:]}"
    raise Unfit(f"{code[:10]} is not part of a date format")
