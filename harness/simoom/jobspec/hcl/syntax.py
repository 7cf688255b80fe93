"""Parses HCL with python-hcl2's grammar, into a tree without punctuation."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from simoom.errors import BadInput
from simoom.jobspec.hcl.tokens import LONG_CHAIN, Document, Token, tokens_of
from simoom.text_files import MAX_NESTING

if TYPE_CHECKING:
    import lark

_WRAPPERS = frozenset({"start", "expr_term", "string_part"})
# HCL reserves no word, so each of these is a name wherever the grammar has no use for it.
_KEYWORDS = frozenset({"if", "in", "for", "else", "endif", "endfor", "null", "true", "false"})
_SIGNS = ("NOT", "MINUS")
_DEEPEST_TREE = 6 * MAX_NESTING


@dataclass(frozen=True, slots=True, eq=False)
class Node:
    """`kind` is the grammar's name for a rule, or for a token that has meaning."""

    kind: str
    children: tuple["Node", ...]
    document: Document
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.document.text[self.start : self.end]

    @property
    def line(self) -> int:
        return self.document.line_at(self.start)

    @property
    def where(self) -> str:
        return self.document.where(self.start)

    def explain(self, cause: object) -> str:
        shown = " ".join(self.document.text[self.start : min(self.end, self.start + 400)].split())
        shown = shown if len(shown) <= 80 else f"{shown[:77]}..."
        return f"{self.where}: cannot evaluate `{shown}`: {cause}"


def parse(document: Document) -> Node:
    """The document's body."""
    return _parse(document, tokens_of(document, "body"))


def parse_expression(document: Document) -> Node:
    return _enclosed(document, "LPAR", tokens_of(document, "expression"), "RPAR")[0]


def parse_template(document: Document, tokens: list[Token]) -> tuple[Node, ...]:
    """Its text, interpolations and directives."""
    return _enclosed(document, "DBLQUOTE", tokens, "DBLQUOTE")


def _enclosed(document: Document, left: str, tokens: list[Token], right: str) -> tuple[Node, ...]:
    """The grammar reads only bodies, so this makes one with a single attribute."""
    end = len(document.text)
    whole = [("NAME", 0, 0), ("EQ", 0, 0), (left, 0, 0), *tokens, (right, end, end)]
    [attribute] = _parse(document, whole).children
    return attribute.children[1].children


def _parse(document: Document, tokens: list[Token]) -> Node:
    # These take a fifth of a second to load, which a file that is past a limit need not wait for.
    import lark
    from hcl2.parser import parser

    state: Any = parser().parse_interactive("")
    try:
        before = ""
        for kind, start, end in tokens:
            # The grammar takes one sign before a value. The evaluator finds the rest in the text.
            if kind in _SIGNS and before in _SIGNS and kind not in state.choices():
                continue
            before = kind
            word = document.text[start:end] if kind == "NAME" else ""
            is_keyword = word in _KEYWORDS and word.upper() in state.choices()
            # Lark passes offsets up the tree only from tokens that have a line too.
            token = lark.Token(word.upper() if is_keyword else kind, "", start, line=1, end_pos=end)
            state.feed_token(token)
        start = len(document.text)
        return _node(state.feed_eof(), document, 0)
    except lark.UnexpectedToken:
        raise document.invalid(start) from None


def _node(tree: "lark.Tree[lark.Token]", document: Document, depth: int) -> Node:
    while tree.data in _WRAPPERS and len(tree.children) == 1:
        if isinstance(only := tree.children[0], str):
            break
        tree = only
    start, end = (0, 0) if tree.meta.empty else (tree.meta.start_pos, tree.meta.end_pos)
    if depth > _DEEPEST_TREE:
        raise BadInput(f"{document.where(start)}: {LONG_CHAIN}")
    kind = "parentheses" if tree.data == "expr_term" else str(tree.data)
    children = []
    for child in tree.children:
        if not isinstance(child, str):
            if child.data != "new_line_or_comment":
                children.append(_node(child, document, depth + 1))
        elif child.type == "ELLIPSIS":
            children.append(Node("ellipsis", (), document, start, end))
        elif kind == "binary_operator":
            kind = child.type
    return Node(kind, tuple(children), document, start, end)
