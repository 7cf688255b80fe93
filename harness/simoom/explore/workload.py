"""A seed's cluster and jobs."""

import math
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from random import Random

from msgspec import structs

from simoom.errors import Unsupported
from simoom.explore import client_traits
from simoom.explore.focus import Focus
from simoom.explore.policies import Block, Policies
from simoom.explore.reach import Reach
from simoom.explore.topology import PLAIN, Topology
from simoom.history.records import ClusterShape
from simoom.jobspec import ApiJob, Masks, Override, TaskScript, adapt, kept_in, script_of, spell_for
from simoom.jobspec.defaults import BATCH_TYPES, MEMORY_MB, SYSTEM_TYPES
from simoom.jobspec.validate import first_problem
from simoom.scenario.model import Scenario, ScenarioJob

_JOB_NAMES = {"service": "web", "batch": "report", "system": "monitor", "sysbatch": "cleanup"}
_MAIN_TASKS = {"app": "main", "side": "other"}  # By group. Scripts go by a task's name.
_LIFETIMES_SECONDS = (0.5, 1.0, 3.0, 8.0, 15.0, 40.0, 100.0)
_PARENTS: tuple[Block, ...] = (
    {"Periodic": {"Spec": "* * * * *", "ProhibitOverlap": True}},
    {"Periodic": {"Spec": "*/2 * * * *"}},
    {"ParameterizedJob": {}},
)
_PARENTS_OF_BATCH_JOBS = 0.2
_HELPERS: dict[str, Block] = {
    "setup": {"Lifecycle": {"Hook": "prestart"}},
    "proxy": {"Lifecycle": {"Hook": "prestart", "Sidecar": True}},
    "announce": {"Lifecycle": {"Hook": "poststart"}},
    "watch": {"Lifecycle": {"Hook": "poststart", "Sidecar": True}},
    "tidy": {"Lifecycle": {"Hook": "poststop"}},
    "peer": {},
}
_STARTED_LATER = ("announce", "watch", "tidy", "peer")  # If one cannot start, others still run.


def draw_workload(
    random: Random,
    reach: Reach,
    focus: Focus,
    own_jobs: Mapping[str, ScenarioJob],
    topology: Topology = PLAIN,
) -> Scenario:
    """A scenario with no steps yet. Two labels with one job ID are two releases of that job."""
    clients = random.choice(reach.client_counts)
    if clients == 1 and focus.wants_several_clients:
        clients = random.choice(reach.client_counts)
    jobs = dict(own_jobs) or _JobDrawer(random, reach, focus, clients).jobs()
    heartbeat, grace = random.choice(reach.heartbeats)
    usual = ClusterShape()
    cpu = max(usual.cpu, _room(jobs, "CPU", clients, spare=2))
    memory = max(usual.memory, _room(jobs, "MemoryMB", clients, spare=2))
    if random.random() < 0.25:  # So tight that a replacement or a canary may find no room.
        memory = _room(jobs, "MemoryMB", clients, spare=1)
    shape = ClusterShape(
        clients=clients, cpu=cpu, memory=memory, heartbeat=heartbeat, heartbeat_grace=grace
    )
    shape = structs.replace(shape, servers=topology.servers)
    if topology.unlike and not own_jobs:  # Their placement settings speak of another cluster.
        shape = structs.replace(
            shape, described=client_traits.described(random, shape, client_traits.any_keys)
        )
        jobs = {label: _placed(random, entry, shape) for label, entry in jobs.items()}
    return Scenario(name="explored", cluster=shape, jobs=jobs)


def _placed(random: Random, entry: ScenarioJob, shape: ClusterShape) -> ScenarioJob:
    """A group that is tied to a node by its name is left free to go there."""
    job = {key: value for key, value in entry.job.items() if key != "Datacenters"}
    if any("Constraints" in group for group in job["TaskGroups"]):
        job["NodePool"] = "all"
    else:
        job = client_traits.placed(random, job, shape.described)
    script = script_of(entry.job)
    return ScenarioJob(adapt(job, script, Masks(), (), shape.described, kept_in(job)).job)


def _room(jobs: Mapping[str, ScenarioJob], resource: str, clients: int, *, spare: int) -> int:
    """What each client needs for its share of the work, `spare` times over."""
    need = 0
    for job in {entry.id: entry.job for entry in jobs.values()}.values():
        for group in job["TaskGroups"]:
            allocs = 1 if job["Type"] in SYSTEM_TYPES else math.ceil(group["Count"] / clients)
            need += allocs * sum(task["Resources"][resource] for task in group["Tasks"])
    return max(1, spare * need)


def _scripted(job: ApiJob, script: TaskScript) -> ScenarioJob:
    return ScenarioJob(adapt(job, script, Masks(), keep=kept_in(job)).job)


