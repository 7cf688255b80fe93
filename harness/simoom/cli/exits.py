"""Exit codes. Only a violation may exit 1, since `git bisect run` takes that for a bad commit."""

import errno
import os
import signal
import sys
import traceback
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import wraps
from typing import ParamSpec, TextIO

import typer

from simoom.cli.output import complain, results_only
from simoom.errors import BadInput, SimoomError
from simoom.interrupts import interrupted_exit_code, interruptible

P = ParamSpec("P")

OK = 0
VIOLATION = 1
BAD_INPUT = 2
NO_VERDICT = 125

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def exit_code(verdicts: Collection[str]) -> int:
    if "violation" in verdicts:
        return VIOLATION
    return OK if set(verdicts) == {"pass"} else NO_VERDICT


def with_exit_code(command: Callable[P, int]) -> Callable[P, None]:
    @wraps(command)
    def guarded(*args: P.args, **kwargs: P.kwargs) -> None:
        with interruptible():
            code = _outcome(lambda: command(*args, **kwargs))
        raise typer.Exit(code)

    return guarded


def _outcome(command: Callable[[], int]) -> int:
    try:
        with results_only():
            return command()
    except SimoomError as error:
        _last_words(str(error))
        return BAD_INPUT if isinstance(error, BadInput) else NO_VERDICT
    except KeyboardInterrupt:
        _last_words("interrupted")
        return interrupted_exit_code()
    except BrokenPipeError:  # As under `| head`.
        _give_up_on(sys.stdout)
        return 128 + signal.SIGPIPE
    except Exception as error:
        if isinstance(error, OSError) and error.errno in _NO_ROOM:
            _give_up_on(sys.stdout)
            _last_words(f"cannot write {error.filename or 'the output'}: {error.strerror}")
        else:
            with suppress(OSError):
                traceback.print_exc()
            _last_words("this is a bug in Simoom")
        return NO_VERDICT


def _last_words(message: str) -> None:
    try:
        complain(message)
    except OSError:
        _give_up_on(sys.stderr)


def _give_up_on(stream: TextIO) -> None:
    """Python's last flush would fail again, and change the exit code."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
