"""What the reader of the event stream and the reader of the lists share."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from simoom.history.records import Aborted, AnyRecord
from simoom.history.records.base import to_microsecond
from simoom.recorder.decoding import Unreadable
from simoom.recorder.mirror import Mirror
from simoom.targets.interface import Api, Target

Sink = Callable[[Sequence[AnyRecord]], None]


class Source(NamedTuple):
    """The server that is followed."""

    server: str
    # From when on the cluster may have made changes that this server publishes late, or never.
    behind_since: Callable[[], float]


class Recording:
    def __init__(self, target: Target, first_server: str, mirror: Mirror, add: Sink) -> None:
        self.target = target
        self.mirror = mirror
        self.add = add
        self.source = Source(first_server, lambda: math.inf)
        self.following = False  # The stream is open, and the lists have been compared since.
        self.complete_until = 0.0  # No change before this time is missing from the history.
        self._has_met_unreadable = False

    @property
    def api(self) -> Api:
        return self.target.api(self.source.server)

    def now(self) -> float:
        """Returns the latest time that it can be on the cluster's clock."""
        return to_microsecond(self.target.now() + self.target.clock_error)

    def abort_as_unreadable(self, what: str, since: float, cause: Unreadable) -> None:
        """End the run as inconclusive, or steps and checks would work from a stale history."""
        if not self._has_met_unreadable:
            self._has_met_unreadable, now = True, self.now()
            message = f"the server published {what} that Simoom cannot read: {cause}"
            slack = round(max(0.0, now - since), 6)
            self.add([Aborted(at=now, slack=slack, outcome="inconclusive", message=message)])
