"""A recorded run as a shell script and the files that it reads."""

import math
import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from simoom.engine.folder import file_name
from simoom.history.history import History, Step
from simoom.history.records import Asked, JobSubmitted, StepEnded, StepStarted
from simoom.jobspec.source import ApiJob
from simoom.printable import printable
from simoom.report.issue.agents import Agents
from simoom.report.issue.api_command import api_command
from simoom.report.issue.fault_commands import FaultCommands
from simoom.report.issue.functions import definitions_for
from simoom.report.issue.job_file import job_file
from simoom.report.issue.names import IS_LEADER, Names, as_written, name_to_keep
from simoom.report.issue.operator_commands import operator_command
from simoom.report.issue.waits import wait_commands
from simoom.scenario.api_calls import sent_job

_NO_ACTION = ("together", "repeat", "never")
_ASSIGNMENT = re.compile(r"(the_\w+)=")
_ASKS_A_SERVER = re.compile(r"\b(nomad|curl|list_(allocs|nodes|servers|deployments)) ")
# Time for a node's report to reach the server, before the script looks.
_LAST_WAIT_SECONDS = 3
_OVERVIEW = "nomad server members; nomad node status; nomad job status"


@dataclass(frozen=True)
class Reproduction:
    functions: list[str]
    commands: list[str]
    job_files: dict[str, str]
    agent_files: dict[str, str]  # By `FOLDER/NAME`.
    programs: list[str]  # `nomad`, and a name for each other release that an agent runs.


def reproduction(
    history: History, until: float, job: str | None, server_config: str, client_config: str
) -> Reproduction:
    """The steps that began by `until`, and then a look at the `job`."""
    agents = Agents(history.header.cluster, server_config, client_config)
    writer = _Writer(history, agents)
    for step in history.steps:
        if step.started.at <= until and step.started.keyword not in _NO_ACTION:
            writer.write(step, until)
    writer.look(until, job)
    commands = _without_unused_variables(writer.lines)
    script = "\n".join(line for line in commands if not line.startswith("#"))
    files = writer.job_files, agents.files
    return Reproduction(definitions_for(script), commands, *files, sorted(agents.programs))


