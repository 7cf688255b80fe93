"""HCL's types, and the one type that several of them can all take."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

PRIMITIVES = ("string", "number", "bool")
COLLECTIONS = ("list", "set", "map")


class Type(NamedTuple):
    name: str
    parts: tuple["Type", ...] = ()
    keys: tuple[str, ...] = ()  # An object's, one for each part.
    optional: bool = False  # As a part of an object.

    @property
    def members(self) -> dict[str, "Type"]:
        return dict(zip(self.keys, self.parts, strict=True))

    @property
    def is_open(self) -> bool:
        return self.name == "any" or any(part.is_open for part in self.parts)

    def __str__(self) -> str:
        return f"{self.name}({self.parts[0]})" if self.name in COLLECTIONS else self.name


STRING, NUMBER, BOOL = map(Type, PRIMITIVES)
ANY = Type("any")  # Also the type of a bare `null`.
UNKNOWN = Type("unknown")  # Of an item that could not be evaluated. It goes with every type.

_PREFERRED = ("string", "number", "bool", "list", "set", "tuple", "map", "object", "any")
_COLLECTION_FOR = {"tuple": "list", "object": "map"}


def object_type(members: Mapping[str, Type]) -> Type:
    keys = tuple(sorted(members))
    return Type("object", tuple(members[key] for key in keys), keys)


def unify(given: Iterable[Type]) -> Type | None:
    """None if they have no type in common."""
    types = [each for each in dict.fromkeys(given) if each != UNKNOWN]
    if len(types) < 2:
        return types[0] if types else ANY
    names = {each.name for each in types} - {"any"}
    if len(names) == 1 and names.isdisjoint(PRIMITIVES):
        return ANY if ANY in types else _unify_alike(types)
    if names >= {"tuple", "object"}:
        return None
    if names in ({"list", "tuple"}, {"map", "object"}) and (mixed := _unify_mixed(types)):
        return mixed
    candidates = sorted(types, key=_preference)
    return next((one for one in candidates if all(converts(each, one) for each in types)), None)


def _preference(candidate: Type) -> tuple[object, ...]:
    parts = candidate.parts if candidate.name in COLLECTIONS else ()
    return (_PREFERRED.index(candidate.name), *map(_preference, parts))


def _unify_alike(types: Sequence[Type]) -> Type | None:
    first = types[0]
    if any((each.keys, len(each.parts)) != (first.keys, len(first.parts)) for each in types):
        return _as_collection(types)
    parts = [unify(column) for column in zip(*(each.parts for each in types), strict=True)]
    return None if None in parts else Type(first.name, tuple(filter(None, parts)), first.keys)


def _as_collection(types: Sequence[Type]) -> Type | None:
    """Tuples as one list, or objects as one map."""
    parts = [part for each in types for part in each.parts]
    if not (parts and (element := unify(parts))):
        return None
    collection = Type(_COLLECTION_FOR[types[0].name], (element,))
    return collection if all(converts(each, collection) for each in types) else None


def _unify_mixed(types: Sequence[Type]) -> Type | None:
    collection = _as_collection([each for each in types if each.name in _COLLECTION_FOR])
    others = [each for each in types if each.name not in _COLLECTION_FOR]
    unified = unify([collection, *others]) if collection else None
    return None if unified == ANY else unified


def converts(source: Type, target: Type) -> bool:
    """Whether some value of the one type can be converted to the other."""
    if source == target or source in (ANY, UNKNOWN) or target.name in ("any", "unknown"):
        return True
    match source.name, target.name:
        case ("string" | "number" | "bool", "string" | "number" | "bool"):
            return source.name == target.name or "string" in (source.name, target.name)
        case ("list" | "set", "list" | "set") | ("map", "map"):
            return converts(source.parts[0], target.parts[0])
        case ("tuple", "list" | "set") | ("object", "map"):
            element = unify(source.parts) if target.parts[0] == ANY else target.parts[0]
            return bool(element and all(converts(part, element) for part in source.parts))
        case ("tuple", "tuple"):
            alike = len(source.parts) == len(target.parts)
            return alike and all(map(converts, source.parts, target.parts))
        case ("map", "object"):
            return all(converts(source.parts[0], part) for part in target.parts)
        case ("object", "object"):
            given = source.members
            return all(
                converts(given[key], part) if key in given else part.optional
                for key, part in target.members.items()
            )
        case _:
            return False
