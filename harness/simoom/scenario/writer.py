"""Writing a scenario as a file that stands alone, and reads back as the same scenario."""

from collections.abc import Iterator, Mapping
from typing import Any

from simoom.history.records import Known
from simoom.jobspec import to_entry
from simoom.scenario.clients import described_clients
from simoom.scenario.cluster_values import cluster_value
from simoom.scenario.flow import flow_text, line_text
from simoom.scenario.limits import FORMAT
from simoom.scenario.model import Scenario, ScenarioJob
from simoom.scenario.requirements import requirements_value
from simoom.scenario.step_values import step_value
from simoom_faults.step import Step

_LINE_WIDTH = 100
_INDENT = "  "


def step_text(step: Step) -> str:
    """Returns the step as a user would write it, on one line."""
    value = step_value(step)
    if isinstance(value, str):
        return value
    return f"{step.keyword}: {flow_text(value[step.keyword])}"


def write_scenario(scenario: Scenario) -> str:
    described = bool(described_clients(scenario))
    before = {
        "format": FORMAT,
        "title": scenario.title,
        "source": scenario.source,
        "cluster": cluster_value(scenario) or None,
        "requirements": requirements_value(scenario.requirements) or None,
        "skip_unmet": scenario.skip_unmet or None,
        "jobs": {label: _job(job, described) for label, job in scenario.jobs.items()},
    }
    lines = [
        *_mapping({key: value for key, value in before.items() if value is not None}, ""),
        "steps:",
        *_list([step_value(step) for step in scenario.steps], _INDENT),
    ]
    if scenario.skip_checks:
        lines += ["skip_checks:", *_mapping(scenario.skip_checks, _INDENT)]
    if scenario.known:
        lines += ["known:", *_list([_known(entry) for entry in scenario.known], _INDENT)]
    return "\n".join(lines) + "\n"


def _job(job: ScenarioJob, described: bool) -> dict[str, Any]:
    entry = dict(to_entry(job.job, described=described))
    if not job.translate:
        entry["translate"] = False
    if job.set_aside:
        entry["set_aside"] = list(job.set_aside)
    return entry


def _known(entry: Known) -> dict[str, object]:
    fields = {
        "defects": entry.defects,
        "targets": entry.targets,
        "violates": entry.violates[0] if len(entry.violates) == 1 else entry.violates,
        "racy": entry.racy,
    }
    return {key: value for key, value in fields.items() if value}


def _mapping(entries: Mapping[str, object], indent: str) -> Iterator[str]:
    for key, value in entries.items():
        start = f"{indent}{flow_text(key)}:"
        line = f"{start} {line_text(value)}"
        if isinstance(value, str) and _fits_a_block(value):
            yield f"{start} |" if value.endswith("\n") else f"{start} |-"
            yield from (text and f"{indent}{_INDENT}{text}" for text in value.splitlines())
        elif _stays_on(line, value):
            yield line
        elif isinstance(value, Mapping):
            yield start
            yield from _mapping(value, indent + _INDENT)
        else:
            assert isinstance(value, list | tuple)
            yield start
            yield from _list(value, indent + _INDENT)


def _list(items: list[Any] | tuple[Any, ...], indent: str) -> Iterator[str]:
    inner = indent + _INDENT
    for item in items:
        if isinstance(item, Mapping):
            first, *rest = _mapping(item, inner)
        elif isinstance(item, list):
            first, *rest = _list(item, inner)
        else:
            first, rest = inner + line_text(item), []
        yield f"{indent}- {first.removeprefix(inner)}"
        yield from rest


def _stays_on(line: str, value: object) -> bool:
    if not value or not isinstance(value, Mapping | list | tuple):
        return True
    return len(line) <= _LINE_WIDTH and "\\n" not in line and not _holds_steps(value)


def _holds_steps(value: object) -> bool:
    """Whether the value is the body of a `together` or `repeat`, with a line for each step."""
    if isinstance(value, Mapping):
        return isinstance(value.get("steps"), list)
    return isinstance(value, list) and any(isinstance(item, Mapping | list) for item in value)


def _fits_a_block(text: str) -> bool:
    """Whether a `|` block keeps the text. It loses outer blank space, and escapes nothing."""
    return (
        "\n" in text
        and not text[0].isspace()
        and not text.endswith("\n\n")
        and text.replace("\n", "").replace("\t", "").isprintable()
    )
