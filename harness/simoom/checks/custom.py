"""The user's own checks: the functions of a Python file whose names start with `check_`."""

import hashlib
import inspect
import sys
import traceback
from pathlib import Path
from types import ModuleType

from simoom.checks.expect import EXPECT
from simoom.checks.findings import Check
from simoom.checks.registry import CHECKS
from simoom.errors import BadInput

_PREFIX = "check_"


def load_checks(path: Path | str) -> dict[str, Check]:
    """`check_one_leader` becomes the check `one-leader`."""
    checks: dict[str, Check] = {}
    for function_name, function in vars(_load(Path(path))).items():
        name = function_name.removeprefix(_PREFIX).replace("_", "-")
        if not (function_name.startswith(_PREFIX) and name and inspect.isfunction(function)):
            continue
        where = f"{path}:{inspect.unwrap(function).__code__.co_firstlineno}"
        if name in CHECKS or name == EXPECT:
            raise BadInput(f"{where}: Simoom has a check called {name!r}; rename {function_name}")
        try:
            inspect.signature(function).bind("history")
        except TypeError:
            raise BadInput(f"{where}: {function_name} must take one argument, a history") from None
        checks[name] = function
    if not checks:
        raise BadInput(f"{path}: no checks here; a check is a function named check_SOMETHING")
    return checks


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
