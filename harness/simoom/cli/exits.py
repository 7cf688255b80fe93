"""Exit codes. Only a violation may exit 1, since `git bisect run` takes that for a bad commit."""

import os
import signal
import sys
import traceback
from collections.abc import Callable, Collection
from functools import wraps
from typing import ParamSpec

import typer

from simoom.cli.output import complain, results_only
from simoom.errors import BadInput, SimoomError
from simoom.interrupts import interrupted_exit_code, interruptible

P = ParamSpec("P")

OK = 0
VIOLATION = 1
BAD_INPUT = 2
NO_VERDICT = 125


def exit_code(verdicts: Collection[str]) -> int:
    if "violation" in verdicts:
        return VIOLATION
    return OK if set(verdicts) == {"pass"} else NO_VERDICT


def with_exit_code(command: Callable[P, int]) -> Callable[P, None]:
    @wraps(command)
    def guarded(*args: P.args, **kwargs: P.kwargs) -> None:
        with interruptible(again_after_seconds=2.0):
            code = _outcome(lambda: command(*args, **kwargs))
        raise typer.Exit(code)

    return guarded


def _outcome(command: Callable[[], int]) -> int:
    try:
        with results_only():
            return command()
    except SimoomError as error:
        complain(str(error))
        return BAD_INPUT if isinstance(error, BadInput) else NO_VERDICT
    except KeyboardInterrupt:
        complain("interrupted")
        return interrupted_exit_code()
    except BrokenPipeError:  # As under `| head`. The last flush must not fail again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except Exception:
        traceback.print_exc()
        complain("this is a bug in Simoom")
        return NO_VERDICT
