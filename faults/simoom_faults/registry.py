"""Every fault that a scenario can name."""

from simoom_faults import agent, clock, disk, network, power, tasks
from simoom_faults.fault import Fault

FAULTS: tuple[type[Fault], ...] = tuple(
    value
    for module in (network, agent, tasks, power, disk, clock)
    for value in vars(module).values()
    if isinstance(value, type) and issubclass(value, Fault) and value.__module__ == module.__name__
)
