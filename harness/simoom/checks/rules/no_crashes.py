"""The rules of `no-crashes`."""

from simoom.checks.rules.table import permit

_CHECK = "no-crashes"
NO_EXIT_UNASKED = permit(
    _CHECK,
    "An agent or server runs until it is told to stop, whatever it finds on disk.",
    "A server may refuse to start on a log that was damaged. On a full disk a client may refuse "
    "to start, and a server may exit. A cluster that never came up for its "
    "first step is an `error` instead",
)
