"""Functions on lists, sets and maps."""

import itertools
import math
from collections.abc import Iterator
from typing import Any

from simoom.jobspec.hcl import values
from simoom.jobspec.hcl.budget import check_size
from simoom.jobspec.hcl.functions.registry import Context, function
from simoom.jobspec.hcl.values import Number, Set, Unfit, identity, known, to_set

_LONGEST_RANGE = 1024  # As in Nomad.
_ABSENT: Any = object()


@function(reads="item")
def length(value: Any) -> int:
    return len(value if isinstance(value, str | dict) else values.to_list(value))


@function(reads="item")
def lookup(members: dict[str, Any], key: str, default: Any = _ABSENT) -> Any:
    return values.item_at(members, key) if key in members or default is _ABSENT else default


@function(reads="item")
def element(items: list[Any], index: int) -> Any:
    if not items:
        raise Unfit("the list is empty")
    return known(items[index % len(items)])


@function(reads="structure")
def keys(members: dict[str, Any]) -> list[str]:
    return sorted(members)


@function("values", reads="structure")
def values_of(members: dict[str, Any]) -> list[Any]:
    return [members[key] for key in sorted(members)]


@function(reads="structure")
def merge(*maps: Any) -> dict[str, Any]:
    given = (values.to_map(members) for members in maps if members is not None)
    return {key: item for members in given for key, item in members.items()}


@function(reads="structure")
def concat(*lists: list[Any]) -> list[Any]:
    return [item for items in lists for item in items]


@function(reads="structure")
def flatten(items: list[Any]) -> list[Any]:
    return list(_leaves(items))


def _leaves(items: list[Any]) -> Iterator[Any]:
    for item in items:
        yield from _leaves(item) if isinstance(known(item), list) else [item]


@function("slice", reads="structure")
def slice_of(items: list[Any], start: int, end: int) -> list[Any]:
    if not 0 <= start <= end <= len(items):
        raise Unfit(f"{start} to {end} is not within the list")
    return items[start:end]


@function(reads="structure")
def reverse(value: Any) -> Any:
    return (value if isinstance(value, str) else values.to_list(value))[::-1]


@function(reads="structure")
def chunklist(items: list[Any], size: int) -> list[list[Any]]:
    if size < 0:
        raise Unfit("the size cannot be negative")
    size = size or len(items) or 1
    return [items[start : start + size] for start in range(0, len(items), size)]


@function(reads="structure")
def zipmap(names: list[str], items: list[Any]) -> dict[str, Any]:
    return dict(zip(names, items, strict=True))


@function(reads="structure")
def tolist(items: list[Any]) -> list[Any]:
    return list(items)


@function(reads="structure")
def tomap(members: dict[str, Any]) -> dict[str, Any]:
    return members


@function()
def toset(items: list[Any]) -> Set:
    return to_set(items)


@function(reads="item")
def coalesce(*options: Any) -> Any:
    for option in options:
        if option is not None:
            return option
    raise Unfit("every argument is null")


@function(reads="item")
def coalescelist(*options: list[Any]) -> list[Any]:
    for option in options:
        if option:
            return option
    raise Unfit("every list is empty")


@function()
def compact(items: list[Any]) -> list[str]:
    return [values.to_text(item) for item in items if item not in (None, "")]


@function()
def contains(items: list[Any], wanted: Any) -> bool:
    return identity(wanted) in map(identity, items)


@function()
def index(items: Any, wanted: Any) -> Any:
    """Nomad's manual says that this finds an item's position, but given a key it gives the item."""
    if not (isinstance(items, list) and isinstance(wanted, str)):
        return values.item_at(items, wanted)
    if wanted not in items:
        raise Unfit("the list has no such item")
    return items.index(wanted)


@function()
def distinct(items: list[Any]) -> list[Any]:
    return values.distinct(items)


@function()
def sort(items: list[str]) -> list[str]:
    return sorted(items)


@function()
def one(items: list[Any]) -> Any:
    if len(items) > 1:
        raise Unfit("the list has more than one item")
    return items[0] if items else None


@function()
def alltrue(items: list[Any]) -> bool:
    return all(map(values.to_flag, items))


@function()
def anytrue(items: list[Any]) -> bool:
    return any(map(values.to_flag, items))


@function("range")
def range_of(first: Number, second: Number = _ABSENT, step: Number = _ABSENT) -> list[Number]:
    start, end = (0, first) if second is _ABSENT else (first, second)
    step = (1 if start <= end else -1) if step is _ABSENT else step
    if step == 0 or (end - start) * step < 0:
        raise Unfit("the step does not lead to the end")
    count = math.ceil(values.number((end - start) / step))
    check_size(items=count)
    if count > _LONGEST_RANGE:
        raise Unfit(f"a range holds at most {_LONGEST_RANGE} numbers")
    return [values.number(start + step * position) for position in range(count)]


@function()
def setunion(*sets: list[Any]) -> Set:
    return to_set(concat(*sets))


@function()
def setintersection(first: list[Any], *others: list[Any]) -> Set:
    shared = set(map(identity, first)).intersection(*(map(identity, each) for each in others))
    return to_set(item for item in first if identity(item) in shared)


@function()
def setsubtract(first: list[Any], second: list[Any]) -> Set:
    unwanted = set(map(identity, second))
    return to_set(item for item in first if identity(item) not in unwanted)


@function()
def setproduct(context: Context, *sets: list[Any]) -> list[Any]:
    items = math.prod(map(len, sets)) * (len(sets) + 1)
    check_size(items=items)
    context.budget.spend(items / 2)
    product = [list(combination) for combination in itertools.product(*sets)]
    return Set(product) if any(isinstance(each, Set) for each in sets) else product
