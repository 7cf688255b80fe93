"""The rules of `acknowledged-writes`."""

from simoom.checks.rules import obligation, permit

JOB_CHANGE_IS_ASKED = permit(
    "A job changes only by a submission, a stop, or the revert of a failed deployment.",
    "Each write permits one version, and a submission that changes nothing none. `scale` and "
    "`revert` submit just what they name. A child is for `launch-policy`",
)
REMOVAL_IS_ASKED = permit(
    "A job, alloc, deployment or node goes only by a purge, or by collection once it has ended.",
    "Collection takes `gc`, or the age that the server's settings give",
)
NODE_CHANGE_IS_ASKED = permit(
    "A node's eligibility changes, and its drain begins, only when asked.",
    "`drain_on_shutdown` and the plan rejection tracker ask too. A node that was collected comes "
    "back eligible",
)
NOTHING_IS_FORGOTTEN = permit(
    "A server never goes back on a write that it has shown.",
    "Nor on a stop of an alloc, a promotion, or the end of a deployment",
)
JOB_WRITE_SHOWS = obligation(
    "An accepted submission, stop or purge is stored, with the policies that were sent."
)
NODE_WRITE_SHOWS = obligation("An accepted cordon, uncordon or drain takes effect.")
ALLOC_STOP_SHOWS = obligation(
    "An accepted alloc stop stops the alloc.", "Once its node is in touch", needs_an_eval=True
)
COLLECTION_SHOWS = obligation(
    "An accepted gc collects a dead job.",
    "If all its allocs and evals were complete. On Nomad 61s later, if a follower is lost just "
    "then",
)
OLD_JOBS_ARE_COLLECTED = obligation(
    "A job that has been dead for four hours is collected unasked.",
    "Likewise, after two rounds of 5m. Not with another `job_gc_threshold`, or once a server's "
    "clock was shifted",
)
PROMOTION_SHOWS = obligation("An accepted promotion promotes the deployment.")
EDIT_SHOWS = obligation("An accepted scale or revert is stored.")
STEERING_SHOWS = obligation("An accepted pause, resume or fail of a deployment takes effect.")
RESTART_SHOWS = obligation(
    "An accepted restart gives each running task that it names a new process.",
    "After the time of an orderly stop. Not poststop tasks, nor once the agent has been down",
)
RESTORE_SHOWS = permit(
    "After a restore the server holds the jobs that were saved, as they were saved.",
    "[The rest](#restored-snapshots) follows from the other rules",
)
