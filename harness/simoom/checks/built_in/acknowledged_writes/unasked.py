"""Each change of a job or of a node's eligibility leads back to a write."""

from collections.abc import Iterator
from itertools import pairwise

from simoom.checks.breaches import breach
from simoom.checks.built_in.acknowledged_writes import rules
from simoom.checks.facts.contact import LEADER
from simoom.checks.facts.faults import Faults
from simoom.checks.findings import Finding
from simoom.checks.permits.versions import as_asked, difference, origins
from simoom.checks.wanted.writes import Writes
from simoom.history.history import History
from simoom.history.objects import Job
from simoom.history.records import JobSubmitted, NodeChanged, Removed, Verb
from simoom.history.series import Series
from simoom.history.writes import Write


def unasked_job_changes(history: History, job: Job) -> Iterator[Finding]:
    for change, origin in history.view(origins)[job]:
        if origin is None:
            what = "was stopped" if change.stopped else f"got version {change.version}"
            if (job.as_of(change.index - 1) or change).version > change.version:
                what = f"went back to version {change.version}"
            line = change.at, f"{job.id} {what}"
            claim = f"{job.id} {what}, which nobody asked for"
            yield breach(history, rules.JOB_CHANGE_IS_ASKED, claim, change, line, of=job)
    for old, new in pairwise(job.changes):
        is_altered = old.version == new.version and old.groups != new.groups
        if is_altered and (setting := difference(as_asked(old), new)):
            claim = f"{job.id} got another {setting} within version {new.version}"
            line = new.at, f"the server held another {setting} than before"
            yield breach(history, rules.JOB_CHANGE_IS_ASKED, claim, new, line, of=job)


def needless_versions(history: History, job: Job) -> Iterator[Finding]:
    """Finds versions made for a submission that changed nothing.

    Each restarts health checks, and pushes the last stable version out of the job's history.
    """
    for (old, first), (new, again) in pairwise(history.view(origins)[job]):
        if not (isinstance(first, Write) and isinstance(again, Write)) or old.stopped:
            continue
        if again.job is None or first.job != again.job or first.end > again.start:
            continue
        sent = [each for each in history.of(JobSubmitted) if each.job.get("ID") == job.id]
        before = [each for each in sent if each.earliest <= first.start][-1:]
        near = before + [each for each in sent if first.start < each.earliest <= new.at]
        # A newer release may fill in other defaults.
        is_upgraded = any("release" in step.started.options for step in history.steps)
        if len(near) > 1 and all(each.job == near[0].job for each in near) and not is_upgraded:
            claim = f"{job.id} got version {new.version} for a submission that changed nothing"
            line = new.at, f"{job.id} got version {new.version}"
            yield breach(history, rules.JOB_CHANGE_IS_ASKED, claim, new, line, of=job)


def unasked_node_changes(history: History, node: Series[NodeChanged]) -> Iterator[Finding]:
    for old, new in pairwise(node.changes):
        verbs: tuple[Verb, ...]
        if new.draining and not old.draining:
            what, verbs = "began to drain", ("drain",)
        elif new.eligible and not old.eligible:
            what, verbs = "became eligible", ("uncordon",)
        elif old.eligible and not new.eligible:
            what, verbs = "became ineligible", ("drain", "cordon")
        else:
            continue
        if not _was_asked(history, old, new, verbs):
            claim = f"{new.node} {what}, which nobody asked for"
            line = new.at, f"{new.node} {what}"
            yield breach(history, rules.NODE_CHANGE_IS_ASKED, claim, new, line, nodes=[new.node])


def _was_asked(
    history: History, old: NodeChanged, new: NodeChanged, verbs: tuple[Verb, ...]
) -> bool:
    writes, settings = history.view(Writes), history.header.settings
    recent = writes.about(new.id, *verbs, start=old.earliest, end=new.at)
    if any(new.earliest <= writes.shown_by(write) for write in recent):
        return True
    if new.eligible:
        gone = (each for each in history.of(Removed) if each.id == new.id)
        return any(old.earliest <= each.at and each.earliest <= new.at for each in gone) or (
            old.status == "down" and bool(writes.collections(LEADER, old.earliest, new.at))
        )
    if settings.cordons_on_rejections and not new.draining:
        return True
    stops = history.view(Faults).on(new.node, "stops-agent", new.earliest, new.at)
    return settings.drain_on_shutdown is not None and bool(stops)
