"""Putting machine names, alloc IDs and job IDs in the place of a step's labels."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache
from typing import Any, TypeVar

from simoom.checks.claims.rows import Alloc, Node, Run
from simoom.engine.context import RunContext
from simoom.errors import Inconclusive
from simoom.scenario.model import ScenarioJob
from simoom.scenario.step_options import kind_of, options_of
from simoom.scenario.steps import FILTERS, FOLLOWER, LEADER, Query
from simoom_faults.step import Role, Step

S = TypeVar("S", bound=Step)

Bound = Run | Alloc | Node

_NODE_OF = ".node"
_RESOLVED = (Role.NODE, Role.CLIENT, Role.ALLOC, Role.JOB)


class Labels:
    def __init__(self, jobs: Mapping[str, ScenarioJob], context: RunContext) -> None:
        self.jobs = jobs
        self.bound: dict[str, Bound] = {}
        self.server_roles: dict[str, str] = {}  # Whom `leader` and `follower` last stood for.
        self._context = context

    async def resolve(self, step: S) -> S:
        """Returns the step with IDs for labels. `leader` and `follower` are looked up once."""
        kind: type = type(step)
        roles = _roles_of_options(kind)
        query = getattr(step, "query", None)
        if not roles and query is None:
            return step
        options = {name: getattr(step, name) for name in roles}
        await self._await_leader_if_named(roles, options)
        changes: dict[str, Any] = {
            name: self._values(roles[name], labels) for name, labels in options.items() if labels
        }
        for name, machine in changes.items():
            if roles[name] is Role.CLIENT and machine in self._context.view.servers:
                raise Inconclusive(f"{options[name]} is {machine}, and this step is for a client")
        if isinstance(query, Query):
            changes["query"] = await self.resolve_query(query)
        is_changed = any(value != getattr(step, name) for name, value in changes.items())
        return replace(step, **changes) if is_changed else step

    async def resolve_query(self, query: Query) -> Query:
        kinds = {name: kind_of(FILTERS[query.subject][name]) for name in query.filters}
        roles = {name: kind.role for name, kind in kinds.items() if kind.role in _RESOLVED}
        await self._await_leader_if_named(roles, query.filters)
        resolved = {name: self._values(role, query.filters[name]) for name, role in roles.items()}
        return replace(query, filters={**query.filters, **resolved})

    async def _await_leader_if_named(
        self, roles: Mapping[str, Role | None], values: Mapping[str, Any]
    ) -> None:
        if Role.NODE not in roles.values():
            return
        machines = (values[name] for name, role in roles.items() if role is Role.NODE)
        if any(self._is_server_role(name) for each in machines for name in _each(each)):
            await self._context.target.catch_up()
            await self._context.await_leader()

    def _is_server_role(self, name: str) -> bool:
        """Whether the name is `leader` or `follower`, and no client was given that name."""
        return name in (LEADER, FOLLOWER) and name not in self._context.target.machines

    def _values(self, role: Role | None, labels: Any) -> Any:
        if isinstance(labels, tuple):
            return tuple(self._value(role, str(label)) for label in labels)
        return self._value(role, labels)

    def _value(self, role: Role | None, label: str) -> str:
        if role is Role.JOB:
            return self.jobs[label].id
        if role is Role.ALLOC:
            if isinstance(row := self._row(label), Node):
                raise Inconclusive(f"the label {label!r} is bound to a machine, not to an alloc")
            return row.alloc
        if role is Role.NODE and self._is_server_role(label):
            view = self._context.view
            if (server := view.leader if label == LEADER else view.follower) is None:
                raise Inconclusive(f"no follower is up: {view.leader} is the only server that runs")
            self.server_roles[label] = server
            return server
        return self._row(label.removesuffix(_NODE_OF)).node if label.endswith(_NODE_OF) else label

    def _row(self, label: str) -> Bound:
        if label not in self.bound:
            raise Inconclusive(f"nothing has been bound to the label {label!r} yet")
        return self.bound[label]


@cache
def _roles_of_options(step: type) -> dict[str, Role | None]:
    """Returns the role of each option that holds a label, or a list of labels."""
    kinds = {name: option.kind for name, option in options_of(step).items()}
    members = {n: kind_of(k.arguments[0]) if k.base is tuple else k for n, k in kinds.items()}
    return {name: kind.role for name, kind in members.items() if kind.role in _RESOLVED}


def _each(labels: Any) -> Iterator[str]:
    yield from labels if isinstance(labels, tuple) else (labels,)
