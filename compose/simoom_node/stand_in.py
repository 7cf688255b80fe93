"""The task that runs in place of a user's command: `stand-in SCRIPT ORIGIN`.

It does nothing until init has recorded its start, and says how it will end before it does. An end
without a word is therefore a kill.
"""

import json
import os
import signal
import socket
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from simoom_node import layout

# A job may name any of these as its `kill_signal`.
STOP_SIGNALS = (
    *(signal.SIGINT, signal.SIGTERM, signal.SIGQUIT),
    *(signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2, signal.SIGWINCH),
)
IDENTITY = {
    "alloc": "NOMAD_ALLOC_ID",
    "name": "NOMAD_ALLOC_NAME",
    "job": "NOMAD_JOB_ID",
    "group": "NOMAD_GROUP_NAME",
    "task": "NOMAD_TASK_NAME",
}
MESSAGE_LIMIT_BYTES = 65536


def main(home: str = layout.HOME) -> int:
    signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
    script = json.loads(sys.argv[1]) if len(sys.argv) > 1 else {}
    init = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    init.connect(f"{home}/{layout.SOCKET}")

    def say(**message: object) -> None:
        init.send(json.dumps(message).encode())

    identity = {key: os.environ.get(variable, "") for key, variable in IDENTITY.items()}
    say(
        **identity, **({"found_mark": _leave_mark(identity["task"])} if script.get("marks") else {})
    )
    node = init.recv(MESSAGE_LIMIT_BYTES).decode()
    behaviour: dict[str, Any] = script.get("by_node", {}).get(node, script.get("usually", {}))
    runs_for = behaviour.get("runs_for")
    ends_at = None if runs_for is None else time.monotonic() + runs_for
    cause, exit_code = "exited", int(behaviour.get("exit_code", 0))

    while _asked_to_stop_before(ends_at):
        say(signalled=True)
        stops_at = time.monotonic() + behaviour.get("stops_after", 0.0)
        if not behaviour.get("ignores_stop") and (ends_at is None or stops_at < ends_at):
            ends_at, cause, exit_code = stops_at, "stopped", 0
    say(cause=cause, exit_code=exit_code)
    return exit_code


def _leave_mark(task: str) -> bool:
    """Whether an earlier run of the task had left one."""
    folder = Path(os.environ["NOMAD_ALLOC_DIR"], "data")
    mark = folder / f"mark-{task.encode().hex()}"
    found = mark.exists()
    with suppress(OSError):  # The disk may be full.
        folder.mkdir(parents=True, exist_ok=True)
        mark.touch()
    return found


def _asked_to_stop_before(deadline: float | None) -> bool:
    if deadline is None:
        signal.sigwait(STOP_SIGNALS)
        return True
    return signal.sigtimedwait(STOP_SIGNALS, max(0.0, deadline - time.monotonic())) is not None
