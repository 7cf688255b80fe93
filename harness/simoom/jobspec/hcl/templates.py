"""Quoted strings and heredocs, as trees of text, interpolations and directives."""

import re
from dataclasses import dataclass, field

from simoom.jobspec.hcl.budget import Budget
from simoom.jobspec.hcl.syntax import Node, parse_template
from simoom.jobspec.hcl.tokens import Document, tokens_of
from simoom.jobspec.hcl.values import Unfit

_ESCAPE = re.compile(r"\$\$\{|%%\{|\\(?:u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|.)", re.DOTALL)
_ESCAPES = {"$${": "${", "%%{": "%{", r"\n": "\n", r"\r": "\r", r"\t": "\t", r"\"": '"'}
_ESCAPED_TAG = re.compile(r"\$\$\{|%%\{")
_STEPS_PER_TOKEN = 5


@dataclass
class Directive:
    """An `if` or a `for`."""

    head: Node
    body: list["Part"] = field(default_factory=list)
    otherwise: list["Part"] = field(default_factory=list)


Part = str | Node | Directive


def template_of(node: Node, budget: Budget) -> list[Part]:
    if node.kind == "string":
        parts, escape = node.children, _ESCAPE
    else:
        document = node.document if node.kind == "json_string" else _heredoc_body(node)
        parts, escape = _unquoted_parts(document, budget), _ESCAPED_TAG
    flat = [
        _unescaped(part.text, escape, budget) if part.kind == "string_part" else part
        for part in parts
    ]
    _strip(flat)
    if node.kind == "heredoc_template_trim":
        budget.spend(node.text.count("\n") / 2)
        _dedent(flat)
    return _nested(flat)


def _unescaped(text: str, escape: re.Pattern[str], budget: Budget) -> str:
    budget.spend(len(escape.findall(text)) / 4)
    return escape.sub(_unescape, text)


def _unescape(escape: re.Match[str]) -> str:
    text = escape[0]
    if text in _ESCAPES:
        return _ESCAPES[text]
    if text == "\\\\":
        return "\\"
    code = int(text[2:], 16) if len(text) > 2 else -1
    if not 0 <= code <= 0x10FFFF or 0xD800 <= code <= 0xDFFF:
        raise Unfit(f"{text} is not an escape sequence")
    return chr(code)


def _heredoc_body(node: Node) -> Document:
    text = node.text
    body = text[text.index("\n") + 1 : text.rindex("\n") + 1]
    return Document(body, node.document.name, node.line + 1)


def _unquoted_parts(document: Document, budget: Budget) -> tuple[Node, ...]:
    """Parsed only now, so that a shell's `${NAME:-x}` in a script costs no more than its value."""
    tokens = tokens_of(document, "template")
    budget.spend(_STEPS_PER_TOKEN * len(tokens))
    return parse_template(document, tokens)


def _strip(flat: list[str | Node]) -> None:
    """A `~` removes the space beside a tag, up to and including one line's end."""
    for index, tag in enumerate(flat):
        if isinstance(tag, str):
            continue
        if tag.text[2] == "~" and index and isinstance(before := flat[index - 1], str):
            last_line = before.rfind("\n", 0, -1) + 1
            flat[index - 1] = before[:last_line] + before[last_line:].rstrip()
        after = flat[index + 1] if index + 1 < len(flat) else None
        if tag.text[-2] == "~" and isinstance(after, str):
            first_line = after.find("\n") + 1 or len(after)
            flat[index + 1] = after[:first_line].lstrip() + after[first_line:]


def _dedent(flat: list[str | Node]) -> None:
    pieces: list[str | Node] = []
    for part in flat:
        pieces += re.findall(r"[^\n]*\n|[^\n]+", part) if isinstance(part, str) else [part]
    indents = {}
    for index, piece in enumerate(pieces):
        before = pieces[index - 1] if index else "\n"
        if not (isinstance(before, str) and before.endswith("\n")):
            continue
        if not isinstance(piece, str):
            indents[index] = 0
        elif piece.strip() or not piece.endswith("\n"):
            indents[index] = len(piece) - len(piece.lstrip())
    width = min(indents.values(), default=0)
    flat[:] = [
        piece[width:] if index in indents and isinstance(piece, str) else piece
        for index, piece in enumerate(pieces)
    ]


def _nested(flat: list[str | Node]) -> list[Part]:
    parts: list[Part] = []
    opened: list[tuple[Directive, list[Part]]] = []
    for part in flat:
        if isinstance(part, str):
            if parts and isinstance(parts[-1], str) and len(parts[-1]) < 1000:
                parts[-1] += part
            else:
                parts.append(part)
        elif part.kind == "interpolation":
            parts.append(part.children[0])
        elif part.kind in ("template_if_start", "template_for_start"):
            parts.append(directive := Directive(part))
            opened.append((directive, parts))
            parts = directive.body
        elif not opened or ("for" in part.kind) != ("for" in opened[-1][0].head.kind):
            raise Unfit(f"{part.text} has nothing to close")
        elif part.kind == "template_else":
            parts = opened[-1][0].otherwise
        else:
            parts = opened.pop()[1]
    if opened:
        raise Unfit(f"{opened[-1][0].head.text} is never closed")
    return parts
