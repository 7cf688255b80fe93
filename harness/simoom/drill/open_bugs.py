"""The catalogue's open Nomad bugs, and the jobs on which each bears.

A test holds this table to the catalogue: each scenario that violates a check on the newest
release there is either in `OPEN_BUGS` or in `BESIDE_ANY_POLICY`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from simoom.drill.subject import Subject
from simoom.drill.timing import reschedules
from simoom.history.policy import GroupPolicy, JobType

Harm = Literal[
    "runs twice", "goes down", "runs again", "is left undone", "is out of date", "is misreported"
]

_ISSUES = "https://github.com/hashicorp/nomad/issues"
_PULLS = "https://github.com/hashicorp/nomad/pull"
_SPEC = "https://developer.hashicorp.com/nomad/docs/job-specification"

_MOVING: tuple[JobType, ...] = ("service", "batch")
_LASTING: tuple[JobType, ...] = ("service", "system")
_ALL: tuple[JobType, ...] = ("service", "batch", "system", "sysbatch")


@dataclass(frozen=True)
class Bug:
    scenario: str  # In the catalogue.
    harm: Harm
    when: str
    link: str  # Its report or the nearest one, or else Nomad's page on the policy.
    kinds: tuple[JobType, ...] = _ALL
    needs: Callable[[GroupPolicy], object] = lambda group: True
    # The faults of a drill that can provoke it, and the check that it then violates.
    faults: tuple[str, ...] = ()
    check: str = ""
    defect: str | None = None  # The switch that puts it into the reference system.
    advice: str = ""
    is_only_alike: bool = False  # The report is of a similar symptom.

    @property
    def source(self) -> str:
        if _SPEC in self.link:
            return f"no report known; see {self.link}"
        return f"like {self.link}" if self.is_only_alike else self.link

    @property
    def told(self) -> str:
        return f"it {self.harm} {self.when} ({self.source})" + f". {self.advice}" * bool(
            self.advice
        )


def _is_fenced(group: GroupPolicy) -> bool:
    return bool(group.disconnect.stop_on_client_after)


def _waits(group: GroupPolicy) -> bool:
    return bool(group.disconnect.lost_after)


def _is_lost_with_its_node(group: GroupPolicy) -> bool:
    return not _waits(group)


def _updates(group: GroupPolicy) -> bool:
    return group.update is not None and group.update.max_parallel > 0


OPEN_BUGS = (
    Bug(
        "fence-holds-against-other-evals",
        "runs twice",
        "in a partition, if any other evaluation ends the stop_on_client_after wait early",
        f"{_SPEC}/disconnect",
        _MOVING,
        _is_fenced,
        faults=("rollout-in-partition",),
        check="no-duplicates",
    ),
    Bug(
        "pending-alloc-is-not-replaced",
        "runs twice",
        "despite replace = false, if its node is cut off during a restart delay",
        f"{_SPEC}/disconnect",
        _MOVING,
        lambda group: not group.disconnect.replace,
    ),
    Bug(
        "damaged-state-db-is-set-aside",
        "runs twice",
        "if its agent cannot read its state DB, and so refuses to start",
        f"{_ISSUES}/3977",
        faults=("damaged-state-db",),
        check="no-crashes",
        defect="exit-on-damaged-state",
        advice="Its tasks run on unowned until you stop them, remove state.db and start the agent",
    ),
    Bug(
        "lost-state-db-leaves-no-orphan",
        "runs twice",
        "if its agent starts without its state DB, and forgets the running copy",
        f"{_ISSUES}/9512",
    ),
    Bug(
        "killed-executor-leaves-no-orphan",
        "runs twice",
        "if its executor is killed, since the task runs on and is started again",
        f"{_ISSUES}/24219",
    ),
    Bug(
        "fenced-service-comes-back",
        "goes down",
        "and stays down, called complete, if stop_on_client_after stops it in a server outage",
        f"{_SPEC}/disconnect",
        ("service",),
        _is_fenced,
        faults=("server-outage",),
        check="converges",
    ),
    Bug(
        "reboot-keeps-replacement",
        "goes down",
        "if a rebooted node takes its work back from a running replacement",
        f"{_ISSUES}/15144",
        needs=lambda group: _waits(group) and group.disconnect.reconcile == "best_score",
        faults=("reboot", "reboot-while-cut-off"),
        check="reconnect-choice",
        defect="reconnect-by-score-only",
        advice='Set reconcile = "longest_running" or "keep_replacement" to keep the running copy',
    ),
    Bug(
        "live-original-beats-failing-replacements",
        "goes down",
        "after a partition in which its replacements failed: the live original is stopped",
        f"{_ISSUES}/15483",
        _MOVING,
        lambda group: _waits(group) and group.disconnect.replace and reschedules(group),
    ),
    Bug(
        "canary-update-while-away-keeps-work",
        "goes down",
        "for good, if a canary update comes in a partition and there is no room elsewhere",
        f"{_ISSUES}/16644",
        ("service",),
        lambda group: _waits(group) and group.update and group.update.canary,
        faults=("rollout-in-partition",),
        check="converges",
        is_only_alike=True,
    ),
    Bug(
        "clients-outlast-a-closed-leader",
        "goes down",
        "on healthy nodes, which are called down if the leader's RPC port cannot be reached",
        f"{_ISSUES}/17973",
        needs=_is_lost_with_its_node,
    ),
    Bug(
        "clients-outlast-a-closed-follower",
        "goes down",
        "on a healthy node, which is called down if its follower's RPC port cannot be reached",
        f"{_ISSUES}/17974",
        needs=_is_lost_with_its_node,
    ),
    Bug(
        "clock-jump-keeps-clients",
        "goes down",
        "on healthy nodes, which are called down if the server's clock jumps far ahead",
        f"{_ISSUES}/27675",
        needs=_is_lost_with_its_node,
    ),
    Bug(
        "scale-down-drops-the-failed-alloc",
        "goes down",
        "in part, if it is scaled down while one copy has failed: a healthy one is stopped",
        f"{_ISSUES}/27906",
        ("service",),
        lambda group: group.count > 1,
    ),
    Bug(
        "failed-system-rollout-stops",
        "goes down",
        "on further nodes, since an update goes on after its deployment has failed",
        f"{_SPEC}/update",
        ("system",),
        _updates,
    ),
    Bug(
        "restarted-agent-keeps-stop-order",
        "goes down",
        "sidecar first, if its agent restarts in the middle of a stop",
        f"{_SPEC}/lifecycle",
        needs=lambda group: any(task.sidecar for task in group.tasks),
    ),
    Bug(
        "lost-batch-stays-finished",
        "runs again",
        "if it finishes behind a partition and no replacement has been placed yet",
        f"{_SPEC}/reschedule",
        ("batch",),
    ),
    Bug(
        "drained-batch-stays-stopped-on-uncordon",
        "runs again",
        "if a drain's deadline stops it and the node is reopened before it has ended",
        f"{_ISSUES}/28008",
        ("batch",),
    ),
    Bug(
        "full-disk-reruns-nothing",
        "runs again",
        "if it finishes while its node's disk is full, and the agent is then restarted",
        f"{_SPEC}/restart",
        ("batch",),
    ),
    Bug(
        "life-disk",
        "runs again",
        "after it has finished, if its agent starts over an older copy of its state DB",
        f"{_SPEC}/restart",
        ("batch", "sysbatch"),
    ),
    Bug(
        "finished-sysbatch-survives-gc",
        "runs again",
        "on a node where it has finished, once the server has collected that alloc",
        f"{_ISSUES}/17397",
        ("sysbatch",),
    ),
    Bug(
        "fenced-batch-is-not-complete",
        "is left undone",
        "and called complete, if stop_on_client_after stops it in a server outage",
        f"{_SPEC}/disconnect",
        ("batch",),
        _is_fenced,
        faults=("server-outage",),
        check="converges",
    ),
    Bug(
        "restarted-agent-runs-poststop",
        "is left undone",
        "in its poststop task, if the agent is down when the last main task ends",
        f"{_SPEC}/lifecycle",
        needs=lambda group: any(task.hook == "poststop" for task in group.tasks),
    ),
    Bug(
        "update-while-away-takes-effect",
        "is out of date",
        "but listed as new, if an update comes in a partition and there is no room elsewhere",
        f"{_ISSUES}/14925",
        ("service",),
        _waits,
        faults=("rollout-in-partition",),
        check="converges",
        is_only_alike=True,
    ),
    Bug(
        "paused-deployment-outlasts-its-deadline",
        "is out of date",
        "if its deployment is paused past progress_deadline, and so fails",
        f"{_PULLS}/27804",
        ("service",),
        _updates,
    ),
    Bug(
        "restart-policy-update-takes-effect",
        "is out of date",
        "in its restart block, if an update changes nothing else",
        f"{_SPEC}/restart",
        _LASTING,
    ),
    Bug(
        "system-update-follows-a-failed-one",
        "is out of date",
        "on all nodes but one, in the update that follows a failed one",
        f"{_SPEC}/update",
        ("system",),
        _updates,
    ),
    Bug(
        "system-deployment-with-old-client-ends",
        "is out of date",
        "on some nodes, if one client runs an older release of Nomad",
        f"{_PULLS}/27605",
        ("system",),
        _updates,
    ),
    Bug(
        "stopped-system-alloc-is-lost",
        "is misreported",
        "as running, if it is stopped while a node is down",
        f"{_SPEC}/disconnect",
        ("system",),
    ),
    Bug(
        "collected-work-is-still-reported",
        "is misreported",
        "as running, if it ends and is collected behind a partition",
        f"{_SPEC}/disconnect",
        ("sysbatch",),
    ),
)

# These are faults of servers or agents that no policy of a job brings about or prevents.
BESIDE_ANY_POLICY = (
    "blocked-reschedule-keeps-count",
    "client-leaves-a-cut-off-server",
    "collected-batch-stays-finished",
    "cordoned-failure-waits-once",
    "deployment-outlives-early-gc",
    "restart-after-500-allocs",
    "restart-skips-collected-allocs",
    "restore-stops-a-vanished-job",
)


def bugs_of(subject: Subject) -> list[Bug]:
    return [
        bug
        for bug in OPEN_BUGS
        if subject.kind in bug.kinds and any(map(bug.needs, subject.groups))
    ]
