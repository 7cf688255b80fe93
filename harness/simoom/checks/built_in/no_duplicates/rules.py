"""The rules of `no-duplicates`."""

from simoom.checks.rules import obligation, permit

ONE_PROCESS_A_TASK = permit("An alloc has at most one process for each task.")
NOT_BESIDE_ORIGINAL = permit(
    "A node never runs a replacement beside the original that the server still wants."
)
SUCCESSOR_WAITS = permit(
    "A new alloc starts only once its predecessor has ended, or is unknown or lost.",
    "Unless its agent lost its records meanwhile or, on Nomad, was restarted",
)
REPLACE_FALSE_HOLDS = permit(
    "Under replace = false, no replacement starts while the original may live.",
    "Until 5s before `lost_after` ends. Not after `stop_alloc`, a drain or an update. Also if "
    "the server last knew the original as `pending`",
)
STOP_ON_CLIENT_AFTER_HOLDS = permit(
    "Under stop_on_client_after, no replacement starts while the original may live.",
    "Unless its agent was restarted or paused, or got a heartbeat through",
)
COPIES_ARE_ENDED = obligation(
    "Among reachable nodes each name runs once, and a group no more than its count.",
    "After one TTL. Canaries and allocs that are being stopped do not count; nor, under "
    "`keep_original`, the lifecycle tasks of a returned original until a main task runs again",
    needs_an_eval=True,
    format=1,
)
