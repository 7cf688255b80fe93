"""Whether a target can do what a scenario needs. Everything here raises `Unsupported`.

What a target would silently ignore is a need that it lacks: the run would pass, having tested
something else.
"""

from collections.abc import Iterator, Mapping
from typing import Any

from msgspec import to_builtins

from simoom.engine.submissions import Submission, Submissions
from simoom.errors import Unsupported
from simoom.history.records import ClusterShape
from simoom.jobspec import kept_in, spell_for
from simoom.jobspec.script import fails_to_start_on_some_nodes
from simoom.scenario.api_calls import sent_job
from simoom.scenario.model import Scenario, ScenarioJob
from simoom.scenario.steps import (
    AddClient,
    Api,
    FailDeployment,
    RestoreSnapshot,
    Revert,
    Scale,
    StopJob,
    Submit,
)
from simoom.scenario.steps.base import OperatorStep
from simoom.scenario.walk import walk
from simoom.targets.capabilities import Feature, Need, Spelling
from simoom.targets.interface import Target
from simoom.targets.preemption_setting import only_sets_preemption
from simoom_faults.fault import Fault
from simoom_faults.step import Step

_FEATURE_OF_KEY: dict[str, Feature] = {
    "attributes": "made-up attributes",
    "drivers": "made-up attributes",
    "release": "releases",
}


class Support:
    def __init__(self, scenario: Scenario, jobs: Mapping[str, ScenarioJob], target: Target) -> None:
        self._scenario = scenario
        self._jobs = jobs
        self._target = target
        self._capabilities = target.capabilities.on_release(target.nomad_version)
        self._taken = _NeedsSoFar(scenario, jobs, target.spellings)

    def require_scenario(self) -> None:
        """Checks the whole scenario, before the cluster starts."""
        so_far = _NeedsSoFar(self._scenario, self._jobs, self._target.spellings)
        scenario = self._scenario
        needs = cluster_needs(scenario.cluster, scenario.server_config, scenario.client_config)
        for step in walk(self._scenario.steps):
            needs += so_far.needs_of(step)
        self._capabilities.require(needs)

    def require_step(self, step: Step) -> None:
        """Checks one step, since a Python test gives its steps one by one."""
        self._capabilities.require(self._taken.needs_of(step))


def cluster_needs(shape: ClusterShape, server_config: str, client_config: str) -> list[Need]:
    return [*_shape_needs(shape), *_setting_needs(server_config, client_config)]


def _shape_needs(shape: ClusterShape) -> Iterator[Need]:
    if shape.servers > 1:
        yield Need("several servers", f"servers: {shape.servers}")
    for client in shape.described:
        yield from _client_needs(client.name, to_builtins(client))


def _client_needs(name: str, keys: Mapping[str, Any]) -> Iterator[Need]:
    for key, feature in _FEATURE_OF_KEY.items():
        if keys.get(key):
            yield Need(feature, f"the {key} of {name}")


def _setting_needs(server: str, client: str) -> Iterator[Need]:
    unobeyed = "" if server and only_sets_preemption(server) else server
    for config in filter(None, (unobeyed, client)):
        from simoom.targets.nomad.settings import setting_names  # Slow to load.

        yield from (Need("agent settings", name) for name in setting_names(config))


def _job_needs(entry: ScenarioJob) -> Iterator[Need]:
    job, by = entry.job, f"job {entry.id}"
    yield from (Need(block, by) for block in kept_in(job))
    if job.get("Periodic", {}).get("Specs"):
        yield Need("crons", by)
    if fails_to_start_on_some_nodes(job):
        yield Need("failed starts by node", by)
    if any(group.get("MaxRunDuration") for group in job["TaskGroups"]):
        yield Need("max_run_duration", by)


class _NeedsSoFar:
    """Follows the steps in order, since what one needs depends on the jobs that run by then."""

    def __init__(
        self, scenario: Scenario, jobs: Mapping[str, ScenarioJob], spellings: frozenset[Spelling]
    ) -> None:
        self._clients = set(scenario.cluster.client_names)
        self._jobs = jobs
        self._spellings = spellings
        self._submissions = Submissions()
        self._running: dict[str, Submission] = {}  # The newest version of each job.
        self._job_needs: dict[str, tuple[ScenarioJob, list[Need]]] = {}  # By label.

    def needs_of(self, step: Step) -> list[Need]:
        needs = self._own_needs(step)
        if isinstance(step, OperatorStep):
            needs += (Need(*need) for need in step.needs.items())
        if (via := getattr(step, "via", None)) in self._clients:
            needs.append(Need("forwarding clients", f"via {via}"))
        return needs

    def _own_needs(self, step: Step) -> list[Need]:
        if isinstance(step, Fault):
            return [Need(*need) for need in step.needs.items()]
        if isinstance(step, AddClient):
            self._clients.add(step.name)
            return list(_client_needs(step.name, step.keys))
        if isinstance(step, Submit):
            needs = self._needs_of_job(step.job)
            self._submit(self._submissions.next(step, step.job, self._jobs[step.job]))
            return needs
        if isinstance(step, StopJob | Scale | Revert | FailDeployment):
            self._running.pop(self._jobs[step.job].id, None)
        if isinstance(step, RestoreSnapshot):
            self._running.clear()
        if isinstance(step, Api) and (label := sent_job(step.body)):
            self._running.pop(self._jobs[label].id, None)
            return self._needs_of_job(label)
        return []

    def _needs_of_job(self, label: str) -> list[Need]:
        entry, known = self._jobs[label], self._job_needs.get(label)
        if known is None or known[0] is not entry:
            if entry.translate:  # The target may have no way to spell its disconnect policy.
                spell_for(entry.job, self._spellings)
            known = self._job_needs[label] = entry, list(_job_needs(entry))
        return list(known[1])

    def _submit(self, new: Submission) -> None:
        if old := self._running.get(new.entry.id):
            self._require_a_change(old, new)
        self._running[new.entry.id] = new

    def _require_a_change(self, old: Submission, new: Submission) -> None:
        """Refuses an update that differs only in parts that are set aside."""
        before, after = old.entry.set_aside, new.entry.set_aside
        changed = [line for line in after if line not in before]
        changed = changed or [line for line in before if line not in after]
        if changed and old.job_for(self._spellings) == new.job_for(self._spellings):
            raise Unsupported(
                f"the update from {old.label} to {new.label} would change nothing, since they "
                f"differ only in what is set aside: {'; '.join(changed)}"
            )
