"""Putting machine names, alloc IDs and job IDs in the place of a step's labels."""

from collections.abc import Mapping
from dataclasses import fields, replace
from typing import Any, TypeVar, get_args, get_type_hints

from simoom.engine.rows import Alloc, Run
from simoom.errors import Inconclusive
from simoom.scenario.model import ScenarioJob
from simoom.scenario.registry import STEPS
from simoom.scenario.steps import FILTERS, Query
from simoom_faults.step import Role, Step

S = TypeVar("S", bound=Step)

_NODE_OF = ".node"
_RESOLVED = (Role.NODE, Role.CLIENT, Role.ALLOC, Role.JOB)


def _role(annotation: Any) -> Role | None:
    if isinstance(annotation, Role):
        return annotation if annotation in _RESOLVED else None
    return next(filter(None, map(_role, get_args(annotation))), None)


def _field_roles(kind: type[Step]) -> dict[str, Role]:
    hints = get_type_hints(kind, include_extras=True)
    return {f.name: role for f in fields(kind) if (role := _role(hints[f.name]))}


_FIELD_ROLES = {keyword: _field_roles(kind) for keyword, kind in STEPS.items()}
_FILTER_ROLES = {
    subject: {name: _role(annotation) for name, annotation in filters.items()}
    for subject, filters in FILTERS.items()
}


class Labels:
    def __init__(self, jobs: Mapping[str, ScenarioJob]) -> None:
        self.jobs = jobs
        self.allocs: dict[str, Run | Alloc] = {}

    def resolve(self, step: S) -> S:
        changes: dict[str, Any] = {
            name: self._value(role, getattr(step, name))
            for name, role in _FIELD_ROLES[step.keyword].items()
            if getattr(step, name) is not None
        }
        if isinstance(query := getattr(step, "query", None), Query):
            changes["query"] = self.resolve_query(query)
        return replace(step, **changes) if changes else step

    def resolve_query(self, query: Query) -> Query:
        roles = _FILTER_ROLES[query.subject]
        filters = {
            name: tuple(self._value(role, str(v)) for v in values)
            if (role := roles[name])
            else values
            for name, values in query.filters.items()
        }
        return replace(query, filters=filters)

    def _value(self, role: Role, label: str) -> str:
        if role is Role.JOB:
            return self.jobs[label].id
        if role is Role.ALLOC:
            return self._bound(label).alloc
        return self._bound(label.removesuffix(_NODE_OF)).node if label.endswith(_NODE_OF) else label

    def _bound(self, label: str) -> Run | Alloc:
        if label not in self.allocs:
            raise Inconclusive(f"nothing has been bound to the label {label!r} yet")
        return self.allocs[label]
