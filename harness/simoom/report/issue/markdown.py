"""A failed run as a report for Nomad's issue tracker, under the headings of its bug template."""

import html
import re
import shlex
from collections.abc import Iterator, Mapping
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

from msgspec import structs

from simoom.bugs.table import BUGS
from simoom.checks.findings import Violated
from simoom.history.history import History
from simoom.printable import printable
from simoom.report.issue.excerpts import log_excerpts
from simoom.report.issue.failure import Failure, failure_in
from simoom.report.issue.script import reproduction
from simoom.report.stored import saved_checks, saved_scenario
from simoom.report.text import command_for
from simoom.scenario.reader import read_scenario

MOST_CHARACTERS = 65_536  # What GitHub takes in the body of an issue.


class Issue(NamedTuple):
    markdown: str
    advice: list[str]  # What to know or do before posting it.


def issue_for(folder: Path, only: str | None = None) -> Issue:
    """Reports the most useful violation, of the check or job `only` if that is given."""
    failure = failure_in(folder, only)
    scenario = saved_scenario(folder, failure.history.header)
    parts = _main_parts(failure, scenario)
    advice = list(_if_known(failure))
    extras = [(_logs(failure), f"the logs in {folder}")]
    if scenario:
        extras.append((_in_one_command(failure, scenario), str(scenario)))
    for extra, file in extras:
        if _fits([*parts, *extra]):
            parts += extra
        elif extra:
            advice.append(f"attach {file}, for which the report has no room")
    if not _fits(parts):
        advice.append(
            f"the report is longer than the {MOST_CHARACTERS:,} characters that the tracker takes. "
            f"Run `simoom shrink {shlex.quote(str(folder))}`, and report the run that it leaves"
        )
    return Issue("\n\n".join(parts), advice)


def _fits(parts: list[str]) -> bool:
    """A browser sends each line's end as two characters."""
    text = "\n\n".join(parts) + "\n"
    return len(text) + text.count("\n") <= MOST_CHARACTERS


def _if_known(failure: Failure) -> Iterator[str]:
    for bug in BUGS:
        if bug.scenario == failure.diagnosis.known:
            see = f". See {bug.report.link}" if bug.report else ""
            yield f"the catalogue has this bug as {bug.scenario}{see}"


def _main_parts(failure: Failure, scenario_path: Path | None) -> list[str]:
    history, finding, header = failure.history, failure.finding, failure.history.header
    scenario = read_scenario(scenario_path, header.own_checks) if scenario_path else None
    configs = (scenario.server_config, scenario.client_config) if scenario else ("", "")
    steps = reproduction(history, finding.at, failure.job, *configs)
    machines = ", ".join(map(_code, history.machines))
    programs = " and ".join(map(_code, steps.programs))
    others = len(failure.judgement.violations) - 1
    return [
        f"## {_plain(finding.message.splitlines()[0])}",
        "### Nomad version",
        f"Nomad v{header.nomad_version}",
        "### Operating system and Environment details",
        f"Linux, with the `raw_exec` driver, on these machines: {machines}. Heartbeats are "
        "shortened to make it quick. The agents' configuration is below.",
        "### Issue",
        f"{_plain(finding.message)}. Simoom, a chaos test harness, found this by comparing the "
        "processes that really ran with the job's settings and with what Nomad reported.",
        "### Reproduction steps",
        f"Use throwaway machines with those host names on a private network, each with {programs} "
        "on its `PATH`, where `ssh NAME` gives a root shell. Save the files below in one folder, "
        "and run these commands there in `sh` or `bash`. Each `sleep` is as long as in the "
        "recorded run.",
        _folded("Shell functions, to define first", _fenced("\n".join(steps.functions), "sh")),
        _fenced("\n".join(steps.commands), "sh"),
        "#### Expected Result",
        *(_plain(text) for text in (header.title, finding.promise) if text),
        "#### Actual Result",
        *_seen(finding, history, failure.job),
        *([f"Other violations in the same run: {others}."] if others else []),
        "### Job file",
        *_files(steps.job_files),
        "### Agent configuration",
        _folded("One folder for each kind of agent", "\n\n".join(_files(steps.agent_files))),
    ]


def _in_one_command(failure: Failure, scenario: Path) -> list[str]:
    header = failure.history.header
    header = structs.replace(header, target=f"nomad:{header.nomad_version}")
    checks = (file.name for file in saved_checks(failure.folder))
    command = command_for("report.chaos.yaml", header, checks, failure.judgement)
    text = _fenced(scenario.read_text(encoding="utf-8-sig"), "yaml")
    return ["### The same in one command", _folded(f"<code>{html.escape(command)}</code>", text)]


def _seen(finding: Violated, history: History, job: str | None) -> Iterator[str]:
    events = sorted([*finding.story, (finding.at, finding.message)], key=itemgetter(0))
    yield _fenced("\n".join(f"{at:6.1f}s  {printable(event)}" for at, event in events), "text")
    rows = ["| Alloc | Node | Desired | Status | Running tasks |", "|---|---|---|---|---|"]
    for alloc in history.allocs.values():
        known = [change for change in alloc.changes if change.at <= finding.at]
        if known and (alloc.id in finding.allocs or alloc.first.job == job):
            tasks = [run.task for run in alloc.runs if run.start <= finding.at < run.end]
            cells = [str(alloc), alloc.node, known[-1].desired, known[-1].status]
            rows.append(f"| {' | '.join(map(_plain, [*cells, ', '.join(tasks) or 'none']))} |")
    if len(rows) > 2:
        yield f"At {finding.at:.1f}s, what the server said beside what really ran:"
        yield "\n".join(rows)


def _logs(failure: Failure) -> list[str]:
    folds = [
        _folded(f"{html.escape(machine)}: the lines that lead up to it", _fenced(text, "text"))
        for machine, text in log_excerpts(failure).items()
    ]
    return ["### Nomad logs", *folds] if folds else []


def _files(files: Mapping[str, str]) -> Iterator[str]:
    for name, text in files.items():
        yield f"{_code(name)}:\n{_fenced(text, 'hcl')}"


def _folded(summary: str, content: str) -> str:
    return f"<details><summary>{summary}</summary>\n\n{content}\n\n</details>"


def _fenced(text: str, language: str) -> str:
    fence = "`" * max([3, *(len(ticks) + 1 for ticks in re.findall("`+", text))])
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"


def _code(name: str) -> str:
    return f"`{name}`"


def _plain(text: str) -> str:
    """Users' text, with no markup, and no mention or issue number that the tracker would link."""
    escaped = re.sub(r"[\\`*_\[\]<>|~&#]", r"\\\g<0>", printable(text))
    return escaped.replace("@", "@\N{WORD JOINER}")
