"""A step's options, as its dataclass declares them. The reader and the writer both go by these."""

from dataclasses import MISSING, dataclass, fields
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Union, get_args, get_origin, get_type_hints

from simoom_faults.step import Role, Step


@dataclass(frozen=True)
class Kind:
    """An annotation, taken apart."""

    base: Any  # bool, int, float, str, Literal, tuple or Mapping.
    arguments: tuple[Any, ...] = ()
    role: Role | None = None
    optional: bool = False


@dataclass(frozen=True)
class Option:
    name: str
    kind: Kind
    default: object  # MISSING if there is none.

    @property
    def key(self) -> str:
        """Its name in a file, where `from` is no keyword."""
        return self.name.removesuffix("_")

    @property
    def required(self) -> bool:
        return self.default is MISSING


_options: dict[type[Step], dict[str, Option]] = {}


@cache
def kind_of(annotation: Any) -> Kind:
    optional, role = False, None
    while get_origin(annotation) in (Union, UnionType, Annotated):
        arguments = get_args(annotation)
        if get_origin(annotation) is Annotated:
            annotation, role = arguments
        else:
            [annotation] = (argument for argument in arguments if argument is not NoneType)
            optional = True
    return Kind(get_origin(annotation) or annotation, get_args(annotation), role, optional)


def options_of(step: type[Step]) -> dict[str, Option]:
    """Returns the step's options by name. The first is its argument."""
    if step not in _options:
        _options[step] = _declared(step)
    return _options[step]


def _declared(step: type[Step]) -> dict[str, Option]:
    annotations = get_type_hints(step, include_extras=True)
    return {
        field.name: Option(
            field.name,
            kind_of(annotations[field.name]),
            field.default if field.default_factory is MISSING else field.default_factory(),
        )
        for field in fields(step)
    }
