"""Writes an adapted job back as a scenario's job entry."""

import math
import re
from collections.abc import Iterator, Mapping
from typing import Any

from simoom.durations import format_duration, parse_duration
from simoom.jobspec.adapt import PLAIN
from simoom.jobspec.defaults import CPU_MHZ, MEMORY_MB, SECOND
from simoom.jobspec.home_schema import PORT
from simoom.jobspec.kept import kept_in
from simoom.jobspec.schema import JOB
from simoom.jobspec.script import Override, script_of
from simoom.jobspec.shapes import Field, Shape
from simoom.jobspec.source import ApiJob

# What adapting would fill in again.
_IMPLIED = {
    "Type": "service",
    "Count": 1,
    "CPU": CPU_MHZ,
    "MemoryMB": MEMORY_MB,
    "Resources": {"CPU": CPU_MHZ, "MemoryMB": MEMORY_MB},
    "Operand": "=",
}
_IDENTIFIER = re.compile(r"[A-Za-z_][A-Za-z0-9_-]*")
_NODE_ATTRIBUTE = re.compile(r"\$\{(node|attr|meta)(\.[a-z_]+)+\}")
_TEMPLATE_START = re.compile(r"[$%](?=\{)")


def to_entry(job: ApiJob, described: bool = False) -> dict[str, Any]:
    """Returns a job entry that gives the same job when it is read and adapted."""
    implied = ("Name", job["ID"]), ("Datacenters", ["*"] if described else ["dc1"])
    body = {key: value for key, value in job.items() if (key, value) not in implied}
    entry: dict[str, Any] = {"spec": "\n".join(_block("job", JOB, body)) + "\n"}
    if keep := kept_in(job):
        entry["keep"] = list(keep)
    script = script_of(job)
    task = _settings(script)
    for key, overrides in (("by_node", script.by_node), ("by_task", script.by_task)):
        if overrides:
            task[key] = {name: _settings(override) for name, override in overrides.items()}
    return entry | {"task": task} if task else entry


def _settings(override: Override) -> dict[str, Any]:
    settings = override.settings()
    if (seconds := override.runs_for) is not None:
        settings["runs_for"] = "forever" if math.isinf(seconds) else format_duration(seconds)
    if "stops_after" in settings:
        settings["stops_after"] = format_duration(settings["stops_after"])
    return settings


def _block(name: str, shape: Shape, values: Mapping[str, Any]) -> list[str]:
    attributes: dict[str, str] = {}
    blocks: list[str] = []
    for field in shape.fields:
        value = values.get(field.api)
        if value is None or value == _IMPLIED.get(field.api) or field.api == shape.label:
            continue
        if isinstance(field.kind, Shape) or field.kind in ("map", "config"):
            blocks += _nested(field, value)
        else:
            attributes[field.hcl] = _literal(field, value)
    head = f"{name} {_quoted(values[shape.label])}" if shape.label else name
    return _braces(head, attributes, blocks)


def _nested(field: Field, value: Any) -> Iterator[str]:
    if isinstance(field.kind, Shape):
        blocks = value.values() if field.form == "by-label" else value
        for each in [value] if field.form == "one" else blocks:
            yield from _block("port" if field.kind is PORT else field.hcl, field.kind, each)
    elif field.kind == "config":
        if (origin := value["args"][1]) != PLAIN:
            yield from _braces(field.hcl, {"origin": _quoted(origin)}, [])
    elif all(map(_IDENTIFIER.fullmatch, value)):
        yield from _braces(field.hcl, {key: _quoted(value[key]) for key in value}, [])
    else:
        pairs = {_quoted(key): _quoted(value[key]) for key in value}
        yield from _braces(f"{field.hcl} =", pairs, [])


def _braces(head: str, attributes: Mapping[str, str], blocks: list[str]) -> list[str]:
    width = max(map(len, attributes), default=0)
    lines = [f"{key:{width}} = {value}" for key, value in attributes.items()] + blocks
    if not lines:
        return [f"{head} {{}}"]
    if len(lines) == 1 and not blocks:
        return [f"{head} {{ {lines[0]} }}"]
    return [f"{head} {{", *(f"  {line}" for line in lines), "}"]


def _literal(field: Field, value: Any) -> str:
    if field.kind == "duration":
        text = format_duration(value / SECOND)
        # A bare number is nanoseconds, which is exact where seconds as a float are not.
        exact = abs(value) < 2**62 and round(parse_duration(text) * SECOND) == value
        return f'"{text}"' if exact else str(value)
    if field.kind == "texts":
        return f"[{', '.join(map(_quoted, value))}]"
    if isinstance(value, str):
        return f'"{value}"' if _NODE_ATTRIBUTE.fullmatch(value) else _quoted(value)
    return str(value).lower()


def _quoted(text: str) -> str:
    escaped = "".join(
        f"\\{char}" if char in '\\"' else char if char.isprintable() else f"\\U{ord(char):08x}"
        for char in text
    )
    return '"' + _TEMPLATE_START.sub(lambda start: f"\\u{ord(start[0]):04x}", escaped) + '"'
