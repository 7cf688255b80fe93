"""A permit, and the causes that give one."""

from collections.abc import Iterator
from enum import Enum
from typing import NamedTuple

from simoom.checks.stories import Line


class Cause(Enum):
    """Each as a row of the table in docs/checks.md: what happened, and what that permits."""

    SILENCE = (
        "A node was out of touch for `heartbeat_grace`",
        "One mark `down` or `disconnected`, up to 12s into the next contact; and once more "
        "within 1s of the node's return",
    )
    ABSENCE = (
        "A permitted `down` or `disconnected`",
        "The marks `unknown` and, once `lost_after` has run, `lost` for the node's allocs",
    )
    LOST = "A permitted `lost`", "The stop of that alloc"
    JOB_ENDED = (
        "`stop_job`, or a version without the group or with a count of 0",
        "The stop of all its allocs, until 15s after the job is back",
    )
    OPERATOR = "`stop_alloc`", "The stop of that alloc"
    DRAIN = (
        "A drain, by a step or by `drain_on_shutdown`",
        "The stop of each alloc that it marks before it is called off, on Nomad up to 1s after; "
        "of none that it ignores",
    )
    EVICTION = (
        "A job of higher priority is placed where it would not fit",
        "The eviction of allocs on that node, in the same write",
    )
    UPDATE = (
        "A version with other tasks, config, env, meta, resources, ports or volumes, or that rules "
        "out the node",
        "The stop of each alloc that it changes",
    )
    NODE_CHANGED = (
        "A client registers again, as a node that a system or sysbatch job rules out",
        "The stop of that job's allocs there. Those of other jobs stay",
    )
    SCALE_DOWN = (
        "A lower count",
        "As many stops as there are live or finished allocs above it",
    )
    CANARY = (
        "A canary's deployment has failed, or a later version has come",
        "The stop of that canary",
    )
    RECONNECT = (
        "An alloc is back from a permitted `unknown`",
        "Within 15s and one TTL: its own stop, which `reconnect-choice` judges",
    )
    LEFT_OVER = (
        "A reconnect or a deployment leaves two allocs under one name, or more than the count",
        "As many stops as there are too many, until 15s after it",
    )
    STOP = "A permitted stop", "The end of the alloc's processes, but not of its poststop tasks"
    RESTART = (
        "`restart_alloc`",
        "One signal to each task that it names, and a start with no delay that spends no attempt",
    )
    TIME_LIMIT = (
        "`max_run_duration` may have passed since the alloc was placed",
        "The end of all its processes, and the status `complete`. No obligation applies after",
    )
    PURGE = "A purge", "The end of all the job's processes"
    SIBLING = (
        "A leader has succeeded, a task has used up its restarts, or only sidecars are left",
        "The end of the alloc's other processes",
    )
    NO_CONTACT = (
        "`stop_on_client_after` may have passed since a heartbeat",
        "The end of the alloc's processes, until 15s after an orderly stop would be over",
    )
    COLLECTION = (
        "`gc` on a client, or the collection of an alloc that has ended",
        "The end of its poststop tasks",
    )
    FAULT = (
        "A fault hit a task, its executor, or its node's records or power; or an agent was "
        "killed within a second of starting the task, or restarted without its host volume",
        "The end of that process, until 15s after the agent is back and could have stopped it. The "
        "reference agent keeps a service or a sidecar whose executor has died",
    )


class Permit(NamedTuple):
    cause: Cause
    at: float  # The earliest that it can have been given.
    told: str
    basis: "Permit | None" = None

    def lines(self) -> Iterator[Line]:
        """Yields the story of this permit and of those it rests on, back to a step or a fact."""
        yield self.at, self.told
        if self.basis:
            yield from self.basis.lines()
