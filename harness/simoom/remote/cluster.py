"""The caller's side of a Dask cluster: connecting, examining the workers and handing out work."""

import asyncio
import pickle
import time
import uuid
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from typing import Any, Generic

from simoom.errors import BadInput, HarnessError
from simoom.interrupts import raise_if_interrupted
from simoom.pool import Item, Lost, Result, Say, ignore_news
from simoom.remote import worker
from simoom.remote.needs import Needs

CONNECT_WITHIN_SECONDS = 10.0
WITHOUT_WORKERS_SECONDS = 30.0  # Time for a supervisor to replace the ones that died.
_LOOK_EVERY_SECONDS = 1.0


@contextmanager
def connect(address: str, needs: Needs) -> Iterator["DaskWorkers"]:
    """Raises `HarnessError` unless the scheduler and every worker can do the work."""
    try:
        import distributed
    except ImportError:
        raise BadInput("--dask needs an extra: install simoom[dask]") from None
    if not address.strip():  # Dask would start a cluster of its own, or use a configured one.
        raise BadInput("--dask takes a scheduler's address, such as tcp://HOST:8786")
    make_client: Any = distributed.Client
    try:
        asyncio.run(_greet(address))
        client = make_client(address, timeout=CONNECT_WITHIN_SECONDS)
    except ValueError as error:
        raise BadInput(f"--dask {address}: not a scheduler's address: {error}") from None
    except Exception as error:  # Dask takes whatever another kind of server says for a message.
        why = str(error) or "what listens there is something else, such as its dashboard"
        raise HarnessError(f"no Dask scheduler answers at {address}: {why}") from None
    with client:
        workers = DaskWorkers(client, needs)
        workers.examine()
        try:
            yield workers
        finally:
            workers.remove_dead_clusters()


async def _greet(address: str) -> None:
    """Dask's own client waits for ever on a server that accepts a connection and says nothing."""
    import distributed

    dask: Any = distributed
    security = dask.Security().get_connection_args("client")
    connecting = dask.comm.connect(address, timeout=CONNECT_WITHIN_SECONDS, **security)
    connection = await asyncio.wait_for(connecting, 2 * CONNECT_WITHIN_SECONDS)
    await connection.close()


class DaskWorkers:
    """Meets `simoom.pool.Workers`."""

    is_remote = True

    def __init__(self, client: Any, needs: Needs) -> None:
        self._client = client
        self._needs = needs
        self._threads = self._await_workers()
        self._counted_at = time.monotonic()

    @property
    def size(self) -> int:
        return sum(self._threads.values())

    def examine(self) -> None:
        try:
            self._client.run_on_scheduler(isinstance, self._needs, Needs)
        except Exception as error:
            raise HarnessError(f"the Dask scheduler {self._cannot_load(error)}") from None
        problems = {
            address: answer if isinstance(answer, str) else f"it {self._cannot_load(answer)}"
            for address, answer in self._ask_all(worker.find_problem, self._needs).items()
            # One that cannot be reached has died since it was counted, and will get no work.
            if answer is not None and not isinstance(answer, OSError)
        }
        if problems:
            raise _unfit(problems)

    def remove_dead_clusters(self) -> None:
        """A killed worker's containers can be removed only by another worker on its machine."""
        if self._needs.containers:
            with suppress(HarnessError):
                self._ask_all(worker.remove_dead_clusters)

    def run_all(
        self,
        work: Callable[[Item, Say], Result],
        items: Iterable[Item | None],
        on_news: Callable[[Item, str], None] = ignore_news,
    ) -> Generator[tuple[Item, Result | Lost], None, None]:
        """As `simoom.pool.run_all`, but closing it lets the tasks that have started finish.

        A worker that dies loses all of its tasks. So each of those runs again with nothing beside
        it, and is reported as lost only if that fails too.
        """
        tasks = _Tasks[Item](self._client, self._needs, pickle.dumps(work), on_news)
        undrawn = iter(items)
        retries: deque[Item] = deque()
        is_retrying = False
        try:
            while True:
                if not tasks:
                    is_retrying = bool(retries)
                    if is_retrying:
                        tasks.submit(retries.popleft())
                # One in reserve for every two threads, so that none idles while a result travels.
                while not (retries or is_retrying) and len(tasks) < (3 * self.size + 1) // 2:
                    if (item := next(undrawn, None)) is None:
                        break
                    tasks.submit(item)
                if not tasks:
                    return
                for item, outcome in tasks.finished():
                    if not isinstance(outcome, Lost):
                        yield item, pickle.loads(outcome)
                    elif is_retrying:
                        yield item, outcome
                    else:
                        retries.append(item)
                self._count_workers_again()
        finally:
            tasks.close()

    def _count_workers_again(self) -> None:
        if time.monotonic() - self._counted_at >= _LOOK_EVERY_SECONDS:
            before, self._threads = self._threads, self._await_workers()
            if before.keys() != self._threads.keys():
                self.remove_dead_clusters()
            self._counted_at = time.monotonic()

    def _await_workers(self) -> dict[str, int]:
        """The number of threads of each, by its address."""
        deadline = time.monotonic() + WITHOUT_WORKERS_SECONDS
        while True:
            with _asking_the_scheduler():
                threads: dict[str, int] = self._client.nthreads()
            if threads:
                return threads
            if time.monotonic() >= deadline:
                seconds = f"{WITHOUT_WORKERS_SECONDS:g}s"
                raise HarnessError(f"the Dask cluster had no worker for {seconds}")
            time.sleep(_LOOK_EVERY_SECONDS / 4)

    def _ask_all(self, function: Callable[..., object], *arguments: object) -> dict[str, Any]:
        """What it returned or raised on each worker, by the worker's address."""
        with _asking_the_scheduler():
            asked = self._client.run(function, *arguments, on_error="return")
        return dict(asked)

    def _cannot_load(self, error: BaseException) -> str:
        return f"cannot load Simoom ({error}). Install {self._needs.build} there"


