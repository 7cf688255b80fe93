"""Candidates with fewer or plainer machines, the boldest first."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import msgspec
from msgspec import structs

from simoom.engine.result import RunResult
from simoom.explore.references import machines_meant, with_each_step, with_machines_renamed
from simoom.explore.simpler_steps import MOST_CLIENTS_TRIED, lower, steps_taken
from simoom.history.records import SERVER, ClientShape, ClusterShape, LeaderChanged
from simoom.scenario.model import Scenario
from simoom.scenario.steps import FOLLOWER, LEADER, AddClient, Sleep
from simoom.scenario.walk import all_clients
from simoom_faults.agent import RestartAgent, StartAgent
from simoom_faults.fault import Fault
from simoom_faults.step import Step


def fewer_servers(scenario: Scenario, result: RunResult) -> Iterator[Scenario]:
    shape = scenario.cluster
    if shape.servers > 1:
        yield from _with_one_server(scenario, result)
    if shape.servers > 3:
        three = _with_shape(scenario, servers=3)
        yield three
        for successors in (("server-2", "server-3"), ("server-3", "server-1")):
            names = dict(zip(shape.server_names[3:], successors, strict=True))
            yield replace(three, steps=with_machines_renamed(scenario.steps, names))


def without_server_faults(scenario: Scenario, result: RunResult) -> Scenario:
    """Leaves one server. `result` may be a run of the scenario that this one was cut from."""
    servers = _server_references(scenario, result)
    steps = [step for step in scenario.steps if not _is_fault_on(servers, step)]
    return _on_one_server(scenario, servers, steps)


def _with_one_server(scenario: Scenario, result: RunResult) -> Iterator[Scenario]:
    """The servers' faults go, or hit the one, or become a restart for each change of leader."""
    servers = _server_references(scenario, result)
    candidate = partial(_on_one_server, scenario, servers)
    yield without_server_faults(scenario, result)
    yield candidate(scenario.steps)
    elections = [each.at for each in result.history.of(LeaderChanged) if each.leader][1:]
    restarting: list[Step] = []
    for step, taken in zip(scenario.steps, steps_taken(result), strict=False):
        ended = taken.ended.at if taken.ended else taken.started.at
        if any(taken.started.at < at <= ended for at in elections):
            restarting.append(RestartAgent(SERVER))
        if not _is_fault_on(servers, step):
            restarting.append(step)
    if elections:
        yield candidate(restarting)
        # Without a quorum, or with the steps at their end, a new leader came only at the close.
        yield candidate([*restarting, RestartAgent(SERVER), Sleep(1.0)])


def _server_references(scenario: Scenario, result: RunResult) -> list[str]:
    """Returns every name, role and label by which the steps may mean a server."""
    names, machines = scenario.cluster.server_names, machines_meant(scenario, result.history)
    return [*names, LEADER, FOLLOWER, *(each for each in machines if machines[each] in names)]


def _is_fault_on(machines: Sequence[str], step: Step) -> bool:
    return isinstance(step, Fault) and getattr(step, "node", None) in machines


def _on_one_server(scenario: Scenario, servers: Sequence[str], steps: Sequence[Step]) -> Scenario:
    direct = with_each_step(steps, _without_via)
    renamed = with_machines_renamed(direct, dict.fromkeys(servers, SERVER))
    return replace(_with_shape(scenario, servers=1), steps=renamed)


def _without_via(step: Step) -> Step:
    return replace(step, via=None) if getattr(step, "via", None) else step  # type: ignore[call-arg]


def fewer_clients(scenario: Scenario, _: RunResult) -> Iterator[Scenario]:
    """Steps aimed at a client that goes are dropped, or else aimed at one that stays."""
    shape = scenario.cluster
    choices = [shape.client_shapes[:count] for count in lower(shape.clients, least=1)]
    if shape.clients > 1:  # Among clients that differ, the last may be the one that matters.
        choices += [[each for each in shape.described if each != gone] for gone in shape.described]
    for kept in choices:
        described = tuple(kept) if shape.described else ()
        smaller = _with_shape(scenario, clients=len(kept), described=described)
        yield smaller
        gone = set(shape.client_names) - set(smaller.cluster.client_names)
        for successor in kept[:MOST_CLIENTS_TRIED]:
            steps = with_machines_renamed(scenario.steps, dict.fromkeys(gone, successor.name))
            yield replace(smaller, steps=steps)


def plainer_clients(scenario: Scenario, _: RunResult) -> Iterator[Scenario]:
    clients = scenario.cluster.described
    if clients:
        names = {name: f"client-{n}" for n, name in enumerate(all_clients(scenario), 1)}
        steps = with_machines_renamed(with_each_step(scenario.steps, _without_keys), names)
        yield replace(_with_shape(scenario, described=()), steps=steps)
    for index, client in enumerate(clients):
        for plainer in _plainer(client):
            yield _with_shape(
                scenario, described=(*clients[:index], plainer, *clients[index + 1 :])
            )


def _without_keys(step: Step) -> Step:
    if isinstance(step, AddClient):
        return AddClient(step.name)
    return replace(step, set={}) if isinstance(step, StartAgent) else step


def _plainer(client: ClientShape) -> Iterator[ClientShape]:
    keys = msgspec.to_builtins(client)
    plain = ClientShape(name=keys.pop("name"))
    yield plain
    for key, value in keys.items():
        others = {other: each for other, each in keys.items() if other != key}
        yield plain.changed(others)
        for part in value if isinstance(value, dict | list | tuple) and len(value) > 1 else ():
            rest = [each for each in value if each != part]
            less = {each: value[each] for each in rest} if isinstance(value, dict) else rest
            yield plain.changed(others | {key: less})


def plainer_cluster(scenario: Scenario, _: RunResult) -> Iterator[Scenario]:
    usual = {
        key: getattr(ClusterShape(), key)
        for key in ("cpu", "memory", "heartbeat", "heartbeat_grace")
    }
    yield _with_shape(scenario, **usual)
    for key, value in usual.items():
        yield _with_shape(scenario, **{key: value})
    yield replace(scenario, server_config="")
    yield replace(scenario, client_config="")


def _with_shape(scenario: Scenario, **changes: object) -> Scenario:
    return replace(scenario, cluster=structs.replace(scenario.cluster, **changes))
