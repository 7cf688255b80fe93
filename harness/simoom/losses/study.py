"""Losing each domain in turn."""

from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from contextlib import closing
from itertools import chain
from pathlib import Path

from msgspec.structs import replace

from simoom.errors import HarnessError
from simoom.jobspec import ApiJob
from simoom.losses.cluster_file import ClusterNow
from simoom.losses.domains import Domain
from simoom.losses.report import Doubt, Evicted, Loss, Missing, Room, Unlaunchable, Verdict
from simoom.losses.sizes import DISK_MB, MAX_ALLOCS, capacity
from simoom.losses.wording import group_label, job_label
from simoom.losses.workload import Named, workload_of
from simoom.pool import Lost, Say, Workers
from simoom.targets.preemption_setting import preempting_types
from simoom.targets.sim.what_if.cluster import Aftermath, Shortfall, WhatIf
from simoom.targets.sim.what_if.loading import GroupKey

USUAL_TRIES = 10
WAIT_SECONDS = 600.0  # What a policy holds back for longer than this is stranded.

_WHEN_OVERFULL = {
    DISK_MB: "has enough disk space left",
    MAX_ALLOCS: "is still under its node_max_allocs",
}


class Study:
    def __init__(
        self,
        files: Sequence[tuple[Path, ApiJob]],
        cluster: ClusterNow,
        tries: int = USUAL_TRIES,
        unread: Collection[Path] = (),
    ) -> None:
        self._unread = unread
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
        self._clients = {client.name: client for client in cluster.setup.shape.client_shapes}
        launch_problems = {key: self._what_if.cannot_launch(key) for key in workload.launched}
        self._launched = [key for key, why in launch_problems.items() if not why]
        unlaunched = (Shortfall(key, 1, why) for key, why in launch_problems.items() if why)
        self.unplaced_before = self._missing([*self._what_if.unplaced(), *unlaunched])
        # No loss has been tried on work that does not run.
        self._is_untested = not self._what_if.running or bool(self.unplaced_before or unread)

    def remarks(self) -> Iterator[str]:
        for each in self.unplaced_before:
            yield f"Unplaced before any loss: {each.missing} of {group_label(each)}: {each.why}"
        if not self._what_if.running:
            yield "Nothing runs on this cluster, so no loss can pass"
        elif self.unplaced_before:
            yield "No loss can pass while some work has no place. Give it one, or leave its job out"
        if self._unread:
            unread = ", ".join(map(str, self._unread))
            yield f"No loss can pass, since these could not be read and took no room: {unread}"
        if not self._knows_allocs:
            yield "The cluster file does not say where allocs run, so the scheduler placed them"
        elif placed := self._what_if.placed_first:
            names = dict.fromkeys(self._names[key] for key in placed)
            groups = ", ".join(f"{job_label(*name[:2])}.{name.group}" for name in names)
            yield f"Not all running by the cluster file, and so placed before any loss: {groups}"
        yield from self._workload.remarks

    def losses(self, domains: Sequence[Domain], workers: Workers) -> Iterator[Loss]:
        """Yields a loss for each domain, in order. Domains that are alike share one run."""
        firsts: dict[Hashable, Domain] = {}
        standing_for = [firsts.setdefault(self._kind_of(each), each) for each in domains]
        done: dict[Domain, Loss] = {}
        results = workers.run_all(self._run, firsts.values())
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
        work = sum(map(self._what_if.work_on, domain.clients), Counter[GroupKey]())
        taken = self._taken(work)

        def kind(name: str) -> Hashable:
            # A node with room for its own work and that of its like is as good as any larger.
            limits = ((capacity(self._clients[name], key), 2 * taken[key]) for key in taken)
            tight = tuple(None if has is None or has >= ample else has for has, ample in limits)
            return self._what_if.kind_of(name), tight

        return domain.by, frozenset(Counter(map(kind, domain.clients)).items())

    def _taken(self, work: Counter[GroupKey]) -> dict[str, int]:
        """Returns how much the work takes of each limit, by the attribute that sets the limit."""
        disk = sum(self._workload.disk_mb[key] * count for key, count in work.items())
        return {DISK_MB: disk, MAX_ALLOCS: work.total()}

    def _conditions(self, aftermath: Aftermath) -> Iterator[tuple[Named, str]]:
        """Yields the needs of moved work that the reference ignores, and Nomad would not."""
        for key, node in aftermath.moved:
            needs = list(self._workload.only_if[key])
            for attribute, amount in self._taken(aftermath.on_new_homes[node]).items():
                has = capacity(self._clients[node], attribute)
                if has is not None and amount > has:
                    needs.append(_WHEN_OVERFULL[attribute])
            yield from ((self._names[key], need) for need in needs)

    def _run(self, domain: Domain, _: Say) -> Loss:
        tries = [
            self._what_if.lose(domain.clients, seed, WAIT_SECONDS, self._launched)
            for seed in range(self._tries)
        ]
        worst = max(tries, key=_harm)
        doubts = [
            Doubt(**name.as_fields(), only_if=f"another node {need}")
            for name, need in dict.fromkeys(chain.from_iterable(map(self._conditions, tries)))
        ]
        unsure: Verdict = "inconclusive" if doubts or self._is_untested else "pass"
        return Loss(
            lost=list(domain.clients),
            stranded=self._missing(worst.stranded),
            verdict="violation" if _strands(worst) else unsure,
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
                for key, why in worst.cannot_launch.items()
            ],
            room={pool: Room(**room._asdict()) for pool, room in worst.room.items()},
            unplaced_before=self.unplaced_before,
            tries=len(tries),
            tries_stranding=sum(map(_strands, tries)),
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


def _strands(aftermath: Aftermath) -> bool:
    return bool(aftermath.stranded or aftermath.cannot_launch)


def _harm(aftermath: Aftermath) -> tuple[int, int, int]:
    missing = sum(each.missing for each in aftermath.stranded)
    return missing, len(aftermath.cannot_launch), aftermath.evicted.total()
