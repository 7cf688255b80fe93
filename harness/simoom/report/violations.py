"""Which violations a page shows, and which jobs and machines each is about."""

from simoom.checks.findings import Judgement, Violated, Violation
from simoom.history.children import submitted_as
from simoom.history.history import History

MOST_VIOLATIONS_SHOWN = 20


def violations_shown(judgement: Judgement) -> list[Violation]:
    """Oldest first. Each check's first is among them, however many another check has."""
    firsts = {found.check: found for found in reversed(judgement.violations)}.values()
    chosen = list(dict.fromkeys([*firsts, *judgement.violations]))[:MOST_VIOLATIONS_SHOWN]
    return sorted(chosen, key=lambda found: found.finding.at)


def job_of(finding: Violated, history: History) -> str | None:
    """The submitted job that it is about, if that is just one."""
    jobs = {history.allocs[id].first.job for id in finding.allocs if id in history.allocs}
    submitted = {submitted_as(job) for job in (*jobs, finding.job) if job}
    return submitted.pop() if len(submitted) == 1 else None


def machines_of(finding: Violated, history: History) -> list[str]:
    """The machine that it names, and those of its allocs."""
    nodes = (history.allocs[id].node for id in finding.allocs if id in history.allocs)
    return list(dict.fromkeys(filter(None, (finding.node, *nodes))))
