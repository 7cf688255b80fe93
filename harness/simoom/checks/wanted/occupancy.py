"""When an alloc counts towards its group's count, so that no other is owed in its place."""

from collections.abc import Iterator
from math import inf

from simoom.checks.facts.clocks import Clocks
from simoom.checks.facts.releases import is_the_reference, server_is_before
from simoom.checks.facts.tasks import out_of_time_from
from simoom.checks.graces import BATCHING_SECONDS, GRACE
from simoom.checks.permits.marks import away_by_node, away_since
from simoom.checks.permits.stops import Stops
from simoom.checks.wanted.reschedules import Reschedules, failed_at_earliest
from simoom.checks.wanted.rollouts import under_way
from simoom.checks.wanted.stopping import is_wanted, policies_in_force, stop_seconds
from simoom.checks.wanted.writes import Writes
from simoom.history.history import History
from simoom.history.objects import Alloc, Job
from simoom.history.records import AllocChanged
from simoom.history.spans import NEVER, Span, Spans


class Occupancy:
    def __init__(self, history: History, job: Job) -> None:
        self._history = history
        self._job = job
        self._era_ends = {change.version: end for change, (_, end) in job.eras}
        self._deploying = under_way(job)

    def of(self, alloc: Alloc) -> Spans:
        wanted = alloc.possibly(is_wanted)
        if self._job.per_node:
            return wanted | Spans(self._done_with_its_node(alloc))
        spans: list[Span] = []
        if "failed" in alloc.statuses:
            spans += self._failed(alloc)
        if self._job.is_batch:
            spans += self._batch_that_is_over(alloc)
        if "complete" in alloc.statuses:
            spans += self._over_for_lack_of_a_main_task(alloc)
        away = self._history.view(away_by_node).get(alloc.node_id, NEVER)
        if away or not alloc.statuses.isdisjoint(("unknown", "lost")):
            if any(not group.disconnect.replace for group in alloc.policies()):
                mark = alloc.first_called("lost")
                spans += [(mark.earliest, alloc.replaced_at(mark))] if mark else []
            else:
                wanted -= away
                spans += self._unknown(alloc) if "unknown" in alloc.statuses else ()
        return wanted | Spans(spans) if spans else wanted

    def _era_end(self, state: AllocChanged) -> float:
        return self._era_ends.get(state.version, -inf)

    def _rescheduled_by(self, alloc: Alloc, state: AllocChanged, since: float, at: float) -> float:
        reschedules = self._history.view(Reschedules)
        policies = [group.reschedule for group in policies_in_force(alloc, state)]
        due = max(
            (reschedules.due_by(alloc, since, at, policy) for policy in policies), default=inf
        )
        # During a deployment its watcher says when, and has a word only for what is unhealthy.
        is_flagged = state.status == "failed" and state.deployment and state.healthy is False
        for moment in () if is_flagged else (state.at, due):
            if deploying := self._deploying.around(moment):
                due = max(due, deploying[1])
        return due

    def _failed(self, alloc: Alloc) -> Iterator[Span]:
        for failure, _ in alloc.stretches(lambda state: state.status == "failed"):
            if failure.desired != "run" and alloc.stopped is not failure:
                continue
            # The delay runs from the end of its last task, and the others are stopped first.
            last_end = max((run.gone_by for run in alloc.runs), default=failure.at)
            over_at = max(
                failure.at, last_end if last_end < inf else failure.at + stop_seconds(alloc)
            )
            until = self._rescheduled_by(
                alloc, failure, failed_at_earliest(alloc, failure), over_at
            )
            if alloc.stopped:
                until = min(until, max(alloc.stopped.at, self._era_end(alloc.stopped)))
            yield failure.earliest, min(until, alloc.replaced_at(failure))

    def _unknown(self, alloc: Alloc) -> Iterator[Span]:
        for mark, report in alloc.stretches(lambda s: s.status == "unknown" and s.desired == "run"):
            held_for = [g.disconnect.lost_after or inf for g in policies_in_force(alloc, mark)]
            since = away_since(self._history, alloc, mark)
            until = min(
                self._rescheduled_by(alloc, mark, since, mark.at),
                self._history.view(Clocks).latest(
                    (since, mark.at), mark.at + max(held_for, default=inf)
                ),
                alloc.replaced_at(mark),
                report.at if report else inf,
            )
            yield mark.earliest, until

    def _batch_that_is_over(self, alloc: Alloc) -> Iterator[Span]:
        # An agent with stale records can run it again, and it may then end at a later version.
        for complete, _ in alloc.stretches(lambda state: state.status == "complete"):
            mains = (run for run in alloc.runs if (task := alloc.task(run.task)) and not task.hook)
            if any(run.succeeded for run in mains) or out_of_time_from(alloc) <= complete.at:
                yield complete.earliest, self._era_end(complete)
        writes = self._history.view(Writes)
        stop, drained = alloc.stopped, self._history.view(Stops).drain_of(alloc)
        # A drain's deadline can only mark an alloc that is away; the stop waits for its return.
        if drained and (stop or drained[1].status == "unknown"):
            _, mark = drained
            yield (
                mark.earliest,
                min(alloc.replaced_at(stop or alloc.first), self._era_end(stop or mark)),
            )
        elif stop and (asked := writes.about(alloc.id, "stop-alloc", end=stop.at)):
            until = min(alloc.replaced_at(stop), self._era_end(stop))
            over = alloc.first_called("complete", "failed", "lost")
            due = self._rescheduled_by(alloc, stop, stop.earliest, over.at if over else inf)
            # From 1.11, batch work is placed again only if the request says so.
            is_for_good = not all(write.terms.reschedule for write in asked)
            if is_for_good and not server_is_before(self._history, 1, 11):
                due = inf
            yield stop.earliest, min(until, due)

    def _over_for_lack_of_a_main_task(self, alloc: Alloc) -> Iterator[Span]:
        group = alloc.policy()
        if group and all(task.hook for task in group.tasks):
            end = alloc.when(lambda state: state.status == "complete" and state.desired == "run")
            if end:
                yield end.earliest, self._era_end(end)

    def _done_with_its_node(self, alloc: Alloc) -> Iterator[Span]:
        """Yields when a system or sysbatch alloc had ended by itself. It is not rescheduled."""
        for state in alloc.changes:
            ended = state.desired == "run" and state.status in ("complete", "failed")
            if ended or (self._job.is_batch and not is_wanted(state)):
                yield state.earliest, self._era_end(state)
        if self._job.is_batch and not is_the_reference(self._history):
            yield from self._until_its_tasks_change(alloc)
        # One that fails while it awaits its turn in an update gets no eval for that either.
        # Its turn has come by the time that the update succeeds.
        failure = alloc.first_called("failed")
        if failure and failure.desired == "run" and not self._job.is_batch:
            successes = (d.when(lambda s: s.status == "successful") for d in self._job.deployments)
            turn = min((s.at for s in successes if s and s.at > failure.at + GRACE), default=inf)
            yield from Spans(self._until_the_next_version(failure)).between(-inf, turn)
        # https://developer.hashicorp.com/nomad/commands/alloc/stop
        stop = None if is_the_reference(self._history) else alloc.stopped
        if stop and self._history.view(Writes).about(alloc.id, "stop-alloc", end=stop.at):
            yield from self._until_the_next_version(stop)

    def _until_its_tasks_change(self, alloc: Alloc) -> Iterator[Span]:
        """Nomad promises only to run sysbatch work until it has succeeded."""
        complete, group = alloc.first_called("complete"), alloc.policy()
        mains = [run for run in alloc.runs if (task := alloc.task(run.task)) and not task.hook]
        if complete and group and any(run.finished for run in mains):
            for change, (_, end) in self._job.eras:
                later = self._job.policy(alloc.group, change.version)
                if change.version > complete.version:
                    if later is None or later.fingerprint != group.fingerprint:
                        return
                    yield complete.earliest, end

    def _until_the_next_version(self, state: AllocChanged) -> Iterator[Span]:
        eras = (era for _, era in self._job.eras)
        return ((state.earliest, end) for start, end in eras if start <= state.at < end)


def stop_on_client_wait(history: History, alloc: Alloc) -> Iterator[Span]:
    """Yields when the server waits out `stop_on_client_after`, after each `lost` mark."""
    if "lost" not in alloc.statuses:
        return
    for mark, _ in alloc.stretches(lambda state: state.status == "lost"):
        for group in policies_in_force(alloc, mark):
            if limit := group.disconnect.stop_on_client_after:
                # Nomad waits for the longest kill_timeout of all, a poststop task's too.
                kill_timeout = max(task.kill_timeout for task in group.tasks)
                stopping = max(stop_seconds(alloc), kill_timeout, BATCHING_SECONDS)
                dated = mark.earliest, mark.at
                yield mark.earliest, history.view(Clocks).latest(dated, mark.at + limit + stopping)
