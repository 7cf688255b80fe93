"""The terms in which `schema` describes a job.

A field is `strict` when scheduling depends on it, so that it must have a valid value. The others
are read as far as they can be.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

Kind = Literal["text", "texts", "integer", "flag", "duration", "map", "config", "any"]

_INITIALS = frozenset(
    {"cni", "cpu", "csi", "dns", "fs", "grpc", "id", "ip", "tls", "ttl", "ui", "uid", "url"}
)


@dataclass(frozen=True)
class Field:
    hcl: str
    api: str
    kind: "Kind | Shape"
    strict: bool
    form: Literal["one", "list", "by-label"] = "one"


@dataclass(frozen=True, eq=False)
class Shape:
    """A block's fields. An `open` one takes others too, and guesses their names in the API."""

    fields: tuple[Field, ...] = ()
    label: str | None = None
    open: bool = False

    @cached_property
    def by_hcl(self) -> dict[str, Field]:
        return {field.hcl: field for field in self.fields}

    @cached_property
    def by_api(self) -> dict[str, Field]:
        """Keyed in lower case, since Go reads JSON keys in any case."""
        return {field.api.lower(): field for field in self.fields}


def api_name(hcl: str) -> str:
    return "".join(word.upper() if word in _INITIALS else word.title() for word in hcl.split("_"))


def strict(hcl: str, kind: "Kind | Shape", api: str = "") -> Field:
    return Field(hcl, api or api_name(hcl), kind, strict=True)


def loose(hcl: str, kind: "Kind | Shape" = "any", api: str = "") -> Field:
    return Field(hcl, api or api_name(hcl), kind, strict=False)


def many(hcl: str, shape: Shape, *, strict: bool = False, api: str = "") -> Field:
    return Field(hcl, api or f"{api_name(hcl)}s", shape, strict, "list")


def open_shape(*fields: Field, label: str | None = None) -> Shape:
    return Shape(fields, label, open=True)


OTHER = open_shape()
NAMED = open_shape(label="Name")
UNLISTED = open_shape(label="Name")  # A block within an open one.
