"""Cuts HCL into the tokens of python-hcl2's grammar.

The library's own lexer refuses some valid HCL (`3-1`, `${~`, `<<_END`, names outside ASCII, line
breaks within brackets), and meets a limit only after seconds of parsing. This pass is quick, so a
file that is too deep or too long is refused before the grammar is even loaded.
"""

import re
from bisect import bisect_right
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from simoom.errors import BadInput
from simoom.jobspec.hcl.advice import advice_at
from simoom.jobspec.hcl.values import Unevaluable
from simoom.text_files import MAX_NESTING, MAX_VALUES

LONG_CHAIN = "the expression is too long a chain"
_MOST_TOKENS_IN_A_CHAIN = 2_000

# The grammar's name for it, its start and its end.
Token = tuple[str, int, int]
# A template is the text of a heredoc, or of a string in JSON: it has no quotes or backslashes.
Form = Literal["body", "expression", "template"]

_SIGNS = {
    "...": "ELLIPSIS", "[*]": "FULL_SPLAT_START", ".*": "ATTR_SPLAT", "::": "COLONS",
    "=>": "FOR_OBJECT_ARROW", "==": "DOUBLE_EQ", "!=": "NEQ", "<=": "LEQ", ">=": "GEQ",
    "&&": "DOUBLE_AMP", "||": "DOUBLE_PIPE", "<": "LT", ">": "GT", "!": "NOT", "?": "QMARK",
    "+": "PLUS", "-": "MINUS", "*": "ASTERISK", "/": "SLASH", "%": "PERCENT",
    "=": "EQ", ":": "COLON", ",": "COMMA", ".": "DOT", '"': "DBLQUOTE", "(": "LPAR", ")": "RPAR",
    "[": "LSQB", "]": "RSQB", "{": "LBRACE", "}": "RBRACE", "~}": "RBRACE",
}  # fmt: skip
_OPENING = frozenset({"LPAR", "LSQB", "LBRACE", "INTERP_START", "DIRECTIVE_START", "DBLQUOTE"})
_CLOSING = frozenset({"RPAR", "RSQB", "RBRACE"})
_SEPARATING = frozenset({"COMMA", "NL_OR_COMMENT", "INTERP_START", "DIRECTIVE_START"})

_SPACE = r"(?:[ \t\r]++|(?:#|//)[^\n]*+|/\*(?s:.*?)\*/)*+"
_SPACE_AND_LINES = r"(?:[ \t\r\n]++|(?:#|//)[^\n]*+|/\*(?s:.*?)\*/)*+"
_CODE = (
    r"(?P<NAME>[^\W\d][\w-]*+)"
    r"|(?P<FLOAT_LITERAL>(?<!\.)[0-9]++(?:\.[0-9]++)?(?:[eE][-+]?[0-9]++)?)"
    r"|(?P<INT_LITERAL>[0-9]++)"
    r"|(?P<heredoc><<-?[^\W\d][\w.-]*+\n)"
    rf"|(?P<NL_OR_COMMENT>\n{_SPACE_AND_LINES})"
    rf"|(?P<sign>(?!<<|/\*|%\{{)(?:{'|'.join(map(re.escape, _SIGNS))}))"
    r"|(?P<end>\Z)|(?P<stray>.)"
)
_TAG_OR_END = r"(?P<INTERP_START>\$\{~?)|(?P<DIRECTIVE_START>%\{~?)|(?P<end>)"
_LITERAL_SIGN = r"\$\$\{|%%\{|[$%](?!\{)"

# What may come next: where a line's end has meaning, where it has none, and in text.
_IN_LINES = re.compile(f"{_SPACE}(?:{_CODE})")
_IN_BRACKETS = re.compile(f"{_SPACE_AND_LINES}(?:{_CODE})")
_IN_TEMPLATE = re.compile(rf"(?P<STRING_CHARS>(?:[^$%]++|{_LITERAL_SIGN})++)|{_TAG_OR_END}")
_IN_QUOTES = re.compile(
    rf'(?P<STRING_CHARS>(?:[^$%"\\\n]++|\\.|{_LITERAL_SIGN})++)|(?P<quote>")|{_TAG_OR_END}'
)
_AT_FIRST = {"body": _IN_LINES, "expression": _IN_BRACKETS, "template": _IN_TEMPLATE}

