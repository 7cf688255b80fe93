"""One violation, with the parts of the history that it is about."""

from collections.abc import Iterator
from functools import cached_property
from math import inf

from simoom.checks.facts.faults import Faults
from simoom.checks.findings import Violation
from simoom.checks.rules import Rule
from simoom.checks.wanted.evals import evals_by_job
from simoom.history.history import History
from simoom.history.objects import Alloc, Job
from simoom.history.records import DeploymentChanged, EvalChanged, JobChanged, NodeChanged
from simoom.history.runs import Run
from simoom.history.series import Series


class Evidence:
    def __init__(self, history: History, violation: Violation) -> None:
        self.history = history
        self.check = violation.check
        self.finding = violation.finding
        self.at = violation.finding.at

    def breaks(self, *rules: Rule) -> bool:
        return any(rule.promise == self.finding.promise for rule in rules)

    def allocs_if_it_breaks(self, *rules: Rule) -> list[Alloc]:
        return self.allocs if self.breaks(*rules) else []

    @cached_property
    def allocs(self) -> list[Alloc]:
        """Those involved, if the server told of them. An original precedes its replacements."""
        known = self.history.allocs
        return [known[id] for id in self.finding.allocs if id in known]

    @cached_property
    def runs(self) -> list[Run]:
        """The processes of the allocs involved that had started by the time of the violation."""
        by_alloc = self.history.runs_by_alloc
        runs = (run for id in self.finding.allocs for run in by_alloc.get(id, ()))
        return [run for run in runs if run.start <= self.at]

    @property
    def live_runs(self) -> Iterator[Run]:
        return (run for run in self.runs if self.at <= run.gone_by)

    @cached_property
    def job(self) -> Job | None:
        if self.allocs:
            return self.allocs[0].job
        named = [job for job in self.history.jobs if job.id == self.finding.job]
        return next((job for job in reversed(named) if job.first.earliest <= self.at), None)

    @cached_property
    def latest(self) -> JobChanged | None:
        """Its job, as it stood at the time of the violation."""
        return self.job.at(self.at) if self.job else None

    @cached_property
    def deployments(self) -> list[DeploymentChanged]:
        """Those of its job, oldest first, as they stood at the time of the violation."""
        states = (each.at(self.at) for each in self.job.deployments) if self.job else ()
        return sorted(filter(None, states), key=lambda state: state.version)

    @property
    def job_id(self) -> str | None:
        return (
            self.job.id if self.job else self.finding.job or next((r.job for r in self.runs), None)
        )

    @property
    def evals(self) -> list[Series[EvalChanged]]:
        """Those of the job, from the whole run."""
        return self.history.view(evals_by_job).get(self.job_id or "", [])

    @property
    def job_kind(self) -> str | None:
        return self.job.kind if self.job else None

    @property
    def node(self) -> str | None:
        return self.finding.node or next((alloc.node for alloc in self.allocs), None)

    @property
    def faults(self) -> Faults:
        return self.history.view(Faults)

    def node_of(self, alloc: Alloc, index: int) -> NodeChanged | None:
        """The alloc's node, as the server held it once the write with that index was done."""
        node = self.history.nodes.get(alloc.node_id)
        return node.as_of(index) if node else None

    def count_fell(self, group: str, index: int) -> bool:
        """Whether the job's latest version as of that write lowered the group's count."""
        if not self.job or not (latest := self.job.as_of(index)):
            return False
        old, new = (self.job.policy(group, latest.version - back) for back in (1, 0))
        return old is not None and new is not None and new.count < old.count

    def first_reachable(self, node: str, moment: float) -> float:
        """Returns the first time since that moment at which the machine could reach the leader."""
        return next(self.history.machine(node).reachable.between(moment, inf), (inf, inf))[0]

    def agent_started(self, node: str, start: float, end: float) -> bool:
        """Whether the agent on that machine began a new life between the two moments."""
        starts = self.history.machine(node).starts
        return any(start <= each.at and each.earliest <= end for each in starts)
