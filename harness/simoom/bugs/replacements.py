"""Bugs in whether, how often and under which name an alloc is replaced."""

from simoom.bugs.bug import Bug, Report, Risk
from simoom.bugs.disconnects import allocs_of_a_short_group, reschedules_when_away
from simoom.bugs.evidence import Evidence
from simoom.checks.built_in import no_needless_stop
from simoom.checks.built_in.no_duplicates import rules as no_duplicates
from simoom.checks.built_in.placement import rules as placement
from simoom.checks.wanted.evals import is_open
from simoom.history.objects import Alloc
from simoom.history.policy import GroupPolicy


def _is_one_of_its_evals_tries(new: Alloc) -> bool:
    """Whether another plan of the same eval replaced its `unknown` original too."""
    if (original := new.replaces) is None or new.first.eval is None:
        return False
    return original.just_before(new.first).status == "unknown" and any(
        other.first.eval == new.first.eval and other.first.index != new.first.index
        for other in original.replacements
    )


def _one_eval_replaced_twice(seen: Evidence) -> bool:
    allocs = seen.allocs_if_it_breaks(
        placement.PLACEMENT_FILLS_A_VACANCY,
        no_duplicates.COPIES_ARE_ENDED,
        no_needless_stop.KILL_HAS_A_PERMIT,
    )
    return any(map(_is_one_of_its_evals_tries, allocs))


def _has_limited_attempts(group: GroupPolicy) -> bool:
    return group.reschedule.attempts > 0 and not group.reschedule.unlimited


def _blocked_reschedule_is_dropped(seen: Evidence) -> bool:
    """A failed alloc's delayed eval found no room, and the blocked eval that it left has ended."""
    for alloc in allocs_of_a_short_group(seen):
        state, group = alloc.at(seen.at), alloc.policy(seen.at)
        if not state or (state.desired, state.status) != ("run", "failed"):
            continue
        own = seen.history.evals.get(state.followup_eval or "")
        if (
            own
            and group
            and _has_limited_attempts(group)
            and group.name in own.last.unplaced_groups
        ):
            evals = (each.at(seen.at) for each in seen.history.evals.values())
            if any(each and each.previous == own.first.id and not is_open(each) for each in evals):
                return True
    return False


def _was_renamed_for_a_canary(new: Alloc) -> bool:
    """Whether it did not get its predecessor's name, which a canary had too."""
    old = new.replaces
    if old is None or old.name == new.name or new.first.canary:
        return False
    states = (other.as_of(new.first.index) for other in old.slot if other is not old)
    return any(state and state.canary and state.desired == "run" for state in states)


def _renamed_beside_a_canary(seen: Evidence) -> bool:
    copies = seen.allocs_if_it_breaks(no_duplicates.COPIES_ARE_ENDED)
    return len({each.name for each in copies}) == 1 and any(map(_was_renamed_for_a_canary, copies))


BUGS = (
    Bug(
        "blocked-reschedule-is-placed",
        "With limited `attempts`, as batch work has by default, a failed alloc whose reschedule "
        "finds no room is not replaced when room appears. Neither the blocked eval nor a forced "
        "one places anything",
        Report(12147, is_only_alike=True),
        _blocked_reschedule_is_dropped,
        Risk(
            "goes down",
            "and stays down, if it fails and there is at first no room to reschedule it",
            kinds=("service", "batch"),
            needs=_has_limited_attempts,
        ),
    ),
    Bug(
        "repeated-eval-replaces-once",
        "An `unknown` alloc is replaced again each time that its eval is tried again: by a new "
        "leader, or after a part of its plan was refused",
        None,
        _one_eval_replaced_twice,
        Risk(
            "runs twice",
            "beyond its count, if the leader is lost just as a disconnected alloc is replaced",
            "disconnect",
            ("service",),
            reschedules_when_away,
        ),
    ),
    Bug(
        "replacement-keeps-its-index",
        "While canaries await promotion, the replacement of an old alloc gives up the index that "
        "it shares with a canary, and takes one that is in use. Two allocs of one version then "
        "have one `NOMAD_ALLOC_INDEX`",
        Report(10727, is_only_alike=True),
        _renamed_beside_a_canary,
        Risk(
            "runs twice",
            "under one index, if an old alloc is replaced while canaries await promotion",
            kinds=("service",),
            needs=lambda group: group.update and group.update.canary > 1,
        ),
    ),
)
