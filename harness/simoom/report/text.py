"""One run in plain text."""

import os
import shlex
from collections.abc import Collection, Iterable, Iterator
from itertools import islice
from pathlib import Path

from simoom import catalog
from simoom.checks.availability import too_few_and_too_many_by_job
from simoom.checks.findings import SAME_AS_SIM, Judgement, Violation
from simoom.checks.known import applicable, on_nomad
from simoom.checks.requirement import moved_only_if
from simoom.checks.untested import never_ran
from simoom.engine.result import RunResult
from simoom.history.history import History
from simoom.history.records import Header, JobSubmitted, Remark
from simoom.history.spans import Spans
from simoom.printable import printable
from simoom.report.cluster import leader_lines
from simoom.report.stored import TIMELINE_FILE
from simoom.scenario.files import is_scenario_file

MOST_SHOWN_PER_CHECK = 5
_MOST_NAMED = 3


def format_result(result: RunResult) -> str:
    header, judgement = result.history.header, result.judgement
    lines = [headline(result)]
    lines += [f"  {text}" for text in (header.title, header.source) if text]
    if judgement.reason:
        lines += ["", *judgement.reason.split("\n"), ""]
    lines += all_violation_lines(judgement, header)
    lines += [line for problem in problem_lines(judgement) for line in problem.split("\n")]
    lines += notes(result.history, judgement)
    lines += _file_lines(result)
    if command := replay_command(result):
        lines.append(f"Replay: {command}")
    return "\n".join(map(printable, lines))


def headline(result: RunResult) -> str:
    header, judgement = result.history.header, result.judgement
    verdict = judgement.verdict.upper() + (" (known)" if judgement.known else "")
    defects = f" with {', '.join(header.defects)}" if header.defects else ""
    return printable(
        f"{verdict} {header.scenario} on {header.target}{defects}, seed {header.seed} "
        f"({judgement.cluster_seconds:.1f}s of cluster time in {result.wall_seconds:.2f}s)"
        + "".join(f"; {caveat}" for caveat in _caveats(judgement))
    )


def _caveats(judgement: Judgement) -> Iterator[str]:
    if judgement.violations and judgement.steps_ended_early:
        yield "the steps ended early"
    if judgement.set_aside:
        yield set_aside_summary(judgement)


def set_aside_summary(judgement: Judgement) -> str:
    """Names the job settings that were set aside, without their jobs or their stand-ins."""
    things = dict.fromkeys(
        line.partition(", for want of ")[0].rpartition(": ")[2].partition(" (")[0]
        for line in judgement.set_aside
    )
    return f"set aside: {_first_few(things)}"


def _first_few(names: Collection[str]) -> str:
    more = len(names) - _MOST_NAMED
    return ", ".join(islice(names, _MOST_NAMED)) + (f" and {more} more" if more > 0 else "")


def problem_lines(judgement: Judgement) -> Iterator[str]:
    """What went wrong that neither the violations nor the verdict's reason say."""
    if why := judgement.steps_ended_early:
        if judgement.reason:
            why = why.removesuffix(f": {judgement.reason}")
        yield "The steps ended early" + ("." if why == judgement.reason else f": {why}")
    for error in judgement.errors:
        if error != judgement.reason and not (why or "").endswith(error):
            yield f"Error: {error}"
    yield from (line for line in judgement.set_aside if " skipped after " in line)
    if judgement.left_out and judgement.violations:
        yield f"Your own checks were left out: {', '.join(judgement.left_out)}"


def replay_command(result: RunResult, folder: Path | None = None) -> str | None:
    """For a shell in the folder, by default the current one. None if no file holds the scenario."""
    folder = folder or Path.cwd()
    scenario = _scenario_argument(result, folder)
    if scenario is None:
        return None
    check_files = (path_argument(file, folder) for file in result.check_files)
    return command_for(scenario, result.history.header, check_files, result.judgement)


def command_for(
    scenario: str, header: Header, check_files: Iterable[str], judgement: Judgement
) -> str:
    """`run` would not show a difference from `sim`, so `shrink --compare` replays that."""
    differs = any(violation.check == SAME_AS_SIM for violation in judgement.violations)
    words = ["simoom", "shrink", scenario, "--compare"] if differs else ["simoom", "run", scenario]
    if header.target != "sim":
        words += ["--target", header.target]
    for defect in header.defects:
        words += ["--defect", defect]
    for file in check_files:
        words += ["--checks", file]
    return shell_command([*words, "--seed", str(header.seed)])


def shell_command(words: Iterable[str]) -> str:
    """One printable line, which a shell reads back as these words."""
    return " ".join(map(_shell_word, words))


def _shell_word(word: str) -> str:
    if printable(word) == word:
        return shlex.quote(word)
    return "$'" + "".join(f"\\x{byte:02x}" for byte in os.fsencode(word)) + "'"


