"""Which versions of its job an agent may be going by, after updates in place."""

from simoom.checks.facts.faults import Faults
from simoom.checks.graces import Graces
from simoom.history.history import History
from simoom.history.objects import Alloc
from simoom.history.policy import GroupPolicy
from simoom.history.spans import INSTANT


def policies_from(history: History, alloc: Alloc, moment: float) -> list[GroupPolicy]:
    """Returns the alloc's group in each version that its agent may still go by at that moment."""
    if alloc.first.version == alloc.last.version or history.view(Faults).damaged(
        alloc.node, alloc.first.earliest, moment
    ):
        return alloc.policies()
    graces = history.view(Graces)
    known = [
        state.at + INSTANT for state in alloc.changes if graces.due(alloc.node, state.at) <= moment
    ]
    return alloc.policies(start=known[-1]) if known else alloc.policies()
