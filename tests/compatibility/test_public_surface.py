"""What programs may rely on. A name may be added here, but never removed or renamed."""

import inspect
import re
from dataclasses import fields
from pathlib import Path

import pytest
import typer

import simoom
from simoom.checks.registry import CHECKS
from simoom.cli.app import app
from simoom.engine import rows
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
    options = (name for name in vars(pytestconfig.option) if name.startswith("simoom_"))
    return {
        *python_names(),
        *command_line(),
        *scenario_words(),
        *(f"pytest --{name.replace('_', '-')}" for name in options),
        *(f"json {field}" for field in play(tmp_path, "- submit: web").as_json()),
    }


def test_the_surface_is_the_promised_one(surface):
    assert sorted(surface) == PROMISED.read_text().splitlines()


def test_the_docs_name_every_flag_check_and_defect(surface):
    kinds = ("command", "pytest", "check", "defect", "json")
    names = {line.split()[-1] for line in surface if line.startswith(kinds)}

    assert {name for name in names if not re.search(rf"{re.escape(name)}\b", DOCS)} == set()
