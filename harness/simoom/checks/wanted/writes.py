"""The operator's writes, by what they were about."""

from math import inf

from simoom.checks.facts.contact import LEADER, Contact
from simoom.checks.facts.releases import is_the_reference
from simoom.checks.graces import Graces
from simoom.history.history import History, Step
from simoom.history.objects import Job
from simoom.history.records import DeploymentChanged, Verb
from simoom.history.writes import Write

JOB_VERBS: tuple[Verb, ...] = ("submit", "stop", "purge", "scale", "revert")


class Writes:
    def __init__(self, history: History) -> None:
        self._history = history
        self._about: dict[str, list[Write]] = {}
        for write in history.writes:
            self._about.setdefault(write.subject, []).append(write)

    def about(
        self, subject: str, *verbs: Verb, start: float = -inf, end: float = inf
    ) -> list[Write]:
        """Returns the writes that may have taken effect between the two moments, oldest first."""
        return [
            write
            for write in self._about.get(subject, ())
            if write.verb in verbs and write.start <= end and write.end >= start
        ]

    def owed_from(self, write: Write) -> float:
        """Returns when the server can act on the write. On Nomad a `gc` waits for its eval.

        It is "an asynchronous operation":
        https://developer.hashicorp.com/nomad/docs/v1.0.x/commands/system/gc
        """
        if write.verb == "collect" and not write.subject and not is_the_reference(self._history):
            return self._history.view(Contact).internal_eval_free_from(write.end)
        return write.end

    def shown_by(self, write: Write) -> float:
        """Returns the time by which the server's records must show the write."""
        return self._history.view(Graces).due(LEADER, self.owed_from(write))

    def restarts(
        self, alloc_id: str, task: str, start: float = -inf, end: float = inf
    ) -> list[Write]:
        if alloc_id not in self._about:
            return []
        asked = self.about(alloc_id, "restart-alloc", start=start, end=end)
        return [write for write in asked if write.terms.task in (None, task)]

    def asked_of(self, state: DeploymentChanged, verb: Verb) -> bool:
        """Whether that change of a deployment may be what a write asked for."""
        return any(
            write.terms.deployment in (None, state.id) and state.earliest <= self.shown_by(write)
            for write in self.about(state.job, verb, end=state.at)
        )

    def purge_of(self, job: Job) -> Write | None:
        if job.removed is None:
            return None
        purges = self.about(job.id, "purge", end=job.removed.at)
        return next((each for each in purges if each.end >= job.first.earliest), None)

    def ending(self, job: Job, start: float, end: float) -> Write | None:
        """A stop or a purge of the job that the server may have been acting on in that time."""
        if (purge := self.purge_of(job)) and purge.start <= end:
            return purge
        for stop in reversed(
            self.about(job.id, "stop", "revert", start=job.first.earliest, end=end)
        ):
            if not _leaves_stopped(job, stop):
                continue
            starts = self.about(job.id, "submit", "revert")
            later = (w for w in starts if w.start >= stop.end and not _leaves_stopped(job, w))
            undone = next((each for each in later if each.accepted), None)
            if undone is None or start <= self.shown_by(undone):
                return stop
        return None

    def collections(self, node: str, start: float = -inf, end: float = inf) -> list[float]:
        """When the `LEADER`, or the agent on a client, was told to collect its garbage."""
        return [
            step.started.earliest
            for step in self._history.view(_gc_steps).get(node, ())
            if step.started.earliest <= end and (step.ended.at if step.ended else inf) >= start
        ]


def _leaves_stopped(job: Job, write: Write) -> bool:
    if write.verb == "revert":
        return any(each.stopped for each in job.milestones if each.version == write.terms.version)
    return write.verb == "stop"


def _gc_steps(history: History) -> dict[str, list[Step]]:
    steps: dict[str, list[Step]] = {}
    for step in history.steps:
        if step.started.keyword == "gc":
            node = step.started.options.get("node", LEADER)
            steps.setdefault(LEADER if node in history.servers.names else node, []).append(step)
    return steps