class _JobDrawer:
    def __init__(self, random: Random, reach: Reach, focus: Focus, clients: int) -> None:
        self._random = random
        self._reach = reach
        self._focus = focus
        self._clients = ClusterShape(clients=clients).client_names
        self._policies = Policies(random, focus, reach.longest_pause_seconds)

    def jobs(self) -> dict[str, ScenarioJob]:
        random = self._random
        count = random.choice((1, 1, 1, 1, 1, 2, 2, 3))
        weights = self._focus.type_weights
        kinds = random.choices(list(weights), list(weights.values()), k=count)
        jobs = {}
        for index, kind in enumerate(kinds):
            earlier = kinds[:index].count(kind)
            name = _JOB_NAMES[kind] + (str(earlier + 1) if earlier else "")
            job = self._valid(partial(self._job, name, kind))
            is_parent = kind in BATCH_TYPES and random.random() < _PARENTS_OF_BATCH_JOBS
            job |= random.choice(_PARENTS) if is_parent else {}
            script = self._script(job, fails=random.random() < self._focus.failing)
            jobs[name] = _scripted(job, script)
            if random.random() < self._focus.with_two_releases:
                jobs[f"{name}-next"] = self._next_release(job, script)
        return jobs

    def _next_release(self, job: ApiJob, script: TaskScript) -> ScenarioJob:
        change = self._random.choice(("script", "script", "policies", "everything"))
        if change == "policies":  # Its allocs can be updated in place.
            return _scripted(self._valid(partial(self._with_other_policies, job)), script)
        if change == "everything":
            job = job | self._valid(partial(self._job, job["ID"], job["Type"]))
        return _scripted(job, self._script(job, fails=self._random.random() < 0.6))

    def _valid(self, draw: Callable[[], ApiJob]) -> ApiJob:
        """Most draws are valid, and drawing again spares a second copy of Nomad's rules."""
        while True:
            job = draw()
            with suppress(Unsupported):
                if first_problem(job) is None and spell_for(job, self._reach.spellings):
                    return job

    def _job(self, name: str, kind: str) -> ApiJob:
        groups = list(_MAIN_TASKS)[: 1 + (self._random.random() < self._focus.with_two_groups)]
        return {"ID": name, "Type": kind, "TaskGroups": [self._group(g, kind) for g in groups]}

    def _with_other_policies(self, job: ApiJob) -> ApiJob:
        groups = [
            {key: group[key] for key in ("Name", "Tasks", "Count") if key in group}
            | self._policies.of_group(job["Type"])
            for group in job["TaskGroups"]
        ]
        return {**job, "TaskGroups": groups}

    def _group(self, name: str, kind: str) -> Block:
        random = self._random
        helpers = random.sample(list(_HELPERS), random.choice((0, 0, 0, 0, 0, 1, 1, 2)))
        tasks = [self._task(_MAIN_TASKS[name], {}), *(self._task(h, _HELPERS[h]) for h in helpers)]
        if helpers and random.random() < 0.3:
            tasks[0]["Leader"] = True
        group = {"Name": name, "Tasks": tasks, **self._policies.of_group(kind)}
        if kind not in SYSTEM_TYPES:
            group["Count"] = random.choice((1, 1, 1, 2, 2, 3, 4) if name == "app" else (1, 1, 2))
            if random.random() < 0.12:
                group["Constraints"] = [{"Operand": "distinct_hosts", "RTarget": "true"}]
        if "Constraints" not in group and random.random() < 0.08:
            operand, node = random.choice(("=", "!=")), random.choice(self._clients)
            if operand == "=" or len(self._clients) > 1:
                rule = {"LTarget": "${node.unique.name}", "Operand": operand, "RTarget": node}
                group["Constraints"] = [rule]
        return group

    def _task(self, name: str, settings: Block) -> Block:
        task = {"Name": name, "Resources": {"MemoryMB": MEMORY_MB}, **settings}
        if self._random.random() < self._focus.slow_to_stop:
            task["KillTimeout"] = self._policies.brief(1, 10, 20)
        if self._random.random() < 0.08:
            task["ShutdownDelay"] = self._policies.brief(1, 5)
        return task

    def _script(self, job: ApiJob, *, fails: bool) -> TaskScript:
        random = self._random
        tasks = [task["Name"] for group in job["TaskGroups"] for task in group["Tasks"]]
        by_task: dict[str, Override] = {}
        by_node: dict[str, Override] = {}
        if job["Type"] in BATCH_TYPES:
            for group in job["TaskGroups"]:
                by_task[_MAIN_TASKS[group["Name"]]] = Override(runs_for=self._lifetime())
        if fails:
            failure = Override(runs_for=self._lifetime(), exit_code=random.choice((1, 1, 1, 0)))
            if len(self._clients) > 1 and random.random() < 0.3:
                by_node[random.choice(self._clients)] = failure
            elif tasks[-1] in _STARTED_LATER and random.random() < 0.3:
                by_task[tasks[-1]] = Override(fails_to_start=True)
            else:
                by_task[random.choice(tasks)] = failure
        stubborn = True if random.random() < self._focus.slow_to_stop else None
        slow = random.choice((2.0, 8.0)) if random.random() < self._focus.slow_to_stop else None
        return TaskScript(ignores_stop=stubborn, stops_after=slow, by_task=by_task, by_node=by_node)

    def _lifetime(self) -> float:
        longest = self._reach.longest_pause_seconds
        return self._random.choice([s for s in _LIFETIMES_SECONDS if s <= longest])
