"""The rules of `no-reruns`."""

from simoom.checks.rules import permit

TERMINAL_STARTS_NOTHING = permit(
    "A terminal alloc never starts another process.",
    "After a stop, the agent has 15s to learn of it, but a rebooted one must ask first. Not "
    "poststop tasks, a system alloc within 15s of a start after a reboot or damage, or within 15s "
    "a sibling of the task that failed",
)
FINISHED_STAYS_FINISHED = permit(
    "Batch work that has exited 0 by itself never runs again.",
    "But for a new version, a resubmission after a purge, a replacement placed before the success "
    "reached the server, and a fault that destroyed the record before then",
)
GIVEN_UP_STAYS_SO = permit(
    "Sysbatch work that failed, and batch work that a drain cut short, wait for a new version.",
    "Unless the alloc was away or collected. Before Nomad 1.11, drained batch work is placed again",
)
HOOK_RUNS_ONCE = permit(
    "A lifecycle task that has exited 0 by itself never runs again in its alloc.",
    "Not sidecars, nor after a fault that destroyed the record",
)