_LONE_WORD = re.compile(r"\n[^\S\n]*+([\w.-]++)[^\S\n]*+$", re.MULTILINE)
_FOR = re.compile(rf"{_SPACE_AND_LINES}for\s++\w")
_DIRECTIVE = re.compile(r"\s*+(?:(?P<opens>if|for)|endif|endfor)\b")


@dataclass(frozen=True)
class Document:
    text: str
    name: str
    first_line: int

    @cached_property
    def _line_ends(self) -> list[int]:
        return [line_end.end() for line_end in re.finditer("\n", self.text)]

    def line_at(self, offset: int) -> int:
        return self.first_line + bisect_right(self._line_ends, offset)

    def where(self, offset: int) -> str:
        return f"{self.name}:{self.line_at(offset)}"

    def invalid(self, offset: int, cause: str = "") -> Unevaluable:
        """Within a heredoc, even a slip of syntax matters only if scheduling depends on it."""
        words = self.text[offset : offset + 20].partition("\n")[0].split(" ")
        met = repr(words[0]) if words[0] else "end of line"
        if offset >= (end := len(self.text.rstrip(" \t\n"))):
            met, offset = "end of file", end
        cause = cause or f"not valid HCL: unexpected {met}"
        return Unevaluable(f"{self.where(offset)}: {cause}{advice_at(self.text, offset)}")


@dataclass(slots=True)
class _Opened:
    """A bracket, a quote or a tag."""

    start: int
    pattern: re.Pattern[str]
    depth: int  # Of brackets, tags and directives.
    chain: int = 0  # Tokens since the last comma, line or tag.


def tokens_of(document: Document, form: Form) -> list[Token]:
    text, offset, tokens = document.text, 0, list[Token]()
    opened = [_Opened(0, _AT_FIRST[form], depth=0)]
    while True:
        inside = opened[-1]
        found = inside.pattern.match(text, offset)
        assert found and found.lastgroup
        kind = found.lastgroup
        start, offset = found.span(kind)
        if kind == "sign":
            kind = _SIGNS[found[kind]]
        if kind in _OPENING:
            opened.append(_open(kind, document, start, offset, inside))
        elif kind == "quote" or (kind in _CLOSING and len(opened) > 1):
            kind = "DBLQUOTE" if kind == "quote" else kind
            opened.pop()
        elif kind == "heredoc":
            kind, offset = _heredoc(document, start, offset)
        elif kind == "stray" or kind in _CLOSING:
            raise document.invalid(start)
        elif kind == "end":
            break
        tokens.append((kind, start, offset))
        inside.chain = 0 if kind in _SEPARATING else inside.chain + 1
        if inside.chain > _MOST_TOKENS_IN_A_CHAIN:
            raise BadInput(f"{document.where(start)}: {LONG_CHAIN}")
        if len(tokens) > MAX_VALUES:
            raise BadInput(f"{document.where(start)}: there are more than {MAX_VALUES:,} tokens")
    if len(opened) > 1:
        opening = text[inside.start] + "{" * (text[inside.start] in "$%")
        raise document.invalid(inside.start, f"this {opening} is never closed")
    return tokens


def _open(kind: str, document: Document, start: int, end: int, outer: _Opened) -> _Opened:
    depth = outer.depth + (kind != "DBLQUOTE")
    if kind == "DIRECTIVE_START" and (word := _DIRECTIVE.match(document.text, end)):
        depth -= not word["opens"]
        outer.depth += 1 if word["opens"] else -1
    if depth > MAX_NESTING:
        raise BadInput(f"{document.where(start)}: nested more than {MAX_NESTING} deep")
    return _Opened(start, _pattern_within(kind, document.text, end), depth)


def _pattern_within(opening: str, text: str, offset: int) -> re.Pattern[str]:
    if opening == "DBLQUOTE":
        return _IN_QUOTES
    return _IN_LINES if opening == "LBRACE" and not _FOR.match(text, offset) else _IN_BRACKETS


def _heredoc(document: Document, start: int, body: int) -> tuple[str, int]:
    """Its kind, and the end of the marker that closes it."""
    opening = document.text[start : body - 1]
    marker = opening.lstrip("<-")
    for line in _LONE_WORD.finditer(document.text, body - 1):
        if line[1] == marker:
            return "HEREDOC_TEMPLATE_TRIM" if opening[2] == "-" else "HEREDOC_TEMPLATE", line.end()
    raise document.invalid(start, f"this heredoc is never closed by a line with only {marker[:40]}")
