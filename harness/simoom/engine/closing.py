"""What follows the last step: undo the faults, settle, and record until every grace has run out."""

import contextlib
from collections.abc import Callable, Iterator, Mapping, Sequence

from simoom.checks.findings import Judgement
from simoom.engine.context import Interrupted, RunContext
from simoom.engine.launches import PeriodicLaunches
from simoom.engine.step_runner import StepRunner, StepsEnded
from simoom.engine.watchers import record_server_holdings
from simoom.errors import HarnessError
from simoom.history.records import AnyRecord, End, Gap, Remark
from simoom.recorder.client import Refused
from simoom.scenario.steps import Settle
from simoom_faults.agent import Resume, StartAgent
from simoom_faults.disk import FreeDisk
from simoom_faults.machine import LinkFaults
from simoom_faults.network import Heal
from simoom_faults.power import PowerOn
from simoom_faults.step import Step

# What happens during one grace can open another. After so many, the rest stay undecided.
MOST_EXTENSIONS = 10
PAST_THE_GRACE_SECONDS = 0.05
# Beyond the longest `for` of a `never`. What needs more than this stays undecided.
LONGEST_EXTENSION_SECONDS = 24 * 3600.0
# Such a request hides the nearer ones, so ordinary graces get this long to run out.
LAST_EXTENSION_SECONDS = 60.0
# How long the launches of periodic jobs must have been still, and how long that is waited for.
LAUNCH_PAUSE_SECONDS = 0.4
LAUNCH_PAUSE_WITHIN_SECONDS = 10.0
# Whether these are needed shows in the machines' state, which later faults may have changed.
_BY_STATE = (Heal, FreeDisk, PowerOn, Resume, StartAgent)


# Both are given the records that would end the history.
JudgeWith = Callable[[Sequence[AnyRecord]], Judgement]
IsEnough = Callable[[Sequence[AnyRecord], Judgement], bool]


async def close_run(
    context: RunContext,
    step_runner: StepRunner,
    judge_with: JudgeWith,
    is_enough: IsEnough | None = None,
) -> Judgement | None:
    """Seals the journal and returns its judgement, unless the surroundings break first."""
    context.interrupted = False
    step_runner.closing = True
    if is_enough and (early := await _end_unsettled(context, step_runner, judge_with, is_enough)):
        return early
    await _disarm_crashes(context)
    settled = False
    with contextlib.suppress(StepsEnded):
        for step in _repairs(context, step_runner):
            await step_runner.perform(step)
        await step_runner.perform(Settle())
        settled = True
    context.interrupted = context.aborted
    claims, is_last = step_runner.claims, False
    limit = context.now() + claims.longest_hold + LONGEST_EXTENSION_SECONDS
    with contextlib.suppress(Interrupted):
        for extensions_left in range(MOST_EXTENSIONS, -1, -1):
            if context.aborted:  # Asking a broken cluster would only fail again.
                break
            await _await_pause_in_launches(context, step_runner.settler.launches)
            await _verify_record(context)
            if context.shape.servers > 1:
                await record_server_holdings(context, MOST_EXTENSIONS - extensions_left + 1)
            now = round(await context.catch_up() - context.target.clock_error, 6)
            if context.aborted:
                break
            end = End(at=now, settled=settled, at_limit=is_last or not extensions_left)
            tail: list[AnyRecord] = [*claims.conclusions(now), end]
            judgement = judge_with(tail)
            until = judgement.record_until
            if until is None or end.at_limit or (is_enough and is_enough(tail, judgement)):
                context.journal.seal(tail)
                return judgement
            if is_last := not until <= limit:  # So written, it is true of NaN too.
                until = now + LAST_EXTENSION_SECONDS
            deadline = max(now, until) + PAST_THE_GRACE_SECONDS
            await context.until(claims.ends_the_wait(now, until), deadline)
    return None


async def _end_unsettled(
    context: RunContext, step_runner: StepRunner, judge_with: JudgeWith, is_enough: IsEnough
) -> Judgement | None:
    """Skips the repairs if the record is enough as it stands, and still is once verified."""
    with contextlib.suppress(Interrupted):
        for is_verified in (False, True):
            if is_verified:
                await _verify_record(context)
            now = round(await context.catch_up() - context.target.clock_error, 6)
            tail: list[AnyRecord] = [
                *step_runner.claims.conclusions(now),
                End(at=now, settled=False),
            ]
            if context.aborted or not is_enough(tail, judgement := judge_with(tail)):
                return None
        context.journal.seal(tail)
        return judgement
    return None


def collect_logs(context: RunContext) -> Mapping[str, str]:
    async def collect() -> Mapping[str, str]:
        await context.end_background()
        return await context.target.logs()

    # Whatever broke the run is already its reason, and may keep the logs from us too.
    with contextlib.suppress(HarnessError, OSError):
        return context.target.run(collect())
    return {}


async def _await_pause_in_launches(context: RunContext, launches: PeriodicLaunches) -> None:
    """Waits for a pause between periodic launches, since each launch opens new graces."""
    if not launches.have_launched:
        return
    view, deadline = context.view, context.now() + LAUNCH_PAUSE_WITHIN_SECONDS

    def is_starting() -> bool:
        return any(allocs and launches.is_launch(job) for job, allocs in view.unstarted.items())

    while (now := await context.catch_up()) < deadline:
        if now >= launches.changed_at + LAUNCH_PAUSE_SECONDS and not is_starting():
            return
        await context.sleep_until(now + LAUNCH_PAUSE_SECONDS / 2)


async def _disarm_crashes(context: RunContext) -> None:
    for name, machine in context.target.machines.items():
        if await machine.disarm_crash():
            message = f"the crash armed on {name} never came, and was disarmed"
            context.journal.add(Remark(**context.stamp(), message=message))
    await context.target.catch_up()


def _repairs(context: RunContext, step_runner: StepRunner) -> Iterator[Step]:
    """Yields the steps that end every fault that still stands."""
    machines = context.target.machines
    links = (link for machine in machines.values() for link in machine.links)
    is_shifted = any(machine.clock_offset for machine in machines.values())
    if is_shifted or any(link.faults != LinkFaults() for link in links):
        yield Heal()
    remaining = [name for name in machines if name not in step_runner.operator.removed]
    yield from (FreeDisk(name) for name in remaining if machines[name].disk_is_full)
    for name in remaining:
        state = context.view.machines[name]
        if not state.on:
            yield PowerOn(name)
        elif state.agent == "paused":
            yield Resume(name)
        elif state.agent == "down" and (not state.crashed or state.crashed_on_full_disk):
            yield StartAgent(name)
    for undo in step_runner.undo_steps[::-1]:
        is_gone = getattr(undo, "node", None) in step_runner.operator.removed
        if not (is_gone or isinstance(undo, _BY_STATE)):
            yield undo


async def _verify_record(context: RunContext, tries: int = 3) -> None:
    """Compares the record with the leader's lists, if there is a leader."""
    view = context.view
    if len(view.servers) > 1:
        await context.await_election()
    if view.leader is None:
        return
    term = len(view.elections)
    try:
        await context.recorder.verify("the event stream left out a change")
    except (ConnectionError, Refused) as error:
        await context.target.catch_up()
        has_moved = len(view.servers) > 1 and (view.leader is None or len(view.elections) != term)
        if has_moved and tries > 1:
            await _verify_record(context, tries - 1)
            return
        context.journal.add(
            Gap(
                **context.stamp(since=0.0),
                of="server",
                reason=f"the server's lists could not be read at the end: {error}",
                jobs=tuple(context.view.jobs),
                nodes=tuple(context.view.machines),
            )
        )
