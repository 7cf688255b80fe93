"""A run as an Allure test case, the same whether pytest or the command line made it."""

from collections.abc import Iterator
from html import escape
from pathlib import Path
from typing import NamedTuple

from allure_commons.model2 import Label, Link, Parameter, StatusDetails, TestResult
from allure_commons.types import LabelType, LinkType
from allure_commons.utils import md5

from simoom.checks.known import on_nomad
from simoom.engine.folder import HISTORY_FILE
from simoom.printable import printable
from simoom.report.allure.categories import message_for, violation_message
from simoom.report.cluster import describe_cluster, leader_lines
from simoom.report.pages import is_web_address
from simoom.report.stored import (
    TIMELINE_FILE,
    StoredRun,
    Summary,
    logs_of,
    saved_checks,
    saved_scenario,
)
from simoom.report.text import (
    all_violation_lines,
    notes,
    outage_lines,
    problem_lines,
    set_aside_summary,
)

MOST_SEPARATE_LOGS = 8
_SUITES = (LabelType.PARENT_SUITE, LabelType.SUITE, LabelType.SUB_SUITE)


class Attached(NamedTuple):
    name: str
    content: bytes | Path
    media_type: str
    extension: str


def describe(case: TestResult, run: StoredRun) -> None:
    """Fill in all but the status, the times, the steps and the attachments."""
    summary, header = run.summary, run.summary.header
    target, checks = printable(header.target), _checks_of(summary)
    defects = ", ".join(header.defects)
    case.name = summary.name + (f" with {defects}" if defects else "")
    case.name += f", seed {header.seed}" if header.seed else ""
    case.fullName = summary.identity
    case.testCaseId = md5(summary.identity)
    case.historyId = md5("\n".join(map(printable, summary.case)))
    case.parameters[:0] = [
        Parameter(name="target", value=target),
        Parameter(name="seed", value=str(header.seed)),
        Parameter(name="defects", value=defects or "none"),
    ]
    # Allure 3's tree and Allure 2's suites go by target and check; behaviours, the other way.
    case.titlePath = [target, checks[0]]
    case.labels = [
        *(label for label in case.labels if label.name not in _SUITES),
        Label(LabelType.PARENT_SUITE, target),
        Label(LabelType.SUITE, checks[0]),
        *(Label(LabelType.FEATURE, check) for check in checks),
        Label(LabelType.STORY, target),
        Label("check", checks[0]),
        Label(LabelType.TAG, summary.ending),
    ]
    if is_web_address(header.source):
        case.links.append(Link(LinkType.LINK, header.source, header.source))
    if lines := list(_description(run, case.description)):
        paragraphs = (f"<p>{escape(printable(line))}</p>" for line in lines)
        case.descriptionHtml = (case.descriptionHtml or "") + "".join(paragraphs)
    if summary.ending != "pass":
        case.statusDetails = _details(run)


def attachments(run: StoredRun) -> Iterator[Attached]:
    folder, replay = run.folder, run.summary.replay
    if folder is None:
        return
    if (folder / TIMELINE_FILE).is_file():
        yield Attached(TIMELINE_FILE, folder / TIMELINE_FILE, "text/html", "html")
    if replay and (scenario := saved_scenario(folder, run.summary.header)):
        yield Attached("replay.sh", f"{replay}\n".encode(), "text/plain", "sh")
        # With the command at its top, this one file is enough.
        text = f"# Replay: {replay}\n".encode() + scenario.read_bytes()
        yield Attached(scenario.name, text, "text/plain", "yaml")
    for checks in saved_checks(folder):
        yield Attached(checks.name, checks.read_bytes(), "text/plain", "py")
    yield Attached(HISTORY_FILE, folder / HISTORY_FILE, "text/plain", "jsonl")
    logs = logs_of(folder, run.history).values()
    if len(logs) <= MOST_SEPARATE_LOGS:
        yield from (Attached(log.name, log, "text/plain", "log") for log in logs)
    else:
        joined = b"\n".join(f"==> {log.name} <==\n".encode() + log.read_bytes() for log in logs)
        yield Attached("machines.log", joined, "text/plain", "log")


def _checks_of(summary: Summary) -> list[str]:
    """The violated checks or, if there are none, those that the scenario's `known` names."""
    violated = [violation.check for violation in summary.judgement.violations]
    aimed_at = [check for entry in summary.header.known for check in entry.violates]
    return list(dict.fromkeys(violated or aimed_at)) or ["all checks"]


def _description(run: StoredRun, docstring: str | None) -> Iterator[str]:
    summary, header = run.summary, run.summary.header
    yield from filter(None, [header.title, " ".join((docstring or "").split())])
    if header.source and not is_web_address(header.source):
        yield f"Source: {header.source}"
    if header.cluster.servers > 1 or header.cluster.described:
        yield f"Cluster: {describe_cluster(header.cluster)}"
    yield from leader_lines(run.history)
    yield from problem_lines(summary.judgement)
    yield from outage_lines(run.history, summary.judgement)
    if summary.judgement.set_aside:
        yield f"Parts of the jobs were {set_aside_summary(summary.judgement)}."
    if not on_nomad(header):
        yield "This ran Simoom's reference system and did not test Nomad."
    if summary.judged_again:
        yield "No verdict was stored: this was judged again, by the built-in checks only."


def _details(run: StoredRun) -> StatusDetails:
    summary, judgement = run.summary, run.summary.judgement
    if summary.ending in ("violation", "known"):
        message = violation_message(summary, judgement.violations[0])
    else:
        reason = summary.test_failure or judgement.reason or "\n".join(judgement.errors)
        message = message_for(summary.ending, reason.split("\n"))
    trace = [
        *all_violation_lines(judgement, summary.header),
        *problem_lines(judgement),
        *notes(run.history, judgement),
    ]
    if summary.replay:
        trace.append(f"Replay: {summary.replay}")
    return StatusDetails(
        known=summary.ending == "known" or None,
        message=message,
        trace="\n".join(map(printable, trace)).strip(),
    )
