"""Evaluates expressions."""

import math
import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

from simoom.errors import BadInput
from simoom.jobspec.hcl import values
from simoom.jobspec.hcl.budget import Budget, Runaway, check_size
from simoom.jobspec.hcl.functions import Context, call_function
from simoom.jobspec.hcl.syntax import Node
from simoom.jobspec.hcl.templates import Directive, Part, template_of
from simoom.jobspec.hcl.types import convert, type_of
from simoom.jobspec.hcl.values import Unevaluable, Unfit, Unknown, known, to_flag, to_text

# The names that a `for` or a dynamic block has bound.
Scope = Mapping[str, Any]

_LITERALS = {"true": True, "false": False, "null": None}
_ON_NUMBERS: dict[str, Callable[[Any, Any], Any]] = {
    "PLUS": operator.add,
    "MINUS": operator.sub,
    "ASTERISK": operator.mul,
    "SLASH": operator.truediv,
    "PERCENT": math.fmod,
    "LT": operator.lt,
    "GT": operator.gt,
    "LEQ": operator.le,
    "GEQ": operator.ge,
}
_STEPS_PER_ERROR = 10
_TRAVERSALS = ("get_attr_expr_term", "index_expr_term")

_number = lru_cache(maxsize=256)(values.to_number)  # A loop reads its literals over and over.


