"""Bugs in the servers' own work: connections, clocks, evals and collection."""

from itertools import pairwise

from simoom.bugs.bug import Bug, Report, Risk
from simoom.bugs.disconnects import has_lost_after
from simoom.bugs.evidence import Evidence
from simoom.checks.built_in import no_leaks, no_needless_stop
from simoom.checks.built_in.acknowledged_writes import rules as acknowledged_writes
from simoom.checks.built_in.bounded_evals import rules as bounded_evals
from simoom.checks.built_in.converges import rules as converges
from simoom.checks.built_in.disconnect_policy import rules as disconnect_policy
from simoom.checks.built_in.drain_policy import rules as drain_policy
from simoom.checks.built_in.no_duplicates import rules as no_duplicates
from simoom.checks.built_in.rollout_policy import rules as rollout_policy
from simoom.checks.built_in.true_status import rules as true_status
from simoom.checks.facts.room import holds_resources, is_open
from simoom.checks.graces import GRACE
from simoom.history.objects import CLIENT_TERMINAL, Alloc
from simoom.history.policy import GroupPolicy
from simoom.history.records import JobChanged, NodeChanged, Record

_IDENTITY_SECONDS = 24 * 3600.0  # How long a node's identity token lasts by default.
_LEEWAY_SECONDS = 60.0  # How early a server still accepts one.

# What a client breaks by hearing nothing new from the servers.
_BROKEN_BY_A_STALE_CLIENT = (
    converges.TASKS_RUN,
    no_leaks.UNWANTED_IS_ENDED,
    no_duplicates.COPIES_ARE_ENDED,
    rollout_policy.HEALTH_IS_REPORTED,
)
# What a server breaks by turning away a client that is in touch.
_BROKEN_BY_A_REFUSED_CLIENT = (
    *_BROKEN_BY_A_STALE_CLIENT,
    disconnect_policy.AWAY_AFTER_SILENCE,
    disconnect_policy.MARKED_WHEN_AWAY,
    converges.NODE_IS_FOLLOWED,
    true_status.STATUS_FOLLOWS,
    true_status.TASK_STATE_FOLLOWS,
)
# What it then breaks by stopping that client's allocs as lost.
_BROKEN_BY_A_NEEDLESS_LOSS = (
    no_needless_stop.KILL_HAS_A_PERMIT,
    drain_policy.DRAIN_KEEPS_PACE,
    drain_policy.DRAIN_SPARES_BATCH,
    drain_policy.DRAIN_TAKES_SYSTEM_LAST,
)


def _may_follow_from_a_refusal(seen: Evidence) -> bool:
    stopped = seen.allocs_if_it_breaks(*_BROKEN_BY_A_NEEDLESS_LOSS)
    was_marked = any(not alloc.statuses.isdisjoint(("lost", "unknown")) for alloc in stopped)
    if not (was_marked or seen.breaks(*_BROKEN_BY_A_REFUSED_CLIENT)):
        return False
    # A client whose heartbeats are refused does not stay ready.
    names = {seen.node, *(alloc.node for alloc in seen.allocs)}
    nodes = (node for node in seen.history.nodes.values() if node.first.node in names)
    return any(s.status != "ready" for node in nodes for s in node.during(seen.at - GRACE, seen.at))


def _is_lost_with_its_node(group: GroupPolicy) -> bool:
    return not has_lost_after(group)


def _last_order(alloc: Alloc, moment: float) -> Record:
    """The last change by then that its agent has to fetch from a server."""
    if alloc.removed and alloc.removed.at <= moment and not alloc.stopped:
        return alloc.removed
    orders = (
        new
        for old, new in pairwise(alloc.changes)
        if (old.desired, old.version, old.deployment) != (new.desired, new.version, new.deployment)
        or (old.status != new.status and new.status in ("unknown", "lost"))
    )
    return [alloc.first, *(order for order in orders if order.at <= moment)][-1]


def _has_heard_since(seen: Evidence, alloc: Alloc, order: Record) -> bool:
    """Whether its agent has acted on that order, or on any later placement."""
    later = (
        other
        for other in seen.history.allocs.values()
        if other.node == alloc.node and order.at <= other.first.at <= seen.at
    )
    signals = (run.signalled.at for run in alloc.runs if run.signalled)
    return any(order.at <= moment <= seen.at for moment in signals) or any(
        (other.at(seen.at) or other.first).tasks or any(run.start <= seen.at for run in other.runs)
        for other in later
    )


