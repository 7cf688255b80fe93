"""Picks the blocks that `keep` names out of a job, and notes what they lose on the way."""

from collections.abc import Collection
from typing import Any

from simoom.jobspec import kept
from simoom.jobspec.masks import Masks
from simoom.jobspec.set_aside import SetAside

_Block = dict[str, Any]


class Keeper:
    """Each method returns the keys to send in place of the user's."""

    def __init__(self, job_id: str, keep: Collection[str], masks: Masks, aside: SetAside) -> None:
        self._job_id = job_id
        self.keep = keep
        self._masks = masks
        self._aside = aside
        self._has_own_services = self._has_other_services = False

    def of_job(self, job: _Block, owner: str) -> _Block:
        readers = {"Periodic": kept.periodic, "ParameterizedJob": kept.parameterized}
        own = {key: read(job) for key, read in readers.items() if self._keeps(job, key)}
        self._note_the_rest(job, own, owner)
        return own

    def of_group(self, group: _Block, owner: str) -> _Block:
        group = {"EphemeralDisk": {}} | group  # Every group has one, if only Nomad's usual.
        readers = {"EphemeralDisk": kept.ephemeral_disk, "Scaling": kept.scaling}
        own = {key: read(group) for key, read in readers.items() if self._keeps(group, key)}
        self._note_the_rest(group, own, owner)
        return own | self.services(group, owner, group["Name"])

    def services(self, block: _Block, owner: str, *names: str) -> _Block:
        """`names` are the group's, and the task's if it is one."""
        if not self._keeps(block, "Services"):
            return {}
        if not any(map(kept.is_nomads_own, block["Services"])):
            self._has_other_services |= bool(block["Services"])
            return {}
        self._has_own_services, sent = True, []
        for given in block["Services"]:
            if not kept.is_nomads_own(given):
                self._aside.add("services in Consul, and their health checks", owner, given)
                continue
            sent.append(kept.service(given, (self._job_id, *names), self._masks.mask))
            if rest := kept.left_out(given, sent[-1]):
                self._aside.add(
                    "all of a service but its name and tags, such as checks", owner, rest
                )
        return {"Services": sent}

    def require_services(self) -> None:
        if self._has_other_services and not self._has_own_services:
            raise kept.Unkeepable(
                f"job {self._job_id!r}: `keep: [service]` needs a service with "
                'provider = "nomad". '
                "The cluster has no Consul."
            )

    def _keeps(self, block: _Block, key: str) -> bool:
        return key in block and kept.KEEP_OF[key] in self.keep

    def _note_the_rest(self, given: _Block, own: _Block, owner: str) -> None:
        for key, sent in own.items():
            rest = kept.left_out(given[key], sent)
            if key == "Scaling":  # A server adds an ID and a target to it.
                if policy := rest.get("Policy"):
                    self._aside.add("the scaling policy", owner, policy)
            elif rest:
                raise kept.Unkeepable(
                    f"{owner}: the {kept.KEEP_OF[key]} block has no setting called {min(rest)!r}"
                )
