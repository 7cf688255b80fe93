"""The names of machines: what a new client may be called, and what a NODE may be."""

import re

from simoom.history.records.base import SERVER_NAME
from simoom.scenario.limits import MAX_CLIENTS
from simoom.scenario.scope import OF_A_LABEL, Scope
from simoom.scenario.steps import FOLLOWER, LEADER
from simoom.scenario.value import Value
from simoom.suggestions import quote

_HOSTNAME = re.compile(r"[a-z0-9](?:[a-z0-9-]{0,61}[a-z0-9])?")
_RESERVED = re.compile(rf"{SERVER_NAME.pattern}|gateway|localhost")
# Release 0.1 let `add_client` use these, so they stay free on a cluster such as it had.
_RESERVED_SINCE = re.compile(rf"{LEADER}|{FOLLOWER}|gateway-.*")
_UNBOUND = "An earlier step must bind it with `as`."


def read_client_name(value: Value, what: str, plain_cluster: bool = False) -> str:
    """Reads a name that can be a hostname, and part of the names of a container and of files."""
    name = value.text(what)
    if not _HOSTNAME.fullmatch(name):
        raise value.expected(what, "a hostname of up to 63 small letters, digits and hyphens")
    if _RESERVED.fullmatch(name) or (_RESERVED_SINCE.fullmatch(name) and not plain_cluster):
        raise value.refuse(f"a client cannot be called {quote(name)}; that name is reserved")
    return name


def check_client_count(value: Value, clients: int) -> None:
    if clients > MAX_CLIENTS:
        raise value.refuse(f"a scenario may have at most {MAX_CLIENTS:,} clients")


def read_node(value: Value, what: str, scope: Scope) -> str:
    name = value.text(what)
    if name in scope.machines or name == LEADER:
        return name
    if name == FOLLOWER:
        if scope.cluster.servers == 1:
            raise value.refuse("a cluster with one server has no follower. Give it `servers: 3`.")
        return name
    if name.endswith(OF_A_LABEL):
        value.saying(name.removesuffix(OF_A_LABEL)).name("label", scope.labels, _UNBOUND)
        return name
    if name in scope.labels:
        bound = "a label" if name in scope.machine_labels else "an alloc"
        meant = quote(name + OF_A_LABEL)
        raise value.refuse(f"{quote(name)} is {bound}, not a node. Did you mean {meant}?")
    if SERVER_NAME.fullmatch(name):  # Another server is no likelier than this one.
        servers = ", ".join(scope.cluster.server_names)
        raise value.refuse(f"no node is called {quote(name)}. The cluster's servers are {servers}.")
    roles = (LEADER, FOLLOWER) if scope.cluster.servers > 1 else ()
    return value.name("node", (*scope.machines, *roles))


def read_client(value: Value, what: str, scope: Scope) -> str:
    name = read_node(value, what, scope)
    if scope.is_server(name):
        raise value.expected(what, "a client")
    return name


def read_alloc(value: Value, what: str, scope: Scope) -> str:
    label = value.name("label", scope.labels, _UNBOUND)
    if label in scope.machine_labels:
        raise value.refuse(f"{quote(label)} is bound to a machine, but {what} must be an alloc")
    return label
