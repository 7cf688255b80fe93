"""The rules of `drain-policy`."""

from simoom.checks.rules import obligation, permit

DRAIN_KEEPS_PACE = permit(
    "Until its deadline, a drain leaves count - max_parallel allocs of a service healthy.",
    "Over all draining nodes together. On Nomad a live alloc that was called unhealthy counts too",
)
DRAIN_SPARES_BATCH = permit("Until its deadline, a drain lets batch work finish.")
DRAIN_TAKES_SYSTEM_LAST = permit(
    "A drain stops system allocs last, and not at all if it ignores them.",
    "Once the others have ended; before Nomad 1.6, once they were told to stop",
)
DRAIN_GOES_ON = obligation(
    "A drain moves whatever its pace allows, and ends when its node is empty, not before.",
    needs_an_eval=True,
)
DRAIN_MEETS_DEADLINE = obligation(
    "At its deadline, a drain stops all that is left.",
    "But for `unknown` allocs",
    needs_an_eval=True,
)
MIGRATE_HEALTH_IS_EARNED = permit(
    "Outside a deployment, an alloc's health is judged as migrate says.",
    "As in a deployment, and only in a run with a drain",
)
DRAIN_AWAITS_THE_END = permit(
    "Until its deadline, a drain is complete only once what it moved has ended.",
    "Judged if a process lives 2s longer. Not system allocs, or those that are away",
)
