"""Every rule of the built-in checks, one row each. docs/checks.md shows this table.

A *permit* rule says what may happen: an event that nothing permits is a violation at once. An
*obligation* says what must happen, within a grace.
"""

from typing import Literal, NamedTuple


class Rule(NamedTuple):
    kind: Literal["permit", "obligation"]
    promise: str  # Ends a violation's story, and tells one kind of failure from another.
    limits: str = ""
    needs_an_eval: bool = False  # Then a server that is set to take none is not held to it.
    format: int = 2  # The first format of the history that was recorded on until it was decided.


TABLE: dict[str, list[Rule]] = {}


def _permit(check: str, promise: str, limits: str = "") -> Rule:
    TABLE.setdefault(check, []).append(rule := Rule("permit", promise, limits))
    return rule


def _obligation(
    checks: str, promise: str, limits: str = "", *, by_eval: bool = False, format: int = 2
) -> Rule:
    rule = Rule("obligation", promise, limits, by_eval, format)
    for check in checks.split():
        TABLE.setdefault(check, []).append(rule)
    return rule


_CHECK = "acknowledged-writes"
JOB_CHANGE_IS_ASKED = _permit(
    _CHECK,
    "A job changes only by a submission, a stop, or the revert of a failed deployment.",
    "Each write permits one version, and a submission that changes nothing none",
)
REMOVAL_IS_ASKED = _permit(
    _CHECK,
    "A job, alloc, deployment or node goes only by a purge, or by collection once it has ended.",
    "Collection takes `gc`, or the age that the server's settings give",
)
NODE_CHANGE_IS_ASKED = _permit(
    _CHECK,
    "A node's eligibility changes, and its drain begins, only when asked.",
    "`drain_on_shutdown` and the plan rejection tracker ask too. A node that was collected comes "
    "back eligible",
)
NOTHING_IS_FORGOTTEN = _permit(
    _CHECK,
    "A server never goes back on a write that it has shown.",
    "Nor on a stop of an alloc, a promotion, or the end of a deployment",
)
JOB_WRITE_SHOWS = _obligation(
    _CHECK, "An accepted submission, stop or purge is stored, with the policies that were sent."
)
NODE_WRITE_SHOWS = _obligation(_CHECK, "An accepted cordon, uncordon or drain takes effect.")
ALLOC_STOP_SHOWS = _obligation(
    _CHECK, "An accepted alloc stop stops the alloc.", "Once its node is in touch", by_eval=True
)
COLLECTION_SHOWS = _obligation(
    _CHECK, "An accepted gc collects a dead job.", "If all its allocs and evals were complete"
)
OLD_JOBS_ARE_COLLECTED = _obligation(
    _CHECK,
    "A job that has been dead for four hours is collected unasked.",
    "Likewise, after two rounds of 5m. Not with another `job_gc_threshold`, or once a server's "
    "clock was shifted",
)
PROMOTION_SHOWS = _obligation(_CHECK, "An accepted promotion promotes the deployment.")

_CHECK = "bounded-evals"
FEW_FOLLOW_UPS = _permit(
    _CHECK,
    "One eval leaves at most two follow-ups of a kind that are due together.",
    "Within 5s of each other. Two for each group that has had a failed, unknown or lost alloc",
)
DELAYS_DO_NOT_BREED = _permit(
    _CHECK,
    "A delayed eval places or blocks; it never creates another delayed eval.",
    "But for a `lost_after` expiry, and the follow-up of a failed eval",
)
QUIET_MAKES_NO_EVALS = _permit(
    _CHECK,
    "An eval answers a change, so a quiet cluster makes none.",
    "Four evals of a job may come more than 15s after the last other change",
)

