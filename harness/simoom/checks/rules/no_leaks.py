"""The rules of `no-leaks`."""

from simoom.checks.rules.table import obligation

_CHECK = "no-leaks"
UNWANTED_IS_ENDED = obligation(
    _CHECK,
    "A reachable node ends every process that the server does not want.",
    "Its alloc is stopped, terminal, purged or was never known. After the time of an orderly "
    "stop. Not poststop tasks",
    format=1,
)
FENCED_IS_ENDED = obligation(
    _CHECK,
    "A running agent stops a task once stop_on_client_after has passed without contact.",
    "Counted afresh from each start of the agent",
    format=1,
)
