"""Functions on strings."""

import re
from typing import Any

from simoom.jobspec.hcl.budget import check_size
from simoom.jobspec.hcl.functions.registry import Context, function
from simoom.jobspec.hcl.values import Unfit

_GROUP_REFERENCE = re.compile(r"\$(?:\$|(\w+)|\{(\w+)\})")


@function()
def upper(text: str) -> str:
    return text.upper()


@function()
def lower(text: str) -> str:
    return text.lower()


@function()
def title(context: Context, text: str) -> str:
    context.budget.spend(len(text) / 10)
    return re.sub(r"\b\w", lambda first: first[0].upper(), text)


@function()
def chomp(text: str) -> str:
    return text.rstrip("\r\n")


@function()
def trimspace(text: str) -> str:
    return text.strip()


@function()
def trim(text: str, characters: str) -> str:
    return text.strip("".join(set(characters)))


@function()
def trimprefix(text: str, prefix: str) -> str:
    return text.removeprefix(prefix)


@function()
def trimsuffix(text: str, suffix: str) -> str:
    return text.removesuffix(suffix)


@function()
def startswith(text: str, prefix: str) -> bool:
    return text.startswith(prefix)


@function()
def endswith(text: str, suffix: str) -> bool:
    return text.endswith(suffix)


@function()
def strcontains(text: str, part: str) -> bool:
    return part in text


@function()
def strlen(text: str) -> int:
    return len(text)


@function()
def strrev(text: str) -> str:
    return text[::-1]


@function()
def substr(text: str, offset: int, length: int) -> str:
    rest = text[offset:]
    return rest if length < 0 else rest[:length]


@function()
def indent(spaces: int, text: str) -> str:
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
def split(separator: str, text: str) -> list[str]:
    check_size(items=text.count(separator))
    return text.split(separator) if separator else list(text)


@function("regex")
def first_match(context: Context, pattern: str, text: str) -> Any:
    for match in context.patterns.matches(pattern, text):
        return _captures(match, context)
    raise Unfit("the pattern does not match")


@function()
def regexall(context: Context, pattern: str, text: str) -> list[Any]:
    return [_captures(match, context) for match in context.patterns.matches(pattern, text)]


def _captures(match: Any, context: Context) -> Any:
    context.budget.spend(1 + match.re.groups)
    check_size(characters=sum(match.end(at) - match.start(at) for at in range(match.re.groups + 1)))
    return context.budget.made(match.groupdict() or list(match.groups()) or match[0])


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
            captured = match[int(name) if name.isdecimal() else name] or ""
        except IndexError:
            return ""
        check_size(characters=len(captured) * references)
        return captured

    references = replacement.count("$")
    return _GROUP_REFERENCE.sub(group, replacement)
