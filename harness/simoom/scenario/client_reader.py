"""The keys that describe a client: in `cluster`, beside the name in `add_client`, and in `set`."""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from simoom.errors import BadInput, HarnessError, Unsupported
from simoom.history.records import ClientShape, ClusterShape
from simoom.scenario.value import Value
from simoom.suggestions import quote

_POOL = re.compile(r"[A-Za-z0-9_-]{1,128}")  # Nomad's own rule.
_PLAIN_NAME = re.compile(
    r"[A-Za-z0-9_][A-Za-z0-9_./-]{0,127}(\[[0-9]{1,9}\])?"
)  # As per_alloc has.
_RESOURCES = ("cpu", "memory")


def read_client_keys(value: Value, what: str, beside: tuple[str, ...] = ()) -> dict[str, Any]:
    """Returns a client's keys as plain data. The caller reads the keys named in `beside`."""
    if value.data is None:
        return {}
    given = value.options(what, (*CLIENT_KEYS, *beside))
    return {key: CLIENT_KEYS[key](given[key], f"`{key}`") for key in given if key not in beside}


def check_room(may_be: list[ClientShape], name: str, cluster: ClusterShape, keys: Value) -> None:
    """Refuses a client that reserves more than it has. `LABEL.node` may be any of `may_be`."""
    for resource in _RESOURCES:
        usual = getattr(cluster, resource)
        amounts = ((getattr(c.reserved, resource), getattr(c, resource) or usual) for c in may_be)
        reserved, size = min(amounts, key=lambda pair: pair[0] - pair[1])
        if reserved > size:
            given = keys.entries("a client")
            cause = f"{name} reserves {reserved:,} of `{resource}`, but has only {size:,}"
            raise given.get("reserved", given.get(resource, keys)).refuse(cause)


def read_release(value: Value, what: str) -> str:
    from simoom.targets.nomad.profile import find_build  # Slow to load, and seldom needed.

    release = value.text(what).removeprefix("nomad:")
    try:
        # Looking into a binary takes an engine. If there is none, the run will say so.
        with suppress(HarnessError, Unsupported):
            find_build(release)
    except BadInput as error:
        raise value.refuse(str(error)) from None
    return release


def _line(value: Value, what: str) -> str:
    if not (text := value.text(what)).isprintable():
        raise value.expected(what, "one line of text")
    return text


def _datacenter(value: Value, what: str) -> str:
    if not (name := _line(value, what)).strip() or "*" in name:
        raise value.expected(what, "a name without `*`")
    return name


def _pool(value: Value, what: str) -> str:
    if not _POOL.fullmatch(name := value.text(what)):
        raise value.expected(what, "a name of up to 128 letters, digits, hyphens and underscores")
    if name == "all":
        raise value.refuse("no client can be put in the pool 'all', which stands for every pool")
    return name


def _texts(value: Value, what: str) -> dict[str, str]:
    """Reads a map of text. A number or a boolean counts as it was typed, as in Nomad."""
    texts = {}
    for key, item in value.entries(what).items():
        if not _line(value.key(key), f"a key of {what}").strip():
            raise value.key(key).refuse(f"a key of {what} is empty")
        texts[key] = item.text(f"{quote(key)} of {what}")
    return texts


def _names(value: Value, what: str) -> list[str]:
    names: dict[str, None] = {}
    for item in value.one_or_more():
        if not _PLAIN_NAME.fullmatch(name := item.text(f"each of {what}")):
            kind = "a name of up to 128 letters, digits, dots, slashes, hyphens and underscores"
            raise item.expected(f"each of {what}", kind)
        if name in names:
            raise item.refuse(f"{what} lists {quote(name)} twice")
        names[name] = None
    return list(names)


def _size(value: Value, what: str) -> int:
    return value.whole_number(what, least=1)


def _reserved(value: Value, what: str) -> dict[str, int]:
    given = value.options(what, _RESOURCES)
    return {key: amount.whole_number(f"`{key}` of {what}") for key, amount in given.items()}


CLIENT_KEYS: dict[str, Callable[[Value, str], object]] = {
    "datacenter": _datacenter,
    "pool": _pool,
    "class": _line,
    "meta": _texts,
    "cpu": _size,
    "memory": _size,
    "reserved": _reserved,
    "host_volumes": _names,
    "release": read_release,
    "attributes": _texts,
    "drivers": _names,
}
