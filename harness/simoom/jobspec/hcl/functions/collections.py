"""Functions on lists, sets and maps."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any

from simoom.jobspec.hcl import operators, values
from simoom.jobspec.hcl.budget import check_size
from simoom.jobspec.hcl.conversion import as_list, as_set, common_type, convert
from simoom.jobspec.hcl.functions.registry import Context, function
from simoom.jobspec.hcl.types import ANY, NUMBER, STRING, Type, unify
from simoom.jobspec.hcl.values import List, Map, Number, Set, Unfit, is_null, known, type_of

_LONGEST_RANGE = 1024  # As in Nomad.
_ABSENT: Any = object()


def _ordered(items: list[Any]) -> list[Any]:
    if isinstance(items, Set):
        raise Unfit("needs a list, not a set")
    return items


def _present(value: Any) -> Any:
    if is_null(value):
        raise Unfit("an argument cannot be null")
    return value


@function(reads="item")
def length(value: Any) -> int:
    if isinstance(value, dict) and not isinstance(value, Map):
        raise Unfit("needs a list or a variable of a map type. For an object, count its keys(...)")
    return len(value if isinstance(value, Map) else values.to_list(value))


@function(reads="item")
def lookup(context: Context, members: dict[str, Any], key: str, default: Any) -> Any:
    _present(default)
    if isinstance(members, Map):
        default = convert(context.budget.walked(default), members.element)
    return known(members.get(key, default))


@function(reads="item")
def element(items: list[Any], index: int) -> Any:
    if not _ordered(items):
        raise Unfit("the list is empty")
    return known(items[index % len(items)])


@function(reads="item")
def index(items: Any, key: Any) -> Any:
    """Nomad's manual says that this finds an item's position, but it gives the item at a key."""
    if not isinstance(items, Map):
        _ordered(values.to_list(items))
    if type_of(key) != (wanted := STRING if isinstance(items, Map) else NUMBER):
        raise Unfit(f"gives the item at a key, which here is a {wanted}")
    return values.item_at(items, key)


@function(reads="structure")
def keys(members: dict[str, Any]) -> list[str]:
    return List(sorted(members), STRING) if isinstance(members, Map) else sorted(members)


@function("values", reads="structure")
def values_of(members: dict[str, Any]) -> list[Any]:
    items = [members[key] for key in sorted(members)]
    return List(items, members.element) if isinstance(members, Map) else items


@function(reads="structure")
def merge(*maps: Any) -> dict[str, Any]:
    given = (values.to_map(members) for members in maps if not is_null(members))
    merged = {key: item for members in given for key, item in members.items()}
    types = set(map(type_of, maps))
    if any(each.name not in ("map", "object", "any") for each in types):
        raise Unfit("every argument must be a map")
    if len(types) == 1 and (only := types.pop()).name == "map":
        return Map(merged.items(), only.parts[0])
    return merged


@function(reads="structure")
def concat(first: list[Any], *others: list[Any]) -> list[Any]:
    lists = [_ordered(each) for each in (first, *others)]
    if all(isinstance(each, List) for each in lists) and (common := unify(map(type_of, lists))):
        return as_list([item for each in lists for item in convert(each, common)], *common.parts)
    return [item for each in lists for item in each]


@function(reads="structure")
def flatten(items: list[Any]) -> list[Any]:
    return list(_leaves(items))


def _leaves(items: list[Any]) -> Iterator[Any]:
    for item in items:
        yield from _leaves(item) if isinstance(known(item), list) else [item]


@function("slice", reads="structure")
def slice_of(items: list[Any], start: int, end: int) -> list[Any]:
    if not 0 <= start <= end <= len(_ordered(items)):
        raise Unfit(f"{start} to {end} is not within the list")
    return List(items[start:end], items.element) if isinstance(items, List) else items[start:end]


@function(reads="structure")
def chunklist(items: List, size: int) -> List:
    if size < 0:
        raise Unfit("the size cannot be negative")
    size = size or len(items) or 1
    chunks = (List(items[at : at + size], items.element) for at in range(0, len(items), size))
    return List(chunks, type_of(items))


@function(reads="structure")
def zipmap(names: list[str], items: list[Any]) -> dict[str, Any]:
    if len(names) != len(_ordered(items)):
        raise Unfit("the lists differ in length")
    pairs = zip(names, items, strict=True)
    return Map(pairs, items.element) if isinstance(items, List) else dict(pairs)


@function(reads="structure")
def coalesce(*options: Any) -> Any:
    common = common_type(map(type_of, options), "the arguments")
    for option in options:
        if not is_null(option):
            return convert(option, common)
    raise Unfit("every argument is null")


@function(reads="item")
def coalescelist(*options: Any) -> Any:
    for option in options:
        if not (isinstance(option, values.Null) and option.type.name in ("list", "tuple")):
            _ordered(values.to_list(option))
    for option in options:
        if option and not is_null(option):
            return option
    raise Unfit("every list is empty")


@function()
def compact(items: list[Any]) -> List:
    return List((item for item in as_list(items, STRING) if item and not is_null(item)), STRING)


@function()
def contains(context: Context, items: list[Any], wanted: Any) -> bool:
    _present(wanted)
    return any(values.equal(item, context.budget.walked(wanted)) for item in items)


@function()
def distinct(items: List) -> List:
    return List(values.distinct(items), items.element)


@function()
def sort(items: list[str]) -> List:
    return List(sorted(items), STRING)


@function("range")
def range_of(first: Number, second: Number = _ABSENT, step: Number = _ABSENT) -> List:
    start, end = (0, first) if second is _ABSENT else (first, second)
    step = (1 if start <= end else -1) if step is _ABSENT else step
    if start != end and (end - start) * step <= 0:
        raise Unfit("the step does not lead to the end")
    check_size(items=math.ceil((end - start) / step) if step else 0)
    numbers = List((), NUMBER)
    while start > end if step < 0 else start < end:
        if len(numbers) == _LONGEST_RANGE:
            raise Unfit(f"a range holds at most {_LONGEST_RANGE} numbers")
        numbers.append(start)
        start = operators.add(start, step)
    return numbers


def alike_sets(sets: Sequence[Set]) -> list[Set]:
    elements = (each.element for each in sets if each or each.element != ANY)
    common = common_type(elements, "the sets")
    return [as_set(each, common) for each in sets]


@function()
def setunion(first: Set, *others: Set) -> Set:
    sets = alike_sets([first, *others])
    return as_set([item for each in sets for item in each], sets[0].element)


@function()
def setintersection(first: Set, *others: Set) -> Set:
    first, *rest = alike_sets([first, *others])
    spell = values.spelling
    shared = set(map(spell, first)).intersection(*(map(spell, each) for each in rest))
    return Set((item for item in first if spell(item) in shared), first.element)


@function()
def setproduct(context: Context, *given: list[Any]) -> list[Any]:
    if len(given) < 2:
        raise Unfit("needs at least two lists or sets")
    items = math.prod(map(len, given)) * (len(given) + 1)
    check_size(items=items)
    context.budget.spend(items / 2)
    factors = [as_list(each) for each in given]
    product = [list(combination) for combination in itertools.product(*factors)]
    element = Type("tuple", tuple(each.element for each in factors))
    if any(isinstance(each, Set) for each in given):
        return values.to_set(context.budget.walked(product), element)
    return List(product, element)
