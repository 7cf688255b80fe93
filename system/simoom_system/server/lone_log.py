"""The log of a server that has no peers: what its disk takes is committed."""

import asyncio
from collections.abc import Sequence

from simoom_system.host.log import Entry, Member

_RETRY_SECONDS = 0.5


class LoneLog:
    """The server leads from its start, but not from a refused write until the disk takes one."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._loop = asyncio.get_running_loop()
        self._leads = False

    def was_damaged(self) -> bool:
        return False  # There is no other copy to compare with, or to start again from.

    def join(self, member: Member) -> Sequence[Entry]:
        self._member = member
        self._lead()
        return ()

    def append(self, entry: Entry) -> None:
        if self._leads and not self._member.apply([entry]):
            self._leads = False
            # Not from here, since the write's author has yet to finish.
            self._loop.call_soon(self._member.follow, None)
            self._loop.call_later(_RETRY_SECONDS, self._try_the_disk)

    def _try_the_disk(self) -> None:
        if self._member.apply([Entry(self._member.index + 1)]):
            self._lead()
        else:
            self._loop.call_later(_RETRY_SECONDS, self._try_the_disk)

    def _lead(self) -> None:
        self._leads = True
        self._member.follow(self._name)
