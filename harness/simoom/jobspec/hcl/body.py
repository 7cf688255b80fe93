"""Attributes and blocks, with dynamic blocks expanded."""

from collections.abc import Iterator
from dataclasses import dataclass

from simoom.errors import BadInput
from simoom.jobspec.hcl.budget import Runaway
from simoom.jobspec.hcl.evaluate import Evaluator, Scope
from simoom.jobspec.hcl.syntax import Node
from simoom.jobspec.hcl.values import Unevaluable, Unfit, entries, to_list, to_text

_STEPS_PER_BLOCK = 10


@dataclass(frozen=True)
class Block:
    """`error` is set on a dynamic block that could not be expanded."""

    name: str
    labels: tuple[str, ...]
    node: Node
    scope: Scope
    error: Unevaluable | None = None

    @property
    def body(self) -> Node:
        return self.node.children[-1]


def attributes_of(body: Node) -> dict[str, Node]:
    """Each attribute's expression."""
    found: dict[str, Node] = {}
    for item in body.children:
        if item.kind == "attribute":
            name = item.children[0].text
            if name in found:
                first = found[name].line
                raise BadInput(f"{item.where}: {name!r} is set twice, first on line {first}")
            found[name] = item.children[1]
    return found


def blocks_of(body: Node, scope: Scope, evaluator: Evaluator) -> Iterator[Block]:
    for item in body.children:
        if item.kind != "block":
            continue
        name, *labels = (_word(part, evaluator) for part in item.children[:-1])
        block = Block(name, tuple(labels), item, scope)
        try:
            evaluator.budget.spend()
            yield from _expanded(block, evaluator) if name == "dynamic" else [block]
        except Runaway as error:
            raise BadInput(f"{item.where}: {error}") from None


def _word(node: Node, evaluator: Evaluator) -> str:
    if node.kind != "string":
        return node.text
    if any(part.kind != "string_part" for part in node.children):
        raise BadInput(f"{node.where}: a block's label cannot hold an interpolation")
    return to_text(evaluator.value(node, {}))


def _expanded(dynamic: Block, evaluator: Evaluator) -> list[Block]:
    settings = attributes_of(dynamic.body)
    contents = [item for item in dynamic.body.children if item.kind == "block"]
    if (
        len(dynamic.labels) != 1
        or [content.children[0].text for content in contents] != ["content"]
        or not {"for_each"} <= settings.keys() <= {"for_each", "iterator", "labels"}
    ):
        raise BadInput(
            f"{dynamic.node.where}: a dynamic block takes one label, for_each and one content"
            " block, and optionally iterator and labels"
        )
    name = dynamic.labels[0]
    iterator = settings["iterator"].text.strip('"') if "iterator" in settings else name
    blocks, current = [], settings["for_each"]
    try:
        for key, item in entries(evaluator.value(current, dynamic.scope)):
            evaluator.budget.spend(_STEPS_PER_BLOCK + len(contents[0].children[-1].children))
            scope = {**dynamic.scope, iterator: {"key": key, "value": item}}
            labels = []
            if "labels" in settings:
                labels = to_list(evaluator.value(current := settings["labels"], scope))
            blocks.append(Block(name, tuple(map(to_text, labels)), contents[0], scope))
    except (Unfit, Unevaluable) as error:
        failure = Unevaluable(current.explain(error)) if isinstance(error, Unfit) else error
        return [Block(name, (), contents[0], dynamic.scope, failure)]
    return blocks
