"""The functions that run inside a Dask worker."""

import asyncio
import pickle
import socket
import threading
from contextlib import closing, suppress
from dataclasses import dataclass
from typing import Any

from simoom.errors import BadInput, HarnessError
from simoom.pool import attempt
from simoom.remote.needs import Needs

NEWS_TOPIC = "simoom-news"

_loading = threading.Lock()  # Unpickling a user's checks runs their file, which must happen once.


@dataclass(frozen=True)
class Refusal:
    """In place of a result: this worker cannot do any of the work."""

    worker: str
    reason: str


def perform(needs: Needs, work: bytes, item: bytes, key: str) -> bytes | Refusal:
    """Return the pickled result. The scheduler passes the bytes on, and so runs no user's code."""
    worker = _this_worker()
    if reason := needs.mismatch():  # It may have joined after the others were examined.
        return Refusal(worker.address, reason)
    try:
        with _loading:
            function, argument = pickle.loads(work), pickle.loads(item)
    except BadInput as error:
        return Refusal(worker.address, str(error))
    result = attempt(function, argument, lambda news: worker.log_event(NEWS_TOPIC, [key, news]))
    return pickle.dumps(result)


def worker_name() -> str:
    return f"the Dask worker {_this_worker().address} on {socket.gethostname()}"


async def find_problem(needs: Needs) -> str | None:
    """Why this worker cannot do the work, or None if it can."""
    return await asyncio.to_thread(_find_problem, needs)  # Its event loop must not be held up.


async def remove_dead_clusters() -> None:
    await asyncio.to_thread(_remove_dead_clusters)


def _find_problem(needs: Needs) -> str | None:
    problem = needs.mismatch()
    if problem is None and needs.containers:
        from simoom.targets.docker.doctor import engine_problem

        problem = engine_problem()
    return problem


def _remove_dead_clusters() -> None:
    from simoom.targets.docker import engine, leftovers

    with suppress(HarnessError), closing(engine.connect()) as api:
        leftovers.sweep(api)


def _this_worker() -> Any:
    import distributed

    return distributed.get_worker()
