"""A scenario's cluster as the plain values that a user would write, with no defaults."""

from collections.abc import Sequence
from typing import Any

import msgspec

from simoom.history.records import ClientShape, ClusterShape
from simoom.scenario.model import Scenario
from simoom.scenario.step_values import duration_value


def cluster_value(scenario: Scenario) -> dict[str, object]:
    shape, usual = scenario.cluster, ClusterShape()
    cluster: dict[str, object] = {}
    for key in ("servers", "clients", "cpu", "memory", "heartbeat", "heartbeat_grace"):
        if key == "clients" and shape.described:
            cluster[key] = _clients(shape.described)
        elif (value := getattr(shape, key)) != getattr(usual, key):
            cluster[key] = duration_value(value) if key.startswith("heartbeat") else value
    configs = {"server_config": scenario.server_config, "client_config": scenario.client_config}
    return cluster | {key: text for key, text in configs.items() if text}


def client_value(client: ClientShape) -> dict[str, Any]:
    """Returns the client's keys, without its name or its defaults."""
    # msgspec leaves out a text only if it is the very object that is the default.
    usual = msgspec.structs.asdict(ClientShape(name=client.name))
    keys: dict[str, Any] = msgspec.to_builtins(client)
    return {key: value for key, value in keys.items() if value not in ({}, usual.get(key))}


def _clients(clients: Sequence[ClientShape]) -> dict[str, object]:
    """Returns the `clients` mapping. Those that differ only in their number share an entry."""
    entries: dict[str, object] = {}
    taken = {client.name for client in clients}
    position = 0
    while position < len(clients):
        name, keys = clients[position].name, client_value(clients[position])
        stem = name.removesuffix("-1")
        count = 1 if stem in taken else _alike(clients[position:], stem)
        entries |= {stem: {"count": count, **keys}} if count > 1 else {name: keys}
        position += count
    return entries


def _alike(clients: Sequence[ClientShape], stem: str) -> int:
    for count, client in enumerate(clients):
        if client != msgspec.structs.replace(clients[0], name=f"{stem}-{count + 1}"):
            return count
    return len(clients)
