"""Evaluates expressions."""

import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache, partial, reduce
from pathlib import Path
from typing import Any

from simoom.errors import BadInput
from simoom.jobspec.hcl import operators, values
from simoom.jobspec.hcl.budget import Budget, Runaway, check_size
from simoom.jobspec.hcl.conversion import as_list, common_type, convert
from simoom.jobspec.hcl.functions import Context, call_function
from simoom.jobspec.hcl.inference import salvaged_type, type_of_item
from simoom.jobspec.hcl.syntax import Node
from simoom.jobspec.hcl.templates import Directive, Part, template_of
from simoom.jobspec.hcl.tokens import Document, tokens_of
from simoom.jobspec.hcl.type_syntax import written_type
from simoom.jobspec.hcl.types import ANY, Type
from simoom.jobspec.hcl.values import Unevaluable, Unfit, Unknown, known, to_flag, to_text

# The names that a `for` or a dynamic block has bound.
Scope = Mapping[str, Any]

_LITERALS = {"true": True, "false": False, "null": None}
# In the scope wherever Nomad survives an error: within `try`, `can` and a result not chosen. There
# an expression must fail just when it fails in Nomad. Elsewhere Nomad would refuse the whole file.
_GUARDED = "(guarded)"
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
            value = self.budget.made(self._rules[node.kind](node, scope))
            return unicodedata.normalize("NFC", value) if isinstance(value, str) else value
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
            if _GUARDED in scope and not error.lacking:
                raise
            return Unknown(str(error), self.budget.made(_as_template(node)))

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
        pairs = (member.children for member in node.children)
        return {self._name(key, scope): self.attempt(value, scope) for key, value in pairs}

    def _name(self, key: Node, scope: Scope) -> str:
        is_word = key.children[0].kind in ("identifier", "keyword", "literal_value")
        return key.text if is_word else to_text(self.value(key.children[0], scope))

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
        items = source if isinstance(source, list) else [] if values.is_null(source) else [source]
        if isinstance(source, values.Null) and source.type.name in ("list", "set", "tuple"):
            raise Unfit("needs a list, not null")
        # After `.*`, an index applies to the result and not to each item.
        indexes = [at for at, step in enumerate(steps) if step.kind == "braces_index"]
        cut = indexes[0] if indexes and node.kind == "attr_splat_expr_term" else len(steps)
        results = [self._follow(item, steps[:cut], scope) for item in items]
        if isinstance(source, values.List | values.Set):
            keys = (self._key(step, scope) for step in steps[:cut])
            element = ANY if results else reduce(type_of_item, keys, source.element)
            results = as_list(self.budget.walked(results), element)
        return self._follow(results, steps[cut:], scope)

    def _unary(self, node: Node, scope: Scope) -> Any:
        operand = self.value(node.children[0], scope)
        signs = Document(node.document.text[node.start : node.children[0].start], "", 1)
        self.budget.spend(len(signs.text))
        for sign, _, _ in reversed(tokens_of(signs, "expression")):
            operand = -values.to_number(operand) if sign == "MINUS" else not to_flag(operand)
        return operand

    def _binary(self, node: Node, scope: Scope) -> Any:
        left = self.value(node.children[0], scope)
        sign, second = node.children[1].children
        right = self.attempt(second, scope)
        if isinstance(right, Unknown) and sign.kind in operators.LOGIC and _GUARDED not in scope:
            decides = to_flag(left) == (sign.kind == "DOUBLE_PIPE")
            return to_flag(left if decides else right)
        if sign.kind in operators.EQUALITY:
            left, right = map(self.budget.wholly_known, (left, right))
        return operators.operate(sign.kind, left, known(right))

    def _conditional(self, node: Node, scope: Scope) -> Any:
        condition, chosen, other = node.children
        if not (holds := to_flag(self.value(condition, scope))):
            chosen, other = other, chosen
        result = self.budget.walked(self.value(chosen, scope))
        types = [values.type_of(result), self._type_of(other, {**scope, _GUARDED: True})]
        if ANY in types:
            return convert(result, types[1])
        return convert(result, common_type(types if holds else types[::-1], "the two results"))

    def _type_of(self, node: Node, scope: Scope) -> Type:
        try:
            return values.type_of(self.budget.walked(self.value(node, scope)))
        except Unevaluable:
            return salvaged_type(
                node, partial(self._type_of, scope=scope), partial(self._name, scope=scope)
            )

    def _rounds(self, intro: Node, scope: Scope, test: Node | None = None) -> Iterator[Scope]:
        *names, collection = intro.children
        entries = values.entries(self.value(collection, scope))
        self.budget.spend(2 * len(entries))
        if test and not entries and _GUARDED in scope:  # Nomad tries the condition all the same.
            unbound = dict.fromkeys((name.text for name in names), Unknown("", ""))
            if not isinstance(
                holds := self.attempt(test.children[0], {**scope, **unbound}), Unknown
            ):
                to_flag(holds)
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
            return self._try(given, {**scope, _GUARDED: True}, name)
        if name == "convert" and len(given) == 2:
            wanted = written_type(given[1], lenient=_GUARDED not in scope)
            return convert(self.budget.walked(self.value(given[0], scope)), wanted)
        arguments = [self.value(each, scope) for each in given if each.kind != "ellipsis"]
        if given and given[-1].kind == "ellipsis":
            arguments += values.to_list(arguments.pop())
        return call_function(name, arguments, self._context, only_nomads=_GUARDED in scope)

    def _try(self, options: Sequence[Node], scope: Scope, name: str) -> Any:
        if name == "can" and len(options) > 1:
            raise Unfit(f"can cannot take {len(options)} arguments")
        for option in options:
            try:
                result = self.value(option, scope)
            except Unevaluable as error:
                # What only we lack, such as an unset variable, must not pick the fallback.
                if error.lacking:
                    raise
            else:
                return True if name == "can" else result
        if name == "can":
            return False
        raise Unfit("none of the arguments has a value")


def _as_template(node: Node) -> str:
    if node.kind == "json_string":
        return node.text
    return node.text[1:-1] if node.kind == "string" else f"${{{node.text}}}"
