"""Which version of its job an alloc had in an event, which Nomad leaves out.

The server can be asked, but it answers for a later time, when the alloc may have been updated in
place. Such an update changes `AllocModifyIndex`, and puts its own eval in `EvalID`.
"""

from typing import NamedTuple

from simoom.recorder import payloads
from simoom.recorder.client import Refused, fetch, route
from simoom.recorder.payloads import Allocation, VersionId
from simoom.targets.interface import Api


class _Known(NamedTuple):
    version: VersionId
    modify_index: int
    eval: str


class AllocVersions:
    def __init__(self) -> None:
        self._latest: dict[str, VersionId] = {}  # By job.
        self._known: dict[str, _Known] = {}  # By alloc, and only what is sure.

    async def fill_in(self, objects: list[payloads.ApiObject], api: Api) -> list[Allocation]:
        """Give each alloc its `Job`. Returns those for which that is only a guess."""
        unsure = []
        for content in objects:
            if isinstance(content, payloads.Job):
                self._latest[content.ID] = VersionId(content.CreateIndex, content.Version)
            elif isinstance(content, Allocation):
                sure = content.Job or self._deduced(content) or await self._fetched(content, api)
                if sure:
                    self._known[content.ID] = _Known(sure, content.AllocModifyIndex, content.EvalID)
                else:
                    unsure.append(content)
                content.Job = sure or self._best_guess(content)
        return unsure

    def _deduced(self, alloc: Allocation) -> VersionId | None:
        if alloc.JobCreateIndex:
            return VersionId(alloc.JobCreateIndex, alloc.JobVersion)
        latest, known = self._latest.get(alloc.JobID), self._known.get(alloc.ID)
        if known is None:
            return latest if latest and latest.Version == 0 else None
        is_same = known.modify_index == alloc.AllocModifyIndex or known.version == latest
        return known.version if is_same else None

    async def _fetched(self, alloc: Allocation, api: Api) -> VersionId | None:
        known = self._known.get(alloc.ID)
        kept = known.version if known and known.eval == alloc.EvalID else None
        try:
            later = await fetch(api, route("allocation", alloc.ID), Allocation, alloc.ModifyIndex)
        except Refused as refusal:
            if refusal.status != 404:
                raise
            return kept
        if later.AllocModifyIndex == alloc.AllocModifyIndex or (
            known and known.version == later.Job
        ):
            return later.Job or kept
        if later.EvalID != alloc.EvalID:
            return kept
        latest = self._latest.get(alloc.JobID)
        was_yet_to_come = later.Job and latest and later.Job > latest
        return kept or (None if was_yet_to_come else later.Job)

    def _best_guess(self, alloc: Allocation) -> VersionId:
        """Returns the job's newest version, from which an eval has just placed or updated it."""
        return self._latest.get(alloc.JobID, VersionId(0, 0))
