"""The user's own checks: the functions that a file marks with `@simoom.check`."""

import hashlib
import inspect
import linecache
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from importlib.util import decode_source
from pathlib import Path
from types import ModuleType
from typing import Any, NoReturn, TypeVar

from simoom.checks.expect import EXPECT
from simoom.checks.findings import Check, Finding, Held, Undecided, Violated
from simoom.checks.registry import CHECKS
from simoom.errors import BadInput
from simoom.history.history import History
from simoom.interrupts import raise_if_real

Function = Callable[[History], Iterable[Finding] | None]
F = TypeVar("F", bound=Function)

_MARK = "_is_simoom_check"
_WRITTEN = "_simoom_checks"  # In a module: those written there, even if their names are lost.
_SOURCE = "_simoom_source"  # In a module that `load_module` made: the bytes of its file.
_SIMOOM = Path(__file__).parents[1]


def check(function: F) -> F:
    """Have a function of a history judged like a built-in check, in `conftest.py` or `--checks`.

    It yields findings, or simply asserts. `one_leader` becomes the check `one-leader`.
    """
    if not inspect.isfunction(function):
        raise TypeError("@simoom.check goes directly above a function, with no arguments")
    setattr(function, _MARK, True)
    written = inspect.unwrap(function)
    if "<locals>" not in written.__qualname__:  # What a factory makes need not be used.
        written.__globals__.setdefault(_WRITTEN, []).append(written)
    return function


@dataclass(frozen=True)
class OwnCheck:
    name: str
    file: Path  # The one that a replay gives to `--checks`.
    function: Function
    source: bytes = field(default=b"", repr=False)

    def __call__(self, history: History) -> Iterator[Finding]:
        try:
            findings: Any = self.function(history)
            if findings is None:
                yield Held("the run")
            elif not hasattr(findings, "__iter__"):
                raise TypeError(f"a check yields its findings, and this one returned {findings!r}")
            elif (returned := (yield from findings)) is not None:
                raise TypeError(f"a check yields its findings, and this one returned {returned!r}")
        except AssertionError as error:
            frame = traceback.extract_tb(error.__traceback__)[-1]
            if Path(frame.filename).is_relative_to(_SIMOOM):
                raise  # One of ours, which says nothing of the scheduler.
            promise = (inspect.getdoc(self.function) or "").partition("\n")[0]
            message = str(error) or frame.line or "an assertion failed"
            if history.end is None:  # It may fail only because the rest of the run is missing.
                yield Undecided(f"on a record that was cut short: {message}")
            else:
                yield Violated(history.ends_at, message, promise=promise)

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker process cannot import the function, and may not have the file either."""
        return _load_one, (self.file, self.source, self.name)


def load_checks(paths: Iterable[Path] | None) -> dict[str, OwnCheck]:
    checks: dict[str, OwnCheck] = {}
    for path in paths or ():
        if not (found := checks_in(load_module(path), path)):
            raise BadInput(f"{path}: no checks here; mark a function with @simoom.check")
        checks = joined(checks, found)
    return checks


def checks_in(module: ModuleType, path: Path) -> dict[str, OwnCheck]:
    checks = {}
    for called, function in vars(module).items():
        if not (inspect.isfunction(function) and hasattr(function, _MARK)):
            continue
        name, where = _name_for(called), _place_of(function)
        if name in CHECKS or name in (EXPECT, "requirement"):
            raise BadInput(
                f"{where}: Simoom has a check called {name!r}; rename {called} (say, to "
                f"own_{called}), also where `known` or `skip_checks` means yours"
            )
        try:
            inspect.signature(function).bind("history")
        except TypeError:
            raise BadInput(f"{where}: {called} must take one argument, a history") from None
        checks[name] = OwnCheck(name, path.absolute(), function, vars(module).get(_SOURCE, b""))
    reached = [inspect.unwrap(own.function) for own in checks.values()]
    for function in vars(module).get(_WRITTEN, ()):
        if function not in reached:
            _never_runs(function, "a check is a plain top-level function with a name of its own")
    return checks


def refuse_misplaced_checks(module: ModuleType, running: Mapping[str, OwnCheck]) -> None:
    """Raises `BadInput` for a check in a test file, where checks are not looked for."""
    for function in vars(module).get(_WRITTEN, ()):
        if _name_for(function.__name__) not in running:
            _never_runs(function, "move it to a conftest.py")


def joined(checks: Mapping[str, OwnCheck], more: Mapping[str, OwnCheck]) -> dict[str, OwnCheck]:
    """Merges two sets of checks. Raises `BadInput` if different checks share a name."""
    for name in sorted(checks.keys() & more.keys()):
        first, second = checks[name], more[name]
        if first.function is not second.function and not first.file.samefile(second.file):
            raise BadInput(f"{second.file}: {first.file} has a check called {name!r} too")
    return {**more, **checks}


def files_of(checks: Mapping[str, Check]) -> tuple[Path, ...]:
    return tuple(dict.fromkeys(own.file for own in checks.values() if isinstance(own, OwnCheck)))


def describe_crash(error: BaseException) -> str:
    """Describes the error, with the line in the check's own file that led to it."""
    frames = traceback.extract_tb(error.__traceback__)
    outside = [frame for frame in frames if not Path(frame.filename).is_relative_to(_SIMOOM)]
    place = [f for f in outside if f.filename == outside[0].filename][-1] if outside else frames[-1]
    return f"{_words_of(error)} ({place.filename}:{place.lineno})"


def _words_of(error: BaseException) -> str:
    try:
        return f"{type(error).__name__}: {error}".removesuffix(": ")
    except Exception:  # Its `__str__` is the user's code too.
        return type(error).__name__


def _name_for(called: str) -> str:
    return called.replace("_", "-")


def _place_of(function: Function) -> str:
    code = inspect.unwrap(function).__code__
    return f"{code.co_filename}:{code.co_firstlineno}"


def _never_runs(function: Function, remedy: str) -> NoReturn:
    raise BadInput(f"{_place_of(function)}: {function.__name__} would never run; {remedy}")


def _load_one(path: Path, source: bytes, name: str) -> OwnCheck:
    # A bare `assert` is reported by its line, which a traceback would look for in the file.
    lines = decode_source(source).splitlines(keepends=True)
    linecache.cache[str(path)] = (len(source), None, lines, str(path))
    return checks_in(_module_from(source, path), path)[name]


def load_module(path: Path) -> ModuleType:
    try:
        source = path.read_bytes()
    except OSError as error:
        raise BadInput(f"{path}: cannot read the checks: {error.strerror}") from error
    return _module_from(source, path)


def _module_from(source: bytes, path: Path) -> ModuleType:
    # Once for each content: a worker asks for every run, and may outlive an edit of the file.
    identity = hashlib.sha256(bytes(path.resolve()) + source).hexdigest()
    name = f"simoom_user_checks_{identity[:12]}"
    if name in sys.modules:
        return sys.modules[name]
    module = ModuleType(name)
    module.__file__ = str(path)
    setattr(module, _SOURCE, source)
    sys.modules[name] = module  # Dataclasses look their module up.
    try:
        exec(compile(source, path, "exec", optimize=0), vars(module))  # -O drops assertions.
    except BaseException as error:
        del sys.modules[name]
        raise_if_real(error)
        lines = [
            f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == str(path)
        ]
        if isinstance(error, SyntaxError) and not lines:
            raise BadInput(f"{path}:{error.lineno or 1}: {error.msg}") from error
        where = f"{path}:{lines[-1]}" if lines else path
        raise BadInput(f"{where}: the checks do not load: {_words_of(error)}") from error
    return module
