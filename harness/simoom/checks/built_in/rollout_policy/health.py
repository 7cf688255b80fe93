"""An agent's verdict on an alloc's health: earned by its processes, and given in time."""

from collections.abc import Iterator
from itertools import pairwise
from math import inf

from simoom.checks import stories
from simoom.checks.breaches import breach
from simoom.checks.facts.faults import WRITE_SECONDS, Faults
from simoom.checks.facts.tasks import alive, cannot_start, done_at, main_tasks
from simoom.checks.findings import Finding
from simoom.checks.graces import GRACE, Graces
from simoom.checks.obligations import demand
from simoom.checks.permits.kills import Kills
from simoom.checks.rules import Rule
from simoom.checks.wanted.stopping import is_live
from simoom.durations import format_duration
from simoom.history.history import History
from simoom.history.objects import Alloc
from simoom.history.policy import GroupPolicy, Migrate, Update
from simoom.history.records import AllocChanged
from simoom.history.spans import ALWAYS, INSTANT, Spans


def judge_health(
    history: History, alloc: Alloc, earned: Rule, reported: Rule, *, in_deployment: bool
) -> Iterator[Finding | None]:
    """Judges the alloc's health reports: by `update` in a deployment, and else by `migrate`."""

    def blocks(groups: list[GroupPolicy]) -> list[Update | Migrate]:
        return [block for g in groups if (block := g.update if in_deployment else g.migrate)]

    for old, new in pairwise(alloc.changes):
        joins = new.deployment and new.deployment != old.deployment
        is_new = new.healthy is not None and (new.healthy != old.healthy or joins)
        if is_new and any(s.deployment for s in alloc.between(0, new.index)) == in_deployment:
            times = blocks(alloc.policies(end=new.at))
            judge = _why_not_healthy if new.healthy else _why_not_unhealthy
            if times and (untruth := judge(history, alloc, new, times)):
                word = "healthy" if new.healthy else "unhealthy"
                last = [run for run in alloc.runs if run.start <= new.at][-1:]
                yield breach(
                    history,
                    earned,
                    f"{alloc.name} was called {word} {untruth}",
                    new,
                    *map(stories.started, last),
                    (new.at, f"{alloc} was called {word}"),
                    of=alloc,
                    since=alloc.first.earliest,
                    lateness_excuses=True,  # A starved process is recorded long after its launch.
                )

    def awaits_verdict(state: AllocChanged) -> bool:
        return is_live(state) and state.healthy is None and bool(state.deployment) == in_deployment

    for deployment in dict.fromkeys(s.deployment for s in alloc.changes if awaits_verdict(s)):
        waiting = alloc.surely(lambda s: awaits_verdict(s) and s.deployment == deployment)  # noqa: B023
        if history.view(Graces).lasting(waiting) and (times := blocks(alloc.policies())):
            yield from _no_verdict(history, reported, alloc, waiting, deployment, times)


def _why_not_healthy(
    history: History, alloc: Alloc, report: AllocChanged, times: list[Update | Migrate]
) -> str | None:
    needed = min(block.min_healthy_time for block in times)
    working, proven = history.machine(alloc.node).working, ALWAYS
    for task in main_tasks(alloc) if needed > WRITE_SECONDS else ():
        spans = []
        for run in alloc.task_runs.get(task.name, ()):
            # An agent that is away learns of an exit only when it is back.
            seen = next(working.between(run.gone_by, inf), (inf, inf))[0]
            spans.append((run.started.earliest + needed - WRITE_SECONDS, seen + WRITE_SECONDS))
        proven &= Spans(spans)
    wait = f"min_healthy_time of {format_duration(needed)}"
    if not proven.touches(-inf, report.at):
        return f"before its tasks had run for their {wait}"
    joined = alloc.when(lambda state: state.deployment == report.deployment) or report
    # What an earlier version asked for does not count in this deployment.
    updates = (group.update for group in alloc.policies(joined.at + INSTANT, report.at))
    anew = min((update.min_healthy_time for update in updates if update), default=needed)
    if report.deployment and report.at + WRITE_SECONDS < joined.earliest + anew:
        wait = f"min_healthy_time of {format_duration(anew)}"
        return f"before it had been in its deployment for its {wait}"
    return None


def _why_not_unhealthy(
    history: History, alloc: Alloc, report: AllocChanged, times: list[Update | Migrate]
) -> str | None:
    since, faults = alloc.first.earliest, history.view(Faults)
    troubled = (run for run in alloc.runs if run.end <= report.at)
    if (
        report.at + WRITE_SECONDS >= since + min(block.healthy_deadline for block in times)
        or report.desired != "run"
        or report.status in ("failed", "lost")  # Which `true-status` and `disconnect-policy` judge.
        or any(
            not (task := alloc.task(run.task)) or done_at(alloc, task) > run.end for run in troubled
        )
        or any(cannot_start(alloc, task) for group in alloc.policies() for task in group.tasks)
        or faults.damaged(alloc.node, since, report.at)
        or faults.on(alloc.id, "ends-executors", since, report.at)
        or history.view(Kills).no_contact(alloc, since, report.at)
    ):
        return None
    return "although no task had failed, and before its healthy_deadline"


def _no_verdict(
    history: History,
    rule: Rule,
    alloc: Alloc,
    waiting: Spans,
    deployment: str | None,
    times: list[Update | Migrate],
) -> Iterator[Finding | None]:
    group = alloc.policy()
    if group is None or not alloc.runs or not main_tasks(alloc):
        return
    if deployment in history.deployments:
        waiting &= history.deployments[deployment].surely(lambda state: state.status == "running")
    waiting &= history.machine(alloc.node).tenure(alloc.node_id)
    steady = waiting
    for task in group.tasks:
        if task.hook != "poststop":
            steady &= alive(alloc, task) | Spans([(done_at(alloc, task), inf)])
    claim = f"{alloc.name} is never called healthy or unhealthy"
    # A task that ends starts the wait again, even if it is a lifecycle task that was meant to.
    steady -= Spans((run.end, run.gone_by + 1e-6) for run in alloc.runs)
    for unmet, seconds, cause in (
        (steady, max(block.min_healthy_time for block in times), "all its tasks were up"),
        (
            waiting.between(alloc.runs[0].start, inf),
            max(b.healthy_deadline for b in times),
            "it had started",
        ),
    ):
        # Whatever the agent has begun to wait for is not owed before the record would end anyway.
        due = [(start, end) for start, end in unmet if start + seconds <= history.ends_at]
        told = cause, "its health was still not known"
        yield demand(
            history, rule, claim, due, told, of=alloc, node=alloc.node, seconds=GRACE + seconds
        )
