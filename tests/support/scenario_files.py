"""Small scenario files for tests."""

import textwrap
from dataclasses import replace

import pytest

from simoom.errors import BadInput
from simoom.scenario.reader import read_scenario
from simoom.scenario.writer import write_scenario

# Eight lines, so that a scenario's first step is on line 10.
JOBS = """\
jobs:
  web:
    spec: |
      job "web" {
        group "app" {
          task "server" { driver = "raw_exec" }
        }
      }
"""


def scenario_text(*steps, more=""):
    listed = "".join(f"  - {step}\n" for step in steps)
    return f"{JOBS}steps:\n{listed}{textwrap.dedent(more)}"


def save(folder, content, name="test.chaos.yaml"):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def read(folder, *steps, more=""):
    return read_scenario(save(folder, scenario_text(*steps, more=more)))


def read_back(scenario, folder):
    path = save(folder, write_scenario(scenario), "elsewhere/written.chaos.yaml")
    return replace(read_scenario(path), name=scenario.name, path=scenario.path)


def refusal(folder, content):
    """What the reader says of this file, from the line number on."""
    path = save(folder, content)
    with pytest.raises(BadInput) as refused:
        read_scenario(path)
    assert str(refused.value).startswith(f"{path}:")
    return str(refused.value).removeprefix(f"{path}:")
