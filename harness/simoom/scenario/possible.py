"""Refusing a step that no run of this cluster could carry out."""

from collections.abc import Mapping

from simoom.scenario.client_reader import check_room
from simoom.scenario.scope import Scope
from simoom.scenario.steps import AddClient
from simoom.scenario.steps.base import OperatorStep
from simoom.scenario.value import Value
from simoom.suggestions import quote
from simoom_faults.agent import StartAgent
from simoom_faults.disk import NOT_FOR_A_LONE_SERVER, CorruptState, Wipe
from simoom_faults.network import Partition
from simoom_faults.step import Step


def check_possible(step: Step, written: Value, scope: Scope) -> None:
    """Raises `BadInput` for such a step. `written` is the mapping of its options."""
    given = written.entries(step.keyword)
    if "from" in given:
        _check_peers(getattr(step, "node", ""), given["from"], scope)
    if isinstance(step, Partition):
        _check_links(step, given, scope)
    elif isinstance(step, NOT_FOR_A_LONE_SERVER) and scope.is_server(step.node):
        _check_server_state(step, given, scope)
    elif isinstance(step, StartAgent) and step.set:
        _check_changed(step, given["set"], scope)
    elif isinstance(step, AddClient):
        _check_added(step, written, scope)
    elif isinstance(step, OperatorStep):
        step.check(given, written, scope)


def _check_peers(node: str, peers: Value, scope: Scope) -> None:
    def machine(name: str) -> str:
        is_lone_server = scope.cluster.servers == 1 and scope.is_server(name)
        return scope.cluster.server_names[0] if is_lone_server else name

    if not peers.one_or_more():
        raise peers.refuse("`from` names nobody. Leave it out to mean every other machine.")
    for peer in peers.one_or_more():
        if machine(peer.written) == machine(node):
            raise peer.refuse(f"`from` names {quote(peer.written)}, which is the node itself")
    if scope.is_client(node) and all(scope.is_client(peer.written) for peer in peers.one_or_more()):
        raise peers.refuse("a client has links only to servers, and `from` names none")


def _check_links(step: Partition, given: Mapping[str, Value], scope: Scope) -> None:
    if step.opened_by == "peer" and scope.is_client(step.node):
        raise given["opened_by"].refuse("nobody opens a connection to a client, so nothing is cut")
    only_clients = bool(step.from_) and all(map(scope.is_client, step.from_))
    no_two_servers = scope.cluster.servers == 1 or scope.is_client(step.node) or only_clients
    if step.only == "gossip" and no_two_servers:
        raise given["only"].refuse("only servers gossip, and this cuts no link between two of them")


def _check_server_state(step: Step, given: Mapping[str, Value], scope: Scope) -> None:
    if scope.cluster.servers == 1:
        what = f"`node` of `{step.keyword}`"
        raise given["node"].expected(what, "a client, or one of several servers")
    if isinstance(step, Wipe) and step.what == "alloc-dirs":
        raise given["what"].refuse("a server runs no tasks, so it has no alloc directories")
    if isinstance(step, CorruptState) and step.how == "drop-task-state":
        raise given["how"].refuse("a server runs no tasks, so it has no task state to drop")


def _check_changed(step: StartAgent, keys: Value, scope: Scope) -> None:
    if scope.is_server(step.node):
        raise keys.refuse(f"`set` takes a client's keys, but {quote(step.node)} is a server")
    if step.node in scope.clients.now:
        check_room([scope.clients.changed(step.node, step.set)], step.node, scope.cluster, keys)
    elif step.set.keys() & {"cpu", "memory", "reserved"}:
        anyone = [scope.clients.changed(name, step.set) for name in scope.clients.now]
        check_room(anyone, step.node, scope.cluster, keys)


def _check_added(step: AddClient, written: Value, scope: Scope) -> None:
    client = scope.clients.changed(step.name, step.keys)
    if client != scope.clients.now.get(step.name, client):
        raise written.refuse(
            f"{quote(step.name)} is in the cluster already, with other keys. "
            "To change them, stop its agent and use `start_agent` with `set`."
        )
    check_room([client], step.name, scope.cluster, written)
