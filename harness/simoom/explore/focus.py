"""Each seed leans on one part of the scheduler.

Drawn apart, a policy and the faults that call on it seldom meet: a disconnect policy does nothing
unless a node stays away, nor a reschedule policy unless tasks fail. A focus draws them together.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

from simoom.explore import faults, moments, operations
from simoom.explore.situation import Move


@dataclass(frozen=True, kw_only=True)
class Focus:
    # The seed leans on one move from each of these, besides those that it draws from all.
    moves: tuple[tuple[Move, ...], ...] = ()
    pauses: tuple[Move, ...] = ()
    policies: tuple[str, ...] = ()  # Every group that can have these does.
    type_weights: Mapping[str, int] = field(
        default_factory=lambda: {"service": 6, "batch": 3, "system": 1, "sysbatch": 1}
    )
    failing_share: float = 0.15
    wants_company: bool = False  # A cluster of one client is drawn less often.


ANYTHING = Focus(failing_share=0.3)
DISCONNECTS = Focus(
    moves=(
        (faults.outage,),
        (faults.outage, faults.outage, faults.flap, faults.reboot),
        (operations.update, operations.update, operations.scale, faults.restart_agent),
    ),
    policies=("Disconnect", "ReschedulePolicy"),
    type_weights={"service": 10, "batch": 2, "system": 1, "sysbatch": 1},
    failing_share=0.1,
    wants_company=True,
)
RESTORING = Focus(
    moves=(
        (faults.restart_agent, faults.restart_agent, faults.reboot, faults.damage_state),
        (faults.collect_on_client, faults.collect_on_client, faults.damage_state, faults.arm_crash),
    ),
    pauses=(moments.long_while,),  # Agents save and collect by the minute.
    type_weights={"service": 4, "batch": 6, "system": 1, "sysbatch": 2},
)
RESCHEDULING = Focus(
    moves=((faults.kill_task,), (operations.no_room, operations.no_room, operations.drain)),
    policies=("RestartPolicy", "ReschedulePolicy"),
    type_weights={"service": 2, "batch": 1},
    failing_share=0.6,
)
ROLLOUTS = Focus(
    moves=((operations.update,), (operations.scale, operations.drain, faults.outage)),
    policies=("Update", "Migrate"),
    type_weights={"service": 5, "system": 1},
)

FOCUSES = (*[ANYTHING] * 2, *[DISCONNECTS] * 3, *[RESTORING] * 3, *[RESCHEDULING] * 2, ROLLOUTS)
