"""The rules of `rollout-policy`."""

from simoom.checks.rules import obligation, permit

UPDATE_REACHES_ALL = obligation(
    "An update replaces every alloc that it changes.",
    "Not while the rollout waits for health, room or promotion, or has failed",
    needs_an_eval=True,
    format=1,
)
NEW_JOB_IS_DEPLOYED = permit(
    "A new service with an update block is placed under a deployment for its whole count.",
    "Also one that is submitted again after a purge",
)
HIGHEST_NAMES_GO = permit(
    "A lower count stops the allocs with the highest names.",
    "Of a service whose allocs all run at one version, and have never been away",
)
ROLLOUT_KEEPS_PACE = permit(
    "An update replaces at most max_parallel allocs at a time.",
    "Each counts until its successor is healthy; for a system job where any machine is older "
    "than Nomad 1.11, until `stagger` has passed",
)
CANARIES_COME_FIRST = permit(
    "With canaries asked for, nothing else is replaced before their promotion.",
    "What is lost or moved meanwhile comes back at its old version. "
    "A system job's canaries replace the allocs on their nodes",
)
CANARIES_ARE_ASKED = permit(
    "An update places no more canaries than it asks for, and none if nothing needs replacing.",
    "For a system job, `canary` is a percentage of the nodes",
)
UPDATE_NEEDS_A_SUCCESSOR = permit(
    "An update stops a live alloc only along with placing its successor.",
    "Or for a promoted canary. A system alloc goes from a node that no longer suits it",
)
FAILURE_ENDS_ROLLOUT = permit("An update replaces nothing once its deployment has failed.")
IN_PLACE_STOPS_NOTHING = permit("A change that needs no restart causes none.")
HEALTH_IS_EARNED = permit(
    "An alloc is healthy only after min_healthy_time, and unhealthy only by a failure or at "
    "healthy_deadline.",
    "Less 1s, since a process is recorded a little after its launch. Anew in each deployment",
)
PROMOTION_IS_ALLOWED = permit(
    "Canaries are promoted only when all are healthy, and by promote or auto_promote."
)
FAILURE_IS_EARNED = permit(
    "A deployment fails only when a group has made no progress for progress_deadline.",
    "Or at the first unhealthy alloc: with a deadline of 0, for a system job, or when that alloc "
    "has no reschedule attempts left. Or by `fail_deployment`",
)
CANCEL_IS_EARNED = permit("A deployment is cancelled only by a later version, a stop or a purge.")
SUCCESS_IS_EARNED = permit(
    "A deployment succeeds only when its allocs are healthy and its canaries promoted."
)
REVERT_IS_ASKED = permit(
    "A job reverts only under auto_revert, and to the last version that was deployed whole."
)
HEALTH_IS_REPORTED = obligation(
    "An alloc is called healthy or unhealthy once min_healthy_time or healthy_deadline has passed.",
)
CANARIES_ARE_PLACED = obligation(
    "An update places all its canaries.", "Of a service, where there is room", needs_an_eval=True
)
IN_PLACE_REACHES_ALL = obligation(
    "A change that needs no restart reaches every alloc.",
    "On a ready, eligible node, unless the rollout awaits promotion or has failed",
    needs_an_eval=True,
)
DEPLOYMENT_MOVES_ON = obligation(
    "A deployment is promoted under auto_promote, and ends when it is done, outdated or overdue.",
    needs_an_eval=True,
)
FAILURE_IS_UNDONE = obligation(
    "After a failed deployment its canaries stop, and under auto_revert the job reverts.",
    "A system job's canaries stay. No revert without an earlier version that was deployed whole",
    needs_an_eval=True,
)
PAUSE_IS_ASKED = permit("A deployment is paused, and resumed, only when asked.")
PAUSE_HOLDS = permit(
    "A paused deployment places and replaces nothing.",
    "But for what is lost, moved or has failed, and a system job's alloc on a new node",
)
PAUSE_STOPS_THE_CLOCK = permit(
    "A paused deployment does not fail at its progress_deadline.",
    "The deadline starts afresh when it is resumed",
)
