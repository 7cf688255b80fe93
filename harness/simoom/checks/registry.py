"""The built-in checks, by name. The first line of each one's docstring is its summary."""

from importlib import import_module
from pkgutil import iter_modules

from simoom.checks import built_in
from simoom.checks.findings import Check

CHECKS: dict[str, Check] = {
    name.replace("_", "-"): getattr(import_module(f"{built_in.__name__}.{name}"), name)
    for name in sorted(module.name for module in iter_modules(built_in.__path__))
}
