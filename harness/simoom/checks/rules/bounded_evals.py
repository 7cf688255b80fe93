"""The rules of `bounded-evals`."""

from simoom.checks.rules.table import obligation, permit

_CHECK = "bounded-evals"
FEW_FOLLOW_UPS = permit(
    _CHECK,
    "One eval leaves at most two follow-ups of a kind that are due together.",
    "Within 5s of each other. Two for each group that has had a failed, unknown or lost alloc",
)
DELAYS_DO_NOT_BREED = permit(
    _CHECK,
    "A delayed eval places or blocks; it never creates another delayed eval.",
    "But for a `lost_after` expiry, and the follow-up of a failed eval",
)
QUIET_MAKES_NO_EVALS = permit(
    _CHECK,
    "An eval answers a change, so a quiet cluster makes none.",
    "Four evals of a job may come more than 15s after the last other change",
)
BLOCKED_EVALS_END = obligation(
    _CHECK,
    "A blocked eval ends once its job has nothing left to place.",
    "The job is stopped, or has its count of the latest version and no deployment under way",
    by_eval=True,
)