_CHECK = "converges"
NODE_IS_FOLLOWED = _obligation(
    _CHECK,
    "The server's view of a node follows its heartbeats.",
    "Ready after one TTL of contact. Missed after one TTL and `heartbeat_grace` of silence, and "
    "the failover TTL if the leader is new",
    format=1,
)
OLD_NODE_IS_MISSED = _obligation(
    _CHECK,
    "A node whose machine has joined as another is missed.",
    "After the same silence",
)
WORK_IS_PLACED = _obligation(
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
TASKS_RUN = _obligation(
    _CHECK,
    "A reachable node runs the tasks of every alloc that the server wants there.",
    "Main tasks, and sidecars beside them. After the restart delay and its 25% jitter, the "
    "prestart tasks, the previous alloc or its `stop_on_client_after`, and any alloc that it "
    "evicted. Not while its disk is full",
    format=1,
)
UPDATE_REACHES_ALL = _obligation(
    "converges rollout-policy",
    "An update replaces every alloc that it changes.",
    "Not while the rollout waits for health, room or promotion, or has failed",
    by_eval=True,
    format=1,
)
STATUS_FOLLOWS = _obligation(
    "converges true-status",
    "Once the cluster has settled, the server's view matches what runs.",
    "`running`, `pending` and `unknown`, after one TTL; judged at each `settle` and at the end",
    format=1,
)

_CHECK = "disconnect-policy"
AWAY_AFTER_SILENCE = _permit(
    _CHECK,
    "A node is called down or disconnected only after it really fell silent.",
    "For `heartbeat_grace`; or for the failover TTL, if a new leader has yet to hear from it",
)
DOWN_AFTER_LOST_AFTER = _permit(
    _CHECK,
    "A node is disconnected, and not down, while one of its running allocs is within lost_after.",
    "Unless it was missed while `initializing`",
)
BACK_AFTER_CONTACT = _permit(_CHECK, "A node that was missed is back only once it can be heard.")
MARKED_WHEN_AWAY = _permit(
    _CHECK,
    "An alloc is called unknown or lost only while its node is rightly missed.",
)
LOST_AFTER_IS_KEPT = _permit(
    _CHECK,
    "A running alloc is lost no sooner than lost_after says.",
    "Less 5s of batching. Not if it was still `pending`, or was being stopped",
)
ABSENCE_IS_MARKED = _obligation(
    _CHECK,
    "The allocs of a node that is missed become unknown or lost.",
    "Stopped ones and system allocs once it is `down`. "
    "Not sysbatch allocs, for which Nomad makes no eval",
    by_eval=True,
)
DISCONNECTED_GOES_DOWN = _obligation(
    _CHECK,
    "A disconnected node is down once none of its allocs is within lost_after.",
    "After one more TTL and `heartbeat_grace` of silence. Not while it holds an alloc with "
    "`lost_after` that has ended by itself",
)
UNKNOWN_EXPIRES = _obligation(
    _CHECK,
    "An unknown alloc is lost once lost_after has run out.",
    "At once if there is none, unless `replace = false`; a system alloc once its node is `down`. "
    "Not under `replace = false` before Nomad 1.10, whose legacy key holds it for good",
    by_eval=True,
)

_CHECK = "drain-policy"
DRAIN_KEEPS_PACE = _permit(
    _CHECK,
    "Until its deadline, a drain leaves count - max_parallel allocs of a service healthy.",
    "Over all draining nodes together",
)
DRAIN_SPARES_BATCH = _permit(_CHECK, "Until its deadline, a drain lets batch work finish.")
DRAIN_TAKES_SYSTEM_LAST = _permit(
    _CHECK,
    "A drain stops system allocs last, and not at all if it ignores them.",
    "Once the others have ended; before Nomad 1.6, once they were told to stop",
)
DRAIN_GOES_ON = _obligation(
    _CHECK,
    "A drain moves whatever its pace allows, and ends when its node is empty, not before.",
    by_eval=True,
)
DRAIN_MEETS_DEADLINE = _obligation(
    _CHECK,
    "At its deadline, a drain stops all that is left.",
    "But for `unknown` allocs",
    by_eval=True,
)
MIGRATE_HEALTH_IS_EARNED = _permit(
    _CHECK,
    "Outside a deployment, an alloc's health is judged as migrate says.",
    "As in a deployment, and only in a run with a drain",
)

_CHECK = "lean-restart"
COLLECTED_STAYS_GONE = _permit(
    _CHECK,
    "An agent does not take up finished allocs that it has already collected.",
    "Unless their directories were wiped, or its records rolled back",
)

_CHECK = "no-crashes"
NO_EXIT_UNASKED = _permit(
    _CHECK,
    "An agent or server runs until it is told to stop, whatever it finds on disk.",
    "A server may refuse to start on a log that was damaged. A cluster that never came up for its "
    "first step is an `error` instead",
)

_CHECK = "no-duplicates"
ONE_PROCESS_A_TASK = _permit(_CHECK, "An alloc has at most one process for each task.")
NOT_BESIDE_ORIGINAL = _permit(
    _CHECK, "A node never runs a replacement beside the original that the server still wants."
)
SUCCESSOR_WAITS = _permit(
    _CHECK,
    "A new alloc starts only once its predecessor has ended, or is unknown or lost.",
    "Unless its agent was restarted meanwhile",
)
REPLACE_FALSE_HOLDS = _permit(
    _CHECK,
    "Under replace = false, no replacement starts while the original may live.",
    "Until 5s before `lost_after` ends. Not after `stop_alloc`, a drain or an update. Also if "
    "the server last knew the original as `pending`",
)
FENCE_HOLDS = _permit(
    _CHECK,
    "Under stop_on_client_after, no replacement starts while the original may live.",
    "Unless its agent was restarted or paused, or got a heartbeat through",
)
COPIES_ARE_ENDED = _obligation(
    _CHECK,
    "Among reachable nodes each name runs once, and a group no more than its count.",
    "After one TTL. Canaries and allocs that are being stopped do not count; nor, under "
    "`keep_original`, the lifecycle tasks of a returned original until a main task runs again",
    by_eval=True,
    format=1,
)

_CHECK = "no-leaks"
UNWANTED_IS_ENDED = _obligation(
    _CHECK,
    "A reachable node ends every process that the server does not want.",
    "Its alloc is stopped, terminal, purged or was never known. After the time of an orderly "
    "stop. Not poststop tasks",
    format=1,
)
FENCED_IS_ENDED = _obligation(
    _CHECK,
    "A running agent stops a task once stop_on_client_after has passed without contact.",
    "Counted afresh from each start of the agent",
    format=1,
)

_CHECK = "no-needless-stop"
KILL_HAS_A_PERMIT = _permit(
    _CHECK,
    "A healthy process that its job wants is left alone.",
    "Every stop of a live alloc, and every signal and kill, needs one of the [permits](#permits)",
)

_CHECK = "no-reruns"
TERMINAL_STARTS_NOTHING = _permit(
    _CHECK,
    "A terminal alloc never starts another process.",
    "After a stop, the agent has 15s to learn of it, but a rebooted one must ask first. Not "
    "poststop tasks, a system alloc within 15s of a start after a reboot or damage, or within 15s "
    "a sibling of the task that failed",
)
FINISHED_STAYS_FINISHED = _permit(
    _CHECK,
    "Batch work that has exited 0 by itself never runs again.",
    "But for a new version, a resubmission after a purge, a replacement placed before the success "
    "reached the server, and a fault that destroyed the record before then",
)
GIVEN_UP_STAYS_SO = _permit(
    _CHECK,
    "Sysbatch work that failed, and batch work that a drain cut short, wait for a new version.",
    "Unless the alloc was away or collected. Before Nomad 1.11, drained batch work is placed again",
)
HOOK_RUNS_ONCE = _permit(
    _CHECK,
    "A lifecycle task that has exited 0 by itself never runs again in its alloc.",
    "Not sidecars, nor after a fault that destroyed the record",
)

_CHECK = "placement"
PLACEMENT_FILLS_A_VACANCY = _permit(
    _CHECK,
    "An alloc is placed only for a vacancy in a job that runs, at its latest version.",
    "Canaries and allocs that have been away fill none. An old version may be placed while "
    "canaries await promotion, or after the deployment has failed",
)
NODE_IS_OPEN = _permit(_CHECK, "An alloc is placed only on a node that is ready and eligible.")
NODE_SUITS = _permit(
    _CHECK,
    "An alloc is placed only where its datacenters, pool, constraints and host volumes allow.",
    "`distinct_hosts` and `distinct_property` too. An update in place counts as a placement. "
    "A pre-release version, or a `regexp` that takes too long, is not judged",
)
NODE_HAS_ROOM = _permit(
    _CHECK,
    "An alloc is placed only where there is room for its CPU, memory and static ports.",
    "By what the node registered, less what is reserved. Stopped allocs take no room",
)
EVICTION_IS_FOR_ROOM = _permit(
    _CHECK,
    "Only a higher priority evicts, and only for room.",
    "A priority at least 10 higher, of a type of job that may preempt. Of the allocs that one "
    "write evicts from a node, at least one must be needed",
)

_CHECK = "reconnect-choice"
ONE_SURVIVES = _obligation(
    _CHECK,
    "Exactly one of an original and its replacement survives a reconnect.",
    "After one TTL. [Which one](#who-survives-a-reconnect) is a promise of its own",
    by_eval=True,
    format=1,
)

_CHECK = "reschedule-policy"
ATTEMPTS_ARE_KEPT = _permit(
    _CHECK,
    "A failed alloc is replaced no more often than its attempts and interval allow.",
    "Counted along the chain of replacements. Releases differ on what follows an alloc that was "
    "lost, moved, updated or collected, or failed while away, so the count starts again there",
)
DELAY_IS_KEPT = _permit(
    _CHECK,
    "A failed alloc is replaced no sooner than its delay and delay_function say.",
    "Less 5s of batching, so a delay of 5s is too short to be found early",
)
UNKNOWN_IS_RESCHEDULED = _permit(
    _CHECK,
    "An unknown alloc is replaced only as its reschedule policy allows.",
    "From Nomad 1.11. Some earlier releases replace it at once",
)

_CHECK = "rollout-policy"
NEW_JOB_IS_DEPLOYED = _permit(
    _CHECK,
    "A new service with an update block is placed under a deployment for its whole count.",
    "Also one that is submitted again after a purge",
)
HIGHEST_NAMES_GO = _permit(
    _CHECK,
    "A lower count stops the allocs with the highest names.",
    "Of a service whose allocs all run at one version, and have never been away",
)
ROLLOUT_KEEPS_PACE = _permit(
    _CHECK,
    "An update replaces at most max_parallel allocs at a time.",
    "Each counts until its successor is healthy; for a system job where any machine is older "
    "than Nomad 1.11, until `stagger` has passed",
)
CANARIES_COME_FIRST = _permit(
    _CHECK,
    "With canaries asked for, nothing else is replaced before their promotion.",
    "What is lost or moved meanwhile comes back at its old version. "
    "A system job's canaries replace the allocs on their nodes",
)
CANARIES_ARE_ASKED = _permit(
    _CHECK,
    "An update places no more canaries than it asks for, and none if nothing needs replacing.",
    "For a system job, `canary` is a percentage of the nodes",
)
UPDATE_NEEDS_A_SUCCESSOR = _permit(
    _CHECK,
    "An update stops a live alloc only along with placing its successor.",
    "Or for a promoted canary. A system alloc goes from a node that no longer suits it",
)
FAILURE_ENDS_ROLLOUT = _permit(_CHECK, "An update replaces nothing once its deployment has failed.")
IN_PLACE_STOPS_NOTHING = _permit(_CHECK, "A change that needs no restart causes none.")
HEALTH_IS_EARNED = _permit(
    _CHECK,
    "An alloc is healthy only after min_healthy_time, and unhealthy only by a failure or at "
    "healthy_deadline.",
    "Less 1s, since a process is recorded a little after its launch. Anew in each deployment",
)
PROMOTION_IS_ALLOWED = _permit(
    _CHECK, "Canaries are promoted only when all are healthy, and by promote or auto_promote."
)
FAILURE_IS_EARNED = _permit(
    _CHECK,
    "A deployment fails only when a group has made no progress for progress_deadline.",
    "Or at the first unhealthy alloc: with a deadline of 0, for a system job, or when that alloc "
    "has no reschedule attempts left",
)
CANCEL_IS_EARNED = _permit(
    _CHECK, "A deployment is cancelled only by a later version, a stop or a purge."
)
SUCCESS_IS_EARNED = _permit(
    _CHECK, "A deployment succeeds only when its allocs are healthy and its canaries promoted."
)
REVERT_IS_ASKED = _permit(
    _CHECK, "A job reverts only under auto_revert, and to the last version that was deployed whole."
)
HEALTH_IS_REPORTED = _obligation(
    _CHECK,
    "An alloc is called healthy or unhealthy once min_healthy_time or healthy_deadline has passed.",
)
CANARIES_ARE_PLACED = _obligation(
    _CHECK, "An update places all its canaries.", "Of a service, where there is room", by_eval=True
)
IN_PLACE_REACHES_ALL = _obligation(
    _CHECK,
    "A change that needs no restart reaches every alloc.",
    "On a ready, eligible node, unless the rollout awaits promotion or has failed",
    by_eval=True,
)
DEPLOYMENT_MOVES_ON = _obligation(
    _CHECK,
    "A deployment is promoted under auto_promote, and ends when it is done, outdated or overdue.",
    by_eval=True,
)
FAILURE_IS_UNDONE = _obligation(
    _CHECK,
    "After a failed deployment its canaries stop, and under auto_revert the job reverts.",
    "A system job's canaries stay. No revert without an earlier version that was deployed whole",
    by_eval=True,
)

_CHECK = "servers-agree"
LEADER_IS_ELECTED = _obligation(
    _CHECK,
    "A majority of servers that can reach each other has a leader.",
    "After 30s more, while each of the others is either among them or wholly out of reach. A "
    "server whose log was destroyed counts again once it has followed a leader for that long",
)
SERVERS_HOLD_THE_SAME = _obligation(
    _CHECK,
    "Once healed, every server names the one leader, and holds the same jobs, nodes and allocs.",
    "Each running server is asked for its own state at the end, and after 30s more if they differ",
)

_CHECK = "task-lifecycle"
STARTS_IN_ORDER = _permit(
    _CHECK,
    "Tasks start in order: prestart, main, poststart, and poststop once the others have ended.",
    "A prestart task must have succeeded, and a sidecar or main task have been launched",
)
STOPS_IN_ORDER = _permit(_CHECK, "Tasks stop in order: the leader, the others, the sidecars.")
SHUTDOWN_DELAY_IS_KEPT = _permit(
    _CHECK,
    "A task is signalled only after its group's shutdown_delay and its own.",
    "Not after a purge, a fault or `stop_on_client_after`",
)
KILL_TIMEOUT_IS_KEPT = _permit(
    _CHECK,
    "A task is killed only after a signal, and then its kill_timeout.",
    "Up to the agent's `max_kill_timeout`, and less 1s",
)
RESTART_IS_ALLOWED = _permit(
    _CHECK,
    "A task restarts no sooner and no more often than its restart block allows.",
    "The count and the delay may start again with the agent",
)
RESTARTS_ARE_USED = _permit(
    _CHECK,
    "A task fails only when its restart attempts are spent.",
    "Or after damage to its node's records, or the loss of its executor",
)
RESTART_NEEDS_NO_SERVER = _obligation(
    _CHECK,
    "An agent that is cut off still restarts a task that exits.",
    "In a group of one task, with no `stop_on_client_after`. Not while its disk is full",
)
HOOKS_RUN = _obligation(
    _CHECK,
    "Poststart tasks run once the main tasks do, and poststop tasks once the others have ended.",
    "No poststop task is owed if no main task ran, or after a purge, collection, a power cut, "
    "damage or `stop_on_client_after`. Not while its disk is full",
)
TASKS_END = _obligation(
    _CHECK,
    "A task ends at its kill_timeout, and with its leader or the last task that is no sidecar.",
)

_CHECK = "true-status"
FAILED_IS_TRUE = _permit(
    _CHECK,
    "A task or alloc is called failed only if it has failed.",
    "Never while its process lives",
)
COMPLETE_IS_TRUE = _permit(
    _CHECK,
    "An alloc is called complete only if its work succeeded or was stopped, and nothing runs.",
)
TASK_STATE_FOLLOWS = _obligation(
    _CHECK, "The server's view of each task matches its process.", "After one TTL"
)
JOB_STATUS_FOLLOWS = _obligation(
    _CHECK,
    "A job is running while it has a wanted alloc, and dead once it has nothing left to do.",
    "Nothing left: every alloc has ended, and no eval or deployment of its own is open. A system "
    "job runs until it is stopped",
)
