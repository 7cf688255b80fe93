"""Faults on the scheduler's own process, on a client or a server. Tasks live through them."""

from dataclasses import dataclass, field
from signal import Signals
from typing import Annotated, ClassVar

from simoom_faults.fault import (
    CONFIRM_WITHIN_SECONDS,
    Fault,
    FaultDidNotLand,
    FaultFeature,
    confirm,
    machine_named,
    running_machine,
)
from simoom_faults.machine import AgentState, CrashPoint, Fleet, Machine
from simoom_faults.step import ClientKeys, Node, Role, Seconds

STOP_WITHIN_SECONDS = 30.0


@dataclass(frozen=True)
class KillAgent(Fault):
    """SIGKILL an agent: now, or when it next reaches the point `at`."""

    keyword: ClassVar[str] = "kill_agent"
    effects = ("kills-agent",)
    node: Node
    at: CrashPoint | None = None
    skip: int = 0

    def __post_init__(self) -> None:
        if self.skip and self.at is None:
            raise ValueError("`skip` counts crash points, so it needs `at`")

    async def inject(self, fleet: Fleet) -> bool:
        if self.at is not None:
            await self._arm(await running_machine(fleet, self.node), self.at)
            return True
        machine = machine_named(fleet, self.node)
        if await machine.agent_state() == "down":
            return False
        await machine.signal_agent(Signals.SIGKILL)
        await _confirm_down(machine, "outlived SIGKILL")
        return True

    async def _arm(self, machine: Machine, point: CrashPoint) -> None:
        if machine.is_server and point != "after-state-write":
            raise FaultDidNotLand(f"{self.node} runs no tasks, so it never reaches {point}")
        await machine.arm_crash(point, self.skip)

    def undo(self) -> Fault:
        return StartAgent(self.node)

    @property
    def needs(self) -> dict[FaultFeature, str]:
        return {} if self.at is None else {"crash points": "kill_agent with `at`"}


@dataclass(frozen=True)
class StopAgent(Fault):
    """Stop an agent gracefully."""

    keyword: ClassVar[str] = "stop_agent"
    effects = ("stops-agent",)
    node: Node
    within: Seconds = STOP_WITHIN_SECONDS

    async def inject(self, fleet: Fleet) -> bool:
        return await _stop(machine_named(fleet, self.node), self.within)

    def undo(self) -> Fault:
        return StartAgent(self.node)


@dataclass(frozen=True)
class StartAgent(Fault):
    """Start an agent over the same disk, perhaps with other `defects`, `release` or keys."""

    keyword: ClassVar[str] = "start_agent"
    node: Node
    defects: tuple[Annotated[str, Role.DEFECT], ...] | None = None
    release: Annotated[str, Role.RELEASE] | None = None
    set: ClientKeys = field(default_factory=dict, hash=False)

    def __post_init__(self) -> None:
        if self.release is not None and "release" in self.set:
            raise ValueError("`release` is given twice: beside `node`, and under `set`")

    async def inject(self, fleet: Fleet) -> bool:
        machine = await running_machine(fleet, self.node)
        if self.set and machine.is_server:
            raise FaultDidNotLand(f"{self.node} is a server, and `set` takes a client's keys")
        state = await machine.agent_state()
        if state == "down":
            # The launch is the fault. If the agent then exits, that is for a check to judge.
            release = self.set.get("release", self.release)
            await machine.start_agent(self.defects, release, self.set or None)
            return True
        if self.set:
            raise FaultDidNotLand(
                f"the agent of {self.node} is {state}; stop_agent must come before `set`"
            )
        if self.defects is not None or self.release is not None:
            raise FaultDidNotLand(
                f"the agent of {self.node} is {state}; stop_agent must come before an upgrade"
            )
        if state == "paused":
            raise FaultDidNotLand(f"the agent of {self.node} is paused; it needs resume")
        return False

    @property
    def needs(self) -> dict[FaultFeature, str]:
        needs: dict[FaultFeature, str] = {}
        if self.defects is not None:
            needs["defect switches"] = "start_agent with `defects`"
        if self.release is not None:
            needs["releases"] = "start_agent with `release`"
        if self.set.get("release"):
            needs["releases"] = "start_agent that sets `release`"
        for key in ("attributes", "drivers"):
            if self.set.get(key):
                needs["made-up attributes"] = f"start_agent that sets `{key}`"
        return needs


@dataclass(frozen=True)
class RestartAgent(Fault):
    """Stop an agent gracefully, and start it again."""

    keyword: ClassVar[str] = "restart_agent"
    effects = ("stops-agent",)
    node: Node
    within: Seconds = STOP_WITHIN_SECONDS

    async def inject(self, fleet: Fleet) -> bool:
        machine = await running_machine(fleet, self.node)
        await _stop(machine, self.within)
        await StartAgent(self.node).inject(fleet)
        return True


@dataclass(frozen=True)
class Pause(Fault):
    """Freeze an agent, while its tasks run on."""

    keyword: ClassVar[str] = "pause"
    node: Node

    async def inject(self, fleet: Fleet) -> bool:
        return await _move(await running_machine(fleet, self.node), Signals.SIGSTOP, "paused")

    def undo(self) -> Fault:
        return Resume(self.node)


@dataclass(frozen=True)
class Resume(Fault):
    """Let a paused agent go on."""

    keyword: ClassVar[str] = "resume"
    node: Node

    async def inject(self, fleet: Fleet) -> bool:
        return await _move(await running_machine(fleet, self.node), Signals.SIGCONT, "up")


async def _stop(machine: Machine, within: float) -> bool:
    state = await machine.agent_state()
    if state == "down":
        return False
    await machine.signal_agent(Signals.SIGTERM)
    if state == "paused":
        # A frozen process cannot act on SIGTERM, so wake it, as a service manager would.
        await machine.signal_agent(Signals.SIGCONT)
    late = f"did not stop within {within:g}s of SIGTERM; a slow shutdown needs a longer `within`"
    await _confirm_down(machine, late, within)
    return True


async def _move(machine: Machine, signal: Signals, wanted: AgentState) -> bool:
    before = await machine.agent_state()
    if before == wanted:
        return False
    if before == "down":
        raise FaultDidNotLand(f"the agent of {machine.name} is down; it needs start_agent")
    await machine.signal_agent(signal)

    # It may die the moment it wakes, at an armed crash point for one.
    async def has_moved() -> bool:
        return await machine.agent_state() != before

    await confirm(has_moved, f"the agent of {machine.name} is still {before} after {signal.name}")
    return True


async def _confirm_down(
    machine: Machine, otherwise: str, within: float = CONFIRM_WITHIN_SECONDS
) -> None:
    async def shows() -> bool:
        return await machine.agent_state() == "down"

    await confirm(shows, f"the agent of {machine.name} {otherwise}", within)
