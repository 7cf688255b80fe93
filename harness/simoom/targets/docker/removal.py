"""Removing containers and networks, while they may be ending or being removed by others."""

from contextlib import suppress

import docker
from docker.errors import APIError, NotFound
from tenacity import retry, retry_if_exception, stop_after_delay, wait_fixed

from simoom.targets.docker.engine import ANSWER_WITHIN_SECONDS

_LOST_RACES = (
    "already in progress",  # Another run's sweep is removing it.
    "is not running",  # It exited between the engine's look at it and the engine's kill.
)


def _lost_a_race(error: BaseException) -> bool:
    return isinstance(error, APIError) and any(w in str(error.explanation) for w in _LOST_RACES)


_despite_races = retry(
    retry=retry_if_exception(_lost_a_race),
    wait=wait_fixed(0.1),
    stop=stop_after_delay(ANSWER_WITHIN_SECONDS),
    reraise=True,
)


@_despite_races
def remove_container(api: docker.APIClient, id: str) -> None:
    with suppress(NotFound):
        api.remove_container(id, force=True, v=True)


@_despite_races
def remove_network(api: docker.APIClient, id: str) -> None:
    with suppress(NotFound):
        api.remove_network(id)
