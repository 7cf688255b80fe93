"""A full disk may delay what needs a write, and may cost an agent the records of that time.

It excuses nothing else: no stop, heartbeat or report needs a write.
"""

from simoom.history.machines import Machine


def room_from(machine: Machine, moment: float) -> float:
    """The first moment since then at which its disk surely took writes."""
    full = machine.full.around(moment)
    return full[1] if full else moment
