"""When a process is no longer wanted, and how long its job lets it take to go."""

from math import inf

from simoom.checks.facts.tasks import is_poststop
from simoom.checks.findings import Undecided
from simoom.checks.graces import GRACE, Graces, Overdue
from simoom.history.history import History
from simoom.history.objects import CLIENT_TERMINAL, Alloc
from simoom.history.policy import GroupPolicy
from simoom.history.records import AllocChanged
from simoom.history.runs import Run
from simoom.history.spans import ALWAYS, NEVER, Spans
from simoom.history.timing import orderly_stop_seconds

_DEFAULT_KILL_TIMEOUT = 5.0


def is_wanted(state: AllocChanged) -> bool:
    return state.desired == "run" and state.status not in CLIENT_TERMINAL


def is_live(state: AllocChanged) -> bool:
    """Whether the alloc is wanted, and is not `unknown`."""
    return state.desired == "run" and state.status in ("pending", "running")


def policies_in_force(alloc: Alloc, state: AllocChanged) -> list[GroupPolicy]:
    """Returns the group in the alloc's version and in the job's latest: either may apply."""
    if (job := alloc.job) is None:
        return []
    versions = dict.fromkeys((state.version, (job.as_of(state.index) or job.first).version))
    return [group for version in versions if (group := job.policy(alloc.group, version))]


def stop_seconds(alloc: Alloc | None, task: str | None = None) -> float:
    """The longest that an orderly stop takes to reach the task, or to reach them all."""
    groups = alloc.policies() if alloc else []
    if alloc and alloc.stopped:  # The order to stop may bring the job's latest version with it.
        groups += policies_in_force(alloc, alloc.stopped)
    return max(
        (orderly_stop_seconds(group, task) for group in groups), default=_DEFAULT_KILL_TIMEOUT
    )


class Stopping:
    def __init__(self, history: History) -> None:
        self._history = history
        self._graces = history.view(Graces)
        self._unwanted: dict[str, Spans] = {}

    def unwanted(self, alloc_id: str) -> Spans:
        """Returns when the alloc was surely stopped, terminal, purged or unknown to the server."""
        if alloc_id not in self._unwanted:
            alloc = self._history.allocs.get(alloc_id)
            self._unwanted[alloc_id] = _unwanted(alloc) if alloc else ALWAYS
        return self._unwanted[alloc_id]

    def lingering(self, run: Run) -> Overdue | Undecided | None:
        """Whether the process outlived the orderly stop of its alloc."""
        if run.end - run.start <= GRACE:
            return None
        wrong = self._graces.lasting(self.unwanted(run.alloc).between(run.start, run.end))
        alloc = self._history.allocs.get(run.alloc)
        if not wrong or is_poststop(alloc, run):
            return None
        seconds = GRACE + stop_seconds(alloc, run.task)
        question = f"the process of {run.name} on {run.node} is ever stopped"
        return self._graces.overdue(run.node, wrong, seconds, question, job=run.job)


def _unwanted(alloc: Alloc) -> Spans:
    spans = [
        (on.at, off.earliest if off and off is not alloc.removed else inf)
        for on, off in alloc.stretches(lambda state: not is_wanted(state))
    ]
    if alloc.removed:
        spans.append((alloc.removed.at, inf))
    return (Spans(spans) if spans else NEVER) | (alloc.job.stopped if alloc.job else NEVER)
