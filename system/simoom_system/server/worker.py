"""Running evals: schedule, apply, and record the outcome.

Nothing awaits between reading the state and applying the plan, and a plan is stored in one write
with its follow-ups and the eval's outcome. After a crash an eval has thus either run or not.
"""

import asyncio
from collections.abc import Collection

from msgspec.structs import replace

from simoom_system.defects import Defect
from simoom_system.model.evaluation import Evaluation, Trigger
from simoom_system.scheduler.plan import Plan, Snapshot
from simoom_system.scheduler.schedule import schedule
from simoom_system.server.applier import apply_plan
from simoom_system.server.broker import Broker
from simoom_system.server.store import Store
from simoom_system.server.write import Write

# An eval costs time in proportion to its job's allocs. A large job therefore rests after each, so
# that a burst of changes is met by a few evals and not by one apiece.
_LARGE_JOB_ALLOCS = 100
_REST_SECONDS_PER_ALLOC = 0.0001


class Worker:
    def __init__(
        self,
        store: Store,
        defects: frozenset[Defect],
        preempting: Collection[str] = ("system",),
    ) -> None:
        self._preempting = preempting
        self._store = store
        self._defects = defects
        self._broker = Broker(store)

    async def run(self) -> None:
        while True:
            evaluation = await self._broker.take()
            self.evaluate(evaluation)
            allocs = self._store.state.live_allocs[evaluation.job_id]
            if allocs >= _LARGE_JOB_ALLOCS:
                asyncio.get_running_loop().call_later(
                    allocs * _REST_SECONDS_PER_ALLOC, self._broker.done, evaluation.job_id
                )
            else:
                self._broker.done(evaluation.job_id)
            await asyncio.sleep(0)  # Heartbeats must not wait for a long queue.

    def evaluate(self, evaluation: Evaluation) -> None:
        tries_left = allowed = 2 if evaluation.type == "batch" else 5
        while tries_left:
            plan = schedule(self._snapshot(evaluation))
            with self._store.write("PlanResult") as write:
                refused = apply_plan(write, plan)
                tries_left = allowed if write.allocs else tries_left - 1
                if not refused:
                    tries_left = 0
                    _complete(write, evaluation, plan)
                elif not tries_left:
                    _fail(write, evaluation)

    def _snapshot(self, evaluation: Evaluation) -> Snapshot:
        state = self._store.state
        return Snapshot(
            evaluation=evaluation,
            job=state.jobs.get(evaluation.job_id),
            allocs=state.allocs_by_job.of(evaluation.job_id),
            deployments=state.deployments_by_job.of(evaluation.job_id),
            fleet=state.fleet,
            now=self._store.now(),
            new_id=self._store.new_id,
            defects=self._defects,
            preempts=evaluation.type in self._preempting,
            allocs_on=state.allocs_by_node.of,
        )


def _complete(write: Write, evaluation: Evaluation, plan: Plan) -> None:
    deployment_id = next(
        (each.id for each in plan.deployments if each.active), evaluation.deployment_id
    )
    outcome = replace(evaluation, failed_tg_allocs=plan.unplaced, deployment_id=deployment_id)
    if plan.unplaced and evaluation.triggered_by == "queued-allocs":
        if plan.unplaced.keys() != evaluation.failed_tg_allocs.keys():
            write.put_eval(outcome)
        return
    blocked = write.state.blocked_evals.get(evaluation.job_id)
    # A delayed eval may have passed over the very change that the applier refused.
    retry_due = evaluation.delayed and blocked and blocked.triggered_by == "max-plan-attempts"
    if plan.unplaced or not retry_due:
        _cancel_blocked(write, evaluation)
    if plan.unplaced:
        outcome = replace(outcome, blocked_eval=_block(write, outcome, "queued-allocs"))
    write.put_eval(replace(outcome, status="complete"))


def _fail(write: Write, evaluation: Evaluation) -> None:
    _cancel_blocked(write, evaluation)
    write.put_eval(
        replace(
            evaluation,
            status="failed",
            status_description="maximum attempts reached",
            blocked_eval=_block(write, evaluation, "max-plan-attempts"),
        )
    )


def _cancel_blocked(write: Write, evaluation: Evaluation) -> None:
    blocked = write.state.blocked_evals.get(evaluation.job_id)
    if blocked and blocked.id != evaluation.id:
        reason = f"superseded by eval {evaluation.id}"
        write.put_eval(replace(blocked, status="canceled", status_description=reason))


def _block(write: Write, parent: Evaluation, trigger: Trigger) -> str:
    blocked = Evaluation(
        id=write.new_id(),
        job_id=parent.job_id,
        type=parent.type,
        priority=parent.priority,
        triggered_by=trigger,
        status="blocked",
        previous_eval=parent.id,
        failed_tg_allocs=parent.failed_tg_allocs,
    )
    write.put_eval(blocked)
    return blocked.id
