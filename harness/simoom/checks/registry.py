"""The built-in checks, by name. The first line of each one's docstring is its summary."""

from simoom.checks.findings import Check
from simoom.checks.no_crashes import no_crashes

CHECKS: dict[str, Check] = {
    "no-crashes": no_crashes,
}
