"""Copies that the scheduler has had the time to end."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from math import inf

from simoom.checks import stories
from simoom.checks.built_in.no_duplicates import rules
from simoom.checks.facts.contact import Contact
from simoom.checks.facts.tasks import is_poststop
from simoom.checks.findings import Finding, Undecided, Violated
from simoom.checks.graces import GRACE, Graces, Overdue
from simoom.checks.obligations import demand
from simoom.checks.wanted.reconnects import choice_deferred
from simoom.checks.wanted.stopping import Stopping, is_wanted
from simoom.history.history import History
from simoom.history.objects import Alloc, Job
from simoom.history.runs import Run
from simoom.history.spans import NEVER, Span, Spans, crowded

_MOST_TOLD = 6


def lasting_duplicates(history: History, runs: list[Run]) -> Iterator[Finding | None]:
    counted, alloc = history.view(_Counted), history.allocs.get(runs[0].alloc)
    for same_task in _by_task(runs):
        if _crowded_for_long(history, same_task, 1):
            crowd = crowded([span for run in same_task for span in counted.of(run)], 1)
            claim = f"{runs[0].name} runs twice"
            yield from _outlasts_grace(
                history, counted, same_task, crowd, claim, alloc.job if alloc else None
            )


def beyond_count(history: History, job: Job, group: str) -> Iterator[Finding]:
    counted = history.view(_Counted)
    eras: dict[int, list[Span]] = {}
    for change, era in job.eras:
        policy = job.policy(group, change.version)
        eras.setdefault(policy.count if policy else 0, []).append(era)
    for runs in _by_task([run for alloc in job.groups[group] for run in alloc.runs]):
        for count, when in eras.items():
            if not _crowded_for_long(history, runs, count):
                continue
            crowd = crowded([span for run in runs for span in counted.of(run)], count) & Spans(when)
            claim = f"{job.id}.{group} runs more than its count of {count}"
            yield from _outlasts_grace(history, counted, runs, crowd, claim, job)


def _by_task(runs: list[Run]) -> list[list[Run]]:
    tasks: dict[str, list[Run]] = {}
    for run in runs:
        tasks.setdefault(run.task, []).append(run)
    return list(tasks.values())


def _crowded_for_long(history: History, runs: list[Run], more_than: int) -> bool:
    """Whether too many ran at once for longer than a grace. A quick test, with no exceptions."""
    lives = [(run.start, run.end) for run in runs]
    return len(runs) > more_than and bool(history.view(Graces).lasting(crowded(lives, more_than)))


class _Counted:
    """When each run counts as a copy: not as a canary, while being stopped, or out of touch."""

    def __init__(self, history: History) -> None:
        self._history = history
        self._contact = history.view(Contact)
        self._stopping = history.view(Stopping)
        self._spans: dict[str, list[Span]] = {}

    def of(self, run: Run) -> list[Span]:
        if run.id not in self._spans:
            in_touch = self._contact.in_touch(run.node)
            self._spans[run.id] = [
                part
                for start, end in self._unexcused(run)
                for part in in_touch.between(max(start, run.start), min(end, run.end))
                if part[0] < part[1]
            ]
        return self._spans[run.id]

    def _unexcused(self, run: Run) -> Spans:
        alloc = self._history.allocs.get(run.alloc)
        if is_poststop(alloc, run):
            return Spans()
        spans = (
            alloc.surely(lambda state: is_wanted(state) and not state.canary) if alloc else Spans()
        )
        if alloc and alloc.job:
            spans -= alloc.job.stopped
        if alloc and "unknown" in alloc.statuses:
            spans -= self._before_the_choice(alloc)
        if isinstance(lingering := self._stopping.lingering(run), Overdue):
            spans |= Spans([(lingering.due, inf)])
        return spans

    def _before_the_choice(self, alloc: Alloc) -> Spans:
        """Returns when a returned original's lifecycle tasks may run beside its replacement's.

        Its prestart tasks and sidecars have to run before a main task can end the deferred choice.
        """
        group = alloc.policy()
        if group is None or not (deferred := choice_deferred(alloc, group)):
            return NEVER
        returns = Spans(
            (report.earliest, report.at + self._contact.longest_ttl)
            for _, report in alloc.stretches(lambda state: state.status == "unknown")
            if report
        )
        return Spans(span for span in deferred if returns.touches(*span))


def _outlasts_grace(
    history: History, counted: _Counted, runs: list[Run], crowd: Spans, claim: str, job: Job | None
) -> Iterator[Finding]:
    graces = history.view(Graces)
    for start, end in graces.lasting(crowd):
        there = [run for run in runs if any(a < end and start < b for a, b in counted.of(run))]
        nodes = dict.fromkeys(run.node for run in there)
        slowness = max(history.view(Contact).slowness(node, start, start + GRACE) for node in nodes)
        seconds = GRACE + graces.longest_ttl + slowness  # A node is ready after its next heartbeat.
        rule, tell = rules.COPIES_ARE_ENDED, partial(_story, there)
        found = demand(
            history, rule, claim, [(start, end)], tell, of=job, seconds=seconds, nodes=nodes
        )
        if isinstance(found, Violated):
            allocs = dict.fromkeys(run.alloc for run in there if run.start < found.at)
            yield replace(found, allocs=tuple(allocs))
        elif found:
            yield found
    # Copies that run now count only from when their node has had the time to get back in touch.
    if counts_from := next((start for start, _ in crowd if start > history.ends_at), None):
        yield Undecided(f"the record ends too soon to tell whether {claim}", counts_from)


def _story(runs: list[Run], overdue: Overdue) -> list[stories.Line]:
    return [
        *[stories.started(run) for run in runs if run.start < overdue.due][-_MOST_TOLD:],
        (overdue.since, "from here on their nodes were reachable, and none was being stopped"),
        (overdue.due, "they still ran together"),
    ]
