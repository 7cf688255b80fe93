"""Work that has succeeded is not done again, in its own alloc or in another."""

from collections.abc import Iterator
from math import inf

from simoom.checks import stories
from simoom.checks.built_in.no_reruns import rules
from simoom.checks.facts.contact import Contact
from simoom.checks.facts.disks import lost_unwritten
from simoom.checks.facts.faults import WRITE_SECONDS, Faults
from simoom.checks.facts.releases import is_the_reference
from simoom.checks.facts.tasks import is_one_shot
from simoom.checks.findings import Finding, Held, Violated
from simoom.checks.gaps import Gaps, doubt
from simoom.checks.graces import GRACE, Graces
from simoom.checks.rules import Rule
from simoom.checks.wanted.writes import Writes
from simoom.history.history import History
from simoom.history.objects import Alloc
from simoom.history.records import AllocChanged, Effect
from simoom.history.runs import Run

_REPORT_SECONDS = 2.0


def again_in_one_alloc(history: History, alloc: Alloc) -> Finding | None:
    done: dict[str, Run] = {}
    judged = False
    for run in alloc.runs:
        first = done.pop(run.task, None)
        if first and first.end_position < run.start_position and not _was_restarted(history, first):
            state = alloc.at(run.started.earliest)
            report = state.tasks.get(first.task) if state else None
            reported = report is not None and report.state == "dead" and not report.failed
            if reported or not _record_was_destroyed(history, first, run.start):
                if _is_main(alloc, run):
                    return _rerun(
                        history, first, run, f"{alloc.name} ran again after it had succeeded"
                    )
                claim = f"task {run.task} of {alloc.name} ran again after it had succeeded"
                return _rerun(history, first, run, claim, rule=rules.HOOK_RUNS_ONCE)
        if run.finished and (task := alloc.task(run.task)) and is_one_shot(alloc, task):
            done[run.task], judged = run, True
    return Held(str(alloc)) if judged else None


def again_in_a_new_alloc(history: History, slot: list[Alloc]) -> Iterator[Finding]:
    finished: dict[int, tuple[Alloc, Run, AllocChanged]] = {}
    for alloc in slot:
        known = finished.get(alloc.first.version)
        if known and (run := next((r for r in alloc.runs if _is_main(alloc, r)), None)):
            original, success, report = known
            if _placed_after(alloc, original, report):
                claim = f"{alloc.name} ran again in a new alloc after it had succeeded"
                told = report.at, f"its agent reported the alloc {report.status}"
                yield _rerun(history, success, run, claim, told)
        if done := _success(history, alloc):
            yield from _again_after_a_return(history, alloc, *done)
            finished[done[1].version] = (alloc, *done)


def _again_after_a_return(
    history: History, replacement: Alloc, success: Run, report: AllocChanged
) -> Iterator[Finding]:
    """Finds an original that came back and ran again, after its replacement had succeeded."""
    graces = history.view(Graces)
    for original in replacement.slot[: replacement.turn]:
        if "unknown" not in original.statuses or original.last.version != report.version:
            continue
        back, _ = next(
            history.view(Contact).in_touch(original.node).between(report.at, inf), (inf, inf)
        )
        mains = (run for run in original.runs if _is_main(original, run))
        again = next((run for run in mains if run.gone_by >= back - _REPORT_SECONDS), None)
        settled_by = graces.due(original.node, report.at, GRACE + graces.longest_ttl)
        if again and again.started.earliest > settled_by:
            claim = f"{original.name} ran again after its replacement had succeeded"
            yield _rerun(history, success, again, claim)


def _was_restarted(history: History, run: Run) -> bool:
    """Whether an operator asked for a restart at about the time of the exit."""
    end = run.gone_by + WRITE_SECONDS
    return bool(history.view(Writes).restarts(run.alloc, run.task, run.end - WRITE_SECONDS, end))


def _is_main(alloc: Alloc, run: Run) -> bool:
    task = alloc.task(run.task)
    return task is not None and task.hook is None


def _record_was_destroyed(history: History, success: Run, by: float) -> bool:
    """Whether a fault may have destroyed the machine's only record of the success."""
    faults, since = history.view(Faults), success.started.earliest
    # The reference agent keeps a note beside the task, which goes only with the directories.
    loss: Effect = "removes-directories" if is_the_reference(history) else "destroys-records"
    if faults.on(success.node, loss, since, by):
        return True
    if lost_unwritten(history.machine(success.node), success.end, by):
        return True
    # An agent that is paused, or stopped in good order, still writes down what it has started.
    if not faults.left_time_to_write(success.node, success.start) and (
        faults.killed_before_writing(success) is not None
        or faults.may_have_lost_state(success.node, since, by)
    ):
        return True
    # Until the agent has written it down, only the executor knows how the task ended.
    if faults.left_time_to_write(success.node, success.gone_by):
        by = success.gone_by + WRITE_SECONDS
    elif faults.lost_power(success.node, success.end, by):
        return True
    return bool(faults.on_task(success, "ends-executors", since, by))


def _success(history: History, alloc: Alloc) -> tuple[Run, AllocChanged] | None:
    """The run that finished the alloc's work, and the report that should tell the server so."""
    report, group = alloc.first_called("complete", "failed"), alloc.policy()
    if report is None or group is None:
        return None
    done = {run.task: run for run in alloc.runs if run.finished and run.end <= report.at}
    mains = [task for task in group.tasks if task.hook is None]
    needed = [task for task in mains if task.leader] or mains
    if report.status == "failed":  # That is untrue only if every task succeeded.
        if any(task.sidecar for task in group.tasks):
            return None  # For a sidecar, any exit of its own is a failure.
        needed += group.tasks
    deciding = [done.get(task.name) for task in needed]
    runs = [run for run in deciding if run]
    if not runs or len(runs) < len(deciding):
        return None
    # An alloc that was told to stop is `complete` whether or not its agent knew of the success.
    knew = report.desired == "run" and report.status == "complete"
    if not knew and any(_record_was_destroyed(history, run, report.at) for run in runs):
        return None
    return runs[0], report


def _placed_after(alloc: Alloc, original: Alloc, report: AllocChanged) -> bool:
    if alloc.first.index <= report.index:
        return False
    if (before := alloc.replaces) and before is not original:
        # A replacement that was placed in good faith is itself replaced like any other.
        troubled = not before.statuses.isdisjoint(("failed", "lost", "unknown"))
        if troubled or alloc.first.previous:
            return False
    # A plan to replace an alloc that was away or being stopped may have crossed the report.
    in_doubt = original.stopped or not original.statuses.isdisjoint(("unknown", "lost"))
    return alloc.first.earliest > report.at + (WRITE_SECONDS if in_doubt else -inf)


def _rerun(
    history: History,
    first: Run,
    again: Run,
    claim: str,
    *more: stories.Line,
    rule: Rule = rules.FINISHED_STAYS_FINISHED,
) -> Finding:
    if gap := history.view(Gaps).lost_runs(first.node, again.start):
        return doubt(gap, claim, again.start)
    story = stories.story(
        stories.started(first), stories.ended(first), *more, stories.started(again)
    )
    allocs = tuple(dict.fromkeys((first.alloc, again.alloc)))
    return Violated(again.start, claim, story, rule.promise, allocs)
