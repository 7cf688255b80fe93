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

_DISK_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def exit_code(verdicts: Collection[str]) -> int:
    if "violation" in verdicts:
        return VIOLATION
    return OK if set(verdicts) == {"pass"} else NO_VERDICT


def with_exit_code(command: Callable[P, int]) -> Callable[P, None]:
    @wraps(command)
    def guarded(*args: P.args, **kwargs: P.kwargs) -> None:
        with interruptible():
            code = _exit_code_of(lambda: command(*args, **kwargs))
        raise typer.Exit(code)

    return guarded


def _exit_code_of(command: Callable[[], int]) -> int:
    try:
        with results_only():
            return command()
    except SimoomError as error:
        _complain_if_possible(str(error))
        return BAD_INPUT if isinstance(error, BadInput) else NO_VERDICT
    except KeyboardInterrupt:
        _complain_if_possible("interrupted")
        return interrupted_exit_code()
    except BrokenPipeError:  # As under `| head`.
        _discard_output(sys.stdout)
        return 128 + signal.SIGPIPE
    except Exception as error:
        if isinstance(error, OSError) and error.errno in _DISK_FULL:
            _discard_output(sys.stdout)
            _complain_if_possible(
                f"cannot write {error.filename or 'the output'}: {error.strerror}"
            )
        else:
            with suppress(OSError):
                traceback.print_exc()
            _complain_if_possible("this is a bug in Simoom")
        return NO_VERDICT


def _complain_if_possible(message: str) -> None:
    try:
        complain(message)
    except OSError:
        _discard_output(sys.stderr)


def _discard_output(stream: TextIO) -> None:
    """Send the stream to /dev/null, or Python's last flush would fail and change the exit code."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
