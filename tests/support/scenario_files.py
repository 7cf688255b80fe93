"""Small scenario files for tests."""

import textwrap
from dataclasses import replace

import pytest

from simoom.errors import BadInput
from simoom.scenario.reader import read_scenario
from simoom.scenario.writer import write_scenario

# Its alloc outlasts a partition, and is replaced meanwhile. More jobs can follow.
RECONNECTING_JOB = """\
jobs:
  web:
    spec: |
      job "web" {
        group "app" {
          disconnect { lost_after = "1h" }
          reschedule {
            delay          = "5s"
            delay_function = "constant"
            unlimited      = true
          }
          update { min_healthy_time = "1s" }
          task "server" { driver = "raw_exec" }
        }
      }
"""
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