def _listens_to_a_cut_off_server(seen: Evidence) -> bool:
    """A server in its reach has missed the alloc's last order, and the agent all since then."""
    servers, lately = seen.history.servers, (seen.at - GRACE, seen.at)
    for alloc in seen.allocs_if_it_breaks(*_BROKEN_BY_A_STALE_CLIENT):
        order, client = _last_order(alloc, seen.at), seen.history.machine(alloc.node)
        is_one_stale = any(
            server.working.covers(*lately)
            and not servers.forwarding[server.name].touches(order.at, seen.at)
            and not any(link.cut for link in client.link_to(server.name).during(*lately))
            for server in servers.machines
        )
        if is_one_stale and not _has_heard_since(seen, alloc, order):
            return True
    return False


def _a_server_takes_identities_for_expired(seen: Evidence) -> bool:
    return _may_follow_from_a_refusal(seen) and any(
        shift.offset >= _IDENTITY_SECONDS
        for server in seen.history.servers.machines
        for shift in server.clock.during(seen.at - GRACE, seen.at)
    )


def _a_server_takes_identities_for_early(seen: Evidence) -> bool:
    """Its clock is behind that of a server that may have issued a node's identity."""
    servers = seen.history.servers.machines
    earlier = (shift.offset for server in servers for shift in server.clock.during(0, seen.at))
    issued = max(0.0, *earlier, 0.0)
    lately = (server.clock.during(seen.at - GRACE, seen.at) for server in servers)
    slowest = min(min((shift.offset for shift in shifts), default=0.0) for shifts in lately)
    is_slow = issued - slowest > _LEEWAY_SECONDS and issued < _IDENTITY_SECONDS
    return is_slow and _may_follow_from_a_refusal(seen)


def _follow_up_was_cancelled_early(seen: Evidence) -> bool:
    """A failed alloc's delayed eval was cancelled while the servers' clocks differed."""
    for alloc in seen.allocs_if_it_breaks(converges.WORK_IS_PLACED):
        state = alloc.at(seen.at)
        if state and (state.desired, state.status) == ("run", "failed"):
            follow_up = seen.history.evals.get(state.followup_eval or "")
            if follow_up and (cancel := follow_up.when(lambda each: each.status == "canceled")):
                shifts = (server.clock.at(cancel.at) for server in seen.history.servers.machines)
                if len({shift.offset if shift else 0.0 for shift in shifts}) > 1:
                    return True
    return False


def _failed_on_an_ineligible_node(seen: Evidence) -> bool:
    if not seen.job or not seen.breaks(
        bounded_evals.FEW_FOLLOW_UPS, bounded_evals.DELAYS_DO_NOT_CHAIN
    ):
        return False
    for alloc in seen.job.allocs:
        node = seen.history.nodes.get(alloc.node_id)
        waiting = alloc.possibly(lambda s: (s.desired, s.status) == ("run", "failed"))
        if node and (waiting & node.possibly(lambda s: not s.eligible)).touches(
            seen.at - 1, seen.at
        ):
            return True
    return False


def _deployment_is_collected_early(seen: Evidence) -> bool:
    return seen.breaks(acknowledged_writes.REMOVAL_IS_ASKED) and any(
        each.removed
        and each.removed.at == seen.at
        and each.last.status not in ("running", "paused")
        for each in seen.history.deployments.values()
    )


def _stays_blocked_under_a_new_leader(seen: Evidence) -> bool:
    """Room appeared just before the leader's term, and an eval has been blocked since before."""
    term = seen.history.servers.term_before(seen.at)
    if term is None or not seen.breaks(converges.WORK_IS_PLACED):
        return False
    evals = (each.at(seen.at) for each in seen.evals)
    blocked = (e for e in evals if e and e.status == "blocked")
    freeing = [
        *(alloc.first_called(*CLIENT_TERMINAL) for alloc in seen.history.allocs.values()),
        *(on for node in seen.history.nodes.values() for on, _ in node.stretches(is_open)),
    ]
    return any(each.at < term.begun.at for each in blocked) and any(
        change and change.earliest <= term.begun.at and term.begun.earliest - GRACE <= change.at
        for change in freeing
    )


def _evicts_too_little_for_a_second_alloc(seen: Evidence) -> bool:
    """A job of several allocs could evict, and its plans were refused until an eval failed."""
    job = seen.job.at(seen.at) if seen.job else None
    if job is None or not seen.breaks(
        converges.WORK_IS_PLACED,
        rollout_policy.CANARIES_ARE_PLACED,
        rollout_policy.UPDATE_REACHES_ALL,
        rollout_policy.IN_PLACE_REACHES_ALL,
    ):
        return False
    evals = (each.at(seen.at) for each in seen.evals)
    refused = (e for e in evals if e and e.triggered_by == "max-plan-attempts")
    return (
        job.kind in seen.history.header.settings.preempting
        and sum(map(_count_with_canaries, job.groups)) > 1
        and any(each.status == "blocked" for each in refused)
        and any(_must_evict(seen, job, node.at(seen.at)) for node in seen.history.nodes.values())
    )


