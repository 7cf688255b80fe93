"""Switches that each put one known upstream bug back, at the decision that was wrong."""

from enum import StrEnum
from typing import NamedTuple


class Defect(StrEnum):
    PERSIST_DESTROYED_ALLOC = "persist-destroyed-alloc"
    RESTORE_WITHOUT_LOCAL_STATE = "restore-without-local-state"
    RECONNECT_BY_SCORE_ONLY = "reconnect-by-score-only"
    READY_BEFORE_ALLOC_SYNC = "ready-before-alloc-sync"
    PULL_TERMINAL_ALLOCS = "pull-terminal-allocs"
    SKIP_ANY_WITH_NEXT_ALLOC = "skip-any-with-next-alloc"
    STARTUP_GRACE_INVERTED = "startup-grace-inverted"
    DELAYED_EVAL_SPAWNS_DELAYED = "delayed-eval-spawns-delayed"
    LOST_LATER_AS_INPLACE = "lost-later-as-inplace"
    IGNORE_SURVIVING_TASKS = "ignore-surviving-tasks"
    EXIT_ON_DAMAGED_STATE = "exit-on-damaged-state"
    BLOCKED_RESCHEDULE_DROPS_TRACKER = "blocked-reschedule-drops-tracker"


SUMMARIES = {
    Defect.PERSIST_DESTROYED_ALLOC: "The periodic save writes a collected alloc back to the DB",
    Defect.RESTORE_WITHOUT_LOCAL_STATE: "An alloc with no task records is restored as new",
    Defect.RECONNECT_BY_SCORE_ONLY: "best_score ignores whether the original died",
    Defect.READY_BEFORE_ALLOC_SYNC: "A disconnected node is ready before it has reported",
    Defect.PULL_TERMINAL_ALLOCS: "A restarted agent takes up every finished alloc again",
    Defect.SKIP_ANY_WITH_NEXT_ALLOC: "The reconciler ignores live allocs that were once replaced",
    Defect.STARTUP_GRACE_INVERTED: "stop_on_client_after fires during the start-up grace",
    Defect.DELAYED_EVAL_SPAWNS_DELAYED: "A delayed eval may create more delayed evals",
    Defect.LOST_LATER_AS_INPLACE: "A lost alloc is also sent as an in-place update",
    Defect.IGNORE_SURVIVING_TASKS: "An agent knows only the processes in its state DB",
    Defect.EXIT_ON_DAMAGED_STATE: "An agent exits when it cannot read its state DB",
    Defect.BLOCKED_RESCHEDULE_DROPS_TRACKER: "A reschedule that waited for room forgets attempts",
}


class Upstream(NamedTuple):
    link: str
    fixed_in: str | None = None  # None while current Nomad behaves so, whatever the report's state.


_NOMAD = "https://github.com/hashicorp/nomad"

UPSTREAM = {
    Defect.PERSIST_DESTROYED_ALLOC: Upstream(f"{_NOMAD}/pull/6207", "0.9.6"),
    Defect.RESTORE_WITHOUT_LOCAL_STATE: Upstream(f"{_NOMAD}/pull/6216", "0.9.6"),
    Defect.RECONNECT_BY_SCORE_ONLY: Upstream(f"{_NOMAD}/issues/15144"),
    Defect.READY_BEFORE_ALLOC_SYNC: Upstream(f"{_NOMAD}/pull/15808", "1.5.0"),
    Defect.PULL_TERMINAL_ALLOCS: Upstream(f"{_NOMAD}/issues/20354"),
    Defect.SKIP_ANY_WITH_NEXT_ALLOC: Upstream(f"{_NOMAD}/pull/8886", "0.12.5"),
    Defect.STARTUP_GRACE_INVERTED: Upstream(f"{_NOMAD}/pull/8099", "0.11.3"),
    Defect.DELAYED_EVAL_SPAWNS_DELAYED: Upstream(f"{_NOMAD}/pull/8099", "0.11.3"),
    Defect.LOST_LATER_AS_INPLACE: Upstream(f"{_NOMAD}/pull/8099", "0.11.3"),
    Defect.IGNORE_SURVIVING_TASKS: Upstream(f"{_NOMAD}/issues/9512"),
    Defect.EXIT_ON_DAMAGED_STATE: Upstream(f"{_NOMAD}/issues/3977"),
    Defect.BLOCKED_RESCHEDULE_DROPS_TRACKER: Upstream(f"{_NOMAD}/issues/12147", "1.11.1"),
}
