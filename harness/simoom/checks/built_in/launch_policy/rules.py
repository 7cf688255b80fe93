"""The rules of `launch-policy`."""

from simoom.checks.rules import obligation, permit

LAUNCH_IS_DUE = permit(
    "A periodic job launches only when it is due or forced, and once each time.",
    "By the leader's clock, in the job's `time_zone`. A new leader, or one whose clock jumps, "
    "may make up for missed launches with one",
)
NO_OVERLAP = permit(
    "Under prohibit_overlap, nothing is launched beside an earlier launch.",
    "One that has a wanted alloc, or waits for room. Not a forced launch",
)
DISPATCH_IS_ASKED = permit("One dispatch gives at most one child.")
ONE_CHILD_A_TOKEN = permit(
    "Dispatches with one token give one child.",
    "Until that child is purged or collected",
)
CHILD_IS_ITS_PARENT = permit("A child has the groups and policies of its parent's latest version.")
DUE_IS_LAUNCHED = obligation(
    "A periodic job launches when it is due.",
    "Not under `prohibit_overlap` while an earlier launch may be unfinished. What falls due with "
    "no leader is made up for with one launch; on Nomad, if the job "
    "has launched before. After a jump of "
    "the clock, from the second launch that neither clock had reached",
)
CHILD_SHOWS = obligation(
    "An accepted dispatch or forced launch gives a child.",
    "A dispatch one of its own, unless its token has one, whichever ID the answer gives",
)
