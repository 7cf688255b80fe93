"""Gives a value another type."""

from collections.abc import Iterable
from typing import Any

from simoom.jobspec.hcl import values
from simoom.jobspec.hcl.types import ANY, UNKNOWN, Type, converts, unify
from simoom.jobspec.hcl.values import List, Map, Null, Set, Unfit, Unknown, type_of

_PRIMITIVES = {"string": values.to_text, "number": values.to_number, "bool": values.to_flag}


def common_type(types: Iterable[Type], what: str) -> Type:
    """Raises Unfit."""
    given = list(dict.fromkeys(types))
    if not (common := unify(given)):
        raise Unfit(f"{what} must be of one type, not {' and '.join(map(str, given[:4]))}")
    return common


def convert(value: Any, wanted: Type) -> Any:
    """Raises Unfit."""
    if isinstance(value, Unknown) or wanted.name in ("any", "unknown"):
        return value
    wanted = wanted._replace(optional=False)
    # The items of a tuple or an object are checked one by one, which names the one at fault.
    if isinstance(value, Null | List | Set | Map) and not converts(type_of(value), wanted):
        raise Unfit(f"needs a {wanted}, not a {type_of(value)}")
    if values.is_null(value):
        return Null(_narrowed(wanted, type_of(value)))
    match wanted.name:
        case "object":
            return _object(values.to_map(value), wanted)
        case "tuple":
            if len(values.to_list(value)) != len(wanted.parts):
                raise Unfit(f"needs {len(wanted.parts)} items")
            return list(map(convert, value, wanted.parts))
        case "map":
            items, element = _alike(value, list(values.to_map(value).values()), wanted.parts[0])
            return Map(zip(value, items, strict=True), element)
        case "list":
            return List(*_alike(value, values.to_list(value), wanted.parts[0]))
        case "set":
            return values.to_set(*_alike(value, values.to_list(value), wanted.parts[0]))
        case _:
            return _PRIMITIVES[wanted.name](value)


def as_list(value: Any, element: Type = ANY) -> List:
    converted: List = convert(values.to_list(value), Type("list", (element,)))
    return converted


def as_set(value: Any, element: Type = ANY) -> Set:
    converted: Set = convert(values.to_list(value), Type("set", (element,)))
    return converted


def _narrowed(wanted: Type, source: Type) -> Type:
    """Returns the wanted type, with each `any` replaced by what the source has in its place."""
    if wanted == ANY:
        return source
    if not wanted.is_open or (wanted.keys, len(wanted.parts)) != (source.keys, len(source.parts)):
        return wanted
    return wanted._replace(parts=tuple(map(_narrowed, wanted.parts, source.parts)))


def _alike(source: Any, items: list[Any], element: Type) -> tuple[list[Any], Type]:
    """A collection's items, and the type that they then all have."""
    if isinstance(source, List | Set | Map):
        element = _narrowed(element, source.element) if items or element == ANY else element
    items = [convert(item, element) for item in items]
    if items and element.is_open:
        # In a map a bare null goes with any item, and in a list only with a plain one.
        typed = [item for item in items if item is not None or isinstance(source, list)]
        element = common_type(map(type_of, typed), "the items") if typed else element
        items = [convert(item, element) for item in items]
    types = set(map(type_of, items)) - {UNKNOWN}
    if len(types) > 1 and not any(map(_holds_unknown, types)):
        raise Unfit("the items must be of one type")
    return items, types.pop() if len(types) == 1 else element


def _holds_unknown(given: Type) -> bool:
    return given == UNKNOWN or any(map(_holds_unknown, given.parts))


def _object(members: dict[str, Any], wanted: Type) -> dict[str, Any]:
    for key, part in wanted.members.items():
        if key not in members and not part.optional:
            raise Unfit(f"needs the key {key!r}")
    return {key: convert(members.get(key), part) for key, part in wanted.members.items()}
