"""A scenario's `cluster`, written in place or kept in a file of its own."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, NamedTuple

import msgspec

from simoom.errors import BadInput
from simoom.history.records import ClientShape, ClusterShape
from simoom.scenario.client_reader import check_room, read_client_keys
from simoom.scenario.document import read_document, without_anchor_holders
from simoom.scenario.limits import MAX_CHARACTERS, MAX_CLIENTS, SERVER_COUNTS
from simoom.scenario.machine_names import check_client_count, read_client_name
from simoom.scenario.value import Value
from simoom.suggestions import quote

_SIZES = ("cpu", "memory")
_TIMES = ("heartbeat", "heartbeat_grace")
CLUSTER_KEYS = ("servers", "clients", *_SIZES, *_TIMES, "server_config", "client_config")
_SHORTEST_HEARTBEAT_SECONDS = 0.01
_WHAT_IT_NEEDS = "a cluster's keys, such as `servers` and `clients`"


class ClusterSetup(NamedTuple):
    shape: ClusterShape
    server_config: str
    client_config: str


def read_cluster_file(path: Path | str) -> ClusterSetup:
    """Reads a file that holds what a scenario has under `cluster`, with or without that key."""
    return read_cluster(_held_by(read_document(Path(path), _WHAT_IT_NEEDS)))


def cluster_mapping(value: Value, folder: Path) -> Value:
    """What `cluster` says, in place or through a path from `folder`."""
    if isinstance(value.data, dict):
        return value
    if not isinstance(value.data, str) or not value.data:
        raise value.expected("`cluster`", "a mapping, or the path of a file that holds one")
    try:
        document = read_document(folder / value.text("`cluster`"), _WHAT_IT_NEEDS)
    except BadInput as error:
        raise value.refuse(str(error)) from None
    return _held_by(document)


def _held_by(document: Value) -> Value:
    mapping = without_anchor_holders(document, "a cluster file")
    # `simoom snapshot` notes under `now` where things stood, which is no part of the cluster.
    entries = {key: each for key, each in mapping.entries("a cluster file").items() if key != "now"}
    mapping = replace(mapping, data=entries)
    if "steps" in entries:
        raise mapping.key("steps").refuse("this is a scenario, but a cluster file is wanted")
    if "cluster" not in entries:
        return mapping
    inner = mapping.options("a cluster file that has `cluster`", ["cluster"])["cluster"]
    if isinstance(inner.data, str):
        raise inner.refuse("a cluster file holds the cluster itself, and cannot name another file")
    return inner


def read_cluster(mapping: Value) -> ClusterSetup:
    given = mapping.options("`cluster`", CLUSTER_KEYS)
    return ClusterSetup(
        _shape(given), _agent_config(given, "server"), _agent_config(given, "client")
    )


def _shape(given: dict[str, Value]) -> ClusterShape:
    keys: dict[str, Any] = {}
    for key, value in given.items():
        if key == "servers":
            keys[key] = _servers(value)
        elif key in _SIZES:
            keys[key] = value.whole_number(f"`{key}`", least=1)
        elif key in _TIMES:
            keys[key] = value.seconds(f"`{key}`")
            # Nomad takes zero to mean its own default, which the checks would not know.
            if keys[key] < _SHORTEST_HEARTBEAT_SECONDS:
                raise value.expected(f"`{key}`", "at least 10ms")
    if (clients := given.get("clients")) is None:
        return ClusterShape(**keys)
    if isinstance(clients.data, list):
        raise clients.expected("`clients`", "a number, or a mapping from names to clients")
    if not isinstance(clients.data, dict):
        return ClusterShape(**keys, clients=clients.whole_number("`clients`", 1, MAX_CLIENTS))
    described = _described(clients, ClusterShape(**keys))
    return ClusterShape(**keys, clients=len(described), described=described)


def _servers(value: Value) -> int:
    if type(value.data) is not int or value.data not in SERVER_COUNTS:
        raise value.expected("`servers`", "1, 3 or 5")
    return value.data


def _described(entries: Value, cluster: ClusterShape) -> tuple[ClientShape, ...]:
    clients: list[ClientShape] = []
    named_by: dict[str, Value] = {}
    size = 0
    for written, entry in entries.entries("`clients`").items():
        key = entries.key(written)
        keys = read_client_keys(entry, f"the client {quote(written)}", beside=("count",))
        first = ClientShape(name=written).changed(keys)
        check_room([first], written, cluster, entry)
        for name in _names(key, entry):
            if other := named_by.get(name):
                where = f", on line {other.line}" if other.line else ""
                cause = f"two clients would be called {quote(name)}"
                raise key.refuse(f"{cause}; the other comes from {quote(other.written)}{where}")
            named_by[name] = key
            clients.append(msgspec.structs.replace(first, name=name))
            check_client_count(key, len(clients))
            if (size := size + len(msgspec.json.encode(first))) > MAX_CHARACTERS:
                raise key.refuse(f"the clients' keys come to more than {MAX_CHARACTERS >> 20} MB")
    if not clients:
        raise entries.refuse("`clients` needs at least one client")
    return tuple(clients)


def _names(key: Value, entry: Value) -> Iterator[str]:
    count = entry.data.get("count") if isinstance(entry.data, dict) else None
    if count is None:
        yield read_client_name(key, "a client's name")
        return
    for number in range(1, count.whole_number("`count`", 1, MAX_CLIENTS) + 1):
        yield read_client_name(key.saying(f"{key.written}-{number}"), "a client's name")


def _agent_config(given: dict[str, Value], role: Literal["server", "client"]) -> str:
    value = given.get(f"{role}_config")
    if value is None:
        return ""
    # Few scenarios have any, and the parser takes time to load.
    from simoom.targets.nomad.config_secrets import masked_config
    from simoom.targets.nomad.extra_config import check_agent_config

    text = value.text(f"`{role}_config`")
    check_agent_config(text, role, file=value.file or None, first_line=value.first_line)
    return masked_config(text)
