"""Reads a job in HCL."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

from simoom.errors import BadInput
from simoom.jobspec.fields import api_value, expand_rule
from simoom.jobspec.hcl.advice import advice_on
from simoom.jobspec.hcl.body import Block, attributes_of, blocks_of
from simoom.jobspec.hcl.budget import Runaway
from simoom.jobspec.hcl.module import Module
from simoom.jobspec.hcl.syntax import Node
from simoom.jobspec.hcl.values import Unfit, Unknown, is_null, known, to_plain
from simoom.jobspec.home_schema import NETWORK, PORT, TASK_SCALING, VOLUME
from simoom.jobspec.placement import NODE_ATTRIBUTES
from simoom.jobspec.schema import AFFINITY, CONSTRAINT, GROUP, JOB, SPREAD_TARGET
from simoom.jobspec.shapes import UNLISTED, Field, Shape, api_name, loose
from simoom.jobspec.source import ApiJob, JobSource, KeyPath, with_surroundings
from simoom.suggestions import did_you_mean

# What scheduling depends on as well, on a described cluster.
_PLACEMENT = {
    JOB: ("Datacenters", "NodePool"),
    CONSTRAINT: ("RTarget",),
    AFFINITY: ("RTarget",),
    SPREAD_TARGET: ("Value", "Percent"),
    VOLUME: ("Type", "Source"),
    PORT: ("Value",),
}


class HclJob:
    """Reads one job. Blocks named in `keep` reach a cluster, so they are read strictly."""

    def __init__(
        self, source: JobSource, body: Node, described: bool, keep: Collection[str] = ()
    ) -> None:
        self._described = described
        self._keep = keep
        self._places: dict[KeyPath, str] = {}
        self._unknowns: dict[KeyPath, Unknown] = {}
        try:
            module = Module(source, body)
            self._evaluator = module.evaluator
            self.job: ApiJob = self._block(module.job(), JOB, ())
        except RecursionError:
            cause = "expressions and locals are chained too deeply"
            raise BadInput(f"{source.name}:{source.first_line}: {cause}") from None
        except Runaway as error:
            raise BadInput(f"{source.name}:{source.first_line}: {error}") from None
        self._group_lone_tasks()

    def where(self, paths: tuple[KeyPath, ...]) -> str:
        return next(filter(None, map(self._places.get, with_surroundings(paths))))

    def _group_lone_tasks(self) -> None:
        lone = [{"Name": task["Name"], "Tasks": [task]} for task in self.job.pop("Tasks", ())]
        if not lone:
            return
        self.job["TaskGroups"] = lone + self.job.get("TaskGroups", [])
        places = {}
        for path, place in self._places.items():
            match path:
                case ("Tasks", int(index), *rest):
                    places["TaskGroups", index, "Tasks", 0, *rest] = place
                case ("TaskGroups", int(index), *rest):
                    places["TaskGroups", index + len(lone), *rest] = place
                case _:
                    places[path] = place
        self._places = places

    def _block(
        self, block: Block, shape: Shape, path: KeyPath, kept: bool = False
    ) -> dict[str, Any]:
        self._places[path] = block.node.where
        if not shape.open and len(block.labels) != bool(shape.label):
            wanted = "one name" if shape.label else "no name"
            raise BadInput(f"{block.node.where}: a {block.name} block takes {wanted}")
        result: dict[str, Any] = {}
        if shape.label and block.labels:
            result[shape.label] = block.labels[0]
        for name, node in attributes_of(block.body).items():
            field = self._field(name, shape, block, node, "setting", kept)
            self._places[*path, field.api] = node.where
            value = self._evaluator.attempt(node, block.scope)
            for item in value if isinstance(value, list) and field.kind == "texts" else [value]:
                if isinstance(item, Unknown):
                    self._unknowns.setdefault((*path, field.api), item)
            if (value := self._converted(value, node, field)) is not None:
                result[field.api] = value
        for inner in blocks_of(block.body, block.scope, self._evaluator):
            field = self._field(inner.name, shape, block, inner.node, "block", kept)
            self._add_block(result, inner, field, path)
        _finish(result, shape, block)
        if needed := _also_needed(result, shape):
            known(self._unknowns.get((*path, *needed)))
        for key in _PLACEMENT.get(shape, ()) if self._described else ():
            known(self._unknowns.get((*path, key)))
        return result

    def _field(
        self, name: str, shape: Shape, parent: Block, node: Node, what: str, kept: bool
    ) -> Field:
        if field := shape.by_hcl.get(name):
            kept = (kept and name != "connect") or (name in self._keep and not shape.open)
            return replace(field, strict=True) if kept else field
        if shape.open and not kept and api_name(name).lower() not in shape.by_api:
            return loose(name, UNLISTED if what == "block" else "any")
        cause = f"a {parent.name} block has no {what} called {name!r}"
        raise BadInput(f"{node.where}: {cause}{did_you_mean(name, shape.by_hcl)}")

    def _converted(self, value: Any, node: Node, field: Field) -> Any:
        if isinstance(field.kind, Shape):
            if field.strict:
                cause = f"{field.hcl} is a block: write `{field.hcl} {{ ... }}`, without `=`"
                raise BadInput(f"{node.where}: {cause}")
            return None
        if is_null(value) or (value, field.api) == ("", "Reconcile"):
            return None
        value = known(value) if field.strict and field.api != "RTarget" else self._shown(value)
        try:
            return api_value(field.kind, value)
        except Unfit as error:
            if field.strict:
                raise BadInput(f"{node.where}: {field.hcl}: {error}{advice_on(value)}") from None
            return None if field.kind in ("map", "config") else value

    def _add_block(self, result: dict[str, Any], block: Block, field: Field, path: KeyPath) -> None:
        if block.error and (field.strict or (self._described and field.kind in _PLACEMENT)):
            raise block.error
        if not isinstance(field.kind, Shape):
            if field.kind not in ("map", "config"):
                cause = f"{field.hcl} is not a block: write `{field.hcl} = ...`"
                raise BadInput(f"{block.node.where}: {cause}")
            result[field.api] = result.get(field.api, {}) | api_value(field.kind, self._free(block))
            return
        kept = field.strict and field.kind.open
        if field.form == "list":
            items = result.setdefault(field.api, [])
            if not block.error:
                items.append(self._block(block, field.kind, (*path, field.api, len(items)), kept))
            return
        if field.strict and field.api in result:
            raise BadInput(f"{block.node.where}: the {field.hcl} block is set twice")
        value = {} if block.error else self._block(block, field.kind, (*path, field.api), kept)
        if field.form == "by-label":
            result.setdefault(field.api, {})["".join(block.labels)] = value
        elif field.kind is UNLISTED and field.api in result:
            earlier = result[field.api]
            result[field.api] = [*earlier, value] if isinstance(earlier, list) else [earlier, value]
        else:
            result[field.api] = value

    def _free(self, block: Block) -> dict[str, Any]:
        """A block whose keys are the user's own, such as a driver's config."""
        if block.error:
            return {}
        result = {
            name: self._shown(self._evaluator.attempt(node, block.scope))
            for name, node in attributes_of(block.body).items()
        }
        nested: dict[str, list[Any]] = {}
        for inner in blocks_of(block.body, block.scope, self._evaluator):
            value = self._free(inner)
            for label in reversed(inner.labels):
                value = {label: [value]}
            nested.setdefault(inner.name, []).append(value)
        return result | nested

    def _shown(self, value: Any) -> Any:
        return to_plain(self._evaluator.budget.walked(value))


def _finish(result: dict[str, Any], shape: Shape, block: Block) -> None:
    if shape in (CONSTRAINT, AFFINITY):
        expand_rule(result)
    elif shape is JOB:
        result.setdefault("Name", block.labels[0])
    elif shape is TASK_SCALING and block.labels:
        result["Type"] = f"vertical_{block.labels[0]}"
    elif shape is NETWORK:
        for port in result.pop("DynamicPorts", ()):
            kind = "ReservedPorts" if port.get("Value") else "DynamicPorts"
            result.setdefault(kind, []).append(port)


def _also_needed(result: dict[str, Any], shape: Shape) -> KeyPath:
    """A value that scheduling depends on only in some blocks."""
    if shape is GROUP and "Count" not in result:
        return ("Scaling", "Min")
    # A rule on an attribute that our nodes lack is set aside, whatever its value.
    if result.get("LTarget") in NODE_ATTRIBUTES or result.get("Operand") == "distinct_hosts":
        return ("RTarget",)
    return ()
