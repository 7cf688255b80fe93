"""The rules of `converges`."""

from simoom.checks.rules.table import obligation

_CHECK = "converges"
NODE_IS_FOLLOWED = obligation(
    _CHECK,
    "The server's view of a node follows its heartbeats.",
    "Ready after one TTL of contact. Missed after one TTL and `heartbeat_grace` of silence, and "
    "the failover TTL if the leader is new",
    format=1,
)
OLD_NODE_IS_MISSED = obligation(
    _CHECK,
    "A node whose machine has joined as another is missed.",
    "After the same silence",
)
WORK_IS_PLACED = obligation(
    _CHECK,
    "Wanted work is placed once its policy allows and there is room for it.",
    "Also while a node is away. Due after the delay of `reschedule`, `lost_after` or "
    "`stop_on_client_after`. Not while attempts are spent, or under `replace = false`; nor for "
    "drained batch work, or a group with no main task that has completed. While canaries await "
    "promotion or after the deployment has failed, only a service's lost and moved allocs are "
    "owed. For a job that may preempt, room includes what it may evict",
    by_eval=True,
    format=1,
)
TASKS_RUN = obligation(
    _CHECK,
    "A reachable node runs the tasks of every alloc that the server wants there.",
    "Main tasks, and sidecars beside them. After the restart delay and its 25% jitter, the "
    "prestart tasks, the previous alloc or its `stop_on_client_after`, and any alloc of lower "
    "priority whose room it took. Not while its disk is full",
    format=1,
)
UPDATE_REACHES_ALL = obligation(
    "converges rollout-policy",
    "An update replaces every alloc that it changes.",
    "Not while the rollout waits for health, room or promotion, or has failed",
    by_eval=True,
    format=1,
)
STATUS_FOLLOWS = obligation(
    "converges true-status",
    "Once the cluster has settled, the server's view matches what runs.",
    "`running`, `pending` and `unknown`, after one TTL; judged at each `settle` and at the end",
    format=1,
)
FAILED_LAUNCH_FAILS = obligation(
    _CHECK,
    "A task that cannot be launched fails its alloc.",
    "At once, or when its restart attempts are spent. Not if they can never be",
)
