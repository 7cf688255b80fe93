"""What follows the last step: undo the faults, settle, and record until every grace has run out."""

import contextlib
from collections.abc import Callable, Iterator, Mapping, Sequence

from simoom.checks.findings import Judgement
from simoom.engine.performer import Performer, StepsEnded
from simoom.engine.schedules import Schedules
from simoom.engine.stage import Interrupted, Stage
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
# Such a wish hides the nearer ones, so ordinary graces get this long to run out.
LAST_EXTENSION_SECONDS = 60.0
# How long the launches of periodic jobs must have been still, and how long that is waited for.
LULL_SECONDS = 0.4
LULL_WITHIN_SECONDS = 10.0


async def close_run(
    stage: Stage, performer: Performer, judge_with: Callable[[Sequence[AnyRecord]], Judgement]
) -> Judgement | None:
    """Seals the journal and returns its judgement, unless the surroundings break first."""
    stage.interrupted = False
    performer.closing = True
    await _disarm_crashes(stage)
    settled = False
    with contextlib.suppress(StepsEnded):
        for step in _repairs(stage, performer):
            await performer.perform(step)
        await performer.perform(Settle())
        settled = True
    stage.interrupted = stage.aborted
    claims, is_last = performer.claims, False
    limit = stage.now() + claims.longest_hold + LONGEST_EXTENSION_SECONDS
    with contextlib.suppress(Interrupted):
        for extensions_left in range(MOST_EXTENSIONS, -1, -1):
            if stage.aborted:  # Asking a broken cluster would only fail again.
                break
            await _await_lull(stage, performer.settler.schedules)
            await _verify_record(stage)
            if stage.shape.servers > 1:
                await record_server_holdings(stage, MOST_EXTENSIONS - extensions_left + 1)
            now = round(await stage.catch_up() - stage.target.clock_error, 6)
            if stage.aborted:
                break
            end = End(at=now, settled=settled, at_limit=is_last or not extensions_left)
            tail: list[AnyRecord] = [*claims.conclusions(now), end]
            judgement = judge_with(tail)
            until = judgement.record_until
            if until is None or end.at_limit:
                stage.journal.seal(tail)
                return judgement
            if is_last := not until <= limit:  # So written, it is true of NaN too.
                until = now + LAST_EXTENSION_SECONDS
            deadline = max(now, until) + PAST_THE_GRACE_SECONDS
            await stage.until(claims.ends_the_wait(now, until), deadline)
    return None


def collect_logs(stage: Stage) -> Mapping[str, str]:
    async def collect() -> Mapping[str, str]:
        await stage.end_background()
        return await stage.target.logs()

    # Whatever broke the run is already its reason, and may keep the logs from us too.
    with contextlib.suppress(HarnessError, OSError):
        return stage.target.run(collect())
    return {}


async def _await_lull(stage: Stage, schedules: Schedules) -> None:
    """A record that ends amid a launch leaves graces open, and so would each extension of it."""
    if not schedules.have_launched:
        return
    view, deadline = stage.view, stage.now() + LULL_WITHIN_SECONDS

    def is_starting() -> bool:
        return any(allocs and schedules.is_launch(job) for job, allocs in view.unstarted.items())

    while (now := await stage.catch_up()) < deadline:
        if now >= schedules.stirred_at + LULL_SECONDS and not is_starting():
            return
        await stage.sleep_until(now + LULL_SECONDS / 2)


async def _disarm_crashes(stage: Stage) -> None:
    for name, machine in stage.target.machines.items():
        if await machine.disarm_crash():
            message = f"the crash armed on {name} never came, and was disarmed"
            stage.journal.add(Remark(**stage.stamp(), message=message))
    await stage.target.catch_up()


def _repairs(stage: Stage, performer: Performer) -> Iterator[Step]:
    machines = stage.target.machines
    links = (link for machine in machines.values() for link in machine.links)
    is_shifted = any(machine.clock_offset for machine in machines.values())
    if is_shifted or any(link.faults != LinkFaults() for link in links):
        yield Heal()
    yield from (FreeDisk(name) for name, machine in machines.items() if machine.disk_is_full)
    for name in machines:
        state = stage.view.machines[name]
        if name in performer.operator.removed:
            continue
        if not state.on:
            yield PowerOn(name)
        elif state.agent == "paused":
            yield Resume(name)
        elif state.agent == "down" and (not state.crashed or state.crashed_on_full_disk):
            yield StartAgent(name)


async def _verify_record(stage: Stage, tries: int = 3) -> None:
    """Servers without a leader have nothing to add; a leader must agree with the record."""
    view = stage.view
    if len(view.servers) > 1:
        await stage.await_election()
    if view.leader is None:
        return
    term = len(view.elections)
    try:
        await stage.recorder.verify("the event stream left out a change")
    except (ConnectionError, Refused) as error:
        await stage.target.catch_up()
        has_moved = len(view.servers) > 1 and (view.leader is None or len(view.elections) != term)
        if has_moved and tries > 1:
            await _verify_record(stage, tries - 1)
            return
        stage.journal.add(
            Gap(
                **stage.stamp(since=0.0),
                of="server",
                reason=f"the server's lists could not be read at the end: {error}",
                jobs=tuple(stage.view.jobs),
                nodes=tuple(stage.view.machines),
            )
        )
