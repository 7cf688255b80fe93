"""Every fault that a scenario can name, found by looking through this package."""

from collections.abc import Iterator
from importlib import import_module
from pkgutil import iter_modules
from types import ModuleType

import simoom_faults
from simoom_faults.fault import Fault
from simoom_faults.step import Step


def steps_in(package: ModuleType) -> Iterator[type[Step]]:
    """Yields the steps that the package's modules define: those with a `keyword` of their own."""
    for name in sorted(module.name for module in iter_modules(package.__path__)):
        module = import_module(f"{package.__name__}.{name}")
        for value in list(vars(module).values()):
            is_own = isinstance(value, type) and value.__module__ == module.__name__
            if is_own and issubclass(value, Step) and "keyword" in vars(value):
                yield value


FAULTS = tuple(step for step in steps_in(simoom_faults) if issubclass(step, Fault))
