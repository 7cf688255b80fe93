"""A block for each job: the operator's requests, and its children, evals and deployments."""

from collections import defaultdict
from collections.abc import Iterator

from simoom.history.children import submitted_as
from simoom.history.history import History
from simoom.history.objects import DEPLOYMENT_ENDED, Job
from simoom.history.records import Answered, Asked, DeploymentChanged, EvalChanged, Restored
from simoom.history.series import Series
from simoom.report.timeline.scale import Scale
from simoom.report.timeline.shapes import Bar, Block, Row, labelled_rows, pack, period, stretches

# A submission shows in its versions, and these others in the lanes of the nodes.
_VERBS_LEFT_OUT = ("submit", "drain", "cordon", "uncordon", "collect")
_MOST_ROWS_OF_CHILDREN = 8

_ByJob = dict[str, list[Bar]]


def scheduler_blocks(history: History, scale: Scale) -> list[Block]:
    end = scale.end
    evals: _ByJob = defaultdict(list)
    for evaluation in history.evals.values():
        evals[submitted_as(evaluation.first.job)].append(_evaluation(evaluation))
    deployments: _ByJob = defaultdict(list)
    for deployment in history.deployments.values():
        deployments[deployment.first.job] += _deployment(deployment, end)
    children: _ByJob = defaultdict(list)
    for child in (job for job in history.jobs if job.first.parent):
        children[submitted_as(child.id)].append(_child(child, end))
    asked = _requests(history)
    blocks = []
    if of_all := asked.pop("", []) + [_restore(marker) for marker in history.of(Restored)]:
        blocks.append(Block("All jobs", labelled_rows("operator", of_all, scale)))
    for job in dict.fromkeys([*evals, *deployments, *children, *asked]):
        packed = pack(children[job], lambda bar: (bar.start, bar.end), _MOST_ROWS_OF_CHILDREN)
        rows = [
            *labelled_rows("operator", asked[job], scale),
            *(Row("children", row) for row in packed),
            Row("evals", evals[job]),
            Row("deployments", deployments[job]),
        ]
        blocks.append(Block(job, [row for row in rows if row.bars], job))
    return blocks


def _evaluation(evaluation: Series[EvalChanged]) -> Bar:
    first, last = evaluation.first, evaluation.last
    lines = [f"Evaluation {first.id[:8]} of {first.job}: {first.triggered_by}"]
    if first.wait_until is not None:
        lines.append(f"due at {first.wait_until:.3f}s")
    lines += [f"{change.status} at {change.at:.3f}s" for change in evaluation.changes]
    lines += [f"no room for {group}" for group in last.unplaced_groups]
    return Bar(first.at, first.at, "tick", "", "\n".join(lines))


def _deployment(deployment: Series[DeploymentChanged], end: float) -> Iterator[Bar]:
    began = deployment.first
    over = deployment.when(lambda one: one.status in DEPLOYMENT_ENDED) or deployment.removed
    last = over.at if over else end
    for paused, change, until in stretches(deployment.changes, _is_paused, last):
        if change is began or change.at < last:
            label = f"v{began.version} {'paused' if paused else deployment.last.status}"
            when = period(change.at, min(until, last), end)
            details = f"Deployment of {began.job} {label}\n{when}"
            style = "belief pending" if paused else "belief"
            yield Bar(change.at, min(until, last), style, label, details)


def _is_paused(deployment: DeploymentChanged) -> bool:
    return deployment.status == "paused"


def _child(child: Job, end: float) -> Bar:
    born = child.first
    over = child.when(lambda job: job.status == "dead") if child.last.status == "dead" else None
    until = gone.at if (gone := over or child.removed) else end
    lines = [f"Child {child.id} is {child.last.status}", period(born.at, until, end)]
    if born.token is not None:
        lines.append(f"token {born.token}")
    return Bar(born.at, until, "belief running", child.id.rpartition("/")[2], "\n".join(lines))


def _requests(history: History) -> _ByJob:
    """The operator's requests, by job. Those about no single job have an empty key."""
    answers = {answer.write: answer for answer in history.of(Answered)}
    marks: _ByJob = defaultdict(list)
    for asked in history.of(Asked):
        if asked.verb not in _VERBS_LEFT_OUT:
            alloc = history.allocs.get(asked.subject)
            job = submitted_as(alloc.first.job if alloc else asked.subject)
            marks[job].append(
                _request(asked, answers.get(asked.write), str(alloc or asked.subject))
            )
    return marks


def _request(asked: Asked, answer: Answered | None, subject: str) -> Bar:
    terms = asked.terms
    lines = [f"{asked.verb} {subject}".strip(), f"at {asked.at:.3f}s"]
    shown = ("method", "path", "token", "task", "group", "count", "version")
    lines += [f"{name}: {value}" for name in shown if (value := getattr(terms, name)) is not None]
    label: str = asked.verb
    if answer is None or answer.in_doubt:
        label += "?"
        lines.append("it may or may not have happened")
    elif not answer.accepted:
        label += " refused"
    if answer and answer.status:
        lines.append(f"answered {answer.status} {answer.child or answer.message}".strip())
    return Bar(asked.at, asked.at, "fault", label, "\n".join(lines))


def _restore(marker: Restored) -> Bar:
    details = f"The servers went back to a snapshot\nby {marker.at:.3f}s"
    return Bar(marker.earliest, marker.at, "fault", "restored", details)
