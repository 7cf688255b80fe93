"""Telling known bugs from new ones, and one new bug from another."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from simoom.bugs.bug import Bug
from simoom.bugs.evidence import Evidence
from simoom.bugs.releases import entries_for
from simoom.bugs.table import BUGS
from simoom.checks.expect import EXPECT
from simoom.checks.findings import Violation
from simoom.checks.known import on_nomad
from simoom.history.history import History

_PARTICULARS = re.compile(r"\b[0-9a-f]{8}(-[0-9a-f-]+)?\b|(\d[\d.]*(ms|[hms])?)+")


@dataclass(frozen=True)
class Diagnosis:
    violation: Violation
    known: str | None  # The catalogue scenario whose bug this is, if the release has that bug.
    kind: str  # One line that is the same for each violation of one bug by one rule.
    job: str | None  # The ID of the job that it is about.


def diagnose(history: History, violations: Iterable[Violation]) -> tuple[Diagnosis, ...]:
    """One diagnosis for each violation, in their order. Only a Nomad release has known bugs."""
    diagnoses, version = [], history.header.nomad_version or ""
    for violation in violations:
        evidence = Evidence(history, violation)
        bugs = explaining(evidence) if on_nomad(history.header) else []
        known = next((b.scenario for b in bugs if entries_for(b.scenario, version)), None)
        diagnoses.append(Diagnosis(violation, known, known or _kind(evidence), evidence.job_id))
    return tuple(diagnoses)


def most_useful(
    history: History, violations: Iterable[Violation], only: str | None = None
) -> list[Diagnosis]:
    """Each check's first. Known bugs yield to new ones, and an `expect` to any check.

    `only` names the check, the job or the known bug that they must be about.
    """
    diagnoses = diagnose(history, violations)
    found = [d for d in diagnoses if only in (None, d.violation.check, d.job, d.known)]
    firsts: dict[str, Diagnosis] = {}
    for each in [each for each in found if each.known is None] or found:
        firsts.setdefault(each.violation.check, each)
    return [each for check, each in firsts.items() if check != EXPECT] or list(firsts.values())


def explaining(evidence: Evidence) -> list[Bug]:
    """The bugs whose cause the history shows behind a violation, whichever releases have them."""
    return [bug for bug in BUGS if bug.explains and bug.explains(evidence)]


def _kind(evidence: Evidence) -> str:
    """Its message without names or numbers, and the type of its job."""
    message = evidence.finding.message.partition(";")[0]
    message = _PARTICULARS.sub("#", evidence.history.view(_names).sub(_role, message))
    return f"{evidence.check}: {message}" + f" ({evidence.job_kind})" * bool(evidence.job_kind)


def _role(match: re.Match[str]) -> str:
    return str(match.lastgroup).upper()


def _names(history: History) -> re.Pattern[str]:
    """Matches the name of any machine, job, group, alloc or task in a message."""
    groups = [g for job in history.jobs for v in job.versions.values() for g in v.values()]
    jobs = {job.id for job in history.jobs} | {run.job for run in history.runs}
    servers = set(history.servers.names)

    def any_of(names: Iterable[str]) -> str:
        return "|".join(map(re.escape, sorted(set(names), key=lambda n: (-len(n), n)))) or "(?!)"

    # A job or a task may be named like a word of the message, so each counts only where the
    # messages put such a name.
    job, group = any_of(jobs), any_of(group.name for group in groups)
    roles = {
        "alloc": rf"(?:{job})\.[^\s\[]+\[\d+\]",
        "group": rf"(?:{job})\.(?:{group})",
        "task": rf"(?<=task )(?:{any_of(task.name for group in groups for task in group.tasks)})",
        "server": any_of(servers),
        "client": any_of(history.machines.keys() - servers),
        "job": rf"(?:^|(?<=of )|(?<=job ))(?:{job})",
    }
    choices = "|".join(f"(?P<{role}>{pattern})" for role, pattern in roles.items())
    return re.compile(rf"(?<![\w-])(?:{choices})(?![\w-])")
