"""Each seed leans on one part of the scheduler.

Drawn apart, a policy and the faults that call on it seldom meet: a disconnect policy does nothing
unless a node stays away, nor a reschedule policy unless tasks fail. A focus draws them together.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

from simoom.explore import faults, operations, pauses
from simoom.explore.server_faults import hit_server
from simoom.explore.situation import Move


@dataclass(frozen=True, kw_only=True)
class Focus:
    # The seed leans on one move from each of these, besides those that it draws from all.
    moves: tuple[tuple[Move, ...], ...] = ()
    meanwhile: tuple[Move, ...] = ()  # Those that mostly fall in the middle of an outage.
    pauses: tuple[Move, ...] = ()
    policies: tuple[str, ...] = ()  # Every group that can have these does.
    type_weights: Mapping[str, int] = field(
        default_factory=lambda: {"service": 6, "batch": 3, "system": 1, "sysbatch": 1}
    )
    wants_several_clients: bool = False  # A cluster of one client is drawn less often.
    # Shares of the jobs:
    failing: float = 0.15
    slow_to_stop: float = 0.12
    with_two_groups: float = 0.2
    with_two_releases: float = 0.15
    fenced: float = 0.35  # Of the disconnect policies, those with `stop_on_client_after`.


ANYTHING = Focus(failing=0.3)
RECONNECTS = Focus(
    moves=((faults.outage,), (faults.outage, faults.outage, faults.outage, faults.flap)),
    meanwhile=(
        *(faults.kill_task, faults.kill_task, faults.restart_agent, faults.outage),
        *(hit_server, operations.update, operations.scale, operations.drain),
    ),
    policies=("Disconnect", "ReschedulePolicy"),
    type_weights={"service": 12, "batch": 3, "system": 1},
    wants_several_clients=True,
    failing=0.1,
    with_two_groups=0.6,  # Then one outage tries two policies.
    fenced=0.03,
)
FENCING = Focus(
    moves=(
        (faults.cut_off,),
        (faults.restart_agent, faults.restart_agent, faults.outage, faults.slow_down),
    ),
    meanwhile=(
        *(faults.restart_agent, faults.damage_state) * 2,
        *(hit_server, operations.update),
    ),
    policies=("Disconnect",),
    type_weights={"service": 4, "batch": 1},
    wants_several_clients=True,
    failing=0.05,
    slow_to_stop=0.5,
    fenced=0.97,
)
RESTORING = Focus(
    moves=(
        (*[faults.damage_state] * 3, faults.restart_agent, faults.reboot, faults.agent_outage),
        (*[faults.collect_on_client] * 3, faults.damage_state, faults.arm_crash, faults.wipe),
    ),
    meanwhile=(faults.kill_task, operations.stop_job, operations.update),
    pauses=(pauses.long_while,),  # Agents save and collect by the minute.
    type_weights={"service": 4, "batch": 6, "system": 1, "sysbatch": 2},
    failing=0.25,
)
COLLECTING = Focus(
    moves=(
        (operations.collect_on_server,),
        (faults.forgotten_outage,),
        (operations.stop_job, operations.resubmit, faults.kill_task),
    ),
    meanwhile=(operations.stop_job, operations.update, faults.kill_task),
    type_weights={"service": 3, "batch": 4, "system": 1, "sysbatch": 1},
    failing=0.3,
    with_two_groups=0.6,  # So that a job is often finished in part.
)
RESCHEDULING = Focus(
    moves=(
        (operations.no_room,),
        (faults.kill_task, faults.kill_task, hit_server, operations.drain),
    ),
    meanwhile=(hit_server, operations.collect_on_server, operations.evaluate),
    policies=("RestartPolicy", "ReschedulePolicy"),
    type_weights={"service": 2, "batch": 1},
    failing=0.5,
)
ROLLOUTS = Focus(
    moves=(
        (operations.update, operations.update, operations.resubmit),
        (operations.scale, operations.scale, operations.drain, operations.add_client),
        (operations.drain, faults.outage, hit_server, faults.kill_task),
    ),
    meanwhile=(operations.update, operations.scale),
    policies=("Update", "Migrate"),
    type_weights={"service": 5, "system": 2},
    with_two_releases=0.6,
)

FOCUSES = (
    *[ANYTHING, FENCING, COLLECTING, ROLLOUTS] * 2,
    *[RESCHEDULING] * 4,
    *[RESTORING] * 5,
    *[RECONNECTS] * 6,
)
