"""The types of values that do not exist: what failed to evaluate, and an empty list's items."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from simoom.jobspec.hcl.operators import ARITHMETIC
from simoom.jobspec.hcl.syntax import Node
from simoom.jobspec.hcl.types import ANY, BOOL, NUMBER, STRING, Type, object_type, unify
from simoom.jobspec.hcl.values import Unevaluable, Unfit, item_at, to_integer, to_text


def salvaged_type(
    node: Node, type_of: Callable[[Node], Type], name_of: Callable[[Node], str]
) -> Type:
    """Returns the type of a branch that failed to evaluate, which still shapes a conditional's."""
    parts = node.children
    match node.kind:
        case "parentheses":
            return type_of(parts[0])
        case "string" if len(parts) == 1 and parts[0].kind == "interpolation":
            return type_of(parts[0].children[0])
        case "string" | "heredoc_template" | "heredoc_template_trim":
            return STRING
        case "unary_op":
            return NUMBER if node.text.startswith("-") else BOOL
        case "binary_op":
            return NUMBER if parts[1].children[0].kind in ARITHMETIC else BOOL
        case "conditional":
            results = [type_of(part) for part in parts[1:]]
            return ANY if ANY in results else unify(results) or ANY
        case "tuple":
            return Type("tuple", tuple(map(type_of, parts)))
        case "object":
            with suppress(Unevaluable, Unfit):
                pairs = (each.children for each in parts)
                return object_type({name_of(key): type_of(value) for key, value in pairs})
    return ANY


def type_of_item(collection: Type, key: Any) -> Type:
    """Raises Unfit."""
    if collection.name in ("list", "map"):
        (to_integer if collection.name == "list" else to_text)(key)
        return collection.parts[0]
    if collection.name == "set":
        raise Unfit("the items of a set have no index")
    parts = collection.members if collection.name == "object" else list(collection.parts)
    return ANY if collection == ANY else item_at(parts, key)
