"""Reads a job in Nomad's API form."""

from typing import Any

from simoom.errors import BadInput
from simoom.jobspec.defaults import SYSTEM_TYPES
from simoom.jobspec.fields import api_value, expand_rule
from simoom.jobspec.hcl.values import Unfit, describe
from simoom.jobspec.json_text import Pairs, members_at, plain
from simoom.jobspec.schema import AFFINITY, CONSTRAINT, GROUP, JOB, TASK
from simoom.jobspec.shapes import Field, Shape
from simoom.jobspec.source import ApiJob, JobSource, KeyPath, with_surroundings
from simoom.suggestions import did_you_mean, resembling

# What a server adds to a job. These are dropped, though some are close to a setting's name.
_SERVER_KEYS = frozenset(
    {"stop", "stable", "status", "version", "identity", "parentid", "payload", "dispatched"}
)


class JsonJob:
    def __init__(self, source: JobSource, top: Pairs) -> None:
        self._source = source
        self._text = source.clean_text()
        for name in source.variables:
            raise BadInput(f"{source.name}: a job in the API's form has no variable {name!r}")
        wrapped = [value for key, value in top if key.lower() == "job"]
        self._root: KeyPath = ("Job",) if wrapped else ()
        if len(wrapped) > 1:
            raise self._refusal((), "'Job' is set twice")
        self.job: ApiJob = self._block(wrapped[0] if wrapped else top, JOB, ())
        if "ID" not in self.job and "Name" in self.job:
            self.job["ID"] = self.job["Name"]
        _drop_blanks(self.job)

    def where(self, paths: tuple[KeyPath, ...]) -> str:
        offsets = (self._offset((*self._root, *path)) for path in with_surroundings(paths))
        offset = next((offset for offset in offsets if offset is not None), 0)
        line = self._source.first_line + self._text.count("\n", 0, offset)
        return f"{self._source.name}:{line}"

    def _refusal(self, path: KeyPath, cause: str) -> BadInput:
        return BadInput(f"{self.where((path,))}: {cause}")

    def _block(self, pairs: Any, shape: Shape, path: KeyPath) -> dict[str, Any]:
        if not isinstance(pairs, Pairs):
            name = next((key for key in reversed(path) if isinstance(key, str)), "Job")
            raise self._refusal(path, f"{name}: needs an object, not {describe(pairs)}")
        block: dict[str, Any] = {}
        seen = set()
        for key, value in pairs:
            if key.lower() in seen:
                raise self._refusal((*path, key), f"{key!r} is set twice")
            seen.add(key.lower())
            field = self._field(key, shape, path)
            # Go writes what is unset as null, and unset text as "".
            if field and value not in (None, "") and (value != [] or isinstance(value, Pairs)):
                block[field.api] = self._value(value, field, (*path, field.api))
        if shape in (CONSTRAINT, AFFINITY):
            expand_rule(block)
        return block

    def _field(self, key: str, shape: Shape, path: KeyPath) -> Field | None:
        field = shape.by_api.get(key.lower())
        if shape is JOB and key.lower() == "tasks":
            raise self._refusal((key,), "tasks belong in one of the job's TaskGroups")
        if field:
            return field
        if shape.label and key.lower() == shape.label.lower():
            return Field(key, shape.label, "text", strict=not shape.open)
        if shape.open:
            return Field(key, key, "any", strict=False)
        names = {field.api: field.api for field in shape.fields if field.strict}
        names |= {field.hcl: field.api for field in shape.fields if field.strict}
        close = next(iter(resembling(key, names, likeness=0.8)), None)
        if shape in (JOB, GROUP, TASK) and (not close or key.lower() in _SERVER_KEYS):
            return None
        hint = did_you_mean(names[close] if close else key, names.values())
        raise self._refusal((*path, key), f"no setting is called {key!r}{hint}")

    def _value(self, value: Any, field: Field, path: KeyPath) -> Any:
        try:
            if not isinstance(field.kind, Shape):
                if field.kind == "duration" and field.strict and isinstance(value, str):
                    raise Unfit("in JSON, a duration is a number of nanoseconds")
                return api_value(field.kind, plain(value))
            if field.form == "one":
                return self._block(value, field.kind, path)
            if field.form == "by-label":
                return plain(value)
            if not isinstance(value, list) or isinstance(value, Pairs):
                raise Unfit(f"needs a list, not {describe(plain(value))}")
            return [self._block(item, field.kind, (*path, at)) for at, item in enumerate(value)]
        except Unfit as error:
            raise self._refusal(path, f"{field.api}: {error}") from None

    def _offset(self, path: KeyPath) -> int | None:
        offset = self._text.index("{")
        for step in path:
            members = members_at(self._text, offset)
            found = [start for key, start in members if str(key).lower() == str(step).lower()]
            if not found:
                return None
            offset = found[-1]
        return offset


def _drop_blanks(job: ApiJob) -> None:
    """A server shows some policies that a job does not have as blocks of zeros."""
    for block in (job, *job.get("TaskGroups", ())):
        if "Stagger" in block.get("Update", ()) and not any(block["Update"].values()):
            del block["Update"]
        if job.get("Type") in SYSTEM_TYPES and not any(block.get("ReschedulePolicy", {}).values()):
            block.pop("ReschedulePolicy", None)
