"""`replace = false` and `stop_on_client_after`: no replacement starts beside its original."""

from math import inf

from simoom.checks.built_in.no_duplicates import rules
from simoom.checks.facts.contact import Contact
from simoom.checks.graces import Graces
from simoom.checks.permits.marks import away_since, expires_from
from simoom.checks.rules import Rule
from simoom.checks.wanted.drains import Drains
from simoom.checks.wanted.stopping import is_wanted
from simoom.checks.wanted.writes import Writes
from simoom.history.history import History
from simoom.history.objects import AWAY, Alloc
from simoom.history.records import AllocChanged
from simoom.history.runs import Run
from simoom.history.spans import INSTANT


def forbidding_setting(
    history: History, original: Alloc, replacement: Alloc, start: Run
) -> tuple[AllocChanged, str, Rule] | None:
    """Returns the original's mark, and the setting and rule that forbid this start, if any."""
    settings = [group.disconnect for group in original.policies()]
    if all(setting.replace and not setting.stop_on_client_after for setting in settings):
        return None
    absences = original.stretches(lambda state: state.status in ("unknown", "lost"))
    for mark, until in absences:
        back = until if isinstance(until, AllocChanged) else None
        placed_meanwhile = mark.index <= replacement.first.index < (back.index if back else inf)
        if placed_meanwhile and _held_in_place(history, original, mark, replacement, start):
            return mark, "replace = false", rules.REPLACE_FALSE_HOLDS
        # One that was placed sooner, by an update or a drain, waits for the mark and then starts.
        started_meanwhile = mark.earliest <= start.start < (back.earliest if back else inf)
        if started_meanwhile and _meant_to_stop_itself(history, original, mark, start):
            return mark, "stop_on_client_after", rules.STOP_ON_CLIENT_AFTER_HOLDS
    return None


def server_waited(original: Alloc, mark: AllocChanged, start: Run) -> bool:
    """Whether the server waited out `stop_on_client_after`, so only the agent can be at fault."""
    limits = (group.disconnect.stop_on_client_after for group in original.policies())
    return any(limit and start.start >= mark.earliest + limit for limit in limits)


def _held_in_place(
    history: History, original: Alloc, mark: AllocChanged, replacement: Alloc, start: Run
) -> bool:
    settings = [group.disconnect for group in original.policies(mark.earliest, start.start)]
    if not settings or any(setting.replace for setting in settings) or original.job is None:
        return False
    before, job = original.as_of(mark.index - 1), original.job.as_of(replacement.first.index)
    # An operator may move it all the same.
    if before is None or not is_wanted(before) or not job or job.version != mark.version:
        return False
    placed = replacement.first.at
    if history.view(Writes).about(original.id, "stop-alloc", end=placed):
        return False
    if history.view(Drains).on(original.node_id, original.first.earliest, placed):
        return False
    held_for = min(setting.lost_after or inf for setting in settings)
    return start.start < expires_from(history, away_since(history, original, mark), held_for)


def _meant_to_stop_itself(
    history: History, original: Alloc, mark: AllocChanged, start: Run
) -> bool:
    groups = original.policies(end=start.start)
    if not groups or not all(group.disconnect.stop_on_client_after for group in groups):
        return False
    graces, node = history.view(Graces), history.nodes.get(original.node_id)
    last_heard = mark.earliest - graces.longest_ttl - history.header.cluster.heartbeat_grace
    # A restart of the agent, or one heartbeat that got through, starts its clock again.
    return (
        node is not None
        and history.machine(original.node).working.covers(
            max(last_heard, original.first.at), start.start
        )
        and all(state.status in AWAY for state in node.during(mark.at + INSTANT, start.start))
        and not history.view(Contact).too_slow(original.node).touches(last_heard, start.start)
    )
