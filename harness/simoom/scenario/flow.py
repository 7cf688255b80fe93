"""YAML 1.2's scalars in both directions, and values on one line."""

import re
from collections.abc import Mapping
from functools import lru_cache

_WORDS: dict[str, bool | float | None] = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
    **dict.fromkeys((".nan", ".NaN", ".NAN"), float("nan")),
    **{
        sign + word: float(f"{sign}inf")
        for sign in ("", "+", "-")
        for word in (".inf", ".Inf", ".INF")
    },
}
# A longer run of digits reads as a float: Python refuses to convert very long integers.
_NUMBER = re.compile(
    r"(?P<decimal>[-+]?\d{1,100})|(?P<based>0o[0-7]{1,100}|0x[\da-fA-F]{1,100})"
    r"|[-+]?(?:\.\d++|\d++(?:\.\d*+)?)(?:[eE][-+]?\d++)?",
    re.ASCII,
)
_NEEDS_NO_QUOTES = re.compile(r"-?\w[\w./-]*")
_SENTENCE = re.compile(r"\w[^:#]*+(?::[^\s:#][^:#]*+)*+(?<! )")
_ESCAPES = {"\\": "\\\\", '"': '\\"', "\n": "\\n", "\t": "\\t"}


def resolve(written: str) -> str | int | float | bool | None:
    """What an unquoted scalar means. Unlike in YAML 1.1, `no`, `on` and `1:30` are text."""
    if written in _WORDS:
        return _WORDS[written]
    number = _NUMBER.fullmatch(written)
    if number is None:
        return written
    if number["decimal"]:
        return int(written)
    return int(written, 0) if number["based"] else float(written)


def flow_text(value: object) -> str:
    if isinstance(value, str):
        return _text(value, _NEEDS_NO_QUOTES)
    if isinstance(value, Mapping):
        pairs = (f"{flow_text(key)}: {flow_text(item)}" for key, item in value.items())
        return f"{{{', '.join(pairs)}}}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(flow_text, value))}]"
    if isinstance(value, bool):
        return "true" if value else "false"
    return "null" if value is None else repr(value)


def line_text(value: object) -> str:
    """As `flow_text`, for the rest of a line, where spaces and commas need no quotes."""
    return _text(value, _SENTENCE) if isinstance(value, str) else flow_text(value)


@lru_cache(maxsize=512)
def _text(text: str, unquoted: re.Pattern[str]) -> str:
    if text.isprintable() and unquoted.fullmatch(text) and isinstance(resolve(text), str):
        return text
    return f'"{"".join(map(_escaped, text))}"'


def _escaped(character: str) -> str:
    if character in _ESCAPES:
        return _ESCAPES[character]
    if character.isprintable():
        return character
    code = ord(character)
    return f"\\u{code:04x}" if code <= 0xFFFF else f"\\U{code:08x}"
