"""Power faults: every process dies, and the disk stays."""

import asyncio
from dataclasses import dataclass
from typing import ClassVar

from simoom_faults.fault import Fault, confirm, machine_named
from simoom_faults.machine import Fleet
from simoom_faults.step import Node, Seconds


@dataclass(frozen=True)
class PowerOff(Fault):
    """Cut a machine's power."""

    keyword: ClassVar[str] = "power_off"
    node: Node

    async def inject(self, fleet: Fleet) -> bool:
        machine = machine_named(fleet, self.node)
        if not await machine.is_on():
            return False
        await machine.power_off()

        async def is_off() -> bool:
            return not await machine.is_on()

        await confirm(is_off, f"{self.node} is still on")
        return True

    def undo(self) -> Fault:
        return PowerOn(self.node)


@dataclass(frozen=True)
class PowerOn(Fault):
    """Boot a machine, which starts its agent."""

    keyword: ClassVar[str] = "power_on"
    node: Node

    async def inject(self, fleet: Fleet) -> bool:
        machine = machine_named(fleet, self.node)
        if await machine.is_on():
            return False
        await machine.power_on()
        await confirm(machine.is_on, f"{self.node} did not come on")
        return True


@dataclass(frozen=True)
class Reboot(Fault):
    """Cut a machine's power, and boot it again after `down_for`."""

    keyword: ClassVar[str] = "reboot"
    node: Node
    down_for: Seconds = 0.0

    async def inject(self, fleet: Fleet) -> bool:
        await PowerOff(self.node).inject(fleet)
        await asyncio.sleep(self.down_for)
        await PowerOn(self.node).inject(fleet)
        return True
