"""Running a few lines of steps against a small job."""

import asyncio
import textwrap

from simoom.engine.result import RunOptions
from simoom.engine.runner import run_scenario
from simoom.recorder.server import ServerRecorder
from simoom.scenario.reader import read_scenario

TEMPLATE = """\
cluster: {cluster}
jobs:
  web:
    spec: |
      job "web" {{
        type = "{kind}"
        group "app" {{
{group}
          task "server" {{ driver = "raw_exec" }}
        }}
      }}
    task: {task}
steps:
{steps}
{rest}
"""


def scenario_text(steps, *, group="", task="{}", kind="service", cluster="{}", rest=""):
    return TEMPLATE.format(
        steps=textwrap.indent(textwrap.dedent(steps), "  "),
        group=textwrap.indent(textwrap.dedent(group), " " * 10),
        task=task,
        kind=kind,
        cluster=cluster,
        rest=rest,
    )


def scenario_in(folder, steps, **parts):
    path = folder / "story.chaos.yaml"
    path.write_text(scenario_text(steps, **parts))
    return read_scenario(path)


def play(folder, steps, options=None, **parts):
    return run_scenario(scenario_in(folder, steps, **parts), options or RunOptions())


def violated(result):
    return sorted({violation.check for violation in result.judgement.violations})


def seconds_taken(result, keyword):
    """By the first step with this keyword."""
    step = next(step for step in result.history.steps if step.started.keyword == keyword)
    return step.ended.at - step.started.at


def slow_to_lead(monkeypatch, seconds):
    """The harness hears from each life of the server only so long after its start."""
    await_leader = ServerRecorder._await_leader

    async def await_election(recorder):
        await await_leader(recorder)
        await asyncio.sleep(seconds)

    monkeypatch.setattr(ServerRecorder, "_await_leader", await_election)
