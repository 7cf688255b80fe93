"""Which of a stored run's violations a report is about."""

from dataclasses import dataclass
from pathlib import Path

from simoom.bugs import Diagnosis, diagnose, most_useful
from simoom.checks.expect import EXPECT
from simoom.checks.findings import Judgement, Violated
from simoom.checks.judge import judge
from simoom.engine.folder import HISTORY_FILE
from simoom.errors import BadInput
from simoom.history.file import read_history
from simoom.history.history import History
from simoom.history.records import Gap
from simoom.report.stored import read_summary


@dataclass(frozen=True)
class Failure:
    folder: Path
    history: History
    judgement: Judgement
    epoch: float | None
    diagnosis: Diagnosis

    @property
    def finding(self) -> Violated:
        return self.diagnosis.violation.finding

    @property
    def job(self) -> str | None:
        known = self.history.allocs
        jobs = (known[id].first.job for id in self.finding.allocs if id in known)
        return self.finding.job or next(jobs, None)


def failure_in(folder: Path, only: str | None) -> Failure:
    """`only` names a check or a job. Raises `BadInput` if there is nothing to report."""
    path = folder / HISTORY_FILE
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
    violations = list(judgement.violations)
    if only is None:  # A failed `expect` mostly follows from what a check found, known or not.
        violations = [each for each in violations if each.check != EXPECT] or violations
    if not (chosen := most_useful(history, violations, only)):
        found = diagnose(history, violations)
        names = (name for each in found for name in (each.violation.check, each.job))
        failed = ", ".join(sorted(set(filter(None, names))))
        raise BadInput(f"--only {only}: no such check or job failed. These did: {failed}")
    failure = Failure(folder, history, judgement, summary.epoch if summary else None, chosen[0])
    ends_too_soon = history.end is None and history.ends_at < failure.finding.at
    if ends_too_soon or any(gap.of == "file" for gap in history.of(Gap)):
        raise BadInput(f"{path}: the history is not whole, so steps would be missing. Run it again")
    return failure