class _Writer:
    def __init__(self, history: History, agents: Agents) -> None:
        self.lines = agents.start_cluster()
        self.job_files: dict[str, str] = {}
        self._agents = agents
        self._shape = history.header.cluster
        self._submissions = list(history.of(JobSubmitted))
        self._steps_that_asked = _steps_that_asked(history)
        self._names = Names(self._shape.server_names)
        self._names.job_ids = {each.label: each.job["ID"] for each in self._submissions}
        self._faults = FaultCommands()
        self._now = 0.0  # The moment of the recorded run that the script has reached.
        self._leader_is_reached = True

    def write(self, step: Step, until: float) -> None:
        started = step.started
        ended_at = min(step.ended.at if step.ended else until, until)
        if self._now and started.at - self._now >= 0.5:  # A branch beside this one took the time.
            self._add(f"sleep {started.at - self._now:.1f}")
        took = max(0.0, ended_at - max(started.at, self._now))
        self._now = max(self._now, ended_at)
        self.lines += ["", f"# {printable(started.text)}"]
        came_true = step.ended and step.ended.outcome == "done" and step.ended.at <= until
        was_skipped = step.ended and step.ended.outcome == "skipped"
        if was_skipped and started.step not in self._steps_that_asked:
            self.lines[-1] += " (skipped)"
            self._add(*[f"sleep {math.ceil(took)}"] * (took >= 0.1))
        elif started.keyword in ("wait", "expect") and not came_true:
            self._add(f"sleep {math.ceil(took)}")
        else:
            self._add(*self._commands(started, took))

    def look(self, until: float, job: str | None) -> None:
        self.lines += ["", "# See the result."]
        self._add(f"sleep {math.ceil(max(0.0, until - self._now)) + _LAST_WAIT_SECONDS}")
        self._add("list_processes")
        if job is None:
            self._add(_OVERVIEW)
            return
        job = shlex.quote(job)
        ids = f"nomad job allocs -t '{{{{range .}}}}{{{{println .ID}}}}{{{{end}}}}' {job}"
        self._add(f"nomad job status {job}", f"for id in $({ids}); do nomad alloc status $id; done")

    def _add(self, *commands: str) -> None:
        for command in commands:
            if not self._leader_is_reached and _ASKS_A_SERVER.search(command):
                self.lines.append("reach_leader")
                self._leader_is_reached = True
            self.lines.append(command)

    def _commands(self, step: StepStarted, took: float) -> list[str]:
        written = as_written(step)
        if step.keyword in ("wait", "expect"):
            return list(wait_commands(written, took, self._names))
        if step.keyword in ("sleep", "settle"):
            return [f"sleep {round(took, 1):g}"]
        options = self._with_shell_words(step, written)
        is_server = step.options.get("node") in self._shape.server_names
        if command := self._agents.commands(step, options) or self._by_operator(
            step, options, took
        ):
            return command
        commands = self._faults.of(step, options, is_server=is_server)
        if is_server and self._shape.servers > 1:
            self._leader_is_reached = False
        return ["echo 'This step has no plain command.'"] if commands is None else commands

    def _by_operator(
        self, step: StepStarted, options: Mapping[str, Any], took: float
    ) -> list[str] | None:
        if step.keyword == "submit":
            command = self._submit(step)
        elif step.keyword == "api":
            job_id = self._names.job_ids.get(sent_job(options.get("body")) or "")
            command = api_command(options, self._names, self._take_submission(step, job_id))
        else:
            command = operator_command(step.keyword, options)
        if command is None:
            return None
        if "via" in options:
            command = f"(export NOMAD_ADDR=http://{options['via']}:4646; {command})"
        return [command, f"sleep {math.ceil(took)}"] if took >= 0.5 else [command]

    def _submit(self, step: StepStarted) -> str | None:
        if (job := self._take_submission(step, step.options["job"])) is None:
            return None
        name = name_to_keep(self.job_files, job_file(job), file_name(job["ID"]), ".nomad.hcl")
        return f"nomad job run -detach {shlex.quote(name)}"

    def _take_submission(self, step: StepStarted, job_id: str | None) -> ApiJob | None:
        for sent in self._submissions:
            if sent.job["ID"] == job_id and sent.at >= step.at:
                self._submissions.remove(sent)
                return sent.job
        return None

    def _with_shell_words(self, step: StepStarted, written: Mapping[str, Any]) -> dict[str, Any]:
        def word(recorded: str, label: object) -> str:
            if label != recorded and isinstance(label, str) and label in IS_LEADER:
                variable = self._names.bind(label)
                self._add(f"{variable}=$(oldest node list_servers leader={IS_LEADER[label]})")
            return self._names.word(recorded, label, closing=step.closing)

        options = dict(step.options)
        for key in ("node", "alloc", "via"):
            if key in options:
                options[key] = word(options[key], written.get(key))
        if "from" in options:
            labels = written.get("from", options["from"])
            labels = labels if isinstance(labels, list) else [labels]
            options["from"] = tuple(map(word, options["from"], labels))
        if "job" in options:
            options["job"] = shlex.quote(options["job"])
        return options


def _steps_that_asked(history: History) -> set[int]:
    """Those during which a request was sent. Even if it is then skipped, a step may take effect."""
    running: set[int] = set()
    asked: set[int] = set()
    for record in history.records:
        if isinstance(record, StepStarted):
            running.add(record.step)
        elif isinstance(record, StepEnded):
            running.discard(record.step)
        elif isinstance(record, Asked):
            asked |= running
    return asked


def _without_unused_variables(lines: list[str]) -> list[str]:
    script = "\n".join(lines)
    return [
        line
        for line in lines
        if not (found := _ASSIGNMENT.match(line)) or re.search(rf"\${found[1]}\b", script)
    ]
