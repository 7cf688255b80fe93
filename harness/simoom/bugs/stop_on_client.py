"""Bugs in `stop_on_client_after`."""

from collections.abc import Iterator

from simoom.bugs.bug import Bug, Report, Risk
from simoom.bugs.evidence import Evidence
from simoom.checks.built_in import no_leaks
from simoom.checks.built_in.converges import rules as converges
from simoom.checks.built_in.no_duplicates import rules as no_duplicates
from simoom.checks.built_in.true_status import rules as true_status
from simoom.checks.permits.kills import Kills
from simoom.history.objects import Alloc
from simoom.history.policy import GroupPolicy
from simoom.history.runs import Run


def _has_fence(group: GroupPolicy) -> bool:
    return bool(group.disconnect.stop_on_client_after)


def _another_eval_ends_the_wait(seen: Evidence) -> bool:
    if not seen.breaks(no_duplicates.STOP_ON_CLIENT_AFTER_HOLDS) or len(seen.allocs) != 2:
        return False
    original, replacement = seen.allocs
    lost, group = original.first_called("lost"), original.policy(seen.at)
    placing = seen.history.evals.get(replacement.first.eval or "")
    if lost is None or group is None or placing is None:
        return False
    wait_ends = lost.earliest + (group.disconnect.stop_on_client_after or 0.0)
    is_another = placing.first.id not in (lost.followup_eval, lost.eval)
    return is_another and lost.index < replacement.first.index and replacement.first.at < wait_ends


def _fenced_unnoticed(seen: Evidence) -> Iterator[Alloc]:
    """Allocs that their own agent stopped and called complete, and that the server still wants."""
    for alloc in seen.allocs_if_it_breaks(converges.WORK_IS_PLACED, true_status.COMPLETE_IS_TRUE):
        state, kills = alloc.at(seen.at), seen.history.view(Kills)
        if state and (state.desired, state.status) == ("run", "complete") and not state.next:
            stops = filter(None, (run.signal_or_kill for run in alloc.runs))
            if any(kills.no_contact(alloc, stop.earliest, stop.at) for stop in stops):
                yield alloc


def _fenced_service_is_complete(seen: Evidence) -> bool:
    return seen.job_kind == "service" and any(_fenced_unnoticed(seen))


def _fenced_batch_is_complete(seen: Evidence) -> bool:
    return seen.job_kind == "batch" and any(_fenced_unnoticed(seen))


def _several_fences_ran_out_together(seen: Evidence) -> bool:
    for alloc in seen.allocs_if_it_breaks(no_leaks.CUT_OFF_TASK_IS_STOPPED):
        there = (other for other in seen.history.allocs.values() if other.node == alloc.node)
        return sum(any(map(_has_fence, other.policies())) for other in there) > 1
    return False


def _waits_to_remove_a_service(seen: Evidence) -> bool:
    """Its node is out of reach, and it or another alloc that is stopped in turn has a service."""
    rules = no_duplicates.STOP_ON_CLIENT_AFTER_HOLDS, no_leaks.CUT_OFF_TASK_IS_STOPPED
    for alloc in seen.allocs_if_it_breaks(*rules)[:1]:
        reachable = seen.history.machine(alloc.node).reachable
        limit = max(group.disconnect.stop_on_client_after or 0.0 for group in alloc.policies())
        return not reachable.touches(seen.at - limit, seen.at) and any(
            (group := other.policy(seen.at))
            and _has_fence(group)
            and group.services
            and any(run.start <= seen.at < run.end and not _is_signalled(run, seen) for run in runs)
            for other in seen.history.allocs.values()
            if other.node == alloc.node and (runs := other.runs)
        )
    return False


def _is_signalled(run: Run, seen: Evidence) -> bool:
    return run.signal_or_kill is not None and run.signal_or_kill.at <= seen.at


BUGS = (
    Bug(
        "fence-stops-work-with-services",
        "`stop_on_client_after` does not stop an alloc with a Nomad service in time: the agent "
        "first waits for the silent server to remove the service. The replacement starts beside it",
        None,
        _waits_to_remove_a_service,
        Risk(
            "runs twice",
            "in a partition, since a Nomad service holds up stop_on_client_after",
            "disconnect",
            ("service", "batch"),
            lambda group: _has_fence(group) and group.services,
        ),
    ),
    Bug(
        "fence-holds-against-other-evals",
        "Any eval ends the `stop_on_client_after` wait, so the replacement starts beside its live "
        "original",
        None,
        _another_eval_ends_the_wait,
        Risk(
            "runs twice",
            "in a partition, if any other evaluation ends the stop_on_client_after wait early",
            "disconnect",
            ("service", "batch"),
            _has_fence,
            faults=("rollout-in-partition",),
            check="no-duplicates",
        ),
    ),
    Bug(
        "fenced-service-comes-back",
        "A service that `stop_on_client_after` stops during a server outage is reported "
        "`complete`, and is not placed again",
        None,
        _fenced_service_is_complete,
        Risk(
            "goes down",
            "and stays down, called complete, if stop_on_client_after stops it in a server outage",
            "disconnect",
            ("service",),
            _has_fence,
            faults=("server-outage",),
            check="converges",
        ),
    ),
    Bug(
        "fenced-batch-is-not-complete",
        "Batch work that `stop_on_client_after` cuts short during a server outage counts as done",
        None,
        _fenced_batch_is_complete,
        Risk(
            "is left undone",
            "and called complete, if stop_on_client_after stops it in a server outage",
            "disconnect",
            ("batch",),
            _has_fence,
            faults=("server-outage",),
            check="converges",
        ),
    ),
    Bug(
        "cut-off-client-stops-every-alloc",
        "An agent hangs when the `stop_on_client_after` of several allocs runs out together. It "
        "stops none of them, and starts nothing after the partition",
        Report(25946, "pull"),
        _several_fences_ran_out_together,
    ),
)
