"""The rules of `converges`. The two that it imports are judged by their own checks too."""

from simoom.checks.built_in.rollout_policy.rules import UPDATE_REACHES_ALL as UPDATE_REACHES_ALL
from simoom.checks.built_in.true_status.rules import STATUS_FOLLOWS as STATUS_FOLLOWS
from simoom.checks.rules import obligation

NODE_IS_FOLLOWED = obligation(
    "The server's view of a node follows its heartbeats.",
    "Ready after one TTL of contact. Missed after one TTL and `heartbeat_grace` of silence, and "
    "the failover TTL if the leader is new",
    format=1,
)
OLD_NODE_IS_MISSED = obligation(
    "A node whose machine has joined as another is missed.",
    "After the same silence",
)
WORK_IS_PLACED = obligation(
    "Wanted work is placed once its policy allows and there is room for it.",
    "Also while a node is away. Due after the delay of `reschedule`, `lost_after` or "
    "`stop_on_client_after`. Not while attempts are spent, or under `replace = false`; nor for "
    "drained batch work, a group with no main task that has completed, a system alloc that has "
    "failed, or on Nomad one that `stop_alloc` has stopped and sysbatch work that has succeeded "
    "with the same tasks. While canaries await "
    "promotion or after the deployment has failed, only a service's lost and moved allocs are "
    "placed. For a job that may preempt, room includes what it may evict",
    needs_an_eval=True,
    format=1,
)
TASKS_RUN = obligation(
    "A reachable node runs the tasks of every alloc that the server wants there.",
    "Main tasks, and sidecars beside them. After the restart delay and its 25% jitter, the "
    "prestart tasks, the previous alloc or its `stop_on_client_after`, and any alloc of lower "
    "priority whose room it took. Not while its disk is full. On Nomad, an agent that loses touch "
    "while it asks the server about a previous alloc, one on another node or from before its own "
    "restart, has 60s more",
    format=1,
)
FAILED_LAUNCH_FAILS = obligation(
    "A task that cannot be launched fails its alloc.",
    "At once, or when its restart attempts are spent. Not if they can never be",
)
