"""Random moves against a machine's clock and disk."""

from simoom.explore import pauses
from simoom.explore.server_faults import some_server
from simoom.explore.situation import Move, Situation, Steps
from simoom_faults.agent import RestartAgent
from simoom_faults.clock import ShiftClock
from simoom_faults.disk import FillDisk, FreeDisk

_SHIFTS_SECONDS = (2.0, 45.0, 600.0, 3600.0, 48 * 3600.0)


def _any_machine(now: Situation) -> str | None:
    if now.chance(0.3):
        return some_server(now)
    return now.pick_node(nodes) if (nodes := now.running_clients()) else None


def shift_clock(now: Situation) -> Steps:
    if node := _any_machine(now):
        reference = yield from now.refer_to(node)
        yield ShiftClock(reference, now.random.choice(_SHIFTS_SECONDS) * now.random.choice((1, -1)))
        if now.chance(0.3):  # What it has stored was stamped by the other clock.
            yield RestartAgent(reference)


def fill_disk(now: Situation) -> Steps:
    """Something has to happen meanwhile, or there is nothing to write."""
    if (node := _any_machine(now)) and not now.view.machines[node].disk_is_full:
        reference = yield from now.refer_to(node)
        yield FillDisk(reference)
        yield from now.meanwhile()
        yield from pauses.a_while(now)
        if now.is_running(node) and now.chance(0.4):
            yield RestartAgent(reference)
            yield from pauses.a_while(now)
        if now.chance(0.8) and node in (*now.servers, *now.clients):  # It may have been removed.
            yield FreeDisk(reference)


HARDWARE_FAULTS: dict[Move, int] = {shift_clock: 2, fill_disk: 2}