class _Tasks(Generic[Item]):
    """The items that have been submitted and have not yet finished."""

    def __init__(
        self, client: Any, needs: Needs, work: bytes, on_news: Callable[[Item, str], None]
    ) -> None:
        self._client = client
        self._needs = needs
        self._work = work
        self._on_news = on_news
        self._futures: dict[str, Any] = {}
        self._items: dict[str, Item] = {}
        self._events: deque[tuple[float, tuple[str, str]]] = deque()  # Filled by Dask's thread.
        client.subscribe_topic(worker.NEWS_TOPIC, self._events.append)

    def __len__(self) -> int:
        return len(self._futures)

    def submit(self, item: Item) -> None:
        key = f"simoom-{uuid.uuid4().hex}"
        # Without the prefix, Dask would take the argument for a reference to the task itself.
        arguments = (self._needs, self._work, pickle.dumps(item), key.removeprefix("simoom-"))
        with _asking_the_scheduler():
            self._futures[key] = self._client.submit(worker.perform, *arguments, key=key)
        self._items[key] = item

    def finished(self) -> Iterator[tuple[Item, bytes | Lost]]:
        """Those that finish within a second, each with its pickled result."""
        import distributed

        wait: Any = distributed.wait
        with suppress(TimeoutError, CancelledError):
            futures = list(self._futures.values())
            wait(futures, timeout=_LOOK_EVERY_SECONDS, return_when="FIRST_COMPLETED")
        raise_if_interrupted()
        self._pass_on_news()
        for key in [key for key, future in self._futures.items() if future.done()]:
            yield self._items.pop(key), _outcome(self._futures.pop(key))

    def close(self) -> None:
        with suppress(Exception):  # The scheduler may be what failed.
            self._client.cancel(list(self._futures.values()))
            self._client.unsubscribe_topic(worker.NEWS_TOPIC)

    def _pass_on_news(self) -> None:
        while self._events:
            _, (task, news) = self._events.popleft()
            if (key := f"simoom-{task}") in self._items:  # Other callers share the topic.
                self._on_news(self._items[key], news)


def _outcome(future: Any) -> bytes | Lost:
    try:
        # Its worker may have died since.
        outcome: bytes | worker.Refusal = future.result(timeout=WITHOUT_WORKERS_SECONDS)
    except Exception as error:
        return Lost(f"its Dask task failed: {type(error).__name__}: {error}")
    finally:
        future.release()  # Or Dask would run it again should its worker die.
    if isinstance(outcome, worker.Refusal):
        raise _unfit({outcome.worker: outcome.reason})
    return outcome


def _unfit(problems: Mapping[str, str]) -> HarnessError:
    """One line for each problem, however many workers have it."""
    addresses: dict[str, list[str]] = {}
    for address, problem in sorted(problems.items()):
        addresses.setdefault(problem, []).append(address)
    lines = (
        f"the Dask worker {first}{f' (and {len(more)} more)' * bool(more)} cannot be used: {why}"
        for why, (first, *more) in addresses.items()
    )
    return HarnessError("\n".join(lines))


@contextmanager
def _asking_the_scheduler() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise HarnessError(f"lost touch with the Dask scheduler: {error}") from None
