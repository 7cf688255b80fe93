"""A status that is not final may lag behind the processes, but only for a grace."""

from collections.abc import Iterator

from simoom.checks import stories
from simoom.checks.built_in.true_status import rules
from simoom.checks.findings import Finding
from simoom.checks.graces import GRACE, Graces, Overdue
from simoom.checks.obligations import demand
from simoom.checks.rules import Rule
from simoom.history.history import History
from simoom.history.objects import Alloc
from simoom.history.records import AllocChanged
from simoom.history.runs import Run
from simoom.history.spans import INSTANT, Spans


def lagging_statuses(history: History) -> dict[Alloc, list[Finding]]:
    found = (
        (alloc, list(filter(None, _lagging(history, alloc)))) for alloc in history.allocs.values()
    )
    return {alloc: findings for alloc, findings in found if findings}


def _settled_moments(history: History) -> Spans:
    moments = [history.ends_at]
    for step in history.steps:
        if step.started.keyword == "settle" and step.ended and step.ended.outcome == "done":
            moments.append(step.ended.at)
    return Spans((moment, moment + INSTANT) for moment in moments)


def _may_live(runs: list[Run]) -> Spans:
    return Spans((run.started.earliest, run.gone_by + INSTANT) for run in runs)


def _lagging(history: History, alloc: Alloc) -> Iterator[Finding | None]:
    graces = history.view(Graces)
    for status in ("running", "pending", "unknown"):
        if status not in alloc.statuses:
            continue
        wrong = alloc.surely(lambda state: state.status == status)  # noqa: B023
        if not graces.lasting(wrong):
            continue
        if status == "running":
            wrong -= _may_live(alloc.runs)
            truth = "it has no process"
        elif status == "pending":
            wrong &= Spans((run.start, run.end) for run in alloc.runs)
            truth = "its process runs"
        else:
            truth = "its node is reachable"
        if graces.lasting(wrong):
            settled = history.view(_settled_moments)
            wrong = Spans(span for span in wrong if settled.touches(*span))
            claim = f"the server calls {alloc.name} {status}, but {truth}"
            yield _demand(history, rules.STATUS_FOLLOWS, claim, alloc, alloc.runs, wrong)


def _agrees_with_its_task(state: AllocChanged) -> bool:
    is_live = state.status in ("pending", "running")
    return not is_live or all(task.state == state.status for task in state.tasks.values())


def lagging_tasks(history: History, alloc: Alloc) -> Iterator[Finding | None]:
    group, graces = alloc.policy(), history.view(Graces)
    if group is None or (len(group.tasks) == 1 and all(map(_agrees_with_its_task, alloc.changes))):
        return  # The alloc's status says as much.
    for task in group.tasks:
        runs = alloc.task_runs.get(task.name, [])

        def is_called(state: AllocChanged, *names: str, task: str = task.name) -> bool:
            own = state.tasks.get(task)
            return state.status in ("pending", "running") and own is not None and own.state in names

        running = alloc.surely(lambda state: is_called(state, "running"))
        if graces.lasting(running):
            claim = (
                f"the server calls task {task.name} of {alloc.name} running, but it has no process"
            )
            yield _demand(
                history, rules.TASK_STATE_FOLLOWS, claim, alloc, runs, running - _may_live(runs)
            )
        if graces.lasting(alive := Spans((run.start, run.end) for run in runs)):
            idle = alloc.surely(lambda state: is_called(state, "pending", "dead"))
            claim = (
                f"the server does not call task {task.name} of {alloc.name} running, but it runs"
            )
            yield _demand(history, rules.TASK_STATE_FOLLOWS, claim, alloc, runs, idle & alive)


def _demand(
    history: History, rule: Rule, claim: str, alloc: Alloc, runs: list[Run], wrong: Spans
) -> Finding | None:
    def tell(overdue: Overdue) -> Iterator[stories.Line | None]:
        for run in [run for run in runs if run.start <= overdue.due][-1:]:
            yield from (stories.started(run), stories.ended(run))
        status = (alloc.at(overdue.due) or alloc.first).status
        yield overdue.due, f"{alloc} on {alloc.node} was still {status}"

    wrong &= history.machine(alloc.node).tenure(alloc.node_id)
    seconds = GRACE + history.view(Graces).longest_ttl
    return demand(history, rule, claim, wrong, tell, of=alloc, node=alloc.node, seconds=seconds)
