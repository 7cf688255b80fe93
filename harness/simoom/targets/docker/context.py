"""What the parts of one cluster share: the engine, the clock and the record."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import docker

from simoom.history.records import Aborted, AnyRecord
from simoom.targets.docker import labels
from simoom.targets.docker.clock import Clock
from simoom.targets.docker.engine import PARALLEL_CALLS, asking_docker
from simoom.targets.docker.image import NodeImage
from simoom.targets.interface import TargetSetup

T = TypeVar("T")


class ClusterContext:
    def __init__(
        self, api: docker.APIClient, image: NodeImage, setup: TargetSetup, clock: Clock
    ) -> None:
        self.api = api
        self.image = image
        self.setup = setup
        self.clock = clock
        self.labels = labels.of_new_cluster()
        self.id = self.labels[labels.CLUSTER]
        self.failure: str | None = None
        self._is_recording = True
        self._calls = ThreadPoolExecutor(PARALLEL_CALLS)

    def name_of(self, part: str) -> str:
        return labels.name_of(self.id, part)

    async def docker(self, purpose: str, call: Callable[[docker.APIClient], T]) -> T:
        """`purpose` completes "Docker could not ..."."""
        with asking_docker(purpose):
            return await asyncio.get_running_loop().run_in_executor(self._calls, call, self.api)

    def record(self, record: AnyRecord) -> None:
        if self._is_recording:
            self.setup.record(record)

    def abort(self, cause: str, since: float) -> None:
        """The surroundings broke, at worst as early as `since`. Later causes follow from this."""
        if self.failure is None:
            self.failure = cause
            at = max(self.clock.now(), since)
            self.record(Aborted(at=at, slack=at - since, outcome="error", message=cause))

    def stop_recording(self) -> None:
        self._is_recording = False

    def finish_calls(self) -> None:
        """A call that was cancelled goes on in its thread, and may yet create something."""
        self._calls.shutdown(cancel_futures=True)
