"""Reads a type as it is written, such as `list(object({name = string}))`."""

from simoom.jobspec.hcl.syntax import Node
from simoom.jobspec.hcl.types import ANY, COLLECTIONS, PRIMITIVES, Type, object_type
from simoom.jobspec.hcl.values import Unfit


def written_type(node: Node, lenient: bool = False) -> Type:
    """`lenient` takes Terraform's `optional`, quoted names and a bare `list`. Raises Unfit."""
    if node.kind == "identifier" or (lenient and node.kind == "string"):
        name = node.text.strip('"')
        if name in (*PRIMITIVES, "any"):
            return Type(name)
        if lenient and name in COLLECTIONS:
            return Type(name, (ANY,))
    elif node.kind == "function_call" and len(node.children[-1].children) == 1:
        name, inner = node.children[0].text, node.children[-1].children[0]
        if name in COLLECTIONS:
            return Type(name, (written_type(inner, lenient),))
        if lenient and name == "optional":
            return written_type(inner, lenient)._replace(optional=True)
        if name == inner.kind == "tuple":
            return Type(name, tuple(written_type(item, lenient) for item in inner.children))
        if name == inner.kind == "object":
            pairs = (member.children for member in inner.children)
            return object_type(
                {key.text.strip('"'): written_type(part, lenient) for key, part in pairs}
            )
    raise Unfit(f"{node.text[:40]} is not a type")
