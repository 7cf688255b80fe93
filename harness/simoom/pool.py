"""Runs side by side, in processes.

`ProcessPoolExecutor` cannot interrupt a task, and when one worker dies it fails every task without
saying whose that was. Here each worker holds one item at a time, so a death costs that item
alone, and an interrupt reaches the work as `KeyboardInterrupt`, which removes its cluster.
"""

import math
import multiprocessing
import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable, Generator, Iterable, Sized
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection, wait
from typing import Any, Literal, Protocol, TypeVar

from simoom.interrupts import SIGNALS, interruptible, interrupts_held, raise_if_interrupted

Item = TypeVar("Item")
Result = TypeVar("Result")
Say = Callable[[str], None]

CLEAN_UP_WITHIN_SECONDS = 60.0


@dataclass(frozen=True)
class Lost:
    """In place of a result: the work raised, or its process died."""

    reason: str


def ignore_news(item: object, news: str) -> None:
    pass


class Workers(Protocol):
    """Processes on this machine, or a Dask cluster."""

    @property
    def size(self) -> int:
        """How many items they work on at a time."""

    @property
    def is_remote(self) -> bool:
        """If so, they cannot read or write this machine's files."""

    def run_all(
        self,
        work: Callable[[Item, Say], Result],
        items: Iterable[Item | None],
        on_news: Callable[[Item, str], None] = ignore_news,
    ) -> Generator[tuple[Item, Result | Lost], None, None]: ...


@dataclass(frozen=True)
class LocalWorkers:
    size: int = 1
    is_remote = False

    def run_all(
        self,
        work: Callable[[Item, Say], Result],
        items: Iterable[Item | None],
        on_news: Callable[[Item, str], None] = ignore_news,
    ) -> Generator[tuple[Item, Result | Lost], None, None]:
        # With a known, small number of items, a process for each is the most that can help.
        size = min(self.size, len(items)) if isinstance(items, Sized) else self.size
        return run_all(work, items, workers=size, on_news=on_news)


def run_all(
    work: Callable[[Item, Say], Result],
    items: Iterable[Item | None],
    *,
    workers: int,
    on_news: Callable[[Item, str], None] = ignore_news,
) -> Generator[tuple[Item, Result | Lost], None, None]:
    """Yield each item with its result, as they finish. What `work` says reaches `on_news`.

    An item is drawn only when a worker is free for it, so `items` may be endless. It may give
    None while work is under way, to be asked again after the next result. Closing the generator
    interrupts the work in hand and waits for it to clean up. One worker means this process; for
    more, `work`, the items and the results must pickle.
    """
    if workers == 1:
        for item in items:
            assert item is not None, "there is no result to wait for"
            yield item, attempt(work, item, partial(on_news, item))
            raise_if_interrupted()
        return
    pool = _Pool(work, on_news)
    try:
        for item in items:
            if item is not None:
                pool.hand_out(item)
            assert pool.busy, "there is no result to wait for"
            too_many = len(pool.busy) if item is None else workers
            while len(pool.busy) >= too_many:
                yield from pool.collect()
        while pool.busy:
            yield from pool.collect()
    finally:
        with interrupts_held():
            pool.close()


class _Pool:
    def __init__(self, work: Callable[[Any, Say], Any], on_news: Callable[[Any, str], None]):
        self.busy: dict[Connection, Any] = {}
        self._work = work
        self._on_news = on_news
        self._processes: dict[Connection, multiprocessing.process.BaseProcess] = {}

    def hand_out(self, item: object) -> None:
        idle = (pipe for pipe in self._processes if pipe not in self.busy)
        pipe = next(idle, None) or self._start()
        self.busy[pipe] = item
        with suppress(ConnectionError):  # It is dead, which `collect` reports.
            pipe.send(item)

    def collect(self) -> list[tuple[Any, Any]]:
        ready = wait(list(self.busy))
        raise_if_interrupted()
        finished = []
        for pipe in [pipe for pipe in self.busy if pipe in ready]:
            try:
                kind, content = pipe.recv()
            except (EOFError, OSError):
                kind, content = "result", self._reap(pipe)
            if kind == "news":
                self._on_news(self.busy[pipe], content)
            else:
                finished.append((self.busy.pop(pipe), content))
        return finished

    def close(self) -> None:
        deadline = time.monotonic() + CLEAN_UP_WITHIN_SECONDS
        try:
            for pipe, process in self._processes.items():
                if pipe in self.busy:
                    process.terminate()
                pipe.close()
            for process in self._processes.values():
                process.join(max(0.0, deadline - time.monotonic()))
        finally:
            for process in self._processes.values():
                process.kill()
                process.join()
        for process in self._processes.values():
            _remove_clusters_if_killed(process)

    def _start(self) -> Connection:
        # Not fork: this process may have threads, and macOS cannot fork safely at all.
        context = multiprocessing.get_context("spawn")
        ours, theirs = context.Pipe()
        process = context.Process(target=_serve, args=(self._work, theirs))
        # The worker inherits the mask, so a signal waits until it can be handled there. Starting
        # the tracker would lift the mask, hence that comes first.
        resource_tracker.ensure_running()
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, SIGNALS)
        try:
            process.start()
            self._processes[ours] = process
        finally:
            theirs.close()
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        return ours

    def _reap(self, pipe: Connection) -> Lost:
        process = self._processes[pipe]
        process.join(CLEAN_UP_WITHIN_SECONDS)
        process.kill()
        process.join()
        del self._processes[pipe]
        pipe.close()
        _remove_clusters_if_killed(process)
        code = process.exitcode or 0
        how = f"was killed by signal {-code}" if code < 0 else f"exited with status {code}"
        return Lost(f"its worker process {how}")


def _remove_clusters_if_killed(process: multiprocessing.process.BaseProcess) -> None:
    if process.exitcode and process.pid:
        from simoom.targets.docker.orphans import remove_clusters_of

        remove_clusters_of(process.pid)


def attempt(work: Callable[[Item, Say], Result], item: Item, say: Say) -> Result | Lost:
    try:
        return work(item, say)
    except (Exception, SystemExit) as error:
        traceback.print_exc()
        return Lost(f"Simoom failed: {type(error).__name__}: {error}")


def _serve(work: Callable[[Any, Say], Any], pipe: Connection) -> None:
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # Standard output is the parent's alone.
    sending = threading.Lock()

    def send(kind: Literal["news", "result"], content: object) -> None:
        with sending, suppress(ConnectionError):  # The parent has stopped listening.
            pipe.send((kind, content))

    threading.Thread(target=_end_with_parent, daemon=True).start()
    with interruptible(again_after_seconds=math.inf):
        try:
            signal.pthread_sigmask(signal.SIG_UNBLOCK, SIGNALS)
            while True:
                item = pipe.recv()
                send("result", attempt(work, item, partial(send, "news")))
                raise_if_interrupted()
        except (KeyboardInterrupt, EOFError, ConnectionError):
            signal.pthread_sigmask(signal.SIG_BLOCK, SIGNALS)


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os.kill(os.getpid(), signal.SIGTERM)
