"""Reading the lists of the server that is followed, and only while it speaks for the cluster."""

from collections.abc import Sequence

from simoom.history.records import AnyRecord, Gap, JobChanged, NodeChanged, ServerChange
from simoom.recorder import payloads
from simoom.recorder.client import Refused, fetch, route
from simoom.recorder.mirror import KINDS, Kind, Listing, Mirror
from simoom.recorder.stale_reads import is_with_majority
from simoom.targets.interface import Api, Target


class Lists:
    def __init__(self, target: Target, servers: Sequence[str], mirror: Mirror) -> None:
        self._target = target
        self._servers = servers
        self._mirror = mirror
        self._services: dict[str, payloads.Service] = {}  # No route gives one by its ID.

    async def known_and_listed(
        self, server: str, *, only_known_kinds: bool = False
    ) -> tuple[Listing, Listing]:
        """Returns what the mirror holds, and then what the server lists.

        In that order, an object that is newer than the lists is not taken as gone.

        A leader that was deposed unawares still answers, with an old state. So lists that lack
        something count only if they were read after a majority had backed the server.
        """
        api = self._target.api(server)
        known = {
            kind: dict(indexes)
            for kind, indexes in self._mirror.indexes.items()
            if indexes or not only_known_kinds
        }
        listing = await self._list(api, known)
        if len(self._servers) > 1 and self._mirror.is_ahead_of(known, listing):
            if not await is_with_majority(self._target, server, self._servers):
                raise ConnectionError(f"{server} is out of touch with the majority")
            listing = await self._list(api, known)
        return known, listing

    async def unseen(self, server: str, listing: Listing) -> list[payloads.ApiObject]:
        """Returns what is listed in a newer state than the mirror has, oldest change first."""
        api = self._target.api(server)
        found = [
            content
            for kind in KINDS
            for id, index in listing[kind.name].items()
            if index > self._mirror.indexes[kind.name].get(id, 0)
            and (content := await self._fetch(api, kind, id))
        ]
        return sorted(found, key=lambda content: content.ModifyIndex)

    async def everything(self, server: str) -> list[payloads.ApiObject]:
        api = self._target.api(server)
        return [
            content
            for kind in KINDS
            for id in await self._indexes(api, kind)
            if (content := await self._fetch(api, kind, id))
        ]

    async def _list(self, api: Api, known: Listing) -> Listing:
        newest = max((max(each.values()) for each in known.values() if each), default=0)
        listing: Listing = {}
        for kind in (kind for kind in KINDS if kind.name in known):
            listed = await self._indexes(api, kind)
            written_last = (id for id, index in known[kind.name].items() if index == newest)
            is_behind = any(listed.get(id, 0) < newest for id in written_last)
            listing[kind.name] = await self._indexes(api, kind, newest) if is_behind else listed
        return listing

    async def _indexes(self, api: Api, kind: Kind, as_of: int | None = None) -> dict[str, int]:
        if kind.name != "service":
            stubs = await fetch(api, route(f"{kind.route}s"), payloads.Stubs, as_of)
        elif self._mirror.has_services:
            stubs = await _registrations(api, as_of)
            self._services = {service.ID: service for service in stubs}
        else:
            return {}
        return {stub.ID: stub.ModifyIndex for stub in stubs or ()}

    async def _fetch(self, api: Api, kind: Kind, id: str) -> payloads.ApiObject | None:
        if kind.name == "service":
            return self._services.get(id)
        try:
            return await fetch(api, route(kind.route, id), kind.shape)
        except Refused as refusal:
            if refusal.status != 404:
                raise
            return None


async def _registrations(api: Api, as_of: int | None) -> list[payloads.Service]:
    found: list[payloads.Service] = []
    for namespace in await fetch(api, route("services"), payloads.Namespaces, as_of) or ():
        for named in namespace.Services or ():
            path = route("service", named.ServiceName)
            found += await fetch(api, path, payloads.Registrations) or ()
    return found


def gap_over(records: Sequence[AnyRecord], reason: str, at: float, slack: float) -> Gap:
    """Returns a gap over the jobs and nodes of these records, whose earlier changes were missed."""
    changes = [record for record in records if isinstance(record, ServerChange)]
    nodes = {change.node for change in changes if isinstance(change, NodeChanged)}
    jobs = {
        change.id if isinstance(change, JobChanged) else change.job
        for change in changes
        if not isinstance(change, NodeChanged)
    }
    return Gap(
        at=at,
        slack=slack,
        of="server",
        reason=reason,
        jobs=tuple(sorted(jobs)),
        nodes=tuple(sorted(nodes)),
    )
