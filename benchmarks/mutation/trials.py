"""Exploring seeds with some of the reference system's source replaced, in a forked process."""

import argparse
import gc
import importlib
import os
import resource
import signal
import sys
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from functools import cache, partial
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import spec_from_file_location
from multiprocessing import get_context
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from pathlib import Path
from types import CodeType
from typing import Literal, NamedTuple, TypeVar

import simoom_system
from mutation import probes
from mutation.outcome import Outcome, outcome_of

T = TypeVar("T")
R = TypeVar("R")

Sources = Mapping[str, str]  # By path below the package.

PACKAGE = simoom_system.__name__
ROOT = Path(simoom_system.__file__).parent
# A usual seed takes a tenth of a second. The generator itself cuts short a storm of records.
SEED_CPU_SECONDS = 10.0
_SEED_WALL_SECONDS = 300.0
_MOST_BYTES = 4 * 2**30
_OBJECTS_BETWEEN_COLLECTIONS = 20_000
_FORKING = get_context("fork")


class Trial(NamedTuple):
    seed: int
    verdict: str  # A run's own, or `lost` if the process gave none.
    check: str = ""  # Of the earliest violation.
    message: str = ""
    outcome: Outcome | None = None
    marks: frozenset[int] = frozenset()


def sources_in(root: Path) -> dict[str, str]:
    paths = sorted(root.rglob("*.py"))
    return {path.relative_to(root).as_posix(): path.read_text("utf-8") for path in paths}


def seed_range(text: str) -> range:
    first, _, stop = text.partition(":")
    if not (first.isdecimal() and stop.isdecimal() and int(first) < int(stop)):
        raise argparse.ArgumentTypeError(f"{text!r} is no range of seeds, such as 0:200")
    return range(int(first), int(stop))


def in_parallel(work: Callable[[T], R], items: Iterable[T], workers: int) -> Iterator[R]:
    if workers == 1:
        yield from map(work, items)
        return
    _warm_up()
    pool = ProcessPoolExecutor(workers, _FORKING)
    try:
        yield from pool.map(work, items)
    finally:
        pool.shutdown(cancel_futures=True)


def explore(
    changed: Sources,
    seeds: Sequence[int],
    cpu_seconds: float = SEED_CPU_SECONDS,
    servers: int | None = None,
) -> Generator[Trial, None, None]:
    """One trial for each seed. Close it to stop early."""
    with closing(ChangedSystem(changed, cpu_seconds)) as system:
        for seed in seeds:
            try:
                trial, marks = system.call(partial(_try, seed, servers))
                yield trial._replace(marks=marks)
            except NoResult as failure:
                yield Trial(seed, failure.verdict, message=failure.message)


@dataclass
class NoResult(Exception):
    verdict: Literal["error", "lost"]
    message: str


class ChangedSystem:
    """A process in which the reference system has other source. One that dies is replaced."""

    def __init__(self, changed: Sources, cpu_seconds: float = SEED_CPU_SECONDS) -> None:
        self._changed = changed
        self._cpu_seconds = cpu_seconds
        self._child: tuple[BaseProcess, Connection] | None = None

    def call(self, work: Callable[[], R]) -> tuple[R, frozenset[int]]:
        """Its result, and the probes that it passed. `work` must import Simoom's modules late."""
        process, pipe = self._child = self._child or self._start()
        try:
            pipe.send(work)
            if not pipe.poll(_SEED_WALL_SECONDS):
                raise TimeoutError
            reply: tuple[R, frozenset[int]] | str = pipe.recv()
        except (EOFError, ConnectionError, TimeoutError):
            process.join(1)
            hung = process.exitcode in (None, -signal.SIGPROF)
            self.close()
            raise NoResult("lost", "it hangs" if hung else "its process dies") from None
        if isinstance(reply, str):
            raise NoResult("error", reply)
        return reply

    def close(self) -> None:
        if self._child:
            (process, pipe), self._child = self._child, None
            process.kill()
            process.join()
            pipe.close()

    def _start(self) -> tuple[BaseProcess, Connection]:
        _warm_up()
        ours, theirs = _FORKING.Pipe()
        arguments = (self._changed, self._cpu_seconds, theirs, ours)
        process = _FORKING.Process(target=_serve, args=arguments)
        process.start()
        theirs.close()
        return process, ours


@cache
def _warm_up() -> None:
    """Whatever a first run loads is then loaded for every fork."""
    _try(0)


def _serve(changed: Sources, cpu_seconds: float, pipe: Connection, far_end: Connection) -> None:
    far_end.close()
    gc.freeze()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    if sys.platform == "linux":
        resource.setrlimit(resource.RLIMIT_DATA, (_MOST_BYTES, _MOST_BYTES))
    signal.signal(signal.SIGPROF, signal.SIG_DFL)  # It ends the process, whatever that is doing.
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # A mutant's warnings are of no interest.
    _forget_the_system()
    sys.meta_path.insert(0, _Finder(changed))
    on_import: set[int] | None = None
    while True:
        work = pipe.recv()
        signal.setitimer(signal.ITIMER_PROF, cpu_seconds)
        try:
            if on_import is None:
                importlib.import_module("simoom.targets.sim.target")
                on_import = set(probes.marks)
            probes.marks.clear()
            pipe.send((work(), frozenset(probes.marks | on_import)))
        except Exception as error:
            pipe.send(f"{type(error).__name__}: {error}")


def _try(seed: int, servers: int | None = None) -> Trial:
    # Imported late, in case they were among those that had to be forgotten.
    from simoom.engine.result import RunOptions
    from simoom.explore.generator import run_seed
    from simoom.explore.reach import reach_of

    result = run_seed(RunOptions(seed=seed), reach_of("sim", servers), {})
    judgement = result.judgement
    if judgement.verdict == "violation":
        first = judgement.violations[0]
        return Trial(seed, "violation", first.check, first.finding.message)
    return Trial(seed, judgement.verdict, "", judgement.reason or "", outcome_of(result.history))


def _forget_the_system() -> None:
    """And each module of the harness that holds a part of it, or of another such module."""
    loaded = {name: each for name, each in sys.modules.items() if name.startswith("simoom")}
    origins = {
        name: {
            getattr(value, "__name__" if isinstance(value, type(sys)) else "__module__", None)
            for value in vars(module).values()
        }
        for name, module in loaded.items()
        if not hasattr(module, "__path__")  # A package holds its modules without using them.
    }
    stale = {name for name in loaded if name.partition(".")[0] == PACKAGE}
    while more := {name for name in origins.keys() - stale if origins[name] & stale}:
        stale |= more
    for name in stale:
        del sys.modules[name]
        parent, _, own = name.rpartition(".")
        if parent in loaded:
            vars(loaded[parent]).pop(own, None)


class _Finder(MetaPathFinder):
    def __init__(self, changed: Sources) -> None:
        self._changed = changed

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        top, *parts = name.split(".")
        for file in ("/".join(parts) + ".py", "/".join([*parts, "__init__.py"])):
            if top == PACKAGE and file in self._changed:
                loader = _Loader(name, str(ROOT / file))
                loader.source = self._changed[file]
                return spec_from_file_location(name, ROOT / file, loader=loader)
        return None


class _Loader(SourceFileLoader):
    source: str

    def get_code(self, fullname: str) -> CodeType:
        """Neither reads nor writes `__pycache__`."""
        return compile(self.source, self.path, "exec", dont_inherit=True)
