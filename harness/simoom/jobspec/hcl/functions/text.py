"""Functions on strings."""

import re
from collections.abc import Callable
from typing import Any

from simoom.jobspec.hcl.budget import check_size
from simoom.jobspec.hcl.functions.registry import Context, function
from simoom.jobspec.hcl.types import STRING
from simoom.jobspec.hcl.values import List, Unfit

_GROUP_REFERENCE = re.compile(r"\$(?:\$|(\w+)|\{(\w+)\})")
_GROUP_NUMBER = re.compile("0|[1-9][0-9]{0,7}")
# Outside ASCII, only a space ends a word.
_WORD_START = re.compile(r"(?:^|(?<=\s)|(?<=[\x00-\x7f])(?<!\w))\w")
# Unicode's white space. Python's has four control characters more.
_SPACE = "".join(filter(str.isspace, map(chr, [*range(0x1C), *range(0x20, 0x3001)])))


def characters(context: Context, text: str) -> str | list[str]:
    """Splits text as a reader would: a letter with its accents is one character."""
    if text.isascii() and "\r\n" not in text:
        return text
    import regex  # Slow to load, and seldom needed.

    context.budget.spend(len(text) / 50)
    return list(regex.findall(r"\X", text))


def _recased(text: str, change: Callable[[str], str]) -> str:
    """Changes the case one letter at a time, whatever stands beside it."""
    changed = {letter: change(letter) for letter in set(text)}
    return text.translate({ord(old): new for old, new in changed.items() if len(new) == 1})


@function()
def upper(text: str) -> str:
    return _recased(text, str.upper)


@function()
def lower(text: str) -> str:
    return _recased(text, lambda letter: letter.lower()[0])


@function()
def title(context: Context, text: str) -> str:
    context.budget.spend(len(text) / 5)
    return _WORD_START.sub(lambda first: _recased(first[0], str.title), text)


@function()
def chomp(text: str) -> str:
    return text.rstrip("\r\n")


@function()
def trimspace(text: str) -> str:
    return text.strip(_SPACE)


@function()
def trim(text: str, unwanted: str) -> str:
    return text.strip("".join(set(unwanted)))


@function()
def trimprefix(text: str, prefix: str) -> str:
    return text.removeprefix(prefix)


@function()
def trimsuffix(text: str, suffix: str) -> str:
    return text.removesuffix(suffix)


@function()
def strlen(context: Context, text: str) -> int:
    return len(characters(context, text))


@function("strrev", "reverse")  # Nomad's manual says that `reverse` takes a list. It does not.
def strrev(context: Context, text: str) -> str:
    return "".join(characters(context, text)[::-1])


@function()
def substr(context: Context, text: str, offset: int, length: int) -> str:
    rest = characters(context, text)[offset:]
    return "".join(rest if length < 0 or (length == 0 and offset < 0) else rest[:length])


@function()
def indent(spaces: int, text: str) -> str:
    if spaces < 0:
        raise Unfit("the number of spaces cannot be negative")
    check_size(characters=spaces)
    return replace(text, "\n", "\n" + " " * spaces)


@function()
def replace(text: str, old: str, new: str) -> str:
    check_size(characters=text.count(old) * len(new))
    return text.replace(old, new)


@function()
def join(separator: str, first: list[str], *others: list[str]) -> str:
    items = [item for each in (first, *others) for item in each]
    check_size(characters=len(items) * len(separator))
    return separator.join(items)


@function()
def split(separator: str, text: str) -> List:
    check_size(items=text.count(separator))
    return List(text.split(separator) if separator else text, STRING)


@function()
def regex_replace(context: Context, text: str, pattern: str, replacement: str) -> str:
    pieces, offset = [], 0
    for match in context.patterns.matches(pattern, text):
        context.budget.spend(1 + replacement.count("$"))
        pieces += [text[offset : match.start()], context.budget.made(_expand(replacement, match))]
        offset = match.end()
    return "".join(pieces) + text[offset:]


def _expand(replacement: str, match: Any) -> str:
    def group(reference: re.Match[str]) -> str:
        if not (name := reference[1] or reference[2]):
            return "$"
        try:
            captured = match[int(name) if _GROUP_NUMBER.fullmatch(name) else name] or ""
        except IndexError:
            return ""
        check_size(characters=len(captured) * references)
        return captured

    references = replacement.count("$")
    return _GROUP_REFERENCE.sub(group, replacement)
