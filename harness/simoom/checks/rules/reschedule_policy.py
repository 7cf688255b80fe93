"""The rules of `reschedule-policy`."""

from simoom.checks.rules.table import permit

_CHECK = "reschedule-policy"
ATTEMPTS_ARE_KEPT = permit(
    _CHECK,
    "A failed alloc is replaced no more often than its attempts and interval allow.",
    "Counted along the chain of replacements. Releases differ on what follows an alloc that was "
    "lost, moved, updated or collected, or failed while away, so the count starts again there",
)
DELAY_IS_KEPT = permit(
    _CHECK,
    "A failed alloc is replaced no sooner than its delay and delay_function say.",
    "Less 5s of batching, so a delay of 5s is too short to be found early. From Nomad 1.11, "
    "batch work that `stop_alloc` ends counts as failed, here and for its attempts",
)
UNKNOWN_IS_RESCHEDULED = permit(
    _CHECK,
    "An unknown alloc is replaced only as its reschedule policy allows.",
    "From Nomad 1.11. Some earlier releases replace it at once",
)
