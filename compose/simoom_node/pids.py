"""Process IDs go on counting over a reboot.

A container counts from 1 at each boot, so a PID that an agent stored is likely to come back as one
of its own threads. On a real machine that is rare. Older releases of Nomad kill whatever has such
a PID (https://github.com/hashicorp/nomad/issues/23969), which would hide any other bug of a reboot.
"""

import threading
from pathlib import Path

from simoom_node.disk import replace_file

LAST_PID_FILE = "last-pid"


def remember_used(home: Path) -> None:
    replace_file(home / LAST_PID_FILE, str(_use_one()).encode())


def skip_used(home: Path) -> None:
    """Setting the kernel's counter would take a privilege."""
    try:
        last = int((home / LAST_PID_FILE).read_text())
    except FileNotFoundError:
        return
    for _ in range(last):
        if _use_one() >= last:
            return


def _use_one() -> int:
    thread = threading.Thread()
    thread.start()
    thread.join()
    assert thread.native_id
    return thread.native_id
