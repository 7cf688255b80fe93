"""A container's wrong clock and full disk. `simoom_node.conditions` is the other end."""

from collections.abc import Awaitable, Callable
from typing import Any

from simoom.errors import Unsupported
from simoom.history.records import ClockShifted, DiskChanged
from simoom.targets.docker.context import ClusterContext
from simoom.targets.docker.profile import HTTP_PORT
from simoom.targets.docker.threads import never_halfway

Ask = Callable[..., Awaitable[Any]]

_TRIALS = {"shift_clock": "clock", "fill_disk": "disk"}


class Conditions:
    """Init keeps both on its disk, and starts every later agent under them."""

    def __init__(self, context: ClusterContext, node: str, ask: Ask) -> None:
        """`ask` reaches the machine's init, even while the machine is off."""
        self._context = context
        self._node = node
        self._ask = ask
        self.clock_offset = self._recorded_offset = 0.0
        self.disk_is_full = False

    async def set_clock_offset(self, seconds: float) -> None:
        # At once, so that a shift beside this one adds to it.
        self.clock_offset = seconds
        await self._shift_clock(seconds)

    @never_halfway
    async def _shift_clock(self, seconds: float) -> None:
        try:
            when = await self._change("shift_clock", offset=seconds)
        except Unsupported:
            self.clock_offset = self._recorded_offset
            raise
        self._recorded_offset = seconds
        self._context.record(ClockShifted(**when, node=self._node, offset=seconds))

    async def shows_clock_offset(self) -> bool:
        return bool(await self._ask("shows_clock", port=HTTP_PORT))

    @never_halfway
    async def set_disk_full(self, full: bool) -> None:
        when = await self._change("fill_disk", full=full)
        self.disk_is_full = full
        self._context.record(DiskChanged(**when, node=self._node, full=full))

    async def shows_disk(self) -> bool:
        return bool(await self._ask("shows_disk"))

    async def refusals(self) -> dict[str, str | None]:
        """For `shift_clock` and `fill_disk`, why this host cannot do it. The agent is untouched."""
        return {step: await self._ask("try_condition", of=of) for step, of in _TRIALS.items()}

    async def _change(self, step: str, **arguments: object) -> dict[str, Any]:
        outcome = await self._ask(step, **arguments)
        if "refused" in outcome:
            raise Unsupported(f"{step} cannot be done on this Docker engine: {outcome['refused']}")
        at, since = outcome["at"], outcome["since"]
        return {"at": self._context.clock.from_stamp(at), "slack": at - since}
