"""Running one step: resolving its labels, carrying it out, and recording how it went."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from msgspec import to_builtins

from simoom.checks.claims import rows
from simoom.checks.claims.wording import word
from simoom.engine.claims import Claims, ExpectationFailed
from simoom.engine.context import Interrupted, RunContext, describe_bug
from simoom.engine.labels import Labels
from simoom.engine.operator import Operator
from simoom.engine.settling import Settler
from simoom.engine.support import Support
from simoom.engine.watchers import RestartWatcher
from simoom.engine.writes import Writer
from simoom.errors import HarnessError, Inconclusive, SimoomError, Unsupported
from simoom.history.records import FaultLanded, StepEnded, StepOutcome, StepStarted
from simoom.scenario import steps
from simoom.scenario.model import ScenarioJob
from simoom.scenario.step_options import options_of
from simoom.scenario.steps.base import OperatorStep
from simoom.scenario.writer import step_text
from simoom_faults.agent import StopAgent
from simoom_faults.fault import Fault, FaultDidNotLand, FaultUnconfirmed
from simoom_faults.step import Step

_LEFT_OUT_IF_EMPTY = ("from", "keys", "set")


class StepsEnded(Exception):
    """A step did not succeed, which is in the history by now."""

    def __init__(self, outcome: StepOutcome, message: str) -> None:
        super().__init__(message)
        self.outcome = outcome


def outcome_of(error: Exception) -> tuple[StepOutcome, str]:
    match error:
        case StepsEnded():
            return error.outcome, str(error)
        case ExpectationFailed():
            return "failed", str(error)
        case Inconclusive() | FaultDidNotLand():
            return "inconclusive", str(error)
        case Interrupted():
            return "inconclusive", "cut short, because the steps had ended"
        case Unsupported():
            return "unsupported", str(error)
        case SimoomError():
            return "error", str(error)
    return "error", describe_bug(error)


class StepRunner:
    def __init__(
        self, context: RunContext, jobs: Mapping[str, ScenarioJob], support: Support, claims: Claims
    ) -> None:
        self._context = context
        self._support = support
        self._steps_started = 0
        self.closing = False
        self.skips_unmet = False
        self.undo_steps: list[Fault] = []  # Of the faults that have landed, and not been undone.
        self.labels = Labels(jobs, context)
        self.claims = claims
        self.settler = Settler(context, RestartWatcher(context))
        writer = Writer(context, self.settler)
        self.operator = Operator(context, writer, self.settler, self.labels, claims)

    async def perform(self, written: Step, parent: int | None = None) -> list[rows.Row]:
        """Returns what a query matched. Raises `StepsEnded`."""
        failure: Exception | None = None
        try:
            # A closing step is Simoom's own, and holds IDs where a scenario's holds labels.
            step = written if self.closing else await self.labels.resolve(written)
        except (Inconclusive, Interrupted) as error:
            step, failure = written, error
        self._steps_started += 1
        number, journal = self._steps_started, self._context.journal
        journal.add(
            StepStarted(
                **self._context.stamp(),
                step=number,
                keyword=step.keyword,
                text=step_text(written),
                options=_options(step),
                parent=parent,
                closing=self.closing,
                effects=step.effects if isinstance(step, Fault) else (),
            )
        )
        try:
            if failure is not None:
                raise failure
            if self._context.interrupted:
                raise Interrupted
            self._support.require_step(written)
            matches = await self._carry_out(step, written, number)
            await self.claims.review()
        except Exception as error:
            outcome, message = outcome_of(error)
            if self._may_skip(step, error):
                outcome = "skipped"
            journal.add(
                StepEnded(**self._context.stamp(), step=number, outcome=outcome, message=message)
            )
            if outcome == "skipped":
                if isinstance(step, steps.Wait) and step.label is not None:
                    self.labels.bound.pop(step.label, None)  # An earlier `wait` may have bound it.
                return []
            self._context.interrupt()
            raise StepsEnded(outcome, message) from error
        journal.add(StepEnded(**self._context.stamp(), step=number, outcome="done"))
        return matches

    def _may_skip(self, step: Step, error: Exception) -> bool:
        """A cluster that does not settle, or is in an unknown state, still leaves no verdict."""
        # An agent that does not stop in time is known to be still up.
        is_unknown = isinstance(error, FaultUnconfirmed) and not isinstance(step, StopAgent)
        is_unmet = isinstance(error, Inconclusive | FaultDidNotLand) and not (
            is_unknown or isinstance(step, steps.Settle)
        )
        return is_unmet and self.skips_unmet and not (self.closing or self._context.interrupted)

    async def _carry_out(self, step: Step, written: Any, number: int) -> list[rows.Row]:
        match step:
            case steps.Watch():
                return await self._watch(step, word(written.query), number)
            case steps.Never():
                await self.claims.forbid(step, number, word(written.query))
            case steps.Sleep():
                await self._context.sleep_until(self._context.now() + step.duration)
            case steps.Settle():
                await self.settler.settle(step)
            case steps.Together():
                await self._together(step, number)
            case steps.Repeat():
                for _ in range(step.times):
                    await self._in_order(step.steps, number)
            case Fault():
                await self._inject(step, number)
            case OperatorStep():
                job_label = getattr(written, "job", "")
                await step.carry_out(
                    replace(self.operator, step_number=number, job_label=job_label)
                )
            case _:
                raise TypeError(f"{step.keyword} is neither a fault nor an operator step")
        return []

    async def _in_order(self, sequence: Sequence[Step], parent: int) -> None:
        for step in sequence:
            await self.perform(step, parent)

    async def _together(self, step: steps.Together, number: int) -> None:
        """Runs the branches.

        One that fails ends the others' waits, but no fault is left half done.
        """
        branches = [self._in_order(branch, number) for branch in step.steps]
        results = await asyncio.gather(*branches, return_exceptions=True)
        failures = [result for result in results if result is not None]
        if failures:
            raise min(failures, key=lambda failure: isinstance(failure.__cause__, Interrupted))

    async def _inject(self, fault: Fault, number: int) -> None:
        context = self._context
        node = getattr(fault, "node", None)
        if node in self.operator.removed and fault.keyword not in ("heal", "power_off"):
            raise Inconclusive(f"{node} was removed for good")
        started = context.now()
        if await fault.inject(context.target):
            context.journal.add(
                FaultLanded(
                    **context.stamp(started),
                    step=number,
                    keyword=fault.keyword,
                    options=_options(fault),
                )
            )
            if (undo := fault.undo()) and undo not in self.undo_steps:
                self.undo_steps.append(undo)
        if fault in self.undo_steps:
            self.undo_steps.remove(fault)
        await context.target.catch_up()

    async def _watch(self, step: steps.Watch, wording: str, number: int) -> list[rows.Row]:
        matches = await self.claims.watch(step, number, wording)
        if step.label is not None:
            oldest = next(iter(matches), None)
            if oldest is None:
                raise Inconclusive(f"nothing matched that could be bound to {step.label!r}")
            if not isinstance(oldest, rows.Run | rows.Alloc | rows.Node):
                raise HarnessError(f"{step.query.subject} have no alloc or machine to bind")
            self.labels.bound[step.label] = oldest
        return matches


def _options(step: Step) -> dict[str, Any]:
    """Returns the step's options as plain data, as they read back from a stored history."""
    if isinstance(step, steps.Watch | steps.Never | steps.Together):
        return {}
    names = options_of(type(step))
    values = {name.removesuffix("_"): getattr(step, name) for name in names if name != "steps"}
    return {
        name: list(value) if isinstance(value, tuple) else to_builtins(value)
        for name, value in values.items()
        if value is not None and not (name in _LEFT_OUT_IF_EMPTY and not value)
    }
