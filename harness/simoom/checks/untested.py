"""What a run left untested, which its verdict must not seem to speak for."""

from collections.abc import Mapping

from simoom.checks.expect import EXPECT
from simoom.history.history import History
from simoom.history.records import Aborted, FaultLanded, JobSubmitted, StepEnded, StepStarted


def set_aside(history: History) -> tuple[str, ...]:
    """A line for each part of a job that never reached the cluster, after the job's label."""
    jobs = history.of(JobSubmitted)
    return tuple(dict.fromkeys(f"{job.label}: {line}" for job in jobs for line in job.set_aside))


def skipped_steps(history: History) -> list[str]:
    """A line for each step that `skip_unmet` passed over."""
    return [
        f"step {step.started.step} ({step.started.text}) was skipped: {step.ended.message}"
        for step in history.steps
        if step.ended and step.ended.outcome == "skipped"
    ]


def steps_ended_early(history: History) -> str | None:
    """Why the scenario's steps were not all carried out, if they were not."""
    texts: dict[int, str] = {}
    for record in history.records:
        if type(record) is StepStarted:
            if record.closing:
                return None
            texts[record.step] = f" ({record.text})"
        elif type(record) is StepEnded and record.outcome not in ("done", "skipped"):
            outcomes = {"failed": "failed", "error": "ended in an error"}
            outcome = outcomes.get(record.outcome, f"was {record.outcome}")
            why = f": {record.message}" if record.message else ""
            return f"step {record.step}{texts.get(record.step, '')} {outcome}{why}"
        elif type(record) is Aborted:
            return record.message
    return None if history.end else "the record stops before the last step is known to be over"


def never_ran(history: History) -> list[str]:
    """The IDs of the jobs that had no process at any time."""
    ran = {run.job for run in history.runs}
    for job in reversed(history.jobs):  # A child comes after its parent, and runs for it.
        if job.parent and job.id in ran:
            ran.add(job.parent.id)
    return list(dict.fromkeys(job.id for job in history.jobs if job.id not in ran))


def _changes_clients(history: History) -> bool:
    return any(step.keyword in ("add_client", "remove_client") for step in history.of(StepStarted))


def nothing_tested(history: History, judged: Mapping[str, int]) -> str | None:
    """Why a pass would be empty. A scenario that acts on nodes alone needs no job and no run."""
    if not any(judged.values()):
        return "no check had anything to judge"
    if history.runs or judged.get(EXPECT):
        return None
    placed = "no task started" if history.allocs else "no alloc was placed"
    if not (history.jobs or history.of(JobSubmitted)):
        if history.of(FaultLanded) or history.writes or _changes_clients(history):
            return None
        placed = "no job was submitted, and nothing was done to the cluster"
    if not history.allocs and any(each.last.unplaced_groups for each in history.evals.values()):
        placed += ", since no node could take one"
    return (
        f"nothing ran and nothing was claimed: {placed}. "
        "If that is what you test, say so with `expect` or `never`"
    )
