"""Functions on times."""

import re
from datetime import datetime, timedelta

from simoom.durations import parse_duration
from simoom.jobspec.hcl.functions.registry import Context, function
from simoom.jobspec.hcl.values import Unfit

_TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[-+]\d\d:\d\d)", re.ASCII)
_DATE_PART = re.compile(r"''|'((?:[^']++|'')++)'|([A-Za-z'])\2*")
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


def _moment(timestamp: str) -> datetime:
    if not _TIMESTAMP.fullmatch(timestamp):
        raise Unfit("needs a time such as 2020-01-31T12:00:00Z")
    return datetime.fromisoformat(timestamp)


def timestamp_text(moment: datetime) -> str:
    return moment.isoformat(timespec="seconds").replace("+00:00", "Z")


@function()
def timeadd(timestamp: str, duration: str) -> str:
    return timestamp_text(_moment(timestamp) + timedelta(seconds=parse_duration(duration[:200])))


@function()
def formatdate(context: Context, pattern: str, timestamp: str) -> str:
    context.budget.spend(len(pattern))
    moment = _moment(timestamp)

    def fill(part: re.Match[str]) -> str:
        return _date_part(part[0], moment) if part[2] else (part[1] or "''").replace("''", "'")

    return _DATE_PART.sub(fill, pattern)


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
