"""A wait whose length may change while it runs, as when a slow link is healed."""

from collections.abc import Callable

from simoom.targets.sim.kernel import Handle
from simoom.targets.sim.world import World


class Countdown:
    def __init__(self, world: World, ring: Callable[[], None]) -> None:
        self.seconds = 0.0
        self._kernel = world.kernel
        self._loop = world.loop
        self._ring = ring
        self._began = 0.0
        self._timer: Handle | None = None

    @property
    def is_running(self) -> bool:
        return self._timer is not None

    @property
    def elapsed(self) -> float:
        return self._kernel.now - self._began

    def run(self, seconds: float) -> None:
        """Ring this long after its start. If it is not running, it starts now."""
        if self._timer is None:
            self._began = self._kernel.now
        else:
            self._timer.cancel()
        self.seconds = seconds
        self._timer = self._kernel.schedule(self._loop, self._began + seconds, self._fire)

    def stop(self) -> None:
        if self._timer is not None:
            self._timer.cancel()
            self._timer = None

    def _fire(self) -> None:
        self._timer = None
        self._ring()
