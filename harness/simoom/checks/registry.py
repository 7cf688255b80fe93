"""The built-in checks, by name. The first line of each one's docstring is its summary."""

from importlib import import_module
from pkgutil import iter_modules

from simoom.checks import built_in
from simoom.checks.findings import Check
from simoom.checks.timelines import in_parts

# These are about the servers themselves, which a restored snapshot does not take back.
_JUDGED_WHOLE = ("no_crashes", "servers_agree")


def _check(name: str) -> Check:
    check: Check = getattr(import_module(f"{built_in.__name__}.{name}"), name)
    return check if name in _JUDGED_WHOLE else in_parts(check)


CHECKS: dict[str, Check] = {
    name.replace("_", "-"): _check(name)
    for name in sorted(module.name for module in iter_modules(built_in.__path__))
}
