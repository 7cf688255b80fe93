"""Work for the pool's tests, where a worker process can import it."""

import os
import signal


def square(number, say):
    say("squaring")
    if number < 0:
        os._exit(3)
    return number**2


def hold_until_interrupted(marker, say):
    if marker:
        try:
            marker.write_text(str(os.getpid()))
            signal.pause()
        finally:
            marker.unlink()
