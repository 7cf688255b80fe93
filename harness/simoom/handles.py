"""The rows and names that a Python test holds, and the labels that stand for them in a replay."""

import re
from collections.abc import Mapping
from dataclasses import replace as changed
from itertools import count
from typing import Any, cast

from msgspec.structs import replace

from simoom.checks.claims import rows
from simoom.engine.session import Session
from simoom.history.children import name_as_submitted
from simoom.scenario.scope import OF_A_LABEL, Scope
from simoom.scenario.steps import LEADER, Query
from simoom_faults.step import Step

_ID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_LEADING = Query("nodes", {"leader": (True,)})


class NodeOfAlloc(str):
    """A machine's name that replays as `LABEL.node`, wherever the alloc lands next time."""

    row: rows.Run | rows.Alloc


class FoundServer(str):
    """A server's name that replays as whichever one its query finds at that place next time."""

    found_by: Query
    after: Step | None  # The last step that had been taken.
    label: str | None = None


class Handles:
    def __init__(self, session: Session, scope: Scope) -> None:
        self._session = session
        self._scope = scope
        self._seen: dict[str, rows.Run | rows.Alloc] = {}
        self._labels: dict[str, str] = {}

    @property
    def last_step(self) -> Step | None:
        return self._session.taken[-1] if self._session.taken else None

    def hand_out(self, found: list[rows.Row], query: Query) -> list[rows.Row]:
        return [self._handle(row, query, row is found[0]) for row in found]

    def _handle(self, row: rows.Row, query: Query, is_oldest: bool) -> rows.Row:
        if isinstance(row, rows.Run | rows.Alloc):
            self._seen[row.alloc] = row
            node = NodeOfAlloc(row.node)
            node.row = row
            return replace(row, node=node)
        if not isinstance(row, rows.Node) or not row.is_server or len(self._scope.servers) == 1:
            return row
        named = query.filters.get("node", ())
        if row.leader and ("leader" in query.filters or LEADER in named):
            return replace(row, node=_found(row.node, _LEADING, self.last_step))
        if is_oldest and (row.node not in named or "leader" in query.filters):
            found_by = Query("nodes", query.filters)
            return replace(row, node=_found(row.node, found_by, self.last_step))
        return row

    def server_roles(self, after: Step | None) -> dict[str, FoundServer]:
        """Returns the servers that `leader` and `follower` meant in the step following `after`."""
        return {
            role: _found(name, Query("nodes", {"node": (role,)}), after)
            for role, name in self._session.step_runner.labels.server_roles.items()
            if role not in self._scope.machines
        }

    def pinned(self, ending: Step, server_roles: dict[str, FoundServer]) -> Step:
        """Aims the ending step at the machines that the fault began on, whoever leads now."""

        def machine(name: str) -> str:
            return self._node_label(server_roles[name]) if name in server_roles else name

        options: dict[str, Any] = {}
        if node := getattr(ending, "node", None):
            options["node"] = machine(node)
        if peers := getattr(ending, "from_", ()):
            options["from_"] = tuple(map(machine, peers))
        return changed(ending, **options)

    def in_a_file(self, value: object) -> object:
        """The label that a handle stands for. Any other value is returned as it is."""
        match value:
            case rows.Run() | rows.Alloc():
                return self._alloc_label(value)
            case rows.Node():
                return self.in_a_file(value.node)
            case NodeOfAlloc():
                return self._alloc_label(value.row) + OF_A_LABEL
            case FoundServer():
                return self._node_label(value)
            case str() if value in self._seen:
                return self._alloc_label(self._seen[value])
        return value

    def with_placeholders(self, value: Any) -> Any:
        """For the `api` step: each ID of an alloc that was handed out becomes `${LABEL}`."""

        def placeholder(found: re.Match[str]) -> str:
            row = self._seen.get(found[0])
            return found[0] if row is None else f"${{{self._alloc_label(row)}}}"

        match value:
            case rows.Run() | rows.Alloc():
                return self.with_placeholders(value.alloc)
            case Mapping():
                return {key: self.with_placeholders(item) for key, item in value.items()}
            case list() | tuple():
                return [self.with_placeholders(item) for item in value]
        return _ID.sub(placeholder, value) if isinstance(value, str) else value

    def _node_label(self, server: FoundServer) -> str:
        if server.label is None:
            scope, taken = self._scope, self._session.taken
            leads = server.found_by == _LEADING or server.found_by.filters.get("node") == (LEADER,)
            names = (f"{LEADER if leads else 'machine'}-{number}" for number in count(1))
            server.label = label = next(name for name in names if name not in scope.labels)
            scope.bind(label)
            scope.machine_labels[label] = set(scope.servers)
            self._session.bind(label, rows.Node(node=str(server), is_server=True), server.found_by)
            # The query found it back then, and may find another by now.
            place = next((n for n, step in enumerate(taken, 1) if step is server.after), 0)
            taken.insert(place, taken.pop())
        return server.label + OF_A_LABEL

    def _alloc_label(self, row: rows.Run | rows.Alloc) -> str:
        if row.alloc not in self._labels:
            label = self._labels[row.alloc] = f"alloc-{len(self._labels) + 1}"
            self._scope.bind(label)
            self._scope.bound_by[label] = [{"name": (name_as_submitted(row.name, row.job),)}]
            row = replace(row, node=str(row.node))
            self._session.bind(label, row, self._query_for(row))
        return self._labels[row.alloc]

    def _query_for(self, row: rows.Run | rows.Alloc) -> Query:
        """Returns the loosest query whose oldest match is this alloc, so that other seeds fit."""
        named = {"name": (name_as_submitted(row.name, row.job),)}
        placed = named | {"node": (row.node,)}
        select = self._session.select
        found = cast(list[rows.Alloc], select(Query("allocs", placed)))
        same = next((alloc for alloc in found if alloc.alloc == row.alloc), None)
        if same is None:  # The server has collected it.
            return Query("runs", placed)
        if len(select(Query("allocs", named))) == 1:
            return Query("allocs", named)
        if same is found[0]:
            return Query("allocs", placed)
        state = {"status": (same.status,), "desired": (same.desired,)}
        return Query("allocs", {**placed, **state, "version": (same.version,)})


def _found(name: str, found_by: Query, after: Step | None) -> FoundServer:
    server = FoundServer(name)
    server.found_by, server.after = found_by, after
    return server
