"""A failed run as a report for Nomad's issue tracker, under the headings of its bug template."""

import html
import os
import re
from collections.abc import Iterator, Mapping
from operator import itemgetter
from pathlib import Path

from simoom.checks.findings import Violated
from simoom.checks.judge import judge
from simoom.engine.folder import HISTORY_FILE
from simoom.errors import BadInput
from simoom.history.file import read_history
from simoom.history.history import History
from simoom.printable import printable
from simoom.report.issue.script import reproduction
from simoom.report.stored import logs_of, read_summary, saved_scenario
from simoom.scenario.reader import read_scenario

MOST_LOG_LINES = 40  # Of each machine. The tracker takes 65,536 characters in all.


def issue_for(folder: Path) -> str:
    """About the run's first violation."""
    history, finding, others = _failure(folder)
    header = history.header
    scenario_path = saved_scenario(folder, header)
    scenario = read_scenario(scenario_path, header.own_checks) if scenario_path else None
    configs = (scenario.server_config, scenario.client_config) if scenario else ("", "")
    job = _job_of(finding, history)
    steps = reproduction(history, finding.at, job, *configs)
    machines = ", ".join(map(_code, history.machines))
    parts = [
        f"## {_plain(finding.message.splitlines()[0])}",
        "### Nomad version",
        f"Nomad v{header.nomad_version}",
        "### Operating system and Environment details",
        f"Linux, with the `raw_exec` driver, on these machines: {machines}. Heartbeats are "
        "shortened to make it quick. The agents' configuration is at the end.",
        "### Issue",
        f"{_plain(finding.message)}. Simoom, a chaos test harness, found this by comparing the "
        "processes that really ran with the job's settings and with what Nomad reported.",
        "### Reproduction steps",
        "Use throwaway machines with those host names on a private network, each with `nomad` "
        "on its `PATH`, where `ssh NAME` gives a root shell. Save the files below in one folder, "
        "and run these commands there. Each `sleep` is as long as in the recorded run.",
        _folded("Shell functions, to define first", _fenced("\n".join(steps.functions), "sh")),
        _fenced("\n".join(steps.commands), "sh"),
        "#### Expected Result",
        *(_plain(text) for text in (header.title, finding.promise) if text),
        "#### Actual Result",
        *_seen(finding, history, job),
        *([f"Later violations in the same run: {others}."] if others else []),
        "### Job file",
        *_files(steps.job_files),
        *_logs(folder, history, finding),
        "### Agent configuration",
        _folded("One folder for each kind of agent", "\n\n".join(_files(steps.agent_files))),
    ]
    if scenario_path:
        command = (
            f"simoom run report.chaos.yaml --target nomad:{header.nomad_version} "
            f"--seed {header.seed}"
        )
        text = _fenced(scenario_path.read_text(encoding="utf-8-sig"), "yaml")
        parts += [
            "### The same in one command",
            _folded(f"<code>{html.escape(command)}</code>", text),
        ]
    return "\n\n".join(parts)


def _failure(folder: Path) -> tuple[History, Violated, int]:
    path = folder / HISTORY_FILE
    if not os.path.isfile(path):  # noqa: PTH113 (Path's test fails on an overlong name.)
        raise BadInput(
            f"{folder}: --issue takes one run's folder, which holds {HISTORY_FILE}, such as "
            "simoom-results/runs/NAME/nomad-1.11.3-seed-0"
        )
    history = read_history(path)
    if history.header.nomad_version is None:
        raise BadInput(
            f"{folder}: this run was on {history.header.target}, which shows nothing about Nomad. "
            "Run its scenario with --target nomad:VERSION, and report that run"
        )
    summary = read_summary(folder)
    judgement = summary.judgement if summary else judge(history)
    if not judgement.violations:
        raise BadInput(
            f"{folder}: the verdict is {judgement.verdict}, so there is no bug to report"
        )
    return history, judgement.violations[0].finding, len(judgement.violations) - 1


def _job_of(finding: Violated, history: History) -> str | None:
    allocs = (history.allocs[id] for id in finding.allocs if id in history.allocs)
    return finding.job or next((alloc.first.job for alloc in allocs), None)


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


def _logs(folder: Path, history: History, finding: Violated) -> Iterator[str]:
    excerpts = {}
    for path in logs_of(folder, history).values():
        lines = path.read_text(encoding="utf-8", errors="replace").splitlines()
        if about := [line for line in lines if any(id in line for id in finding.allocs)]:
            excerpts[path.stem] = "\n".join(about[-MOST_LOG_LINES:])
    if excerpts:
        yield "### Nomad logs"
    for machine, text in excerpts.items():
        summary = f"{html.escape(machine)}: the last lines that name these allocs"
        yield _folded(summary, _fenced(text, "text"))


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
