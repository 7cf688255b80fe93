"""The state, made durable. Nobody hears of a write before it is on disk."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from msgspec import json
from msgspec.structs import replace

from simoom_system.config import SERVER_DATABASE
from simoom_system.host.interface import Host
from simoom_system.model.alloc import Allocation
from simoom_system.model.base import nanoseconds, new_id
from simoom_system.model.deployment import Deployment
from simoom_system.model.evaluation import Evaluation
from simoom_system.model.job import Job
from simoom_system.model.node import Node
from simoom_system.server.database import Database
from simoom_system.server.derived import derive
from simoom_system.server.events import Event, EventLog
from simoom_system.server.state import State, VersionKey, version_key
from simoom_system.server.write import Write

_encode = json.Encoder().encode
_VERSION = "JobVersion"
_REMOVAL_EVENTS = {"Job": "JobDeregistered", "Node": "NodeDeregistration"}


class Store:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._ids = host.random("ids")
        self._database = Database(host.disk.open_database(SERVER_DATABASE))
        self._observers: list[Callable[[Write], None]] = []
        self.state = _load(self._database)
        self.events = EventLog()

    def now(self) -> int:
        return nanoseconds(self._host.now())

    def new_id(self) -> str:
        return new_id(self._ids)

    def observe(self, observer: Callable[[Write], None]) -> None:
        """Call it after each write. It may set a reminder, but not write."""
        self._observers.append(observer)

    @contextmanager
    def write(self, kind: str) -> Iterator[Write]:
        """There is no undoing a write: check the input first, and do not `await` inside."""
        write = Write(self.state, self.now(), self.new_id, kind)
        yield write
        if not write.empty:
            derive(write)
            self._commit(write)

    def _commit(self, write: Write) -> None:
        events = list(_changes(write))
        rows = [(event.topic, event.key, event.body) for event in events]
        for key in write.versions:
            rows.append((_VERSION, _version_row(key), _encode(self.state.versions[key])))
        removed = [(_VERSION, _version_row(key)) for key in write.removed_versions]
        for value in write.removed:
            topic = type(value).__name__
            removed.append((topic, value.id))
            if topic in _REMOVAL_EVENTS:
                events.append(Event(topic, _REMOVAL_EVENTS[topic], value.id, _encode(value)))

        self._database.commit(write.index, rows, removed)
        self.state.index = write.index
        self._host.crash_point("after-state-write")
        self.events.publish(write.index, events, [topic for topic, _ in removed])
        for observer in self._observers:
            observer(write)


def _changes(write: Write) -> Iterator[Event]:
    state = write.state
    for key in write.nodes:
        yield Event("Node", write.kind, key, _encode(state.nodes[key]))
    for key in write.jobs:
        yield Event("Job", "JobRegistered", key, _encode(state.jobs[key]))
    for key in write.deployments:
        yield Event("Deployment", write.kind, key, _encode(state.deployments[key]))
    for key in write.allocs:
        yield Event("Allocation", write.kind, key, _encode(replace(state.allocs[key], job=None)))
    for key in write.evals:
        yield Event("Evaluation", "EvaluationUpdated", key, _encode(state.evals[key]))


def _version_row(key: VersionKey) -> str:
    return " ".join(map(str, key))


def _load(database: Database) -> State:
    state = State()
    state.index = database.index()
    for body in database.read("Node"):
        state.fleet.put(json.decode(body, type=Node))
    for body in database.read("Job"):
        job = json.decode(body, type=Job)
        state.set_job(job.id, job)
    for body in database.read(_VERSION):
        job = json.decode(body, type=Job)
        state.versions[version_key(job)] = job
    for body in database.read("Allocation"):
        alloc = json.decode(body, type=Allocation)
        job = state.versions[alloc.job_id, alloc.job_create_index, alloc.job_version]
        state.put_alloc(replace(alloc, job=job))
    for body in database.read("Evaluation"):
        state.put_eval(json.decode(body, type=Evaluation))
    for body in database.read("Deployment"):
        state.put_deployment(json.decode(body, type=Deployment))
    return state