def _scenario_argument(result: RunResult, folder: Path) -> str | None:
    path = result.scenario.path if result.scenario else None
    if path is None and result.history_path is not None:
        beside = result.history_path.parent.glob("*")
        stored = [file for file in beside if is_scenario_file(file)]
        path = stored[0] if len(stored) == 1 else None
    if path is None:
        return None
    name = result.history.header.scenario
    if catalog.catalog().get(name) == path.absolute() and not (folder / name).exists():
        return name
    return path_argument(path, folder)


def path_argument(path: Path, folder: Path) -> str:
    if path.is_relative_to(folder):
        path = path.relative_to(folder)
    return f"./{path}" if str(path).startswith("-") else str(path)


def all_violation_lines(judgement: Judgement, header: Header) -> Iterator[str]:
    counts: dict[str, int] = {}
    for violation in judgement.violations:
        counts[violation.check] = counts.get(violation.check, 0) + 1
        if counts[violation.check] <= MOST_SHOWN_PER_CHECK:
            yield ""
            yield from violation_lines(violation, header)
    if counts:
        yield ""
    for check, count in counts.items():
        if count > MOST_SHOWN_PER_CHECK:
            yield f"Not told: {count - MOST_SHOWN_PER_CHECK} more of {check}; --json lists them all"


def violation_lines(violation: Violation, header: Header) -> Iterator[str]:
    finding = violation.finding
    known = any(violation.check in entry.violates for entry in applicable(header))
    first, *rest = finding.message.split("\n")
    yield f"{violation.check} at {finding.at:.1f}s{' (known)' if known else ''}: {first}"
    yield from rest
    width = max((len(f"{at:.1f}") for at, _ in finding.story), default=0)
    for at, event in finding.story:
        yield f"  {at:{width}.1f}s  {event}"
    if finding.promise:
        yield finding.promise


def notes(history: History, judgement: Judgement) -> Iterator[str]:
    header = history.header
    if judged := [f"{check} {count}" for check, count in judgement.judged.items() if count]:
        yield f"Judged: {', '.join(judged)}"
    if idle := [check for check, count in judgement.judged.items() if not count]:
        yield f"Nothing to judge: {', '.join(idle)}" if judged else "No check judged anything."
    for check, reason in header.skip_checks.items():
        yield f"Skipped {check}: {reason}"
    set_aside = ((job.label, job.set_aside) for job in history.of(JobSubmitted) if job.set_aside)
    for label, settings in dict.fromkeys(set_aside):
        yield f"Set aside in {label}:"
        yield from (f"  {setting}" for setting in settings)
    if idle_jobs := never_ran(history):
        yield f"Never ran: {', '.join(idle_jobs)}"
    yield from leader_lines(history)
    for message in dict.fromkeys(remark.message for remark in history.of(Remark)):
        yield f"Note: {message}"
    if judgement.verdict == "pass":
        for entry in applicable(header):
            racy = "; it is racy, so one pass proves no fix" if entry.racy else ""
            yield f"Note: the known violation of {' or '.join(entry.violates)} did not show{racy}"
    yield from outage_lines(history, judgement)
    if not on_nomad(header):
        yield "This ran Simoom's reference system and did not test Nomad."


def outage_lines(history: History, judgement: Judgement) -> Iterator[str]:
    has_ended = judgement.outage_ends and judgement.overlap_ends
    if round(judgement.outage_seconds, 1) or round(judgement.overlap_seconds, 1) or not has_ended:
        of_jobs = history.view(too_few_and_too_many_by_job).items()
        outage = _lasting(judgement.outage_seconds, ends=judgement.outage_ends)
        outage += _in_jobs(
            {job: too_few for job, (too_few, _) in of_jobs},
            history.ends_at + history.header.requirements.start_time,
        )
        overlap = _lasting(judgement.overlap_seconds, ends=judgement.overlap_ends)
        overlap += _in_jobs({job: too_many for job, (_, too_many) in of_jobs}, history.ends_at)
        condition = moved_only_if(history)
        yield f"Outage {outage}, overlap {overlap}" + (f", but {condition}" if condition else "")


def _lasting(seconds: float, *, ends: bool) -> str:
    return f"{seconds:.1f}s" if ends else "with no end"


def _in_jobs(spans: dict[str, Spans], end: float) -> str:
    """Such as ` in web`, or ` (web 9.1s, db 0.4s)`. If some have no end, it names just those."""
    if endless := [job for job, of_job in spans.items() if end in of_job]:
        return f" in {_first_few(endless)}"
    seconds = {job: round(of_job.seconds(end=end), 1) for job, of_job in spans.items()}
    jobs = sorted((job for job in spans if seconds[job]), key=lambda job: -seconds[job])
    if len(jobs) < 2:
        return f" in {jobs[0]}" if jobs else ""
    return f" ({_first_few([f'{job} {seconds[job]:.1f}s' for job in jobs])})"


def _file_lines(result: RunResult) -> Iterator[str]:
    if result.history_path:
        if (timeline := result.history_path.with_name(TIMELINE_FILE)).is_file():
            yield f"Timeline: {timeline}"
        yield f"History: {result.history_path}"
    if result.kept:
        yield from result.kept.splitlines()
