"""What `--lose` names: the sets of clients that are lost together."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from simoom.errors import BadInput
from simoom.history.records import ClientShape
from simoom.suggestions import did_you_mean

_META = "meta."


class Domain(NamedTuple):
    by: str
    value: str
    clients: tuple[str, ...]


def domains_of(lose: Sequence[str], clients: Sequence[ClientShape]) -> list[Domain]:
    domains: list[Domain] = []
    for by in dict.fromkeys(lose):
        members: dict[str, list[str]] = {}
        for client in clients:
            if (value := _value(by, client)) is not None:
                members.setdefault(value, []).append(client.name)
        if not members:
            known = sorted({_META + key for client in clients for key in client.meta})
            raise BadInput(f"--lose {by}: no client has this key{did_you_mean(by, known)}")
        domains += (Domain(by, value, tuple(names)) for value, names in members.items())
    return domains


def never_lost(lose: Sequence[str], clients: Sequence[ClientShape]) -> Iterator[str]:
    """A remark on the servers, and one for each key that some clients lack."""
    if set(lose) != {"node"}:
        yield "Only clients are lost. If a majority of the servers goes with them, nothing moves"
    for by in dict.fromkeys(lose):
        if spared := [client.name for client in clients if _value(by, client) is None]:
            yield f"Never lost by {by}, since they lack it: {', '.join(spared)}"


def _value(by: str, client: ClientShape) -> str | None:
    if by == "node":
        return client.name
    if by == "datacenter":
        return client.datacenter
    if by.startswith(_META) and by != _META:
        return client.meta.get(by.removeprefix(_META))
    hint = did_you_mean(by, ["node", "datacenter", *(_META + key for key in client.meta)])
    raise BadInput(f"--lose takes node, datacenter or meta.KEY, not {by!r}{hint}")
