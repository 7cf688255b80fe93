"""The recorder's copy of the server's objects, which tells news from repeats."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from msgspec import structs

from simoom.history.records import Forgot, ObjectKind, Removed, ServerChange
from simoom.recorder import payloads
from simoom.recorder.client import Refused, fetch, route
from simoom.recorder.translation import Sighting, Translator
from simoom.targets.interface import Api

Listing = dict[ObjectKind, dict[str, int]]


class Kind(NamedTuple):
    name: ObjectKind
    route: str  # With an `s`, the route of the list.
    shape: type[payloads.ApiObject]


# In the order in which one write's objects are recorded: each may refer to those before it.
KINDS = (
    Kind("node", "node", payloads.Node),
    Kind("job", "job", payloads.Job),
    Kind("deployment", "deployment", payloads.Deployment),
    Kind("alloc", "allocation", payloads.Allocation),
    Kind("eval", "evaluation", payloads.Evaluation),
)
KIND_OF = {kind.shape: kind for kind in KINDS}
_RANK = {kind.shape: rank for rank, kind in enumerate(KINDS)}
_STAMP_FIELDS = 3  # `at`, `slack` and `index` lead every change.


class Mirror:
    def __init__(self, translator: Translator) -> None:
        self._translator = translator
        self.indexes: dict[ObjectKind, dict[str, int]] = {kind.name: {} for kind in KINDS}
        self._content: dict[tuple[ObjectKind, str], tuple[object, ...]] = {}
        self._removed_at: dict[tuple[ObjectKind, str], int] = {}
        self._latest_versions: dict[str, payloads.JobVersion] = {}
        self._versions: dict[str, tuple[int, payloads.JobVersion]] = {}

    async def update(
        self, objects: Iterable[payloads.ApiObject], seen: Sighting, api: Api
    ) -> list[ServerChange]:
        """The records of those that have changed."""
        news = sorted(filter(self._is_news, objects), key=lambda content: _RANK[type(content)])
        # A question to the server may fail. Whatever had been noted by then would pass for
        # recorded, and no later listing would make up for it; so all asking comes first.
        await self._fill_in_versions(news, api)
        changes = []
        for content in filter(self._is_news, news):
            kind = KIND_OF[type(content)].name
            key = (kind, content.ID)
            if isinstance(content, payloads.Allocation) and content.Job:
                self._versions[content.ID] = (content.AllocModifyIndex, content.Job)
            record = self._translator.record(content, seen)
            self.indexes[kind][content.ID] = content.ModifyIndex
            fields = structs.astuple(record)[_STAMP_FIELDS:]
            if fields != self._content.get(key):
                self._content[key] = fields
                changes.append(record)
        return changes

    def remove(self, kind: ObjectKind, id: str, seen: Sighting) -> list[Removed]:
        known_index = self.indexes[kind].get(id)
        if known_index is None or known_index > seen.write_index:
            return []
        self._removed_at[kind, id] = self.indexes[kind].pop(id)
        del self._content[kind, id]
        return [Removed(at=seen.at, slack=seen.slack, kind=kind, id=id)]

    def lapses(self, known: Listing, listing: Listing, seen: Sighting) -> Iterator[Forgot]:
        """What the lists hold in an older state than was `known` before they were asked for."""
        for kind, listed in listing.items():
            for id, index in listed.items():
                removed_at = self._removed_at.get((kind, id), -1)
                shown = known[kind].get(id, removed_at + 1)
                if index < shown:
                    yield Forgot(
                        at=seen.at, slack=seen.slack, kind=kind, id=id, shown=shown, listed=index
                    )

    def is_ahead_of(self, known: Listing, listing: Listing) -> bool:
        """Whether the lists lack anything that was `known`, or hold it in an older state."""
        lacks = any(known[kind].keys() - listed.keys() for kind, listed in listing.items())
        return lacks or next(self.lapses(known, listing, Sighting(0.0, 0.0, 0)), None) is not None

    def _is_news(self, content: payloads.ApiObject) -> bool:
        kind, index = KIND_OF[type(content)].name, content.ModifyIndex
        is_stale = index < self.indexes[kind].get(content.ID, 0)
        return not is_stale and index > self._removed_at.get((kind, content.ID), -1)

    async def _fill_in_versions(self, objects: list[payloads.ApiObject], api: Api) -> None:
        for content in objects:
            if isinstance(content, payloads.Job):
                version = payloads.JobVersion(content.CreateIndex, content.Version)
                self._latest_versions[content.ID] = version
            elif isinstance(content, payloads.Allocation):
                content.Job = content.Job or await self._version_of(content, api)

    async def _version_of(self, alloc: payloads.Allocation, api: Api) -> payloads.JobVersion:
        """Events leave the job out of an alloc. Ask the server only where there is a choice."""
        latest = self._latest_versions.get(alloc.JobID)
        modify_index, known = self._versions.get(alloc.ID, (None, None))
        if known is not None and (modify_index == alloc.AllocModifyIndex or known == latest):
            return known
        if known is None and latest is not None and latest.Version == 0:
            return latest
        try:
            path = route("allocation", alloc.ID)
            fetched = (await fetch(api, path, payloads.Allocation, as_of=alloc.ModifyIndex)).Job
        except Refused as refusal:
            if refusal.status != 404:
                raise
            fetched = None
        # The answer is from later than the event, so it can name a version that was yet to come.
        if fetched is None or (latest and structs.astuple(fetched) > structs.astuple(latest)):
            return known or latest or payloads.JobVersion(0, 0)
        return fetched
