"""Bugs in drains."""

from simoom.bugs.bug import Bug, Report
from simoom.bugs.evidence import Evidence
from simoom.checks.built_in.drain_policy import rules as drain_policy
from simoom.checks.facts.faults import WRITE_SECONDS
from simoom.checks.facts.room import holds_resources
from simoom.checks.graces import GRACE


def _two_nodes_drain(seen: Evidence) -> bool:
    states = (node.during(seen.at - GRACE, seen.at) for node in seen.history.nodes.values())
    draining = sum(any(state.draining for state in each) for each in states)
    return seen.breaks(drain_policy.DRAIN_KEEPS_PACE) and draining > 1


def _drain_ends_on_the_stop(seen: Evidence) -> bool:
    return any(
        alloc.stopped and alloc.stopped.earliest <= seen.at and not alloc.replacements
        for alloc in seen.allocs_if_it_breaks(drain_policy.DRAIN_AWAITS_THE_END)
    )


def _drain_waits_for_allocs_that_were_stopping(seen: Evidence) -> bool:
    """The last alloc to end on the node had been stopped by something other than this drain."""
    if seen.allocs or not seen.node or not seen.breaks(drain_policy.DRAIN_GOES_ON):
        return False
    for node in seen.history.machine(seen.node).nodes:
        drains = [began for began, _ in node.stretches(lambda s: s.draining) if began.at < seen.at]
        there = (alloc for alloc in seen.history.allocs.values() if alloc.node_id == node.first.id)
        ends = {
            alloc: end
            for alloc in there
            for _, end in alloc.possibly(holds_resources).between(0.0, seen.at)
        }
        last = [alloc for alloc, end in ends.items() if end + WRITE_SECONDS >= max(ends.values())]
        states = (alloc.as_of(began.index) for alloc in last for began in drains[-1:])
        if any(s and s.desired != "run" and s.status in ("pending", "running") for s in states):
            return True
    return False


BUGS = (
    Bug(
        "drain-outlasts-a-stopping-alloc",
        "A drain does not end before its deadline if the node's last alloc was already stopping "
        "when it began",
        None,
        _drain_waits_for_allocs_that_were_stopping,
    ),
    Bug(
        "two-drains-keep-max-parallel",
        "Two drains together migrate more allocs of a job than its `max_parallel`",
        Report(25979),
        _two_nodes_drain,
    ),
    Bug(
        "drain-waits-for-its-last-alloc",
        "A drain is complete while its alloc still runs out its `shutdown_delay`",
        Report(16117),
        _drain_ends_on_the_stop,
    ),
)
