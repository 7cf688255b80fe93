"""The cluster and jobs that a plot asks for, fitted to what the target has time for."""

import math
from collections.abc import Callable
from dataclasses import replace
from random import Random
from typing import Any

from msgspec import structs

from simoom.errors import Unsupported
from simoom.explore import client_traits
from simoom.explore.choices import Choices
from simoom.explore.plots.jobs import SCRIPT, Block, tasks_of
from simoom.explore.reach import Reach
from simoom.explore.situation import Move
from simoom.explore.topology import PLAIN, Topology
from simoom.history.records import ClientShape, ClusterShape
from simoom.jobspec import Masks, TaskScript, adapt, kept_in, spell_for
from simoom.jobspec.defaults import SECOND
from simoom.jobspec.validate import first_problem
from simoom.scenario.model import Scenario, ScenarioJob

_DURATIONS = (
    *("Delay", "MaxDelay", "Interval", "KillTimeout", "ShutdownDelay", "Stagger"),
    *("MinHealthyTime", "HealthyDeadline", "ProgressDeadline", "LostAfter", "StopOnClientAfter"),
    *("MaxClientDisconnect", "StopAfterClientDisconnect"),
)


class Setup(Choices):
    def __init__(self, plot: str, turn: int, reach: Reach, topology: Topology = PLAIN) -> None:
        super().__init__(plot, turn)
        self.reach = reach
        self._topology = topology
        self._random = Random(f"{plot}/{turn}")
        self.server_config = ""
        self._shape = ClusterShape()
        self._jobs: dict[str, Block] = {}
        self.cluster(clients=1)

    def cluster(self, clients: int, heartbeat: float = 30, grace: float = 30, **room: int) -> None:
        """An idle cluster costs its heartbeats, so they are rare unless a node is to be missed."""
        if self.reach.real_time:
            heartbeat, grace = self.reach.heartbeats[-1]
        shape = ClusterShape(
            clients=min(clients, max(self.reach.client_counts)),
            heartbeat=float(heartbeat),
            heartbeat_grace=float(grace),
            servers=self._topology.servers,
        )
        self._shape = shape = structs.replace(shape, **room)
        if self._topology.unlike:
            clients_as_drawn = client_traits.described(
                self._random, shape, client_traits.harmless_keys
            )
            self._shape = structs.replace(shape, described=clients_as_drawn)

    def described_cluster(self, *clients: Block, **room: int) -> None:
        """A cluster of clients with these keys: client-1, client-2 and so on."""
        self.cluster(len(clients), 30, 30, **room)
        named = zip(self._shape.client_names, clients, strict=True)
        shapes = tuple(ClientShape(name=name).changed(keys) for name, keys in named)
        self._shape = structs.replace(self._shape, described=shapes)

    def add(self, job: Block) -> str:
        """Returns its label. A job whose ID has come before is a further release."""
        releases = sum(each["ID"] == job["ID"] for each in self._jobs.values())
        label: str = f"{job['ID']}-v{releases}" if releases else job["ID"]
        self._jobs[label] = job
        return label

    def workload(self) -> Scenario:
        """Raises `Unsupported` if the target would refuse a job."""
        jobs = {label: self.fitted(job) for label, job in self._jobs.items()}
        return Scenario(
            name="explored", cluster=self._shape, jobs=jobs, server_config=self.server_config
        )

    def fitted(self, written: Block) -> ScenarioJob:
        by_task = {}
        for task in tasks_of(written):
            script = by_task[task["Name"]] = task[SCRIPT]
            if script.runs_for is not None and math.isfinite(script.runs_for):
                by_task[task["Name"]] = replace(script, runs_for=self.reach.paced(script.runs_for))
        job = self._in_api_form(written)
        if problem := first_problem(job):
            raise Unsupported(str(problem))
        spell_for(job, self.reach.spellings)
        scripts, described = TaskScript(by_task=by_task), self._shape.described
        return ScenarioJob(adapt(job, scripts, Masks(), (), described, kept_in(job)).job)

    def _in_api_form(self, value: Any, key: str = "") -> Any:
        if isinstance(value, dict):
            return {k: self._in_api_form(each, k) for k, each in value.items() if k != SCRIPT}
        if isinstance(value, list):
            return [self._in_api_form(each) for each in value]
        return round(self.reach.paced(value) * SECOND) if key in _DURATIONS else value


# A plot sets up its cluster and jobs, and returns its story.
Plot = Callable[[Setup], Move]
