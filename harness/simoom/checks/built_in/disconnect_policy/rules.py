"""The rules of `disconnect-policy`."""

from simoom.checks.rules import obligation, permit

AWAY_AFTER_SILENCE = permit(
    "A node is called down or disconnected only after it really fell silent.",
    "For `heartbeat_grace`; or for the failover TTL, if a new leader has yet to hear from it",
)
DOWN_AFTER_LOST_AFTER = permit(
    "A node is disconnected, and not down, while one of its running allocs is within lost_after.",
    "Unless it was missed while `initializing`",
)
BACK_AFTER_CONTACT = permit("A node that was missed is back only once it can be heard.")
MARKED_WHEN_AWAY = permit(
    "An alloc is called unknown or lost only while its node is rightly missed.",
)
LOST_AFTER_IS_KEPT = permit(
    "A running alloc is lost no sooner than lost_after says.",
    "Less 5s of batching. Not if it was still `pending`, or was being stopped",
)
ABSENCE_IS_MARKED = obligation(
    "The allocs of a node that is missed become unknown or lost.",
    "Stopped ones and system allocs once it is `down`",
    needs_an_eval=True,
)
DISCONNECTED_GOES_DOWN = obligation(
    "A disconnected node is down once none of its allocs is within lost_after.",
    "After one more TTL and `heartbeat_grace` of silence. Not while it holds an alloc with "
    "`lost_after` that has ended by itself",
)
UNKNOWN_EXPIRES = obligation(
    "An unknown alloc is lost once lost_after has run out.",
    "At once if there is none, unless `replace = false`; a system alloc once its node is `down`. "
    "Not under `replace = false` before Nomad 1.10, whose legacy key holds it for good",
    needs_an_eval=True,
)
