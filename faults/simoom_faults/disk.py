"""Faults on what an agent has stored, and on its room for more."""

from dataclasses import dataclass
from typing import ClassVar, Literal, Protocol, runtime_checkable

from simoom_faults import damage
from simoom_faults.fault import (
    Effect,
    Fault,
    FaultDidNotLand,
    FaultFeature,
    able_to,
    confirm,
    machine_named,
)
from simoom_faults.machine import Fleet, Machine
from simoom_faults.step import Node

Corruption = Literal[
    "truncate", "zero-page", "flip-bit", "garbage", "delete", "rollback", "drop-task-state"
]


@dataclass(frozen=True)
class SaveState(Fault):
    """Copy an agent's state DB, for a later rollback."""

    keyword: ClassVar[str] = "save_state"
    node: Node

    async def inject(self, fleet: Fleet) -> bool:
        content = await _stateful(fleet, self.node).read_state()
        if content is None:
            raise FaultDidNotLand(f"{self.node} has no state DB to save")
        fleet.saved_states[self.node] = content
        return True


@dataclass(frozen=True)
class CorruptState(Fault):
    """Damage, delete or roll back the state DB of an agent that is down."""

    keyword: ClassVar[str] = "corrupt_state"
    node: Node
    how: Corruption

    @property
    def effects(self) -> tuple[Effect, ...]:
        rolls_back = self.how == "rollback"
        return ("destroys-records", "restores-old-records") if rolls_back else ("destroys-records",)

    async def inject(self, fleet: Fleet) -> bool:
        machine = await _at_rest(fleet, self.node)
        if self.how == "drop-task-state" and machine.is_server:
            raise FaultDidNotLand(f"{self.node} runs no tasks, so it has no task state to drop")
        before = await machine.read_state()
        after = self._corrupted(before, machine, fleet)
        if after == before:
            return False
        await machine.write_state(after)

        async def shows() -> bool:
            return await machine.read_state() == after

        await confirm(shows, f"the state DB of {self.node} does not hold what was written to it")
        return True

    def _corrupted(self, content: bytes | None, machine: Machine, fleet: Fleet) -> bytes | None:
        if self.how == "delete":
            return None
        if self.how == "rollback":
            if self.node not in fleet.saved_states:
                raise FaultDidNotLand(f"a rollback needs an earlier save_state of {self.node}")
            return fleet.saved_states[self.node]
        if content is None:
            raise FaultDidNotLand(f"{self.node} has no state DB to damage")
        try:
            if self.how == "drop-task-state":
                return damage.drop_task_state(content)
            random = fleet.random(f"damage/{self.node}")
            return damage.BYTE_DAMAGE[self.how](content, machine.state_format, random)
        except damage.NothingToDamage as cause:
            raise FaultDidNotLand(f"the state DB of {self.node} {cause}") from cause

    @property
    def needs(self) -> dict[FaultFeature, str]:
        edits = self.how == "drop-task-state"
        return {"editable state": "corrupt_state with `drop-task-state`"} if edits else {}


@dataclass(frozen=True)
class Wipe(Fault):
    """Delete the alloc directories or the whole data directory of an agent that is down."""

    keyword: ClassVar[str] = "wipe"
    effects = ("destroys-records", "removes-directories")
    node: Node
    what: Literal["alloc-dirs", "data-dir"]

    async def inject(self, fleet: Fleet) -> bool:
        machine = await _at_rest(fleet, self.node)
        if self.what == "alloc-dirs" and machine.is_server:
            raise FaultDidNotLand(f"{self.node} runs no tasks, so it has no alloc directories")
        if self.what == "alloc-dirs" and not await machine.alloc_directories():
            return False
        await machine.wipe(self.what)

        async def is_wiped() -> bool:
            if await machine.alloc_directories():
                return False
            return self.what == "alloc-dirs" or await machine.read_state() is None

        await confirm(is_wiped, f"files remain on {self.node} after wiping its {self.what}")
        return True


@runtime_checkable
class FillableDisk(Protocol):
    async def set_disk_full(self, full: bool) -> None: ...

    async def shows_disk(self) -> bool:
        """Whether a write by the agent, if there is one, really fails or works as was set."""


@dataclass(frozen=True)
class FillDisk(Fault):
    """Make an agent's writes to its data directory fail."""

    keyword: ClassVar[str] = "fill_disk"
    node: Node

    async def inject(self, fleet: Fleet) -> bool:
        return await _set_full(machine_named(fleet, self.node), True)

    def undo(self) -> Fault:
        return FreeDisk(self.node)


@dataclass(frozen=True)
class FreeDisk(Fault):
    """Let an agent's writes work again."""

    keyword: ClassVar[str] = "free_disk"
    node: Node

    async def inject(self, fleet: Fleet) -> bool:
        return await _set_full(machine_named(fleet, self.node), False)


# These would cost a lone server the only copy of the cluster's state.
NOT_FOR_A_LONE_SERVER = (SaveState, CorruptState, Wipe)


async def _set_full(machine: Machine, full: bool) -> bool:
    if machine.disk_is_full == full:
        return False
    disk = able_to(machine, FillableDisk)
    await disk.set_disk_full(full)
    still = "work" if full else "fail"
    await confirm(disk.shows_disk, f"the writes of the agent of {machine.name} still {still}")
    return True


def _stateful(fleet: Fleet, name: str) -> Machine:
    machine = machine_named(fleet, name)
    if machine.is_server and sum(each.is_server for each in fleet.machines.values()) == 1:
        raise FaultDidNotLand(
            f"{name} is the only server, and this fault is for a client's disk "
            "or for one of several servers"
        )
    return machine


async def _at_rest(fleet: Fleet, name: str) -> Machine:
    machine = _stateful(fleet, name)
    if (state := await machine.agent_state()) != "down":
        raise FaultDidNotLand(
            f"the agent of {name} is {state}, and has its files open; "
            "stop_agent, kill_agent or power_off must come first"
        )
    return machine
