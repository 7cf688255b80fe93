"""Ctrl-C and SIGTERM as one `KeyboardInterrupt`, so that clusters are removed on the way out."""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

SIGNALS = (signal.SIGINT, signal.SIGTERM)

_first: tuple[int, float] | None = None  # Which signal, and when.
_is_holding = False
_is_listening = False


@contextmanager
def interruptible(*, again_after_seconds: float = 2.0) -> Iterator[None]:
    """One request often arrives twice, sent to the process and to its group. A signal that
    follows the first within `again_after_seconds` therefore leaves the cleaning up alone.
    """
    global _first, _is_listening
    if not _hears_signals():
        yield
        return

    def interrupt(number: int, frame: FrameType | None) -> None:
        global _first
        if _first is None:
            _first = number, time.monotonic()
            if _is_holding:
                return
        elif time.monotonic() - _first[1] < again_after_seconds:
            return
        raise KeyboardInterrupt

    _first = None
    before = {number: signal.signal(number, interrupt) for number in SIGNALS}
    was_listening, _is_listening = _is_listening, True
    try:
        yield
    finally:
        _first, _is_listening = None, was_listening
        for number, handler in before.items():
            signal.signal(number, handler)


@contextmanager
def interrupts_held() -> Iterator[None]:
    """For cleaning up: a first signal that comes during the block takes effect at its end."""
    global _is_holding
    if _first is not None or _is_holding or not _hears_signals():
        yield
        return
    _is_holding = True
    try:
        yield
    finally:
        _is_holding = False
        raise_if_interrupted()


def raise_if_interrupted() -> None:
    """Raises an interrupt again, since Python drops one that arrives inside a finalizer."""
    if _first is not None:
        raise KeyboardInterrupt


def raise_if_real(error: BaseException) -> None:
    """Re-raises a real interrupt. A user's code may raise `KeyboardInterrupt` with no signal."""
    if isinstance(error, KeyboardInterrupt) and not _is_listening:
        raise error
    raise_if_interrupted()


def interrupted_exit_code() -> int:
    return 128 + (_first[0] if _first else signal.SIGINT)


def _hears_signals() -> bool:
    return threading.current_thread() is threading.main_thread()