class Evaluator:
    """`namespaces` looks up the names under `var` and `local`."""

    def __init__(self, folder: Path, namespaces: Mapping[str, Callable[[str], Any]]) -> None:
        self.budget = Budget()
        self._context = Context(self.budget, folder)
        self._namespaces = namespaces
        self._templates: dict[Node, list[Part]] = {}
        self._rules: dict[str, Callable[[Node, Scope], Any]] = {
            "int_lit": lambda node, _: _number(node.text),
            "float_lit": lambda node, _: _number(node.text),
            "literal_value": lambda node, _: _LITERALS[node.text],
            "parentheses": lambda node, scope: self.value(node.children[0], scope),
            "text": lambda node, _: node.text,
            "string": self._template,
            "json_string": self._template,
            "heredoc_template": self._template,
            "heredoc_template_trim": self._template,
            "tuple": lambda node, scope: [self.attempt(item, scope) for item in node.children],
            "object": self._object,
            "identifier": self._traversal,
            "get_attr_expr_term": self._traversal,
            "index_expr_term": self._traversal,
            "attr_splat_expr_term": self._splat,
            "full_splat_expr_term": self._splat,
            "unary_op": self._unary,
            "binary_op": self._binary,
            "conditional": self._conditional,
            "for_tuple_expr": self._for_tuple,
            "for_object_expr": self._for_object,
            "function_call": self._call,
        }

    def value(self, node: Node, scope: Scope) -> Any:
        """Raises Unevaluable. The result may still hold unknown items."""
        try:
            self.budget.spend()
            if node.kind not in self._rules:
                raise Unfit("this is not an expression")
            return self.budget.made(self._rules[node.kind](node, scope))
        except Unfit as error:
            self.budget.charge(_STEPS_PER_ERROR)
            raise Unevaluable(node.explain(error), isinstance(error, values.Lacking)) from None
        except Runaway as error:
            raise BadInput(node.explain(error)) from None

    def attempt(self, node: Node, scope: Scope) -> Any:
        """The value, or an Unknown."""
        try:
            return self.value(node, scope)
        except Unevaluable as error:
            return Unknown(str(error), self.budget.made(_as_template(node)), error.lacking)

    def _template(self, node: Node, scope: Scope) -> Any:
        if node not in self._templates:
            self._templates[node] = template_of(node, self.budget)
        parts = self._templates[node]
        if len(parts) == 1 and isinstance(parts[0], Node):
            return self.value(parts[0], scope)  # "${x}" is x, whatever its type.
        pieces, length = [], 0
        for piece in self._render(parts, scope):
            pieces.append(piece)
            check_size(characters=(length := length + len(piece)))
        return "".join(pieces)

    def _render(self, parts: Sequence[Part], scope: Scope) -> Iterator[str]:
        for part in parts:
            self.budget.spend(0.25)
            if isinstance(part, str):
                yield part
            elif not isinstance(part, Directive):
                yield to_text(self.value(part, scope))
            elif part.head.kind == "template_if_start":
                chosen = to_flag(self.value(part.head.children[0], scope))
                yield from self._render(part.body if chosen else part.otherwise, scope)
            else:
                for inner in self._rounds(part.head, scope):
                    yield from self._render(part.body, inner)

    def _object(self, node: Node, scope: Scope) -> dict[str, Any]:
        members = {}
        for member in node.children:
            key, value = member.children
            is_word = key.children[0].kind in ("identifier", "keyword", "literal_value")
            name = key.text if is_word else to_text(self.value(key.children[0], scope))
            members[name] = self.attempt(value, scope)
        return members

    def _traversal(self, node: Node, scope: Scope) -> Any:
        root, steps = node, []
        while root.kind in _TRAVERSALS:
            root, step = root.children
            steps.append(step)
        steps.reverse()
        if root.kind != "identifier":
            value = self.value(root, scope)
        elif root.text in scope:
            value = known(scope[root.text])
        elif root.text not in self._namespaces:
            # Such as ${attr.kernel.name}, which is Nomad's to fill in when the task runs.
            return f"${{{node.text}}}"
        elif steps:
            value = known(self._namespaces[root.text](to_text(self._key(steps.pop(0), scope))))
        else:
            raise Unfit(f"{root.text} needs a name after it")
        return self._follow(value, steps, scope)

    def _key(self, step: Node, scope: Scope) -> Any:
        if step.kind == "braces_index":
            return self.value(step.children[0], scope)
        return step.text.removeprefix(".").strip()

    def _follow(self, value: Any, steps: Sequence[Node], scope: Scope) -> Any:
        for step in steps:
            self.budget.spend(0.5)
            value = values.item_at(value, self._key(step, scope))
        return value

    def _splat(self, node: Node, scope: Scope) -> Any:
        source, steps = self.value(node.children[0], scope), node.children[1].children
        items = source if isinstance(source, list) else [] if source is None else [source]
        # After `.*`, an index applies to the result and not to each item.
        indexes = [at for at, step in enumerate(steps) if step.kind == "braces_index"]
        cut = indexes[0] if indexes and node.kind == "attr_splat_expr_term" else len(steps)
        results = [self._follow(item, steps[:cut], scope) for item in items]
        return self._follow(results, steps[cut:], scope)

    def _unary(self, node: Node, scope: Scope) -> Any:
        operand = self.value(node.children[0], scope)
        negates = node.document.text[node.start] == "-"
        return -values.to_number(operand) if negates else not to_flag(operand)

    def _binary(self, node: Node, scope: Scope) -> Any:
        left = self.value(node.children[0], scope)
        sign, second = node.children[1].children
        if sign.kind in ("DOUBLE_AMP", "DOUBLE_PIPE"):
            decided = to_flag(left) == (sign.kind == "DOUBLE_PIPE")
            return to_flag(left if decided else self.value(second, scope))
        right = self.value(second, scope)
        if sign.kind in ("DOUBLE_EQ", "NEQ"):
            first, other = (values.identity(self.budget.wholly_known(x)) for x in (left, right))
            return (first == other) == (sign.kind == "DOUBLE_EQ")
        left, right = values.to_number(left), values.to_number(right)
        if right == 0 and sign.kind in ("SLASH", "PERCENT"):
            raise Unfit("division by zero")
        result = _ON_NUMBERS[sign.kind](left, right)
        return result if isinstance(result, bool) else values.number(result)

    def _conditional(self, node: Node, scope: Scope) -> Any:
        condition, chosen, other = node.children
        if not to_flag(self.value(condition, scope)):
            chosen, other = other, chosen
        result = self.value(chosen, scope)
        # Both results take one type, so a string on the other side makes this one a string.
        if isinstance(result, int | float) and other.kind == "string":
            return to_text(result) if isinstance(self.attempt(other, scope), str) else result
        return result

    def _rounds(self, intro: Node, scope: Scope, test: Node | None = None) -> Iterator[Scope]:
        *names, collection = intro.children
        entries = values.entries(self.value(collection, scope))
        self.budget.spend(2 * len(entries))
        for key, item in entries:
            inner = {**scope, names[0].text: key, names[-1].text: item}
            if test is None or to_flag(self.value(test.children[0], inner)):
                yield inner

    def _for_tuple(self, node: Node, scope: Scope) -> list[Any]:
        intro, result, *test = node.children
        return [self.attempt(result, inner) for inner in self._rounds(intro, scope, *test)]

    def _for_object(self, node: Node, scope: Scope) -> dict[str, Any]:
        intro, key, result, *rest = node.children
        groups = any(part.kind == "ellipsis" for part in rest)
        members: dict[str, Any] = {}
        for inner in self._rounds(intro, scope, *rest[groups:]):
            name, item = to_text(self.value(key, inner)), self.attempt(result, inner)
            if groups:
                members.setdefault(name, []).append(item)
            elif name in members:
                raise Unfit(f"two items have the key {name!r}")
            else:
                members[name] = item
        return members

    def _call(self, node: Node, scope: Scope) -> Any:
        name = "::".join(part.text for part in node.children if part.kind == "identifier")
        given = node.children[-1].children if node.children[-1].kind == "arguments" else ()
        if name in ("try", "can") and given:
            return self._try(given, scope, name)
        if name == "convert" and len(given) == 2:
            return convert(self.budget.walked(self.value(given[0], scope)), type_of(given[1]))
        arguments = [self.value(each, scope) for each in given if each.kind != "ellipsis"]
        if given and given[-1].kind == "ellipsis":
            arguments += values.to_list(arguments.pop())
        return call_function(name, arguments, self._context)

    def _try(self, options: Sequence[Node], scope: Scope, name: str) -> Any:
        for option in options:
            result = self.attempt(option, scope)
            # What only we lack, such as an unset variable, must not pick the fallback.
            if not isinstance(result, Unknown) or result.lacking:
                known(result)
                return True if name == "can" else result
        if name == "can":
            return False
        raise Unfit("none of the arguments has a value")


def _as_template(node: Node) -> str:
    if node.kind == "json_string":
        return node.text
    return node.text[1:-1] if node.kind == "string" else f"${{{node.text}}}"
