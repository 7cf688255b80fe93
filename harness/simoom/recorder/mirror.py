"""The recorder's copy of the server's objects, which tells news from repeats."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from msgspec import structs

from simoom.history.records import AnyRecord, Forgot, Gap, JobChanged, ObjectKind, Removed, Restored
from simoom.recorder import payloads
from simoom.recorder.alloc_versions import AllocVersions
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
    Kind("service", "service", payloads.Service),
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
        self._alloc_versions = AllocVersions()
        self._has_recorded_wall_clock = False
        self.highest_index = 0  # Of any record.
        self.has_services = False  # Some job has asked for one.

    async def update(
        self, objects: Iterable[payloads.ApiObject], seen: Sighting, api: Api
    ) -> list[AnyRecord]:
        """Returns the records of those objects that have changed."""
        news = [content for content in objects if self._is_news(content)]
        if len(news) > 1:
            news.sort(key=_rank)
        # A question to the server may fail. Whatever had been noted by then would pass for
        # recorded, and no later listing would make up for it; so all asking comes first.
        unsure = await self._alloc_versions.fill_in(news, api)
        records: list[AnyRecord] = [_version_gap(alloc, seen) for alloc in unsure]
        for content in news:
            if self._is_news(content):
                records += self._note(content, seen)
        return records

    async def restore(
        self, objects: Iterable[payloads.ApiObject], marker: Restored, api: Api
    ) -> list[AnyRecord]:
        """Hold these objects and no others, as if nothing had been seen before."""
        held = sorted(objects, key=lambda content: (_rank(content), content.CreateIndex))
        await self._alloc_versions.fill_in(held, api)
        kept = {(KIND_OF[type(content)].name, content.ID) for content in held}
        records: list[AnyRecord] = [marker]
        for kind, id in (key for key in self._content if key not in kept):
            records.append(Removed(at=marker.at, slack=marker.slack, kind=kind, id=id))
        self.indexes = {kind.name: {} for kind in KINDS}
        self._content, self._removed_at = {}, {}
        self._translator.offset = marker.offset
        for content in held:
            records += self._note(content, Sighting(marker.at, marker.slack, content.ModifyIndex))
        return records

    def _note(self, content: payloads.ApiObject, seen: Sighting) -> list[AnyRecord]:
        kind = KIND_OF[type(content)].name
        record = self._translator.record(content, seen)
        self.indexes[kind][content.ID] = content.ModifyIndex
        fields = structs.astuple(record)[_STAMP_FIELDS:]
        if fields == self._content.get((kind, content.ID)):
            return []
        self._content[kind, content.ID] = fields
        if record.index > self.highest_index:
            self.highest_index = record.index
        if type(record) is JobChanged:
            self.has_services |= any(group.services for group in record.groups)
            if record.periodic and not self._has_recorded_wall_clock:
                self._has_recorded_wall_clock = True
                return [self._translator.wall_clock(seen), record]
        return [record]

    def remove(self, kind: ObjectKind, id: str, seen: Sighting) -> list[Removed]:
        known_index = self.indexes[kind].get(id)
        if known_index is None or known_index > seen.write_index:
            return []
        self._removed_at[kind, id] = self.indexes[kind].pop(id)
        del self._content[kind, id]
        return [Removed(at=seen.at, slack=seen.slack, kind=kind, id=id)]

    def forgotten(self, known: Listing, listing: Listing, seen: Sighting) -> Iterator[Forgot]:
        """Yields what the lists hold in an older state than was `known` before they were read."""
        for kind, listed in listing.items():
            for id, index in listed.items():
                removed_at = self._removed_at.get((kind, id), -1)
                shown = known[kind].get(id, removed_at + 1)
                if index < shown:
                    yield Forgot(
                        at=seen.at, slack=seen.slack, kind=kind, id=id, shown=shown, listed=index
                    )

    def missed_a_creation(
        self, objects: Iterable[payloads.ApiObject], last_heard: int, seen: Sighting
    ) -> bool:
        """Whether one of them was created between the last write heard of and this one."""
        return any(
            last_heard < content.CreateIndex < seen.write_index
            and content.ID not in self.indexes[KIND_OF[type(content)].name]
            for content in objects
        )

    def is_ahead_of(self, known: Listing, listing: Listing) -> bool:
        """Whether the lists lack anything that was `known`, or hold it in an older state."""
        lacks = any(known[kind].keys() - listed.keys() for kind, listed in listing.items())
        return (
            lacks or next(self.forgotten(known, listing, Sighting(0.0, 0.0, 0)), None) is not None
        )

    def _is_news(self, content: payloads.ApiObject) -> bool:
        kind, index = KIND_OF[type(content)].name, content.ModifyIndex
        if index < self.indexes[kind].get(content.ID, 0):
            return False
        return not self._removed_at or index > self._removed_at.get((kind, content.ID), -1)


def _rank(content: payloads.ApiObject) -> int:
    return _RANK[type(content)]


def _version_gap(alloc: payloads.Allocation, seen: Sighting) -> Gap:
    reason = f"the server changed {alloc.Name} again before it told its version"
    return Gap(at=seen.at, slack=seen.slack, of="server", reason=reason, jobs=(alloc.JobID,))
