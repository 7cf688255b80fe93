"""The scheduler and the applier over a state in memory, with a clock that the test moves."""

from itertools import count

from msgspec.structs import replace

from simoom_system.defects import Defect
from simoom_system.model.alloc import TaskState
from simoom_system.model.base import SECOND, from_datetime, to_datetime
from simoom_system.model.evaluation import Evaluation
from simoom_system.model.job import Resources
from simoom_system.model.node import Node
from simoom_system.model.submission import read_job
from simoom_system.scheduler.plan import Snapshot
from simoom_system.scheduler.schedule import schedule
from simoom_system.server import deployments, jobs
from simoom_system.server.applier import apply_plan
from simoom_system.server.derived import derive
from simoom_system.server.reports import take_update
from simoom_system.server.state import State
from simoom_system.server.write import Write
from simoom_system.wire import AllocUpdate

LOST_AFTER = {"LostAfter": 600 * SECOND}
NO_DEPLOYMENT = {"MaxParallel": 0}


def api_job(kind="service", *, env=None, task=None, job=None, **group):
    """The job `web`, with one group `app` and one task `main`, as a client would send it."""
    main = {"Name": "main", "Env": env, **(task or {})}
    groups = [{"Name": "app", "Tasks": [main], **group}]
    return {"ID": "web", "Type": kind, "TaskGroups": groups, **(job or {})}


class Bench:
    def __init__(self, nodes=2, defects=(), memory=4096):
        self.state = State()
        self.now = 1000 * SECOND
        self.defects = frozenset(map(Defect, defects))
        self.refused = []
        self._ids = count(1)
        for number in range(1, nodes + 1):
            self.add_node(f"n{number}", memory)

    def new_id(self):
        return f"id-{next(self._ids)}"

    def write(self, change):
        write = Write(self.state, self.now, self.new_id, "Test")
        outcome = change(write)
        derive(write)
        self.state.index = write.index
        return outcome

    def sleep(self, seconds):
        self.now += round(seconds * SECOND)

    def add_node(self, name, memory=4096):
        resources = Resources(cpu=4000, memory_mb=memory)
        node = Node(id=name, name=name, resources=resources, status="ready")
        self.write(lambda write: write.put_node(node))

    def set_node(self, name, status=None, **fields):
        node = self.state.nodes[name]
        node = replace(node, status=status or node.status, **fields)
        self.write(lambda write: write.put_node(node))

    def register(self, kind="service", **settings):
        job = read_job(api_job(kind, **settings))
        self.write(lambda write: jobs.register(write, job))

    def submit(self, kind="service", **settings):
        self.register(kind, **settings)
        return self.evaluate()

    def start(self, kind="service", **settings):
        """Submit, and return the allocs once they are running and healthy."""
        self.submit(kind, **settings)
        self.run_pending()
        self.evaluate()
        return self.live()

    def stop_job(self, *, purge=False):
        self.write(lambda write: jobs.deregister(write, self.state.jobs["web"], purge=purge))

    def plan(self, *, delayed=False):
        wait_until = to_datetime(self.now) if delayed else None
        evaluation = Evaluation(
            id=self.new_id(), job_id="web", triggered_by="job-register", wait_until=wait_until
        )
        return schedule(
            Snapshot(
                evaluation=evaluation,
                job=self.state.jobs.get("web"),
                allocs=self.allocs(),
                deployments=self.state.deployments_by_job.of("web"),
                fleet=self.state.fleet,
                now=self.now,
                new_id=self.new_id,
                defects=self.defects,
            )
        )

    def evaluate(self, *, delayed=False):
        plan = self.plan(delayed=delayed)
        self.refused = self.write(lambda write: apply_plan(write, plan))
        return plan

    def delays(self, plan):
        """Each follow-up's trigger, and in how many seconds it is due."""
        return [
            (each.triggered_by, (from_datetime(each.wait_until) - self.now) / SECOND)
            for each in plan.followups
        ]

    def report(self, alloc, status, *, healthy=None, lived=True, succeeded=False):
        known = self[alloc].task_states.get("main", TaskState())
        ended = status in ("complete", "failed")
        task = TaskState(
            state="dead" if ended else status,
            failed=status == "failed",
            succeeded=succeeded,
            started_at=(lived and known.started_at) or to_datetime(self.now),
            finished_at=to_datetime(self.now) if ended else None,
        )
        update = AllocUpdate(alloc.id, status, {"main": task}, healthy, lived, alloc.deployment_id)
        self.write(lambda write: take_update(write, self[alloc], update))

    def run_pending(self):
        """Act as the agents of ready nodes: stop what is unwanted, and run the rest."""
        for alloc in self.allocs():
            if self.state.nodes[alloc.node_id].status == "ready" and not alloc.client_terminal:
                if alloc.server_terminal:
                    self.report(alloc, "complete")
                else:
                    self.report(alloc, "running", healthy=True)

    def flag(self, alloc, **flags):
        flagged = replace(self[alloc].desired_transition, **flags)
        self.write(lambda write: write.put_alloc(replace(self[alloc], desired_transition=flagged)))

    def promote(self):
        self.write(lambda write: deployments.promote(write, self.deployment, ["app"]))

    def fail_deployment(self):
        self.write(lambda write: write.put_deployment(replace(self.deployment, status="failed")))

    @property
    def deployment(self):
        return self.state.deployments_by_job.of("web")[-1]

    def __getitem__(self, alloc):
        return self.state.allocs[alloc.id]

    def allocs(self):
        return self.state.allocs_by_job.of("web")

    def live(self):
        return [alloc for alloc in self.allocs() if not alloc.terminal]

    def status(self, alloc):
        return self[alloc].desired_status, self[alloc].client_status

    def replacement(self, alloc):
        return self.state.allocs.get(self[alloc].next_allocation)


def changes_nothing(plan):
    return not (plan.nodes or plan.followups or plan.deployments)
