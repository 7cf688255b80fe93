"""Go's durations (`500ms`, `1m30s`), which scenario files and job files share."""

import re
from functools import lru_cache

_UNIT_SECONDS = {
    "ns": 1e-9,
    "us": 1e-6,
    "\N{MICRO SIGN}s": 1e-6,
    "\N{GREEK SMALL LETTER MU}s": 1e-6,
    "ms": 1e-3,
    "s": 1.0,
    "m": 60.0,
    "h": 3600.0,
}
_PART = re.compile(rf"(\d++(?:\.\d*+)?|\.\d++)({'|'.join(_UNIT_SECONDS)})", re.ASCII)
_DURATION = re.compile(rf"[-+]?(?:0|(?:{_PART.pattern})+)", re.ASCII)
_LONGEST_SECONDS = (2**63 - 1) / 1e9


def parse_duration(text: str) -> float:
    """In seconds. Raises ValueError."""
    if not _DURATION.fullmatch(text):
        raise ValueError(f"{text!r} is not a duration such as 500ms, 30s or 1m30s")
    seconds = sum(float(number) * _UNIT_SECONDS[unit] for number, unit in _PART.findall(text))
    if seconds > _LONGEST_SECONDS:
        raise ValueError(f"{text!r} is longer than the longest duration, 292 years")
    return round(-seconds if text.startswith("-") else seconds, 9)


@lru_cache(maxsize=512)
def format_duration(seconds: float) -> str:
    if seconds < 0:
        return f"-{format_duration(-seconds)}"
    if 0 < seconds < 1:
        return f"{_plain(seconds * 1000)}ms"
    minutes, rest = divmod(round(seconds, 9), 60)
    hours, minutes = divmod(minutes, 60)
    parts = ((hours, "h"), (minutes, "m"), (rest, "s"))
    return "".join(f"{_plain(amount)}{unit}" for amount, unit in parts if amount) or "0s"


def _plain(amount: float) -> str:
    return f"{amount:.9f}".rstrip("0").rstrip(".")
