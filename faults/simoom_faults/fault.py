"""What every fault has in common."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Literal, TypeVar, cast

from simoom_faults.machine import Fleet, Machine
from simoom_faults.step import Step

T = TypeVar("T")

CONFIRM_WITHIN_SECONDS = 30.0

Effect = Literal[
    "ends-tasks",
    "ends-executors",
    "kills-agent",
    "stops-agent",
    "destroys-records",
    "removes-directories",
    "restores-old-records",
    "breaks-connections",
]

FaultFeature = Literal[
    "crash points", "defect switches", "editable state", "releases", "made-up attributes"
]


class FaultDidNotLand(Exception):
    """A precondition was unmet, or the machine does not show the fault."""


class FaultUnconfirmed(FaultDidNotLand):
    """It was applied and does not show, so the machine's state is not known."""


@dataclass(frozen=True)
class Fault(Step, ABC):
    @property
    def effects(self) -> tuple[Effect, ...]:
        """What it does that the machines' records do not tell. Checks know it by these alone."""
        return ()

    @abstractmethod
    async def inject(self, fleet: Fleet) -> bool:
        """Apply and confirm. False if the state already held, so that nothing was done."""

    def undo(self) -> "Fault | None":
        """The step that ends this one, if it stands until then."""
        return None

    @property
    def needs(self) -> dict[FaultFeature, str]:
        """What it needs that not every target has, each with the option that asks for it."""
        return {}


async def confirm(
    shows: Callable[[], Awaitable[bool]], otherwise: str, within: float = CONFIRM_WITHIN_SECONDS
) -> None:
    """Look until the machine shows the fault."""
    pause_seconds = 0.005
    deadline = asyncio.get_running_loop().time() + within
    while not await shows():
        if asyncio.get_running_loop().time() >= deadline:
            raise FaultUnconfirmed(otherwise)
        await asyncio.sleep(pause_seconds)
        pause_seconds = min(2 * pause_seconds, 0.5)


async def for_each(items: Sequence[T], act: Callable[[T], Awaitable[None]]) -> None:
    """Acts on all at once. If one fails, the others still finish, so that none is left halfway."""
    if len(items) == 1:
        await act(items[0])
        return
    for outcome in await asyncio.gather(*map(act, items), return_exceptions=True):
        if outcome is not None:
            raise outcome


def machine_named(fleet: Fleet, name: str) -> Machine:
    machine = fleet.machines.get(name)
    if machine is None:
        raise FaultDidNotLand(f"the cluster has no machine called {name}")
    return machine


def able_to(machine: Machine, ability: Callable[..., T]) -> T:
    """Returns the machine as `ability`: a `runtime_checkable` protocol of what one fault needs."""
    assert isinstance(ability, type)
    if not isinstance(machine, ability):
        kind = type(machine).__name__
        raise FaultDidNotLand(f"{machine.name} is a {kind}, which is no {ability.__name__}")
    return cast(T, machine)


async def running_machine(fleet: Fleet, name: str) -> Machine:
    machine = machine_named(fleet, name)
    if not await machine.is_on():
        raise FaultDidNotLand(f"{name} is off; power_on must come first")
    return machine


async def set_clock(machine: Machine, offset: float) -> bool:
    """Whether the clock had to be moved."""
    if machine.clock_offset == offset:
        return False
    await machine.set_clock_offset(offset)
    await confirm(
        machine.shows_clock_offset,
        f"the agent of {machine.name} does not read the time that its clock was set to",
    )
    return True
