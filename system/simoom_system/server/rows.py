"""From a write to the rows and events of its entry, and from rows back to a state."""

from collections.abc import Iterator
from typing import Protocol

from msgspec import json
from msgspec.structs import replace

from simoom_system.host.log import FIRST_INDEX, Entry, Event
from simoom_system.model.alloc import Allocation
from simoom_system.model.deployment import Deployment
from simoom_system.model.evaluation import Evaluation
from simoom_system.model.job import Job
from simoom_system.model.node import Node
from simoom_system.server.state import State, VersionKey, version_key
from simoom_system.server.write import Write

_encode = json.Encoder().encode
_VERSION = "JobVersion"
_REMOVAL_EVENTS = {"Job": "JobDeregistered", "Node": "NodeDeregistration"}


class Rows(Protocol):
    def read(self, kind: str) -> list[bytes]:
        """Returns the rows of that kind, in the order of their first writing."""


def entry_of(write: Write) -> Entry:
    events = list(_changes(write))
    rows = [(event.topic, event.key, event.body) for event in events]
    for key in write.versions:
        rows.append((_VERSION, _version_row(key), _encode(write.state.versions[key])))
    removed = [(_VERSION, _version_row(key)) for key in write.removed_versions]
    for value in write.removed:
        topic = type(value).__name__
        removed.append((topic, value.id))
        if topic in _REMOVAL_EVENTS:
            events.append(Event(topic, _REMOVAL_EVENTS[topic], value.id, _encode(value)))
    return Entry(write.index, rows, removed, events)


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


def last_index(database: Rows) -> int:
    return max(map(int, database.read("Index")), default=FIRST_INDEX)


def load_state(database: Rows) -> State:
    state = State()
    state.index = last_index(database)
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
