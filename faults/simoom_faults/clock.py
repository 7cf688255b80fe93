"""Faults on an agent's wall clock. Its monotonic clock, and its tasks' clocks, stay right."""

from dataclasses import dataclass
from typing import ClassVar

from simoom_faults.fault import Fault, FaultDidNotLand, machine_named, set_clock
from simoom_faults.machine import Fleet
from simoom_faults.network import Heal
from simoom_faults.step import Node, Shift

MOST_OFFSET_YEARS = 50  # No clock can be set to before 1970.


@dataclass(frozen=True)
class ShiftClock(Fault):
    """Move an agent's wall clock forward or back, until `heal`."""

    keyword: ClassVar[str] = "shift_clock"
    node: Node
    by: Shift

    async def inject(self, fleet: Fleet) -> bool:
        machine = machine_named(fleet, self.node)
        # Rounded, so that shifts that cancel out leave a clock that is right.
        offset = round(machine.clock_offset + self.by, 6)
        if abs(offset) > MOST_OFFSET_YEARS * 365 * 24 * 3600:
            raise FaultDidNotLand(
                f"the clock of {self.node} would be more than {MOST_OFFSET_YEARS} years out"
            )
        return await set_clock(machine, offset)

    def undo(self) -> Fault:
        return Heal(self.node)
