"""What programs may rely on. A name may be added here, but never removed or renamed."""

import inspect
import re
from dataclasses import fields
from pathlib import Path

import pytest
import typer

import simoom
from simoom.checks.claims import rows
from simoom.checks.registry import CHECKS
from simoom.cli.app import app
from simoom.scenario.registry import STEPS
from simoom.scenario.steps import FILTERS
from simoom.targets.defects import DEFECTS
from support.scenarios import play

PROMISED = Path(__file__).with_name("public_surface.txt")
DOCS = "".join(page.read_text() for page in Path(__file__).parents[2].glob("docs/*.md"))


def python_names():
    for name in simoom.__all__:
        yield f"python {name}"
    for finding in (simoom.Held, simoom.Violated, simoom.Undecided):
        yield f"python {finding.__name__}({', '.join(inspect.signature(finding).parameters)})"
    yield from (f"python Cluster.{name}" for name in vars(simoom.Cluster) if name[0] != "_")
    for row in (rows.Run, rows.Alloc, rows.Node, rows.Evaluation, rows.Job, rows.Deployment):
        yield from (f"snapshot {row.__name__}.{field}" for field in row.__struct_fields__)


def views(history):
    """Those that docs/history.md names. Each must be there."""
    alloc, machine = next(iter(history.allocs.values())), history.machines["client-1"]
    series = "changes first last removed at during when surely possibly"
    for name, thing, attributes in (
        ("History", history, "header records ends_at steps runs allocs jobs"),
        ("History", history, "nodes evals deployments machines servers"),
        ("Step", history.steps[0], "started ended"),
        ("Run", history.runs[0], "id job group name task alloc node succeeded start end started"),
        ("Alloc", alloc, "name node job runs stopped replaces replacements policy"),
        ("Job", history.jobs[0], "id kind allocs deployments policy"),
        ("Machine", machine, "power agent clock disk link link_to working reachable"),
        ("Servers", history.servers, "names terms working"),
        ("Series", alloc, series),
        ("Spans", machine.reachable, "seconds"),
    ):
        yield from (f"view {name}.{one}" for one in attributes.split() if hasattr(thing, one))


def pytest_names(config):
    options = (name for name in vars(config.option) if name.startswith("simoom_"))
    yield from (f"pytest --{name.replace('_', '-')}" for name in options)
    for name in ("simoom_jobs", "simoom_max_wait", "simoom_var_files"):
        config.getini(name)  # Raises if there is none.
        yield f"pytest {name}"


def command_line():
    for name, command in typer.main.get_command(app).commands.items():
        yield f"command {name}"
        for parameter in command.params:
            yield from (f"command {name} {flag}" for flag in parameter.opts if flag[0] == "-")


def scenario_words():
    for keyword, step in STEPS.items():
        yield f"step {keyword}({', '.join(field.name for field in fields(step))})"
    for subject, filters in FILTERS.items():
        yield from (f"filter {subject}.{name}" for name in filters)
    yield from (f"check {name}" for name in CHECKS)
    yield from (f"defect {name}" for name in DEFECTS)


@pytest.fixture
def surface(tmp_path, pytestconfig):
    result = play(tmp_path, "- submit: web")
    return {
        *python_names(),
        *command_line(),
        *scenario_words(),
        *pytest_names(pytestconfig),
        *views(result.history),
        *(f"json {field}" for field in result.as_json()),
    }


def test_the_surface_is_the_promised_one(surface):
    assert sorted(surface) == PROMISED.read_text().splitlines(), "Run: python tests/regenerate.py"


def test_the_docs_name_every_flag_check_and_defect(surface):
    kinds = ("command", "pytest", "check", "defect", "json")
    names = {line.split()[-1] for line in surface if line.startswith(kinds)}

    assert {name for name in names if not re.search(rf"{re.escape(name)}\b", DOCS)} == set()


if __name__ == "__main__":  # It only adds names, so that a removal still fails the test.
    names = {*PROMISED.read_text().splitlines(), *command_line(), *scenario_words()}
    PROMISED.write_text("".join(f"{name}\n" for name in sorted(names)))
