"""The rules of `bounded-evals`."""

from simoom.checks.rules import obligation, permit

FEW_FOLLOW_UPS = permit(
    "One eval leaves at most two follow-ups of a kind that are due together.",
    "Within 5s of each other. Two for each group that has had a failed, unknown or lost alloc",
)
DELAYS_DO_NOT_CHAIN = permit(
    "A delayed eval places or blocks; it never creates another delayed eval.",
    "But for a `lost_after` expiry, and the follow-up of a failed eval",
)
QUIET_MAKES_NO_EVALS = permit(
    "An eval answers a change, so a quiet cluster makes none.",
    "Four evals of a job may come more than 15s after the last other change",
)
BLOCKED_EVALS_END = obligation(
    "A blocked eval ends once its job has nothing left to place.",
    "The job is stopped, or has its count of the latest version and no deployment under way",
    needs_an_eval=True,
)
