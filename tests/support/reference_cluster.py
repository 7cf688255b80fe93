"""The reference server and its agents on the simulated host, driven through the HTTP API."""

import json

from simoom.history.records import LeaderChanged, RunEnded, RunStarted
from simoom_system.agent.main import run_agent
from simoom_system.server.main import run_server
from support.bench import api_job
from support.sim import Sim, stand_in


class ReferenceCluster(Sim):
    def __init__(self, clients=2, **options):
        super().__init__(run_server, run_agent, clients=clients, **options)
        self.sleep(2)

    def __exit__(self, *error):
        crashes = self.crashes()
        super().__exit__(*error)
        assert crashes == []

    @property
    def leader(self):
        """Of several servers."""
        return next((change.leader for change in reversed(self.recorded(LeaderChanged))), None)

    @property
    def followers(self):
        machines = self.target.machines.items()
        return [name for name, machine in machines if machine.is_server and name != self.leader]

    def call(self, method, path, body=None, *, via=None, **query):
        parameters = {name: [str(value)] for name, value in query.items()}
        encoded, server = json.dumps(body).encode(), via or self.leader or "server-1"
        return self.request(method, f"/v1/{path}", parameters, encoded, machine=server)

    def succeed(self, method, path, body=None, **query):
        reply = self.call(method, path, body, **query)
        assert reply.status == 200, reply.body
        return json.loads(reply.body)

    def get(self, path, **query):
        return self.succeed("GET", path, **query)

    def put(self, path, body=None):
        return self.succeed("PUT", path, body)

    def submit(self, kind="service", script="{}", task=None, **settings):
        command, *args = stand_in(script)
        task = {"Config": {"command": command, "args": args}, **(task or {})}
        return self.put("jobs", {"Job": api_job(kind, task=task, **settings)})

    def start(self, kind="service", **settings):
        """Submit, and return the allocs once they have had time to become healthy."""
        self.submit(kind, **settings)
        self.sleep(12)
        return self.allocs()

    def allocs(self, **fields):
        return having(self.get("allocations"), **fields)

    def evals(self, **fields):
        return having(self.get("evaluations"), **fields)

    def node(self, name):
        [node] = having(self.get("nodes"), Name=name)
        return node

    def running(self):
        """The task processes that really live."""
        ended = {record.run for record in self.recorded(RunEnded)}
        return [run for run in self.recorded(RunStarted) if run.run not in ended]


def having(objects, **fields):
    return [each for each in objects if fields.items() <= each.items()]
