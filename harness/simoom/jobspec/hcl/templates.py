"""Quoted strings and heredocs, as trees of text, interpolations and directives."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from simoom.errors import BadInput
from simoom.jobspec.hcl.budget import Budget
from simoom.jobspec.hcl.syntax import Document, Node, parse_expression
from simoom.jobspec.hcl.values import Unevaluable, Unfit

_ESCAPE = re.compile(r"\$\$\{|%%\{|\\(?:u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|.)", re.DOTALL)
_ESCAPES = {"$${": "${", "%%{": "%{", r"\n": "\n", r"\r": "\r", r"\t": "\t", r"\"": '"'}
_TAG_START = re.compile(r"\$\$\{|%%\{|[$%]\{")
_INSIDE_TAG = re.compile(r'\\.|\$\$\{|%%\{|[$%]\{|[{}"]', re.DOTALL)
_STEPS_PER_PARSE = 40


@dataclass
class Directive:
    """An `if` or a `for`."""

    head: Node
    body: list["Part"] = field(default_factory=list)
    otherwise: list["Part"] = field(default_factory=list)


Part = str | Node | Directive


def template_of(node: Node, budget: Budget) -> list[Part]:
    if node.kind == "string":
        flat = [
            _ESCAPE.sub(_unescape, part.text) if part.kind == "string_part" else part
            for part in node.children
        ]
    else:
        flat = list(_heredoc_parts(node, budget))
    _strip(flat)
    if node.kind == "heredoc_template_trim":
        _dedent(flat)
    return _nested(flat)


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


def _heredoc_parts(node: Node, budget: Budget) -> Iterator[str | Node]:
    """The grammar leaves a heredoc as one token, so each tag in it is parsed by itself."""
    whole = node.text.removesuffix("\n")
    body = whole[whole.index("\n") + 1 : whole.rindex("\n") + 1]
    text: list[str] = []
    offset, counted, line = 0, 0, node.line + 1
    while start := _TAG_START.search(body, offset):
        text.append(body[offset : start.start()])
        if start[0] in _ESCAPES:
            text.append(_ESCAPES[start[0]])
            offset = start.end()
            continue
        line, counted = line + body.count("\n", counted, start.start()), start.start()
        offset = _tag_end(body, start.end())
        tag = body[start.start() : offset]
        budget.spend(_STEPS_PER_PARSE + len(tag))
        if before := "".join(text):
            yield before
        text = []
        yield _parse_tag(tag, replace(node.document, first_line=line))
    yield "".join(text) + body[offset:]


def _parse_tag(tag: str, document: Document) -> Node:
    try:
        string = parse_expression(replace(document, text=f'"{tag}"'))
    except BadInput as error:
        raise Unevaluable(str(error)) from None
    if string.kind != "string" or len(string.children) != 1:
        raise Unfit("an interpolation is malformed")
    return string.children[0]


def _tag_end(text: str, offset: int) -> int:
    opened = ["{"]
    for mark in _INSIDE_TAG.finditer(text, offset):
        in_string = opened[-1] == '"'
        if mark[0] == ('"' if in_string else "}"):
            opened.pop()
        elif mark[0] in ("${", "%{") or (not in_string and mark[0] in '{"'):
            opened.append(mark[0])
        if not opened:
            return mark.end()
    raise Unfit("an interpolation is never closed")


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
