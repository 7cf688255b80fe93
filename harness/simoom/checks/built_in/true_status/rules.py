"""The rules of `true-status`."""

from simoom.checks.rules import obligation, permit

STATUS_FOLLOWS = obligation(
    "Once the cluster has settled, the server's view matches what runs.",
    "`running`, `pending` and `unknown`, after one TTL; judged at each `settle` and at the end",
    format=1,
)
FAILED_IS_TRUE = permit(
    "A task or alloc is called failed only if it has failed.",
    "Never while its process lives",
)
COMPLETE_IS_TRUE = permit(
    "An alloc is called complete only if its work succeeded or was stopped, and nothing runs.",
)
TASK_STATE_FOLLOWS = obligation(
    "The server's view of each task matches its process.", "After one TTL"
)
JOB_STATUS_FOLLOWS = obligation(
    "A job is running while it has a wanted alloc, and dead once it has nothing left to do.",
    "Nothing left: every alloc has ended, and no eval or deployment of its own is open. A system "
    "job runs until it is stopped",
)
EXIT_CODE_IS_TRUE = permit(
    "A task is reported with exit code 0 only if its process gave that.",
    "Or had been asked to stop. So not one whose executor was killed",
)
SERVICES_ARE_REGISTERED = obligation(
    "The services of an alloc that runs are registered.",
    "Those of Nomad's own provider, after one TTL. A task's while it runs, a group's while all "
    "its main tasks do",
)
SERVICES_ARE_REMOVED = obligation(
    "The services of an alloc that has ended are removed.", "Once its node is in touch"
)
