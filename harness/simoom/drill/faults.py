"""The standard set. Each fault strikes one copy of every group, or that copy's node."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

from simoom.drill.pace import Pace
from simoom.drill.sizing import Layout
from simoom.drill.subject import Subject, main_task
from simoom.drill.timing import Timing
from simoom.history.policy import GroupPolicy
from simoom.history.records import SERVER
from simoom.scenario.steps import (
    Cordon,
    Drain,
    Query,
    RemoveClient,
    Settle,
    Sleep,
    Submit,
    Uncordon,
    Wait,
)
from simoom_faults.agent import KillAgent, StartAgent, StopAgent
from simoom_faults.disk import CorruptState
from simoom_faults.network import Heal, Partition
from simoom_faults.power import PowerOff, PowerOn
from simoom_faults.step import Step
from simoom_faults.tasks import KillTask

_SUPERVISOR_DELAY_SECONDS = 2.0  # Until the likes of systemd start an agent again.


@dataclass(frozen=True)
class Setting:
    subject: Subject
    layout: Layout
    timing: Timing
    pace: Pace

    @property
    def victims(self) -> dict[str, GroupPolicy]:
        """By the label of the copy that is struck."""
        groups = self.subject.groups
        if len(groups) == 1:
            return {"original": groups[0]}
        return {f"original-{number}": group for number, group in enumerate(groups, start=1)}

    @property
    def nodes(self) -> list[str]:
        """Two labels may turn out to mean one node, and a step that repeats does nothing."""
        together = self.subject.per_node or self.layout.shape.clients == 2
        return [f"{label}.node" for label in self.victims][: 1 if together else None]


@dataclass(frozen=True)
class Fault:
    name: str
    title: str
    strike: Callable[[Setting], Iterator[Step]]
    # The open Nomad bugs that it can meet, each with the check that it violates.
    bugs: Mapping[str, str] = field(default_factory=dict)

    def steps(self, setting: Setting) -> tuple[Step, ...]:
        return (*_bring_up(setting), *self.strike(setting), _settle(setting))


def _settle(setting: Setting) -> Settle:
    timing = setting.timing
    horizon = max(Settle.horizon, 2 * (timing.stopping + timing.healthy), timing.fenced)
    return Settle(horizon=horizon, within=timing.patience + timing.fenced)


def _bring_up(setting: Setting) -> Iterator[Step]:
    subject, shape = setting.subject, setting.layout.shape
    yield from map(Cordon, setting.layout.spares)
    yield Submit(subject.label, within=setting.timing.patience)
    yield from map(Uncordon, setting.layout.spares)
    for label, group in setting.victims.items():
        filters: dict[str, tuple[str | int | bool, ...]] = {
            "job": (subject.label,),
            "group": (group.name,),
            "task": (main_task(group).name,),
            "alive": (True,),
        }
        if subject.per_node:
            yield Wait(Query("runs", filters, at_least=shape.clients))
            yield Wait(Query("runs", filters | {"node": (shape.client_names[0],)}), label=label)
        else:
            yield Wait(Query("runs", filters, at_least=group.count), label=label)
    yield _settle(setting)


def _away_for(seconds: float, setting: Setting) -> Iterator[Step]:
    for node in setting.nodes:
        yield Wait(Query("nodes", {"node": (node,), "status": ("down", "disconnected")}))
    yield Sleep(seconds)


def _long_enough_to_be_missed(setting: Setting) -> Step:
    return Sleep(setting.pace.noticed_within)


def _short_glitch(setting: Setting) -> Iterator[Step]:
    yield from map(Partition, setting.nodes)
    yield from _away_for(setting.timing.short_outage, setting)
    yield Heal()


def _long_partition(setting: Setting) -> Iterator[Step]:
    yield from (Partition(node, mode="drop") for node in setting.nodes)
    yield from _away_for(setting.timing.long_outage, setting)
    yield Heal()


def _agent_restart(setting: Setting) -> Iterator[Step]:
    yield from map(StopAgent, setting.nodes)
    yield from map(StartAgent, setting.nodes)
    yield _long_enough_to_be_missed(setting)


def _agent_kill(setting: Setting) -> Iterator[Step]:
    yield from map(KillAgent, setting.nodes)
    yield Sleep(_SUPERVISOR_DELAY_SECONDS)
    yield from map(StartAgent, setting.nodes)
    yield _long_enough_to_be_missed(setting)


def _reboot(setting: Setting) -> Iterator[Step]:
    yield from map(PowerOff, setting.nodes)
    yield from _away_for(setting.timing.short_outage, setting)
    yield from map(PowerOn, setting.nodes)


def _node_lost(setting: Setting) -> Iterator[Step]:
    yield from map(RemoveClient, setting.nodes)
    yield from _away_for(setting.timing.replaced_within, setting)


def _damaged_state_db(setting: Setting) -> Iterator[Step]:
    yield from map(StopAgent, setting.nodes)
    yield from (CorruptState(node, "garbage") for node in setting.nodes)
    yield from map(StartAgent, setting.nodes)
    # An agent that refuses to start leaves its node away for good.
    yield Sleep(setting.pace.noticed_within + setting.timing.replaced_within)


def _task_crash(setting: Setting) -> Iterator[Step]:
    yield from (KillTask(label, main_task(group).name) for label, group in setting.victims.items())
    yield Sleep(setting.timing.restarted_within)


def _drain(setting: Setting) -> Iterator[Step]:
    timing = setting.timing
    if len(setting.nodes) > 1:  # Or the first drain could move work to the next one's node.
        yield from map(Cordon, setting.nodes)
    yield from (Drain(node, deadline=timing.drain_deadline) for node in setting.nodes)
    none_draining = Query("nodes", {"draining": (True,)}, at_least=0, at_most=0)
    yield Wait(none_draining, within=timing.drain_deadline + timing.patience)


def _server_restart(setting: Setting) -> Iterator[Step]:
    yield StopAgent(SERVER)
    yield StartAgent(SERVER)
    yield _long_enough_to_be_missed(setting)


SHORT_GLITCH = Fault("short-glitch", "short glitch", _short_glitch)
LONG_PARTITION = Fault("long-partition", "long partition", _long_partition)
REBOOT = Fault("reboot", "reboot", _reboot, {"reconnect-by-score-only": "reconnect-choice"})
NODE_LOST = Fault("node-lost", "node lost for good", _node_lost)
TASK_CRASH = Fault("task-crash", "task crash", _task_crash)
DRAIN = Fault("drain", "drain", _drain)

FAULTS = (
    SHORT_GLITCH,
    LONG_PARTITION,
    Fault("agent-restart", "agent restart", _agent_restart),
    Fault("agent-kill", "agent kill", _agent_kill),
    REBOOT,
    NODE_LOST,
    Fault(
        "damaged-state-db",
        "damaged state DB",
        _damaged_state_db,
        {"exit-on-damaged-state": "no-crashes"},
    ),
    TASK_CRASH,
    DRAIN,
    Fault("server-restart", "server restart", _server_restart),
)
