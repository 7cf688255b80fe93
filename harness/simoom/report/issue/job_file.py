"""A job as it was sent, written as an HCL file whose tasks need only a shell."""

import json
import re
import shlex
from collections.abc import Iterator, Mapping
from typing import Any

import msgspec

from simoom.durations import format_duration
from simoom.history.policy import Behaviour, Script
from simoom.jobspec.adapt import PLAIN
from simoom.jobspec.home_schema import NETWORK
from simoom.jobspec.schema import JOB
from simoom.jobspec.script import NO_SUCH_COMMAND
from simoom.jobspec.shapes import Field, Shape
from simoom.jobspec.source import ApiJob, copy_of

_FOREVER_SECONDS = 86400
_NOT_IN_HCL = ("SpecType",)
_NAME = re.compile(r"[A-Za-z_][\w-]*", re.ASCII)
# Nomad leaves these for the scheduler and the client to fill in. Any other would be evaluated.
_TEMPLATE = re.compile(r"\$\{(?!(?:(?:attr|node|meta)\.[\w.]+|NOMAD_\w+)\})|%\{", re.ASCII)


def job_file(sent: ApiJob) -> str:
    job = with_shell_tasks(sent)
    if job.get("Name") == job["ID"]:
        del job["Name"]
    return "".join(f"{line}\n" for line in _block("job", job, JOB))


def with_shell_tasks(sent: ApiJob) -> ApiJob:
    job = copy_of(sent)
    for group in job["TaskGroups"]:
        for task in group["Tasks"]:
            task["Config"] = _shell_task(job["ID"], group["Name"], task)
    return job


def _shell_task(job: str, group: str, task: Mapping[str, Any]) -> dict[str, Any]:
    """The words after the script only show in the process list, where the steps look for them."""
    argument, origin = task["Config"]["args"]
    words = [f"job={job}", f"group={group}", f"task={task['Name']}"]
    words += ["alloc=${NOMAD_ALLOC_ID}", "name=${NOMAD_ALLOC_NAME}", "node=${node.unique.name}"]
    if origin != PLAIN:
        words.append(f"config={origin}")  # When it changes, an update replaces the allocs.
    if task["Config"]["command"] == NO_SUCH_COMMAND:
        return {"command": "/no/such/command", "args": words}
    script = msgspec.json.decode(argument, type=Script)
    return {"command": "/bin/sh", "args": ["-c", _script(script), " ".join(words)]}


def _script(script: Script) -> str:
    usual = _behaviour(script.usually)
    cases = [f"{shlex.quote(node)}) {_behaviour(each)};; " for node, each in script.by_node.items()]
    text = f"case ${{node.unique.name}} in {''.join(cases)}*) {usual};; esac" if cases else usual
    if script.marks:
        return f"cd $NOMAD_ALLOC_DIR/data; ls; touch mark-$NOMAD_TASK_NAME; {text}"
    return text


def _behaviour(behaviour: Behaviour) -> str:
    seconds = _FOREVER_SECONDS if behaviour.runs_for is None else behaviour.runs_for
    linger = f"sleep {behaviour.stops_after:g}; " if behaviour.stops_after else ""
    on_signal = "" if behaviour.ignores_stop else f"{linger}kill $!; exit 0"
    return f"trap '{on_signal}' INT TERM; sleep {seconds:g} & wait; exit {behaviour.exit_code}"


def _block(name: str, block: Mapping[str, Any], shape: Shape) -> Iterator[str]:
    if shape is NETWORK:
        ports = [*block.get("DynamicPorts", ()), *block.get("ReservedPorts", ())]
        block = {**block, "DynamicPorts": ports, "ReservedPorts": None}
    given = {
        key: value
        for key, value in block.items()
        if value is not None and key not in (shape.label, *_NOT_IN_HCL)
    }
    members = [list(_member(_field(shape, key), value)) for key, value in given.items()]
    label = f" {_text(block[shape.label])}" if shape.label else ""
    yield f"{name}{label} {{"
    yield from (f"  {line}" for lines in sorted(members, key=_is_block) for line in lines)
    yield "}"


def _is_block(lines: list[str]) -> bool:
    return len(lines) > 1


def _field(shape: Shape, key: str) -> Field:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", key).lower()
    return shape.by_api.get(key.lower()) or Field(words, key, "any", strict=False)


def _member(field: Field, value: Any) -> Iterator[str]:
    if isinstance(field.kind, Shape):
        if field.form == "by-label":
            value = [{**each, "Name": label} for label, each in value.items()]
        for each in [value] if field.form == "one" else value:
            yield from _block(field.hcl, each, field.kind)
    elif field.kind == "duration":
        yield f'{field.hcl} = "{format_duration(value / 1e9)}"'
    elif isinstance(value, Mapping) and all(map(_NAME.fullmatch, value)):
        yield f"{field.hcl} {{"
        yield from (f"  {key} = {_value(each)}" for key, each in value.items())
        yield "}"
    else:
        yield f"{field.hcl} = {_value(value)}"


def _value(value: object) -> str:
    if isinstance(value, Mapping):
        pairs = (f"{_text(key)} = {_value(each)}" for key, each in value.items())
        return f"{{ {', '.join(pairs)} }}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_value, value))}]"
    return _text(value) if isinstance(value, str) else json.dumps(value)


def _text(text: str) -> str:
    quoted = json.dumps(text, ensure_ascii=False)
    return _TEMPLATE.sub(lambda found: found[0][0] + found[0], quoted)
