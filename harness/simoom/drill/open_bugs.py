"""The open Nomad bugs that can harm a job."""

from typing import NamedTuple, get_args

from simoom.bugs.bug import Harm, Report, Risk
from simoom.bugs.table import BUGS
from simoom.drill.subject import DrilledJob

_JOB_SPECIFICATION = "https://developer.hashicorp.com/nomad/docs/job-specification"


class OpenBug(NamedTuple):
    scenario: str
    report: Report | None
    risk: Risk

    @property
    def source(self) -> str:
        if self.report is None:
            return f"no report known; see {_JOB_SPECIFICATION}/{self.risk.block}"
        return "like " * self.report.is_only_alike + self.report.link

    @property
    def warning(self) -> str:
        risk = self.risk
        return f"it {risk.harm} {risk.when} ({self.source})" + f". {risk.advice}" * bool(
            risk.advice
        )


def bugs_of(subject: DrilledJob) -> list[OpenBug]:
    """Those that bear on the job's type and policies, the worst harm first."""
    bugs = [
        OpenBug(bug.scenario, bug.report, risk)
        for bug in BUGS
        if (risk := bug.risk)
        and subject.kind in risk.kinds
        and any(map(risk.needs, subject.groups))
    ]
    return sorted(bugs, key=lambda bug: get_args(Harm).index(bug.risk.harm))
