"""One simulated agent under a scripted server."""

import json
from dataclasses import dataclass

from simoom.history.records import RunEnded, RunSignalled, RunStarted
from simoom_faults.agent import StartAgent, StopAgent
from simoom_system.agent.main import run_agent
from simoom_system.model.base import nanoseconds
from simoom_system.model.job import DisconnectStrategy, Lifecycle, RestartPolicy, Task
from support.scripted_server import ScriptedServer
from support.sim import Sim, stand_in

NODE = "client-1"


def task(name="main", *, runs_for=None, exit_code=0, ignores_stop=False, **fields):
    script = {"runs_for": runs_for, "exit_code": exit_code, "ignores_stop": ignores_stop}
    command, *args = stand_in(json.dumps(script))
    return Task(name=name, config={"command": command, "args": args}, **fields)


def hook(name, *, sidecar=False):
    return Lifecycle(hook=name, sidecar=sidecar)


def restart(attempts, *, delay=1, interval=600, mode="fail"):
    return RestartPolicy(
        attempts=attempts, delay=nanoseconds(delay), interval=nanoseconds(interval), mode=mode
    )


def stops_after(seconds, **group):
    return {"disconnect": DisconnectStrategy(stop_on_client_after=nanoseconds(seconds)), **group}


@dataclass
class Run:
    id: str
    alloc: str
    task: str
    started: float
    signalled: float | None = None
    ended: float | None = None
    cause: str | None = None


class AgentRig(Sim):
    def __init__(self, *defects, seed=0, ttl_seconds=1.0):
        self.server = ScriptedServer(ttl_seconds)
        super().__init__(self.server.run, run_agent, seed=seed, defects=defects)
        self.sleep(1)

    def place(self, *tasks, then_sleep=1, **options):
        alloc_id = self.server.place(*(tasks or [task()]), **options)
        self.sleep(then_sleep)
        return alloc_id

    def restart_after(self, *faults, down_for=0):
        self.inject(StopAgent(NODE))
        for fault in faults:
            self.inject(fault)
        self.sleep(down_for)
        self.inject(StartAgent(NODE))
        self.sleep(1)

    def runs(self):
        runs = {}
        for record in self.records:
            if isinstance(record, RunStarted):
                runs[record.run] = Run(record.run, record.alloc, record.task, record.at)
            elif isinstance(record, RunSignalled) and runs[record.run].signalled is None:
                runs[record.run].signalled = record.at
            elif isinstance(record, RunEnded):
                runs[record.run].ended, runs[record.run].cause = record.at, record.cause
        return list(runs.values())

    def alive(self):
        return [run for run in self.runs() if run.ended is None]

    def get(self, path, method="GET"):
        return self.request(method, path, machine=NODE)

    def holds(self, alloc_id):
        return self.get(f"/v1/client/allocation/{alloc_id}/stats").status == 200

    @property
    def disk(self):
        return self.machine(NODE).disk
