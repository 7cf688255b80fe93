"""Parses HCL with python-hcl2's grammar, into a tree without punctuation.

The parser is fed one token at a time. That refuses deep nesting before it costs anything, and
mends the few places where the grammar is stricter than HCL.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from hcl2.parser import parser
from lark import Token, Tree, UnexpectedCharacters, UnexpectedInput, UnexpectedToken

from simoom.errors import BadInput
from simoom.jobspec.source import MAX_NESTING

_OPENING = frozenset({"LBRACE", "LPAR", "LSQB", "INTERP_START", "DIRECTIVE_START"})
_CLOSING = frozenset({"RBRACE", "RPAR", "RSQB"})
_VALUE_ENDS = frozenset({"NAME", "INT_LITERAL", "FLOAT_LITERAL", "RPAR", "RSQB"})
_WRAPPERS = frozenset({"start", "expr_term", "string_part"})
# The grammar knows no strip markers in `${ }`, and reads an escaped `$${` up to the next `}`.
# It is shown a copy without them, of the same length, since all text is taken from the original.
_HIDDEN_MARKS = {"$${": "$$_", "%%{": "%%_", "${~": "${ ", "~}": " }"}
_MARK = re.compile("|".join(map(re.escape, _HIDDEN_MARKS)))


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
    shown = _MARK.sub(lambda mark: _HIDDEN_MARKS[mark[0]], document.text) + "\n"
    state: Any = parser().parse_interactive(shown)
    opened: list[Token] = []
    try:
        for token in _mended(state.lexer_thread.lex(state.parser_state), opened):
            if len(opened) > MAX_NESTING:
                raise _refusal(document, token.line, f"nested more than {MAX_NESTING} deep")
            state.feed_token(token)
        if opened:
            raise _refusal(document, opened[-1].line, f"this {opened[-1].value!r} is never closed")
        return _node(state.feed_eof(), document, 0)
    except UnexpectedInput as error:
        last_line = document.text.rstrip().count("\n") + 1
        line = last_line if _at_end(error) else min(error.line, last_line)
        raise _refusal(document, line, f"not valid HCL: unexpected {_met(error)}") from None


def parse_expression(document: Document) -> Node:
    body = parse(Document(f"value = ({document.text}\n)", document.name, document.first_line))
    if len(body.children) != 1:
        raise _refusal(document, 1, "not valid HCL: expected one expression")
    value = body.children[0].children[1]
    return value.children[0] if value.kind == "parentheses" else value


def _mended(tokens: Iterable[Token], opened: list[Token]) -> Iterator[Token]:
    previous = ""
    for token in tokens:
        if token.type in _OPENING:
            opened.append(token)
        elif token.type in _CLOSING and opened:
            opened.pop()
        elif token.type == "NL_OR_COMMENT":
            # Lines matter only directly inside braces, and a block comment ends none.
            if (opened and opened[-1].type != "LBRACE") or token.startswith("/*"):
                continue
        elif token.type.endswith("_LITERAL") and token[0] == "-" and previous in _VALUE_ENDS:
            # `3-1` is a subtraction, not two numbers.
            yield Token.new_borrow_pos("MINUS", "-", token)
            token = token.update(value=token[1:])
            token.start_pos = (token.start_pos or 0) + 1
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


def _at_end(error: UnexpectedInput) -> bool:
    return isinstance(error, UnexpectedToken) and error.token.type == "$END"


def _met(error: UnexpectedInput) -> str:
    if isinstance(error, UnexpectedCharacters):
        return repr(error.char)
    if not isinstance(error, UnexpectedToken) or _at_end(error):
        return "end of file"
    words = error.token.split(maxsplit=1)
    return repr(words[0][:20]) if words else "end of line"
