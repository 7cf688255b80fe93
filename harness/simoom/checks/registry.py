"""The built-in checks and their rules, found by looking through `built_in`.

A check is a module or a package there with a function of the same name, whose docstring begins
with its summary. Its rules are the `Rule` values in that module, or in the package's `rules.py`.
"""

from importlib import import_module
from pkgutil import iter_modules
from types import ModuleType

from simoom.checks import built_in
from simoom.checks.findings import Check
from simoom.checks.restores import in_parts
from simoom.checks.rules import Rule

# These are about the servers themselves, which a restored snapshot does not take back.
_JUDGED_WHOLE = ("no-crashes", "servers-agree")

_MODULES = {
    name.replace("_", "-"): import_module(f"{built_in.__name__}.{name}")
    for name in sorted(module.name for module in iter_modules(built_in.__path__))
}


def _rules_in(module: ModuleType) -> dict[str, Rule]:
    home = import_module(f"{module.__name__}.rules") if hasattr(module, "__path__") else module
    return {name: value for name, value in vars(home).items() if isinstance(value, Rule)}


def _check(name: str) -> Check:
    check: Check = getattr(_MODULES[name], name.replace("-", "_"))
    return check if name in _JUDGED_WHOLE else in_parts(check, RULES[name].values())


# For each check, its rules by the names of their constants.
RULES: dict[str, dict[str, Rule]] = {name: _rules_in(module) for name, module in _MODULES.items()}
CHECKS: dict[str, Check] = {name: _check(name) for name in _MODULES}
