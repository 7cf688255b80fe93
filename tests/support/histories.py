"""Short histories, told event by event, for the tests of the checks.

tale = Tale()
tale.job()
first = tale.launch("client-1")
tale.at(10).stop(first)
assert tale.violations(no_leaks) == [...]
"""

from contextlib import contextmanager
from itertools import count
from types import SimpleNamespace

from msgspec.structs import replace

from simoom.checks.findings import Held, Undecided, Violated
from simoom.checks.registry import RULES
from simoom.history import records as r
from simoom.history.format_1 import effects_of, writes_of
from simoom.history.history import History
from simoom.history.policy import GroupPolicy, JobPolicy, Reschedule, TaskPolicy

# The rules of all checks, as `rules.NAME`.
rules = SimpleNamespace(**{name: rule for own in RULES.values() for name, rule in own.items()})

EVERY_5S = Reschedule(unlimited=True, delay=5.0)
MAIN = TaskPolicy(name="main")


class Tale:
    def __init__(self, clients=2, servers=1, **header):
        shape = r.ClusterShape(clients=clients, servers=servers)
        fields = {"release": "0", "scenario": "tale", "target": "sim", "seed": 0, "cluster": shape}
        self.header = r.Header(**({"format": r.FORMAT} | fields | header))
        self.records = []
        self._now, self._slack = 0.0, 0.0
        self._numbers = count(1)
        self._shared_index = None
        self._latest = {}
        self._alive = {}
        for machine in (*self.header.cluster.server_names, *self.header.cluster.client_names):
            self.power_on(machine)
        if servers > 1:
            self.leads(r.SERVER)
        for client in self.header.cluster.client_names:
            self.node(client, "ready")

    def on(self, release):
        """Of Nomad, or None for the reference system."""
        self.header = replace(self.header, nomad_version=release)
        return self

    def at(self, seconds, slack=0.0):
        self._now, self._slack = float(seconds), slack
        return self

    def after(self, seconds):
        return self.at(self._now + seconds)

    def add(self, kind, /, **fields):
        self.records.append(kind(at=self._now, slack=self._slack, **fields))
        return self.records[-1]

    # What the server says.

    @contextmanager
    def one_write(self):
        """All that the server says in the block has one index, as the parts of a plan do."""
        self._shared_index = next(self._numbers)
        yield
        self._shared_index = None

    def _write(self, kind, id, /, **fields):
        index = self._shared_index or next(self._numbers)
        stamp = {"at": self._now, "slack": self._slack, "index": index}
        before = self._latest.get((kind, id))
        record = replace(before, **stamp, **fields) if before else kind(id=id, **stamp, **fields)
        self._latest[kind, id] = record
        self.records.append(record)
        return id

    def node(self, name, status, id=None, **fields):
        self._write(r.NodeChanged, id or name, node=name, status=status, **fields)

    def offer(self, node, attributes=(), cpu=4000, memory=4096, volumes=()):
        """What the node has registered from the start."""
        attributes = {"node.datacenter": "dc1", **dict(attributes)}
        offer = r.NodeOffer(cpu=cpu, memory=memory, attributes=attributes, host_volumes=volumes)
        first = self._latest[r.NodeChanged, node]
        self._latest[r.NodeChanged, node] = registered = replace(first, offer=offer)
        self.records[self.records.index(first)] = registered

    def job(self, id="web", kind="service", others=(), **group):
        """Submits a job of one group. Called again, it updates what is given."""
        of_the_job = ("priority", "datacenters", "pool", "periodic", "parameterized")
        whole = {key: group.pop(key) for key in of_the_job if key in group}
        if before := self._latest.get((r.JobChanged, id)):
            groups = (replace(before.groups[0], **group), *before.groups[1:])
            fields = {"version": before.version + 1, "groups": groups, "stopped": False, **whole}
            job = replace(before, **fields)
        else:
            first = {"name": "app", "tasks": (MAIN,), "reschedule": EVERY_5S, **group}
            fields = {"created": next(self._numbers), "version": 0, "kind": kind, **whole}
            fields |= {"status": "running", "groups": (GroupPolicy(**first), *others)}
            job = r.JobChanged(at=0, index=0, id=id, **fields)
        if self.header.format == 1:
            self.step("submit", job=id)
        else:
            sent = JobPolicy(**{name: getattr(job, name) for name in JobPolicy.__struct_fields__})
            self.asks("submit", id, job=sent)
        self.job_says(id, **fields)

    def job_says(self, id="web", **fields):
        self._write(r.JobChanged, id, **fields)

    def child(self, id, parent="web", **fields):
        """The server makes a child of the parent as it stands."""
        of = self._latest[r.JobChanged, parent]
        copied = {"kind": of.kind, "groups": of.groups, "status": "running", "version": 0}
        self.job_says(id, created=next(self._numbers), parent=parent, **(copied | fields))
        return id

    def save(self):
        write = self.asks("save-snapshot")
        self.records[-1] = replace(self.records[-1], saved_index=next(self._numbers))
        return write, dict(self._latest)

    def restore(self, saved, listed=None):
        """The recorder lists what was saved, unless the server has something else."""
        write, objects = saved
        restore = self.asks("restore-snapshot", terms=r.Terms(saved_by=write))
        self.add(r.Restored, write=restore, offset=0)
        objects = sorted((listed or objects).items(), key=lambda pair: pair[1].index)
        self._latest = dict(objects)
        for kind, id in list(self._latest):
            self._write(kind, id)

    def groups_of(self, version, id="web"):
        jobs = (each for each in self.records if type(each) is r.JobChanged)
        return next(job.groups for job in jobs if (job.id, job.version) == (id, version))

    def stop_job(self, id="web"):
        if self.header.format == 1:
            self.step("stop_job", job=id)
        else:
            self.asks("stop", id)
        self.job_says(id, version=self._latest[r.JobChanged, id].version + 1, stopped=True)

    def purge(self, id="web"):
        if self.header.format == 1:
            self.step("stop_job", job=id, purge=True)
        else:
            self.asks("purge", id)
        self.remove("job", id)

    def drain(self, node, **options):
        self.step("drain", node=node, **options)
        self.node(node, "ready", eligible=False, draining=True)

    def remove(self, kind, id):
        self.add(r.Removed, kind=kind, id=id)
        if kind == "job":
            del self._latest[r.JobChanged, id]

    def place(self, node, job="web", number=0, group="app", **fields):
        latest = self._latest[r.JobChanged, job]
        fields = {
            "name": f"{job}.{group}[{number}]",
            "job_created": latest.created,
            "version": latest.version,
            "node_id": node,
            "score": 0.5,
            **fields,
        }
        id = f"alloc-{next(self._numbers)}"
        placed = {"desired": "run", "status": "pending"}
        return self._write(r.AllocChanged, id, job=job, group=group, node=node, **placed, **fields)

    def says(self, alloc, status=None, **fields):
        self._write(r.AllocChanged, alloc, **fields, **({"status": status} if status else {}))

    def stop(self, alloc, status=None, **fields):
        self.says(alloc, status, desired="stop", **fields)

    def eval(self, triggered_by="alloc-failure", job="web", status="pending", **fields):
        id = f"eval-{next(self._numbers)}"
        fields |= {"job": job, "status": status, "triggered_by": triggered_by}
        return self._write(r.EvalChanged, id, **fields)

    def eval_says(self, id, **fields):
        self._write(r.EvalChanged, id, **fields)

    def deployment(self, status, job="web", **group):
        latest = self._latest[r.JobChanged, job]
        of_job = {"job": job, "job_created": latest.created, "version": latest.version}
        groups = {"app": r.DeploymentGroup(**group)}
        id = f"{job}-{latest.version}"
        self._write(r.DeploymentChanged, id, status=status, groups=groups, **of_job)
        return id

    def deployment_says(self, id, **fields):
        self._write(r.DeploymentChanged, id, **fields)

    # What really happens.

    def start(self, alloc, task="main"):
        of, pid = self._latest[r.AllocChanged, alloc], next(self._numbers)
        known_as = {"alloc": alloc, "name": of.name, "job": of.job, "group": of.group, "task": task}
        run = self.add(r.RunStarted, run=f"{of.node}/{pid}", node=of.node, pid=pid, **known_as)
        self._alive[run.run] = run

    def _run_of(self, alloc, task):
        return next(run for run in self._alive.values() if (run.alloc, run.task) == (alloc, task))

    def signal(self, alloc, task="main"):
        self.add(r.RunSignalled, run=self._run_of(alloc, task).run)

    def end(self, alloc, cause, exit_code=None, task="main"):
        run = self._run_of(alloc, task)
        if cause == "stopped":
            self.signal(alloc, task)
        self.add(r.RunEnded, run=self._alive.pop(run.run).run, cause=cause, exit_code=exit_code)

    def agent(self, node, state, **fields):
        self.add(r.AgentChanged, node=node, state=state, **fields)

    def link(self, node, **faults):
        self.add(r.LinkChanged, node=node, **faults)

    def cut(self, node, **options):
        self.link(node, cut="stall", **options)

    def heal(self, node):
        self.link(node)

    def isolate(self, node, cut="stall"):
        """Cuts every link of the machine; or with `cut=None`, heals them."""
        shape = self.header.cluster
        for opener in (*shape.server_names, *shape.client_names):
            for server in shape.server_names:
                if opener != server and node in (opener, server):
                    self.link(opener, server=server, cut=cut)

    def leads(self, server):
        self.add(r.LeaderChanged, leader=server, term=next(self._numbers))

    def servers_say(self, **differing):
        """One round. Each holds the same and names server-1, but for what is given by number."""
        round, same = next(self._numbers), {"leader": r.SERVER, "jobs": {"web": "running@7"}}
        for name in self.header.cluster.server_names:
            own = differing.get(name.replace("-", "_"), {})
            self.add(r.ServerHolds, node=name, round=round, **(same | own))

    def power_on(self, node):
        self.add(r.PowerChanged, node=node, on=True)
        self.agent(node, "up")

    def power_off(self, node):
        self.add(r.PowerChanged, node=node, on=False)
        self.agent(node, "down")
        for run in [run for run in self._alive.values() if run.node == node]:
            self.end(run.alloc, "power", task=run.task)

    def asks(self, verb, subject="", accepted=True, child=None, **fields):
        write = next(self._numbers)
        self.add(r.Asked, write=write, verb=verb, subject=subject, **fields)
        if accepted is not None:
            self.add(r.Answered, write=write, accepted=accepted, child=child)
        return write

    def step(self, keyword, outcome="done", message=None, **options):
        step = next(self._numbers)
        started = r.StepStarted(
            at=self._now,
            slack=self._slack,
            step=step,
            keyword=keyword,
            text=keyword,
            options=options,
        )
        is_old = self.header.format == 1  # Which has neither effects nor writes.
        self.records.append(started if is_old else replace(started, effects=effects_of(started)))
        ended = r.StepEnded(
            at=self._now, slack=self._slack, step=step, outcome=outcome, message=message
        )
        for write in writes_of([(started, ended)] if options and not is_old else [], {}):
            subject = write.subject or options.get("node", "") * (write.verb != "collect")
            self.asks(write.verb, subject, write.accepted or None, drain=write.drain)
        self.records.append(ended)
        return step

    def fault(self, keyword, **options):
        step = self.step(keyword, **options)
        self.add(r.FaultLanded, step=step, keyword=keyword, options=options)

    def gap(self, of, since, **names):
        gap = r.Gap(at=self._now, slack=self._now - since, of=of, reason="a break", **names)
        self.records.append(gap)

    # Common sequences.

    def launch(self, node, tasks=("main",), **fields):
        alloc = self.place(node, **fields)
        for task in tasks:
            self.start(alloc, task)
        self.says(alloc, "running")
        return alloc

    def exits(self, alloc, code):
        self.end(alloc, "exited", code)
        self.says(alloc, "failed" if code else "complete")

    def wind_up(self, alloc):
        self.stop(alloc)
        self.end(alloc, "stopped", 0)
        self.says(alloc, "complete")

    def swap(self, old, node=None, **fields):
        """One plan stops the alloc and places its successor, and the agents obey."""
        was = self._latest[r.AllocChanged, old]
        with self.one_write():
            self.stop(old)
            new = self.place(node or was.node, was.job, name=was.name, previous=old, **fields)
        self.end(old, "stopped", 0)
        self.says(old, "complete")
        self.start(new)
        self.says(new, "running")
        return new

    def miss(self, alloc, status="unknown"):
        """The server misses the alloc's node, and marks it `unknown` or `lost`."""
        node = self._latest[r.AllocChanged, alloc].node
        self.node(node, "disconnected" if status == "unknown" else "down")
        self.says(alloc, status, **({"desired": "stop"} if status == "lost" else {}))

    def report_back(self, alloc, status="running"):
        node = self._latest[r.AllocChanged, alloc].node
        self.node(node, "initializing")
        self.says(alloc, status)
        self.node(node, "ready")

    # The outcome.

    def history(self, until=None, settled=True):
        """By default the record goes on for long enough that no grace is left open."""
        end = r.End(at=float(self._now + 600 if until is None else until), settled=settled)
        return History(self.header, [*self.records, end])

    def findings(self, check, kind, until=None):
        return [found for found in check(self.history(until)) if isinstance(found, kind)]

    def violations(self, check, until=None):
        return [found.message for found in self.findings(check, Violated, until)]

    def outcome(self, check, until=None):
        """The worst of the check's findings."""
        kinds = {type(found) for found in check(self.history(until))}
        worst = next((kind for kind in (Violated, Undecided, Held) if kind in kinds), None)
        return worst.__name__.lower() if worst else "nothing judged"


def verdict(is_violated):
    return "violated" if is_violated else "held"
