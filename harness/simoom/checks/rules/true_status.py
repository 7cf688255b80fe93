"""The rules of `true-status`."""

from simoom.checks.rules.table import obligation, permit

_CHECK = "true-status"
FAILED_IS_TRUE = permit(
    _CHECK,
    "A task or alloc is called failed only if it has failed.",
    "Never while its process lives",
)
COMPLETE_IS_TRUE = permit(
    _CHECK,
    "An alloc is called complete only if its work succeeded or was stopped, and nothing runs.",
)
TASK_STATE_FOLLOWS = obligation(
    _CHECK, "The server's view of each task matches its process.", "After one TTL"
)
JOB_STATUS_FOLLOWS = obligation(
    _CHECK,
    "A job is running while it has a wanted alloc, and dead once it has nothing left to do.",
    "Nothing left: every alloc has ended, and no eval or deployment of its own is open. A system "
    "job runs until it is stopped",
)
