"""The types of variables, such as `list(object({name = string}))`."""

from dataclasses import dataclass
from typing import Any

from simoom.jobspec.hcl import values
from simoom.jobspec.hcl.syntax import Node
from simoom.jobspec.hcl.values import Unfit, Unknown

_PRIMITIVES = {"string": values.to_text, "number": values.to_number, "bool": values.to_flag}
_COLLECTIONS = ("list", "set", "map")


@dataclass(frozen=True)
class Type:
    name: str
    parts: tuple["Type", ...] = ()
    keys: tuple[str, ...] = ()  # An object's, one for each part.


ANY = Type("any")


def type_of(node: Node) -> Type:
    """Raises Unfit."""
    if node.kind in ("identifier", "string"):
        name = node.text.strip('"')
        if name in (*_PRIMITIVES, "any"):
            return Type(name)
        if name in _COLLECTIONS:
            return Type(name, (ANY,))
    elif node.kind == "function_call" and len(node.children[-1].children) == 1:
        name, inner = node.children[0].text, node.children[-1].children[0]
        if name in (*_COLLECTIONS, "optional"):
            return Type(name, (type_of(inner),))
        if name == inner.kind == "tuple":
            return Type(name, tuple(map(type_of, inner.children)))
        if name == inner.kind == "object":
            parts = tuple(type_of(member.children[1]) for member in inner.children)
            keys = tuple(member.children[0].text.strip('"') for member in inner.children)
            return Type(name, parts, keys)
    raise Unfit(f"{node.text[:40]} is not a type")


def type_like(default: Any) -> Type:
    """The type of a variable that declares none."""
    match default:
        case bool():
            return Type("bool")
        case int() | float():
            return Type("number")
        case str():
            return Type("string")
        case list() | dict():
            return Type("list" if isinstance(default, list) else "map", (ANY,))
        case _:
            return ANY


def convert(value: Any, wanted: Type) -> Any:
    """Raises Unfit."""
    if value is None or isinstance(value, Unknown) or wanted.name == "any":
        return value
    if wanted.name in _PRIMITIVES:
        return _PRIMITIVES[wanted.name](value)
    match wanted.name:
        case "optional":
            return convert(value, wanted.parts[0])
        case "map":
            members = values.to_map(value)
            return {key: convert(item, wanted.parts[0]) for key, item in members.items()}
        case "object":
            return _object(values.to_map(value), wanted)
        case "tuple":
            if len(values.to_list(value)) != len(wanted.parts):
                raise Unfit(f"needs {len(wanted.parts)} items")
            return list(map(convert, value, wanted.parts))
        case _:
            items = [convert(item, wanted.parts[0]) for item in values.to_list(value)]
            return values.to_set(items) if wanted.name == "set" else items


def _object(members: dict[str, Any], wanted: Type) -> dict[str, Any]:
    parts = dict(zip(wanted.keys, wanted.parts, strict=True))
    for key, part in parts.items():
        if key not in members and part.name != "optional":
            raise Unfit(f"needs the key {key!r}")
    return {key: convert(members.get(key), part) for key, part in parts.items()}
