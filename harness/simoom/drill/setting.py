"""What the steps of one run are made from, and the steps that every run has."""

from collections.abc import Iterator
from dataclasses import dataclass

from simoom.drill.pace import Pace
from simoom.drill.sizing import Layout, Victim
from simoom.drill.subject import DrilledJob, main_task
from simoom.drill.timing import Timing
from simoom.history.policy import GroupPolicy
from simoom.scenario.steps import Cordon, Query, Settle, Submit, Uncordon, Wait
from simoom_faults.step import Step

_Filters = dict[str, tuple[str | int | bool, ...]]


@dataclass(frozen=True)
class Setting:
    subject: DrilledJob
    layout: Layout
    timing: Timing
    pace: Pace
    victim_set: tuple[Victim, ...]
    servers: int = 1

    @property
    def victims(self) -> dict[str, Victim]:
        """The allocs that the fault hits, by their labels."""
        if len(self.victim_set) == 1:
            return {"original": self.victim_set[0]}
        return {f"original-{n}": victim for n, victim in enumerate(self.victim_set, start=1)}

    @property
    def nodes(self) -> list[str]:
        """The nodes to hit.

        Two labels may mean one node, which is harmless: a repeat does nothing.
        """
        together = self.subject.per_node or self.layout.shape.clients == 2
        return [f"{label}.node" for label in self.victims][: 1 if together else None]


def bring_up(setting: Setting) -> Iterator[Step]:
    subject, layout = setting.subject, setting.layout
    yield from map(Cordon, layout.spares)
    yield Submit(subject.label, within=setting.timing.longest_wait)
    yield from map(Uncordon, layout.spares)
    for group in subject.groups:
        copies = layout.system_nodes[group.name] if subject.per_node else group.count
        yield Wait(Query("runs", _running(subject, group), at_least=copies))
    for label, victim in setting.victims.items():
        filters = _running(subject, victim.group)
        if victim.node is not None:
            filters["node"] = (victim.node,)
        if victim.copy is not None:
            filters["name"] = (f"{subject.entry.id}.{victim.group.name}[{victim.copy}]",)
        yield Wait(Query("runs", filters), label=label)
    yield settle(setting)


def settle(setting: Setting) -> Settle:
    timing = setting.timing
    horizon = max(Settle.horizon, 2 * (timing.stopping + timing.healthy), timing.client_stop_wait)
    return Settle(horizon=horizon, within=timing.longest_wait + timing.client_stop_wait)


def _running(subject: DrilledJob, group: GroupPolicy) -> _Filters:
    return {
        "job": (subject.label,),
        "group": (group.name,),
        "task": (main_task(group).name,),
        "alive": (True,),
    }
