"""The rules of `lean-restart`."""

from simoom.checks.rules.table import permit

_CHECK = "lean-restart"
COLLECTED_STAYS_GONE = permit(
    _CHECK,
    "An agent does not take up finished allocs that it has already collected.",
    "Unless their directories were wiped, or its records rolled back",
)
