"""The rules of `task-lifecycle`."""

from simoom.checks.rules import obligation, permit

STARTS_IN_ORDER = permit(
    "Tasks start in order: prestart, main, poststart, and poststop once the others have ended.",
    "A prestart task must have succeeded, and a sidecar or main task have been launched",
)
STOPS_IN_ORDER = permit("Tasks stop in order: the leader, the others, the sidecars.")
SHUTDOWN_DELAY_IS_KEPT = permit(
    "A task is signalled only after its group's shutdown_delay and its own.",
    "Not after a purge, a fault or `stop_on_client_after`",
)
KILL_TIMEOUT_IS_KEPT = permit(
    "A task is killed only after a signal, and then its kill_timeout.",
    "Up to the agent's `max_kill_timeout`, and less 1s",
)
RESTART_IS_ALLOWED = permit(
    "A task restarts no sooner and no more often than its restart block allows.",
    "The count may start again with the agent, and Nomad's may forget the delay",
)
RESTARTS_ARE_USED = permit(
    "A task fails only when its restart attempts are spent.",
    "Or after damage to its node's records, or the loss of its executor or of a host volume. "
    "Or if Nomad could not set it up on a full disk",
)
RESTART_NEEDS_NO_SERVER = obligation(
    "An agent that is cut off still restarts a task that exits.",
    "In a group of one task, with no `stop_on_client_after`. Not while its disk is full",
)
HOOKS_RUN = obligation(
    "Poststart tasks run once the main tasks do, and poststop tasks once the others have ended.",
    "No poststop task need run if no main task ran, or after a purge, collection, a power cut, "
    "damage or `stop_on_client_after`. Not while its disk is full, nor if Nomad reported it "
    "failed then",
)
TASKS_END = obligation(
    "A task ends at its kill_timeout, and with its leader or the last task that is no sidecar.",
)
