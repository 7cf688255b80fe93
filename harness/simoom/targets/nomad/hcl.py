"""Read and write the HCL of agent configuration.

Nomad reads job files as HCL 2 but agent files as HCL 1, which has no expressions and allows what
HCL 2 forbids: quoted keys in a block, commas between settings, repeated keys. So python-hcl2 will
not do here. A user's text is read into items and written afresh, and Nomad only sees what we
wrote: a text that two parsers would read differently cannot hide a setting from us.
"""

import json
import textwrap
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from typing import TypeAlias

from lark import Lark, Token, Tree, UnexpectedInput

MAX_DEPTH = 32

GRAMMAR = r"""
body: (item ","?)*
item: _key "=" _value | _key+ block
_key: NAME | STRING
_value: STRING | HEREDOC | NUMBER | BOOLEAN | list | block
list: "[" (_value ("," _value)* ","?)? "]"
block: "{" body "}"

BOOLEAN: "true" | "false"
NAME: /[^\W\d][\w.-]*/
NUMBER: /-?(0|[1-9][0-9]{0,17})(\.[0-9]+)?/
STRING: /"([^"\\\n]|\\.)*"/
HEREDOC: /<<-?(?P<mark>\w+)\n(.*\n)*?[ \t]*(?P=mark)(?=\n)/
%ignore /\s+|(#|\/\/).*|\/\*[\s\S]*?\*\//
"""


@dataclass(frozen=True)
class Item:
    """`key = value`, or `key "label" { ... }`, which Nomad takes as one key inside another."""

    keys: tuple[str, ...]
    value: "Value"
    line: int = 0


@dataclass(frozen=True)
class Block:
    items: tuple[Item, ...]


Value: TypeAlias = str | bool | int | float | Block | tuple["Value", ...]
Settings: TypeAlias = Mapping[
    str | tuple[str, ...], "str | bool | int | tuple[str, ...] | Settings"
]


class HclError(ValueError):
    def __init__(self, line: int, cause: str) -> None:
        super().__init__(cause)
        self.line = line


def read(text: str) -> Block:
    lines = text.removeprefix("\ufeff").replace("\r\n", "\n").rstrip() + "\n"
    try:
        return _body(_parser().parse(lines), depth=0)
    except UnexpectedInput as error:
        if getattr(getattr(error, "token", None), "type", None) == "$END":
            raise HclError(error.line, "it ends in the middle of a block or setting") from None
        rest = lines[error.pos_in_stream :].partition("\n")[0]
        raise HclError(error.line, f"unexpected {rest[:40]!r}") from None


def write(block: Block) -> str:
    return "".join(_written_item(item) + "\n" for item in block.items)


def block_of(settings: Settings) -> Block:
    """A tuple as a key is a block's name and labels."""
    return Block(
        tuple(
            Item(
                (key,) if isinstance(key, str) else key,
                block_of(value) if isinstance(value, Mapping) else value,
            )
            for key, value in settings.items()
        )
    )


def walk(value: Value, parents: tuple[str, ...] = ()) -> Iterator[Item]:
    """Every item at any depth, under its whole path, however that path was spelt."""
    if isinstance(value, tuple):
        for element in value:
            yield from walk(element, parents)
    elif isinstance(value, Block):
        for item in value.items:
            path = parents + item.keys
            yield Item(path, item.value, item.line)
            yield from walk(item.value, path)


@cache
def _parser() -> Lark:
    return Lark(GRAMMAR, start="body", parser="lalr")


def _body(tree: Tree[Token], depth: int) -> Block:
    items = []
    for item in tree.children:
        assert isinstance(item, Tree)
        keys = [key for key in item.children[:-1] if isinstance(key, Token)]
        line = keys[0].line or 0
        value = _value(item.children[-1], line, depth + 1)
        items.append(Item(tuple(_text(key) for key in keys), value, line))
    return Block(tuple(items))


def _value(node: Tree[Token] | Token, line: int, depth: int) -> Value:
    if depth > MAX_DEPTH:
        raise HclError(line, f"it is nested more than {MAX_DEPTH} deep")
    if isinstance(node, Token):
        if node.type == "BOOLEAN":
            return str(node) == "true"
        if node.type == "NUMBER":
            return int(node) if node.lstrip("-").isdigit() else float(node)
        return _text(node)
    if node.data == "list":
        return tuple(_value(element, line, depth + 1) for element in node.children)
    [body] = node.children
    assert isinstance(body, Tree)
    return _body(body, depth)


def _text(token: Token) -> str:
    if token.type == "NAME":
        return str(token)
    if token.type == "HEREDOC":
        content = "".join(token.splitlines(keepends=True)[1:-1])
        return textwrap.dedent(content) if token.startswith("<<-") else content
    try:
        return str(json.loads(token, strict=False))
    except ValueError:
        raise HclError(token.line or 0, f"{token} has an unknown escape") from None


def _written_item(item: Item) -> str:
    name, *labels = item.keys
    is_bare = name.isascii() and name.isidentifier() and name not in ("true", "false")
    keys = [name if is_bare else _quoted(name)]
    keys.extend(_quoted(label) for label in labels)
    separator = " " if isinstance(item.value, Block) else " = "
    return " ".join(keys) + separator + _written(item.value)


def _written(value: Value) -> str:
    if isinstance(value, Block):
        return "{\n" + textwrap.indent(write(value), "  ") + "}"
    if isinstance(value, tuple):
        return "[" + ", ".join(_written(element) for element in value) + "]"
    return _quoted(value) if isinstance(value, str) else json.dumps(value)


def _quoted(text: str) -> str:
    """With no bare `$`, because in HCL 1 a string that holds `${` runs past its closing quote."""
    return '"' + "".join(_escaped(character) for character in text) + '"'


def _escaped(character: str) -> str:
    if character in '"\\':
        return "\\" + character
    if character != "$" and character.isprintable():
        return character
    return character if ord(character) > 0xFFFF else f"\\u{ord(character):04x}"