def _count_with_canaries(group: GroupPolicy) -> int:
    return group.count + (group.update.canary if group.update else 0)


def _must_evict(seen: Evidence, job: JobChanged, node: NodeChanged | None) -> bool:
    """Whether all of the job would fit on the node only at the cost of lower priorities."""
    if node is None or node.offer is None or not is_open(node):
        return False
    others = [
        (alloc.job.last.priority or 0, group)
        for alloc in seen.history.allocs.values()
        if alloc.node_id == node.id and alloc.job and alloc.job.id != job.id
        if (state := alloc.at(seen.at)) and holds_resources(state)
        if (group := alloc.policy(seen.at))
    ]
    tasks = [task for _, group in others for task in group.tasks]
    tasks += (task for group in job.groups for task in group.tasks * _count_with_canaries(group))
    cpu, memory = sum(task.cpu for task in tasks), sum(task.memory for task in tasks)
    has_victims = any(priority + 10 <= (job.priority or 0) for priority, _ in others)
    return has_victims and (cpu > node.offer.cpu or memory > node.offer.memory)


BUGS = (
    Bug(
        "client-leaves-a-cut-off-server",
        "A `ready` client starts and stops nothing while the server that it used is cut off from "
        "the others, although its heartbeats move to another",
        None,
        _listens_to_a_cut_off_server,
    ),
    Bug(
        "clients-outlast-a-closed-leader",
        "Clients are marked `down` when nobody can connect to the leader's RPC port. It still "
        "reaches its followers, so it stays the leader",
        Report(17973),
        risk=Risk(
            "goes down",
            "on healthy nodes, which are called down if the leader's RPC port cannot be reached",
            needs=_is_lost_with_its_node,
        ),
    ),
    Bug(
        "clients-outlast-a-closed-follower",
        "A client is marked `down` when its follower's RPC port is closed, although two servers "
        "are within its reach",
        Report(17974),
        risk=Risk(
            "goes down",
            "on a healthy node, which is called down if its follower's RPC port cannot be reached",
            needs=_is_lost_with_its_node,
        ),
    ),
    Bug(
        "clock-jump-keeps-clients",
        "Every client is lost when the server's clock jumps two days ahead: each heartbeat gets "
        '"Permission denied"',
        Report(27675),
        _a_server_takes_identities_for_expired,
        Risk(
            "goes down",
            "on healthy nodes, which are called down if the server's clock jumps far ahead",
            needs=_is_lost_with_its_node,
        ),
    ),
    Bug(
        "fast-leader-clock-drops-no-reschedule",
        "Failed allocs are never rescheduled if the leader's clock is ahead: their delayed evals "
        "come due together, some are cancelled, and a follower finds it too early for those allocs",
        None,
        _follow_up_was_cancelled_early,
        Risk(
            "goes down",
            "in part, if several copies fail while the leader's clock is ahead of its followers'",
            "reschedule",
            ("service", "batch"),
            lambda group: group.count > 1,
        ),
    ),
    Bug(
        "slow-clock-keeps-clients",
        "A server whose clock is minutes behind answers every client with "
        '"Permission denied". One follower is enough to lose the clients that use it',
        Report(27675, is_only_alike=True),
        _a_server_takes_identities_for_early,
        Risk(
            "goes down",
            "on healthy nodes, which are called down if a server's clock is minutes behind",
            needs=_is_lost_with_its_node,
        ),
    ),
    Bug(
        "cordoned-failure-waits-once",
        "An alloc that fails on an ineligible node makes its job's evals fail. Each plan is "
        "refused, and each try leaves another delayed eval",
        Report(12263, is_only_alike=True),
        _failed_on_an_ineligible_node,
        also_in=("blocked-reschedule-keeps-count",),
    ),
    Bug(
        "blocked-work-outlives-its-leader",
        "Work stays blocked beside a free node if the room appeared just before a change of leader",
        None,
        _stays_blocked_under_a_new_leader,
    ),
    Bug(
        "two-allocs-preempt-on-one-node",
        "A job that must evict for a second alloc on one node evicts too little. Each plan is "
        "refused, so nothing of it is placed there",
        None,
        _evicts_too_little_for_a_second_alloc,
    ),
    Bug(
        "deployment-outlives-early-gc",
        "A finished deployment is collected long before `deployment_gc_threshold`",
        Report(28225, "pull"),
        _deployment_is_collected_early,
    ),
)
