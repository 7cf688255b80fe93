"""A seed's cluster and jobs."""

import math
from collections.abc import Mapping
from contextlib import suppress
from random import Random

from simoom.errors import Unsupported
from simoom.explore.focus import Focus
from simoom.explore.policies import Block, Policies
from simoom.explore.reach import Reach
from simoom.history.records import ClusterShape
from simoom.jobspec import ApiJob, Masks, Override, TaskScript, adapt, spell_for
from simoom.jobspec.defaults import BATCH_TYPES, MEMORY_MB, SYSTEM_TYPES
from simoom.jobspec.validate import first_problem
from simoom.scenario.model import Scenario, ScenarioJob

_JOB_NAMES = {"service": "web", "batch": "report", "system": "monitor", "sysbatch": "cleanup"}
_HELPERS: dict[str, Block] = {
    "setup": {"Lifecycle": {"Hook": "prestart"}},
    "proxy": {"Lifecycle": {"Hook": "prestart", "Sidecar": True}},
    "announce": {"Lifecycle": {"Hook": "poststart"}},
    "watch": {"Lifecycle": {"Hook": "poststart", "Sidecar": True}},
    "tidy": {"Lifecycle": {"Hook": "poststop"}},
    "peer": {},
}


def draw_workload(
    random: Random, reach: Reach, focus: Focus, own_jobs: Mapping[str, ScenarioJob]
) -> Scenario:
    """A scenario with no steps yet. Two labels with one job ID are two releases of that job."""
    clients = random.choice(reach.client_counts)
    if clients == 1 and focus.wants_company:
        clients = random.choice(reach.client_counts)
    jobs = dict(own_jobs) or _Designer(random, reach, focus, clients).jobs()
    heartbeat, grace = random.choice(reach.heartbeats)
    usual = ClusterShape()
    cpu = max(usual.cpu, _room(jobs, "CPU", clients, spare=2))
    memory = max(usual.memory, _room(jobs, "MemoryMB", clients, spare=2))
    if random.random() < 0.25:  # So tight that a replacement or a canary may find no room.
        memory = _room(jobs, "MemoryMB", clients, spare=1)
    shape = ClusterShape(
        clients=clients, cpu=cpu, memory=memory, heartbeat=heartbeat, heartbeat_grace=grace
    )
    return Scenario(name="explored", cluster=shape, jobs=jobs)


def _room(jobs: Mapping[str, ScenarioJob], resource: str, clients: int, *, spare: int) -> int:
    """What each client needs for its share of the work, `spare` times over."""
    need = 0
    for job in {entry.id: entry.job for entry in jobs.values()}.values():
        for group in job["TaskGroups"]:
            allocs = 1 if job["Type"] in SYSTEM_TYPES else math.ceil(group["Count"] / clients)
            need += allocs * sum(task["Resources"][resource] for task in group["Tasks"])
    return max(1, spare * need)


class _Designer:
    def __init__(self, random: Random, reach: Reach, focus: Focus, clients: int) -> None:
        self._random = random
        self._reach = reach
        self._focus = focus
        self._clients = ClusterShape(clients=clients).client_names
        self._policies = Policies(random, reach.longest_pause_seconds)

    def jobs(self) -> dict[str, ScenarioJob]:
        random = self._random
        count = random.choice((1, 1, 1, 1, 1, 2, 2, 3))
        weights = self._focus.type_weights
        kinds = random.choices(list(weights), list(weights.values()), k=count)
        jobs = {}
        for index, kind in enumerate(kinds):
            earlier = kinds[:index].count(kind)
            name = _JOB_NAMES[kind] + (str(earlier + 1) if earlier else "")
            job = self._valid_job(name, kind)
            jobs[name] = self._scripted(job, fails=random.random() < self._focus.failing_share)
            if random.random() < 0.15:
                release = job if random.random() < 0.6 else self._valid_job(name, kind)
                jobs[f"{name}-next"] = self._scripted(release, fails=random.random() < 0.6)
        return jobs

    def _valid_job(self, name: str, kind: str) -> ApiJob:
        """Most draws are valid, and drawing again spares a second copy of Nomad's rules."""
        while True:
            groups = ("app", "side")[: self._random.choice((1, 1, 1, 1, 2))]
            job = {"ID": name, "Type": kind, "TaskGroups": [self._group(g, kind) for g in groups]}
            with suppress(Unsupported):
                if first_problem(job) is None and spell_for(job, self._reach.spellings):
                    return job

    def _group(self, name: str, kind: str) -> Block:
        random = self._random
        helpers = random.sample(list(_HELPERS), random.choice((0, 0, 0, 0, 0, 1, 1, 2)))
        tasks = [self._task("main", {}), *(self._task(h, _HELPERS[h]) for h in helpers)]
        if helpers and random.random() < 0.3:
            tasks[0]["Leader"] = True
        group = {
            "Name": name,
            "Tasks": tasks,
            **self._policies.of_group(kind, self._focus.policies),
        }
        if kind not in SYSTEM_TYPES:
            group["Count"] = random.choice((1, 1, 1, 2, 2, 3, 4))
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
        if self._random.random() < 0.12:
            task["KillTimeout"] = self._policies.brief(1, 10, 20)
        if self._random.random() < 0.08:
            task["ShutdownDelay"] = self._policies.brief(1, 5)
        return task

    def _scripted(self, job: ApiJob, *, fails: bool) -> ScenarioJob:
        random = self._random
        tasks = [task["Name"] for group in job["TaskGroups"] for task in group["Tasks"]]
        by_task: dict[str, Override] = {}
        by_node: dict[str, Override] = {}
        if job["Type"] in BATCH_TYPES:
            by_task["main"] = Override(runs_for=self._lifetime())
        if fails:
            failure = Override(runs_for=self._lifetime(), exit_code=random.choice((1, 1, 1, 0)))
            if len(self._clients) > 1 and random.random() < 0.3:
                by_node[random.choice(self._clients)] = failure
            else:
                by_task[random.choice(tasks)] = failure
        stubborn = True if random.random() < 0.12 else None
        script = TaskScript(ignores_stop=stubborn, by_task=by_task, by_node=by_node)
        return ScenarioJob(adapt(job, script, Masks()).job)

    def _lifetime(self) -> float:
        longest = self._reach.longest_pause_seconds
        return self._random.choice([s for s in (0.5, 1.0, 3.0, 8.0, 15.0, 40.0) if s <= longest])
