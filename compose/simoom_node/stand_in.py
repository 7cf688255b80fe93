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

    say(**{key: os.environ.get(variable, "") for key, variable in IDENTITY.items()})
    node = init.recv(MESSAGE_LIMIT_BYTES).decode()
    behaviour: dict[str, Any] = script.get("by_node", {}).get(node, script.get("usually", {}))
    runs_for = behaviour.get("runs_for")
    ends_at = None if runs_for is None else time.monotonic() + runs_for

    while _asked_to_stop_before(ends_at):
        say(signalled=True)
        if not behaviour.get("ignores_stop"):
            say(cause="stopped", exit_code=0)
            return 0
    exit_code: int = behaviour.get("exit_code", 0)
    say(cause="exited", exit_code=exit_code)
    return exit_code


def _asked_to_stop_before(deadline: float | None) -> bool:
    if deadline is None:
        signal.sigwait(STOP_SIGNALS)
        return True
    return signal.sigtimedwait(STOP_SIGNALS, max(0.0, deadline - time.monotonic())) is not None
