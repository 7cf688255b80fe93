"""What the generator knows when it picks the next step."""

import math
from collections import Counter
from collections.abc import Callable, Generator, Iterator, Sequence
from random import Random
from typing import TypeVar

from simoom.checks.claims import rows
from simoom.engine.view import View
from simoom.explore.reach import Reach
from simoom.history.policy import TaskPolicy
from simoom.history.records import (
    AllocChanged,
    AnyRecord,
    ClockShifted,
    DiskChanged,
    FaultLanded,
    Restored,
)
from simoom.jobspec import script_of
from simoom.jobspec.defaults import BATCH_TYPES
from simoom.scenario.model import Scenario
from simoom.scenario.steps import FOLLOWER, LEADER, Query, Subject, Wait
from simoom_faults.step import Step

T = TypeVar("T")

# Each step is carried out before the generator resumes, so it always sees the present.
Steps = Iterator[Step]
Move = Callable[["Situation"], Steps]
StepsGiving = Generator[Step, None, T]
_Filters = dict[str, str | bool | int]

_BACK_IN_TOUCH_SECONDS = 45.0


class Situation:
    def __init__(
        self,
        random: Random,
        reach: Reach,
        workload: Scenario,
        history: Sequence[AnyRecord],
        shared_view: View | None,
    ) -> None:
        """`history` grows as the run goes on. Without a `shared_view`, it keeps one of its own."""
        self.random = random
        self.reach = reach
        self.shape = workload.cluster
        self.jobs = workload.jobs
        # Each job's first label, by its ID.
        self.first_releases = {entry.id: label for label, entry in reversed([*self.jobs.items()])}
        self.view = shared_view or View(workload.cluster)
        self.now = 0.0
        self.records = 0
        self.servers = workload.cluster.server_names
        self.clients = workload.cluster.client_names  # Without those that were removed.
        self.armed: dict[str, None] = {}  # These agents may die at any moment.
        self.saved: set[str] = set()
        self.drain_deadlines: dict[str, float] = {}
        self.damaged_servers: set[str] = set()
        self.meanwhile: Callable[[], Steps] = lambda: iter(())  # A move to make inside another.
        self.term_renewed_at = -math.inf  # With no election, every node got the failover TTL.
        self._history = history
        self._has_own_view = shared_view is None
        self._releases = 0
        self._last_fault_at = -math.inf
        self._time_has_jumped = False  # For a server.
        self._references: dict[str, str] = {}
        self._roles_bound: Counter[str] = Counter()
        self._labels: dict[str, str] = {}
        self._last_picked: str | None = None

    def catch_up(self) -> None:
        for record in self._history[self.records :]:
            if self._has_own_view:
                self.view.apply(record)
            self.records += 1
            self.now = max(self.now, record.at)
            if type(record) is ClockShifted and record.node in self.servers:
                self._time_has_jumped = True
            elif type(record) is FaultLanded:
                self._last_fault_at = record.at
            elif type(record) is Restored or (
                type(record) is DiskChanged and record.node in self.servers
            ):
                self.term_renewed_at = record.at
        self.armed = {node: None for node in self.armed if self.agent(node) != "down"}

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def next_release(self) -> dict[str, str]:
        """An env that no job has had. Scenario files hold its value as such a token."""
        self._releases += 1
        return {"RELEASE": f"hidden-{self._releases}"}

    def agent(self, node: str) -> str:
        return self.view.machines[node].agent

    def status(self, node: str) -> str | None:
        known = self.view.machines[node].node
        return known.status if known else None

    def is_running(self, node: str) -> bool:
        """Its agent is up, and will still be when the next step comes."""
        return self.agent(node) == "up" and node not in self.armed

    def running_clients(self) -> list[str]:
        return [node for node in self.clients if self.is_running(node)]

    def is_cordoned(self, node: str) -> bool:
        known = self.view.machines[node].node
        return known is not None and not known.eligible

    @property
    def is_server_armed(self) -> bool:
        return any(server in self.armed for server in self.servers)

    @property
    def is_led(self) -> bool:
        """An operator's write would be answered."""
        leader = self.view.leader
        if leader is None or self.is_server_armed or not self.view.has_quorum:
            return False
        return not self.view.machines[leader].disk_is_full

    @property
    def servers_are_sound(self) -> bool:
        return self.is_led and all(map(self._is_unharmed, self.servers))

    @property
    def is_predictable(self) -> bool:
        """The leader will stay, and its timers will run out when they are due."""
        return self.servers_are_sound and not self._time_has_jumped

    def has_link_fault(self, node: str) -> bool:
        """On a link that it opens."""
        links = self.view.machines[node].links.values()
        return any(link.cut or link.delay or link.rate_kb_per_s for link in links)

    def is_silent(self, node: str) -> bool:
        links = (self.view.machines[node].links.get((server, "rpc")) for server in self.servers)
        unheard = all(link and link.cut and link.direction != "in" for link in links)
        return unheard or self.agent(node) != "up"

    def is_sound(self, node: str) -> bool:
        """No fault stands between its agent and the leader."""
        return self._is_unharmed(node) and self.servers_are_sound

    def is_surely_in_touch(self, node: str, after_seconds: float = _BACK_IN_TOUCH_SECONDS) -> bool:
        """Its agent has had the time to find the leader again."""
        is_calm = self.now > self._last_fault_at + after_seconds
        return is_calm and self.is_sound(node) and self.status(node) == "ready"

    def _is_unharmed(self, node: str) -> bool:
        is_full = self.view.machines[node].disk_is_full
        return self.is_running(node) and not self.has_link_fault(node) and not is_full

    def is_parent(self, job_id: str) -> bool:
        """It is periodic or parameterized, so only its children run."""
        job = self.jobs[self.first_releases[job_id]].job
        return "Periodic" in job or "ParameterizedJob" in job

    def awaits_an_eval(self, job_id: str) -> bool:
        evals = self.view.open_evals.get(job_id, {}).values()
        return any(each.status == "pending" and not each.wait_until for each in evals)

    def deployment_status(self, job_id: str) -> str | None:
        """None if the job's newest version has no deployment, or the job is stopped."""
        job, newest = self.view.jobs.get(job_id), self.view.deployments.get(job_id)
        if job is None or job.stopped or newest is None:
            return None
        is_current = (newest.job_created, newest.version) == (job.created, job.version)
        return newest.status if is_current else None

    def awaits_promotion(self, job_id: str) -> bool:
        """All its canaries are healthy, so the server would accept a promotion."""
        if self.deployment_status(job_id) != "running":
            return False
        deployment = self.view.deployments[job_id]
        waiting = [g for g in deployment.groups.values() if g.desired_canaries and not g.promoted]
        allocs = (a for a in self.view.allocs.values() if a.deployment == deployment.id)
        fit = sum(bool(a.canary and a.healthy) and a.status == "running" for a in allocs)
        healthy = all(g.healthy >= g.desired_canaries for g in waiting)
        return bool(waiting) and healthy and fit >= sum(g.desired_canaries for g in waiting)

    def always_healthy(self, label: str) -> bool:
        """No task of the job fails, or ends when it is meant to last."""
        job = self.jobs[label].job
        script = script_of(job)
        overrides = (script, *script.by_task.values(), *script.by_node.values())
        lasts = job["Type"] in BATCH_TYPES or all(o.runs_for is None for o in overrides)
        return lasts and not any(each.exit_code or each.fails_to_start for each in overrides)

    def live_runs(self) -> list[rows.Run]:
        latest = self.view.latest_runs.values()
        return [run for runs in latest for run in runs.values() if run.alive]

    def lasting_runs(self, which: Callable[[AllocChanged], bool]) -> list[rows.Run]:
        """Of each such alloc that is wanted, and none of whose runs is about to end."""
        soon, allocs = self.now + self.reach.reaction_seconds, self.view.allocs
        fleeting = {run.alloc for run in self.live_runs() if self.scripted_end(run) <= soon}
        known = (run for run in self.live_runs() if run.alloc not in fleeting)
        known = (run for run in known if run.alloc in allocs)
        return [r for r in known if allocs[r.alloc].desired == "run" and which(allocs[r.alloc])]

    def task_of(self, run: rows.Run) -> TaskPolicy | None:
        alloc = self.view.allocs.get(run.alloc)
        policy = self.view.policy(alloc) if alloc else None
        return next((t for t in policy[1].tasks if t.name == run.task), None) if policy else None

    def scripted_end(self, run: rows.Run) -> float:
        task = self.task_of(run)
        runs_for = task.script.on(run.node).runs_for if task else None
        return math.inf if runs_for is None else run.started_at + runs_for

    def pick_node(self, nodes: Sequence[str]) -> str:
        """Bugs need several faults in one place, and most of them need work to run there."""
        if self._last_picked not in nodes or self.chance(0.35):
            busy = [run.node for run in self.live_runs() if run.node in nodes]
            self._last_picked = self.random.choice(busy if busy and self.chance(0.8) else nodes)
        assert self._last_picked is not None
        return self._last_picked

    def refer_to(self, node: str) -> StepsGiving[str]:
        """By its role or by an alloc that it holds, if possible: in a replay, another may."""
        if node in self.servers:
            return (yield from self._refer_to_server(node))
        if node not in self._references and len(self.clients) > 1:
            held = (run for run in self.view.runs.values() if run.node == node)
            for run in held:
                if label := (yield from self.label(run, by_node=False)):
                    return f"{label}.node"
        return self._references.get(node, node)

    def peers_of(self, reference: str) -> tuple[str, ...]:
        """The other servers. For a label that is all of them, since a replay may bind another."""
        return tuple(server for server in self.servers if server != reference)

    def refer_to_each(self, nodes: Sequence[str]) -> StepsGiving[list[str]]:
        references = []
        for node in nodes:
            references.append((yield from self.refer_to(node)))
        return references

    def forget_roles(self) -> None:
        """Name each server by the role that it has now, when it is next referred to."""
        for server in self.servers:
            self._references.pop(server, None)

    def _refer_to_server(self, server: str) -> StepsGiving[str]:
        roles: dict[str | None, Query] = {
            self.view.leader: Query("nodes", {LEADER: (True,)}),
            self.view.follower: Query("nodes", {"node": (FOLLOWER,)}),
        }
        if server not in self._references and len(self.servers) > 1 and server in roles:
            role = LEADER if server == self.view.leader else FOLLOWER
            self._roles_bound[role] += 1
            label = f"{role}{self._roles_bound[role]}"
            self._references[server] = f"{label}.node"
            yield Wait(roles[server], label=label)
        return self._references.get(server, server)

    def label(self, run: rows.Run, *, by_node: bool = True) -> StepsGiving[str | None]:
        """Bind the run's alloc, by the loosest query that finds it first."""
        if run.alloc in self._labels:
            return self._labels[run.alloc]
        loosest: list[_Filters] = [{}, {"name": run.name}]
        lasts = run.alive and self.scripted_end(run) > self.now + self.reach.reaction_seconds
        if lasts:
            loosest += [filters | {"alive": True} for filters in loosest]
            loosest += [loosest[-1] | {"node": run.node}] * by_node
        label = yield from self._bind("runs", run, loosest)
        if label is None and lasts and by_node:  # Such as a canary beside its older namesake.
            return (yield from self.label_alloc(run.alloc))
        return label

    def label_alloc(self, alloc_id: str) -> StepsGiving[str | None]:
        """Bind it by what the server says of it, so it needs no process."""
        alloc = self.view.tables.rows["allocs"].get(alloc_id)
        if alloc_id in self._labels or not isinstance(alloc, rows.Alloc):
            return self._labels.get(alloc_id)
        keys = ("name", "version", "desired", "node", "status")
        loosest = [{key: getattr(alloc, key) for key in keys[:n]} for n in range(len(keys) + 1)]
        return (yield from self._bind("allocs", alloc, loosest))

    def _bind(
        self, subject: Subject, row: rows.Run | rows.Alloc, loosest: Sequence[_Filters]
    ) -> StepsGiving[str | None]:
        job_id = row.job if row.job in self.first_releases else row.job.rpartition("/")[0]
        job = self.first_releases[job_id]
        # A child's name differs from run to run.
        for filters in (each for each in loosest if job_id == row.job or "name" not in each):
            written = {key: (value,) for key, value in filters.items()}
            matches = self.view.tables.select(Query(subject, written | {"job": (job_id,)}))
            if matches and getattr(matches[0], "alloc", None) == row.alloc:
                label = self._labels[row.alloc] = f"alloc{len(self._labels) + 1}"
                self._references.setdefault(row.node, f"{label}.node")
                of_job = {} if "name" in written else {"job": (job,)}
                yield Wait(Query(subject, of_job | written), label=label)
                return label
        return None
