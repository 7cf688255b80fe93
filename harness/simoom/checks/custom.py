"""The user's own checks: the functions that a file marks with `@simoom.check`."""

import hashlib
import inspect
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

from simoom.checks.expect import EXPECT
from simoom.checks.findings import Check, Finding, Held, Violated
from simoom.checks.registry import CHECKS
from simoom.errors import BadInput
from simoom.history.history import History

Function = Callable[[History], Iterable[Finding] | None]
F = TypeVar("F", bound=Function)

_MARK = "_is_simoom_check"
_SIMOOM = Path(__file__).parents[1]


def check(function: F) -> F:
    """Have a function of a history judged like a built-in check, in `conftest.py` or `--checks`.

    It yields findings, or simply asserts. `one_leader` becomes the check `one-leader`.
    """
    if not inspect.isfunction(function):
        raise TypeError("@simoom.check goes directly above a function, with no arguments")
    setattr(function, _MARK, True)
    return function


@dataclass(frozen=True)
class OwnCheck:
    name: str
    file: Path  # The one that a replay gives to `--checks`.
    function: Function

    def __call__(self, history: History) -> Iterator[Finding]:
        try:
            findings = self.function(history)
            yield from [Held("the run")] if findings is None else findings
        except AssertionError as error:
            frame = traceback.extract_tb(error.__traceback__)[-1]
            if Path(frame.filename).is_relative_to(_SIMOOM):
                raise  # One of ours, which says nothing of the scheduler.
            promise = (inspect.getdoc(self.function) or "").partition("\n")[0]
            message = str(error) or frame.line or "an assertion failed"
            yield Violated(history.ends_at, message, promise=promise)

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker process cannot import the function, so it reads the file itself."""
        return _load_one, (self.file, self.name)


def load_checks(paths: Iterable[Path] | None) -> dict[str, OwnCheck]:
    checks: dict[str, OwnCheck] = {}
    for path in paths or ():
        if not (found := checks_in(_load(path), path)):
            raise BadInput(f"{path}: no checks here; mark a function with @simoom.check")
        checks = joined(checks, found)
    return checks


def checks_in(module: ModuleType, path: Path) -> dict[str, OwnCheck]:
    checks = {}
    for called, function in vars(module).items():
        if not (inspect.isfunction(function) and hasattr(function, _MARK)):
            continue
        name, code = called.replace("_", "-"), inspect.unwrap(function).__code__
        where = f"{code.co_filename}:{code.co_firstlineno}"
        if name in CHECKS or name == EXPECT:
            raise BadInput(f"{where}: Simoom has a check called {name!r}; rename {called}")
        try:
            inspect.signature(function).bind("history")
        except TypeError:
            raise BadInput(f"{where}: {called} must take one argument, a history") from None
        checks[name] = OwnCheck(name, path.absolute(), function)
    return checks


def joined(checks: Mapping[str, OwnCheck], more: Mapping[str, OwnCheck]) -> dict[str, OwnCheck]:
    """One check must not hide another, though two files may import the same."""
    for name in sorted(checks.keys() & more.keys()):
        first, second = checks[name], more[name]
        if first.function is not second.function and not first.file.samefile(second.file):
            raise BadInput(f"{second.file}: {first.file} has a check called {name!r} too")
    return {**more, **checks}


def files_of(checks: Mapping[str, Check]) -> tuple[Path, ...]:
    return tuple(dict.fromkeys(own.file for own in checks.values() if isinstance(own, OwnCheck)))


def _load_one(path: Path, name: str) -> OwnCheck:
    return load_checks([path])[name]


def _load(path: Path) -> ModuleType:
    try:
        source = path.read_bytes()
    except OSError as error:
        raise BadInput(f"{path}: cannot read the checks: {error.strerror}") from error
    # Once for each content: a worker asks for every run, and may outlive an edit of the file.
    identity = hashlib.sha256(bytes(path.resolve()) + source).hexdigest()
    name = f"simoom_user_checks_{identity[:12]}"
    if name in sys.modules:
        return sys.modules[name]
    module = ModuleType(name)
    module.__file__ = str(path)
    sys.modules[name] = module  # Dataclasses look their module up.
    try:
        exec(compile(source, path, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        del sys.modules[name]
        lines = [
            f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == str(path)
        ]
        if isinstance(error, SyntaxError) and not lines:
            raise BadInput(f"{path}:{error.lineno or 1}: {error.msg}") from error
        where = f"{path}:{lines[-1]}" if lines else path
        raise BadInput(
            f"{where}: the checks do not load: {type(error).__name__}: {error}"
        ) from error
    return module
