"""Parses HCL with python-hcl2's grammar, into a tree without punctuation.

The parser is fed one token at a time, to mend the places where the grammar is stricter than HCL.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from hcl2.parser import parser
from lark import Token, Tree, UnexpectedInput

from simoom.errors import BadInput
from simoom.jobspec.hcl.nesting import too_deep_at
from simoom.jobspec.source import MAX_NESTING

_OPENING = frozenset({"LBRACE", "LPAR", "LSQB", "INTERP_START", "DIRECTIVE_START"})
_CLOSING = frozenset({"RBRACE", "RPAR", "RSQB"})
_VALUE_ENDS = frozenset({"NAME", "INT_LITERAL", "FLOAT_LITERAL", "RPAR", "RSQB"})
_WRAPPERS = frozenset({"start", "expr_term", "string_part"})
# The grammar knows neither strip markers in `${ }` nor names outside ASCII, and it reads an escaped
# `$${` up to the next `}`. It is shown a copy of the same length in which they are disguised. All
# text is taken from the original.
_MARKS = {"$${": "$$_", "%%{": "%%_", "${~": "${ ", "~}": " }"}
_DISGUISED = re.compile("|".join([*map(re.escape, _MARKS), r"[^\W\x00-\x7f]+"]))
_INLINE_COMMENTS = re.compile(r"(?:[ \t]*+/\*.*?\*/)++", re.DOTALL)
_LINES_AND_COMMENTS = re.compile(r"(?:[ \t\r\n]++|(?:#|//)[^\n]*+|/\*.*?\*/)++", re.DOTALL)


@dataclass(frozen=True)
class Document:
    text: str
    name: str
    first_line: int


@dataclass(frozen=True, slots=True, eq=False)
class Node:
    """`kind` is the grammar's name for a rule, or for a token that has meaning."""

    kind: str
    children: tuple["Node", ...]
    document: Document
    start: int
    end: int
    line: int

    @property
    def text(self) -> str:
        return self.document.text[self.start : self.end]

    @property
    def where(self) -> str:
        return f"{self.document.name}:{self.line}"

    def explain(self, cause: object) -> str:
        shown = " ".join(self.document.text[self.start : min(self.end, self.start + 400)].split())
        shown = shown if len(shown) <= 80 else f"{shown[:77]}..."
        return f"{self.where}: cannot evaluate `{shown}`: {cause}"


def parse(document: Document) -> Node:
    """The document's body."""
    if (offset := too_deep_at(document.text)) is not None:
        line = document.text.count("\n", 0, offset) + 1
        raise _refusal(document, line, f"nested more than {MAX_NESTING} deep")
    shown = _DISGUISED.sub(_disguise, document.text) + "\n"
    state: Any = parser().parse_interactive(shown)
    position = state.lexer_thread.state.line_ctr
    brackets = _Brackets()
    try:
        for token in _with_subtractions(state.lexer_thread.lex(state.parser_state)):
            brackets.see(token)
            state.feed_token(token)
            if token.end_pos == position.char_pos and (
                gap := brackets.gap(shown, position.char_pos)
            ):
                position.feed(gap)
        for token in reversed(brackets.opened):
            raise _refusal(document, token.line, f"this {token.value} is never closed")
        return _node(state.feed_eof(), document, 0)
    except UnexpectedInput as error:
        raise _syntax_error(document, error) from None


def parse_expression(document: Document) -> Node:
    body = parse(Document(f"value = ({document.text}\n)", document.name, document.first_line))
    if len(body.children) != 1:
        raise _refusal(document, 1, "not valid HCL: expected one expression")
    value = body.children[0].children[1]
    return value.children[0] if value.kind == "parentheses" else value


def _disguise(found: re.Match[str]) -> str:
    return _MARKS.get(found[0], "x" * len(found[0]))


class _Brackets:
    """What is open, which decides where space, comments and line breaks mean nothing."""

    def __init__(self) -> None:
        self.opened: list[Token] = []

    def see(self, token: Token) -> None:
        inside = self.opened[-1].type if self.opened else None
        if token.type == "DBLQUOTE":
            if inside == "DBLQUOTE":
                self.opened.pop()
            else:
                self.opened.append(token)
        elif token.type in _OPENING:
            self.opened.append(token)
        elif token.type in _CLOSING and inside:
            self.opened.pop()
        elif token.type == "FOR" and inside == "LBRACE":
            self.opened[-1] = self.opened[-1].update(type="FOR")

    def gap(self, text: str, offset: int) -> str:
        """What to pass over before the next token."""
        inside = self.opened[-1].type if self.opened else "LBRACE"
        if inside == "DBLQUOTE":
            return ""
        gap = (_INLINE_COMMENTS if inside == "LBRACE" else _LINES_AND_COMMENTS).match(text, offset)
        return gap[0] if gap else ""


def _with_subtractions(tokens: Iterable[Token]) -> Iterator[Token]:
    """To the grammar, `3-1` is two numbers."""
    previous = ""
    for token in tokens:
        if token.type.endswith("_LITERAL") and token[0] == "-" and previous in _VALUE_ENDS:
            minus = Token.new_borrow_pos("MINUS", "-", token)
            minus.end_pos = token.start_pos = (token.start_pos or 0) + 1
            yield minus
        previous = token.type
        yield token


def _node(tree: Tree[Token], document: Document, depth: int) -> Node:
    while tree.data in _WRAPPERS and len(tree.children) == 1:
        if not isinstance(only := tree.children[0], Tree):
            break
        tree = only
    meta = tree.meta
    start, end, line = (0, 0, 1) if meta.empty else (meta.start_pos, meta.end_pos, meta.line)
    if depth > 6 * MAX_NESTING:
        raise _refusal(document, line, "the expression is too long a chain")
    kind = "parentheses" if tree.data == "expr_term" else str(tree.data)
    line += document.first_line - 1
    children = []
    for child in tree.children:
        if isinstance(child, Tree):
            if child.data != "new_line_or_comment":
                children.append(_node(child, document, depth + 1))
        elif child.type == "ELLIPSIS":
            children.append(Node("ellipsis", (), document, start, end, line))
        elif kind == "binary_operator":
            # The token may have the line break before it folded in.
            kind = child.type
    return Node(kind, tuple(children), document, start, end, line)


def _refusal(document: Document, line: int | None, cause: str) -> BadInput:
    return BadInput(f"{document.name}:{document.first_line + (line or 1) - 1}: {cause}")


def _syntax_error(document: Document, error: UnexpectedInput) -> BadInput:
    offset = error.pos_in_stream
    if offset is None or offset >= len(document.text.rstrip()) or error.line < 1:
        last_line = document.text.rstrip().count("\n") + 1
        return _refusal(document, last_line, "not valid HCL: unexpected end of file")
    words = document.text[offset : offset + 20].partition("\n")[0].split()
    met = repr(words[0]) if words else "end of line"
    if met.startswith("'<<"):
        met += ". A heredoc's marker must end its line, and stand alone on the line that closes it"
    return _refusal(document, error.line, f"not valid HCL: unexpected {met}")
