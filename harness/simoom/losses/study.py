"""Losing each domain in turn."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import closing
from pathlib import Path

from msgspec.structs import replace

from simoom.errors import HarnessError
from simoom.jobspec import ApiJob
from simoom.losses.cluster_file import ClusterNow
from simoom.losses.domains import Domain
from simoom.losses.report import Doubt, Evicted, Loss, Missing, Room, Unlaunchable, Verdict
from simoom.losses.wording import group_label, job_label
from simoom.losses.workload import Named, workload_of
from simoom.pool import Lost, Say, run_all
from simoom.targets.preemption_setting import preempting_types
from simoom.targets.sim.what_if.cluster import Aftermath, Shortfall, WhatIf

USUAL_TRIES = 10
WAIT_SECONDS = 600.0  # What a policy holds back for longer than this is stranded.


class Study:
    def __init__(
        self, files: Sequence[tuple[Path, ApiJob]], cluster: ClusterNow, tries: int = USUAL_TRIES
    ) -> None:
        self._tries = tries
        self._workload = workload = workload_of(files, cluster)
        self._names = workload.names
        self._job_labels = {key.job: job_label(*name[:2]) for key, name in self._names.items()}
        self._what_if = WhatIf(
            cluster.setup.shape,
            workload.jobs,
            workload.running,
            ineligible=cluster.ineligible,
            preempting=preempting_types(cluster.setup.server_config),
            spreads=cluster.algorithm == "spread",
        )
        self._knows_allocs = cluster.allocs is not None
        self.unplaced_before = self._missing(self._what_if.unplaced())
        # Unless it is known to be so on the live cluster, no loss has been tried on that work.
        self._is_untested = not self._what_if.running or (
            bool(self.unplaced_before) and not self._knows_allocs
        )

    def remarks(self) -> Iterator[str]:
        for each in self.unplaced_before:
            yield f"Unplaced before any loss: {each.missing} of {group_label(each)}: {each.why}"
        if not self._what_if.running:
            yield "Nothing runs on this cluster, so no loss can pass"
        elif self._is_untested:
            yield "No loss can pass while the cluster has no place for some of the work"
        if not self._knows_allocs:
            yield "The cluster file does not say where allocs run, so the scheduler placed them"
        elif placed := self._what_if.placed_first:
            names = dict.fromkeys(self._names[key] for key in placed)
            groups = ", ".join(f"{job_label(*name[:2])}.{name.group}" for name in names)
            yield f"Not all running by the cluster file, and so placed before any loss: {groups}"
        yield from self._workload.remarks

    def losses(self, domains: Sequence[Domain], workers: int) -> Iterator[Loss]:
        """In the order of the domains. Those that are alike share one run."""
        firsts: dict[Hashable, Domain] = {}
        standing_for = [firsts.setdefault(self._kind_of(each), each) for each in domains]
        done: dict[Domain, Loss] = {}
        results = run_all(self._run, firsts.values(), workers=min(workers, len(firsts)))
        with closing(results):
            for domain, first in zip(domains, standing_for, strict=True):
                while first not in done:
                    finished, result = next(results)
                    if isinstance(result, Lost):
                        raise HarnessError(f"the loss of {finished.value}: {result.reason}")
                    done[finished] = result
                yield replace(
                    done[first],
                    lost=list(domain.clients),
                    value=domain.value,
                    same_as=None if domain is first else first.value,
                )

    def _kind_of(self, domain: Domain) -> Hashable:
        return domain.by, frozenset(Counter(map(self._what_if.kind_of, domain.clients)).items())

    def _run(self, domain: Domain, _: Say) -> Loss:
        tries = [self._what_if.lose(domain.clients, s, WAIT_SECONDS) for s in range(self._tries)]
        worst = max(tries, key=_harm)
        doubts = [
            Doubt(**name.as_fields(), only_if=f"another node {need}")
            for name, need in dict.fromkeys(
                (self._names[key], need)
                for key in worst.moved
                for need in self._workload.only_if[key]
            )
        ]
        unsure: Verdict = "inconclusive" if doubts or self._is_untested else "pass"
        return Loss(
            lost=list(domain.clients),
            stranded=self._missing(worst.stranded),
            verdict="violation" if worst.stranded else unsure,
            by=domain.by,
            value=domain.value,
            evicted=[
                Evicted(**self._names[key].as_fields(), count=count, by=self._job_labels[by])
                for (key, by), count in worst.evicted.items()
            ],
            moved=worst.moved.total(),
            doubts=doubts,
            cannot_launch=[
                Unlaunchable(**self._names[key].as_fields(), why=why)
                for key in self._workload.launched
                if (why := self._what_if.cannot_launch(key, domain.clients))
            ],
            room={pool: Room(**room._asdict()) for pool, room in worst.room.items()},
            unplaced_before=self.unplaced_before,
            tries=len(tries),
            tries_stranding=sum(bool(each.stranded) for each in tries),
        )

    def _missing(self, shortfalls: Iterable[Shortfall]) -> list[Missing]:
        counts: Counter[tuple[Named, str]] = Counter()
        for key, missing, why, by_policy in shortfalls:
            if by_policy and (volume := self._workload.sticky.get(key)):
                why = f"its sticky host volume {volume} ties it to its node"
            counts[self._names[key], why] += missing
        return [
            Missing(**name.as_fields(), missing=missing, why=why)
            for (name, why), missing in sorted(counts.items())
        ]


def _harm(aftermath: Aftermath) -> tuple[int, int]:
    return sum(each.missing for each in aftermath.stranded), aftermath.evicted.total()
