"""Processes that must not even start beside another. No grace applies to these."""

from collections.abc import Iterator

from simoom.checks import stories
from simoom.checks.built_in.no_duplicates import rules
from simoom.checks.built_in.no_duplicates.disconnect_settings import (
    forbidding_setting,
    server_waited,
)
from simoom.checks.facts.faults import WRITE_SECONDS, Faults
from simoom.checks.facts.releases import is_the_reference
from simoom.checks.facts.tasks import is_poststop
from simoom.checks.findings import Finding, Violated
from simoom.checks.gaps import Gaps, doubt
from simoom.checks.wanted.stopping import is_wanted
from simoom.history.history import History
from simoom.history.objects import Alloc
from simoom.history.runs import Run


def early_starts(history: History, runs: list[Run]) -> Iterator[Finding | None]:
    for alloc_id in dict.fromkeys(run.alloc for run in runs):
        yield _twice_in_one_alloc(history, history.runs_by_alloc[alloc_id])
        if (alloc := history.allocs.get(alloc_id)) and alloc.replaces:
            yield (
                _on_the_same_machine(history, alloc.replaces, alloc)
                or _against_its_disconnect_block(history, alloc.replaces, alloc)
                or _without_waiting(history, alloc.replaces, alloc)
            )


def _lives_at_start_of(run: Run, other: Run) -> bool:
    if run.node == other.node:
        return run.start_position < other.start_position < run.end_position
    return run.start <= other.started.earliest and other.start < run.end


def _twice_in_one_alloc(history: History, runs: list[Run]) -> Finding | None:
    latest: dict[str, Run] = {}
    for run in runs:
        earlier, latest[run.task] = latest.get(run.task), run
        if earlier and _lives_at_start_of(earlier, run):
            claim = f"task {run.task} of {run.name} runs twice in one alloc"
            if gap := history.view(Gaps).lost_runs(earlier.node, run.start):
                return doubt(gap, claim, run.start)
            lines = stories.started(earlier), stories.started(run, "a second copy")
            promise = rules.ONE_PROCESS_A_TASK.promise
            story = stories.story(*lines, stories.ended(earlier, "the first copy"))
            return Violated(run.start, claim, story, promise, (run.alloc,))
    return None


def _on_the_same_machine(history: History, original: Alloc, replacement: Alloc) -> Finding | None:
    if original.node != replacement.node or not replacement.runs:
        return None
    start = replacement.runs[0]
    living = next((run for run in original.runs if _lives_at_start_of(run, start)), None)
    if living is None or not all(
        map(is_wanted, original.during(start.started.earliest, start.start))
    ):
        return None
    claim = f"{original.name} was replaced on {start.node}, where it lives and is still wanted"
    promise = rules.NOT_BESIDE_ORIGINAL.promise
    return _started_beside(history, living, start, claim, promise)


def _against_its_disconnect_block(
    history: History, original: Alloc, replacement: Alloc
) -> Finding | None:
    start = replacement.runs[0]
    for living in original.runs:
        if _lives_at_start_of(living, start) and not is_poststop(original, living):
            if not (broken := forbidding_setting(history, original, replacement, start)):
                return None
            mark, setting, rule = broken
            claim = f"a replacement of {original.name} started beside it in spite of {setting}"
            gap = history.view(Gaps).overload(start.start, start.start, [living.node])
            if gap and server_waited(original, mark, start):
                return doubt(gap, claim, start.start)
            line = mark.at, f"the server marked the original {mark.status}"
            return _started_beside(history, living, start, claim, rule.promise, line)
    return None


def _without_waiting(history: History, original: Alloc, replacement: Alloc) -> Finding | None:
    start, placed = replacement.runs[0], replacement.first
    living = next((run for run in original.runs if _lives_at_start_of(run, start)), None)
    if living is None or placed.previous != original.id or original.is_gone_by(start.start):
        return None
    before = original.as_of(placed.index - 1) or original.first
    states = original.during(
        min(before.at, placed.earliest - WRITE_SECONDS), start.start + WRITE_SECONDS
    )
    # Nomad's agent does not wait for the predecessor of an alloc that it restores.
    has_run_on = history.machine(start.node).working.covers(placed.earliest, start.start)
    is_damaged = history.view(Faults).damaged(start.node, placed.earliest, start.start)
    waits = has_run_on or (is_the_reference(history) and not is_damaged)
    if not waits or any(state.status not in ("pending", "running") for state in states):
        return None
    claim = f"the successor of {original.name} started before it had ended"
    promise = rules.SUCCESSOR_WAITS.promise
    return _started_beside(history, living, start, claim, promise, stories.stopped(original))


def _started_beside(
    history: History, living: Run, start: Run, claim: str, promise: str, *more: stories.Line | None
) -> Finding:
    gaps = history.view(Gaps)
    gap = gaps.lost_runs(living.node, start.start)
    if gap := gap or gaps.over(start.started.earliest, start.start, start.job):
        return doubt(gap, claim, start.start)
    story = stories.story(
        stories.started(living, "the original"),
        *more,
        stories.started(start, "its replacement"),
        stories.ended(living, "the original"),
    )
    return Violated(start.start, claim, story, promise, (living.alloc, start.alloc))
