"""HCL's JSON syntax, `{"job": {"web": {...}}}`, as the tree that its usual syntax would give.

In JSON a block looks like a map, and a label like a key. Only the schema tells them apart.
"""

import json
from collections.abc import Iterator
from typing import Any

from simoom.errors import BadInput
from simoom.jobspec.hcl.syntax import Node, parse_expression
from simoom.jobspec.hcl.tokens import Document
from simoom.jobspec.json_text import Pairs, load_json, members_at, value_at
from simoom.jobspec.schema import JOB
from simoom.jobspec.shapes import Shape, loose

_COMMENT = "//"
_ANY_KEYS = Shape()
_VALUES = Shape()
_VARIABLE = Shape((loose("validation", _ANY_KEYS),), label="Name")
_FILE = Shape(
    (
        loose("job", JOB),
        loose("variable", _VARIABLE),
        loose("variables", _VALUES),
        loose("locals", _ANY_KEYS),
    )
)


def is_hcl(top: Pairs) -> bool:
    """Whether the JSON is HCL's JSON syntax, and not a job in the API's form."""
    job = next((value for key, value in top if key == "job"), None)
    if not isinstance(job, Pairs):
        return isinstance(job, list)
    named = [(key, value) for key, value in job if key != _COMMENT]
    return all(isinstance(value, list) and key.lower() != "taskgroups" for key, value in named)


def parse_json(document: Document) -> Node:
    """The body of a document that `load_json` has accepted."""
    return _Translator(document).body(document.text.index("{"), _FILE)


def parse_json_values(document: Document) -> Node:
    """The body of a variables file."""
    load_json(document.text, document.name, document.first_line)
    return _Translator(document).body(document.text.index("{"), _VALUES)


class _Translator:
    """Each `at` is the offset of a value in the text."""

    def __init__(self, document: Document) -> None:
        self._document = document
        self._text = document.text

    def body(self, at: int, shape: Shape) -> Node:
        items: list[Node] = []
        for name, start in self._members(at):
            if name == "dynamic" and shape.fields:
                items += self._dynamic_blocks(start, shape)
            elif (inner := _block_shape(name, shape)) and self._text[start] in "{[":
                labelled = self._labelled(start) if inner.label else self._unlabelled(start)
                items += (self._block([name, *label], each, inner) for label, each in labelled)
            elif not (inner and self._text.startswith("null", start)):
                value = self._attribute_value(name, start, shape)
                items.append(self._node("attribute", start, self._leaf("name", name, start), value))
        return self._node("body", at, *items)

    def _dynamic_blocks(self, at: int, shape: Shape) -> Iterator[Node]:
        for [name], start in self._labelled(at):
            content = Shape((_block_shape(name, shape) or _ANY_KEYS).fields)
            yield self._block(["dynamic", name], start, Shape((loose("content", content),)))

    def _block(self, words: list[str], at: int, shape: Shape) -> Node:
        heads = (self._leaf("name", word, at) for word in words)
        return self._node("block", at, *heads, self.body(at, shape))

    def _labelled(self, at: int) -> Iterator[tuple[list[str], int]]:
        for _, names in self._unlabelled(at):
            for label, blocks in self._members(names):
                yield from (([label], start) for _, start in self._unlabelled(blocks))

    def _unlabelled(self, at: int) -> Iterator[tuple[list[str], int]]:
        """One object, or each of a list of them."""
        is_list = self._text[at] == "["
        for start in [start for _, start in members_at(self._text, at)] if is_list else [at]:
            if self._text[start] != "{":
                raise BadInput(f"{self._document.where(start)}: a block must be an object")
            yield [], start

    def _members(self, at: int) -> Iterator[tuple[str, int]]:
        return ((str(key), start) for key, start in members_at(self._text, at) if key != _COMMENT)

    def _attribute_value(self, name: str, at: int, shape: Shape) -> Node:
        if shape is _VARIABLE and name == "type" and self._text[at] == '"':
            return parse_expression(self._part(value_at(self._text, at), at))
        # A variable's value is the one place where a string is no template.
        return self._value(at, "text" if shape in (_VARIABLE, _VALUES) else "json_string")

    def _value(self, at: int, string: str) -> Node:
        members = members_at(self._text, at)
        if self._text[at] == "[":
            return self._node("tuple", at, *(self._value(start, string) for _, start in members))
        if self._text[at] == "{":
            pairs: dict[str, Node] = {}
            for key, start in members:
                if key in pairs:
                    raise BadInput(f"{self._document.where(start)}: {key!r} is set twice")
                pairs[str(key)] = self._pair(str(key), start, string)
            return self._node("object", at, *pairs.values())
        if isinstance(value := value_at(self._text, at), str):
            return self._leaf(string if "{" in value else "text", value, at)
        return self._leaf(_scalar_kind(value), json.dumps(value), at)

    def _pair(self, key: str, at: int, string: str) -> Node:
        name = self._node(
            "object_elem_key", at, self._leaf(string if "{" in key else "text", key, at)
        )
        return self._node("object_elem", at, name, self._value(at, string))

    def _node(self, kind: str, at: int, *children: Node) -> Node:
        return Node(kind, children, self._document, at, at + 1)

    def _leaf(self, kind: str, text: str, at: int) -> Node:
        return Node(kind, (), self._part(text, at), 0, len(text))

    def _part(self, text: str, at: int) -> Document:
        return Document(text, self._document.name, self._document.line_at(at))


def _block_shape(name: str, parent: Shape) -> Shape | None:
    kind = parent.by_hcl[name].kind if name in parent.by_hcl else None
    return kind if isinstance(kind, Shape) else _ANY_KEYS if kind in ("map", "config") else None


def _scalar_kind(value: Any) -> str:
    return "literal_value" if value is None or isinstance(value, bool) else "float_lit"
