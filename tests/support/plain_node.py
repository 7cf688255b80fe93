"""A node's init and its stand-ins as ordinary processes, in a temporary folder."""

import itertools
import json
import os
import queue
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress

WITHIN_SECONDS = 20


class PlainNode:
    def __init__(self, home, **settings):
        self.home = home
        settings = {"name": "client-1", "lease_seconds": 60, **settings}
        self.process = subprocess.Popen(
            [sys.executable, "-m", "simoom_node", json.dumps(settings), str(home)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self.records = []
        self._lines = queue.Queue()
        self._ids = itertools.count()
        self._stand_ins = []
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def _read(self):
        with self.process.stdout as output:
            for line in output:
                self._lines.put(line)

    def next(self, kind, **fields):
        """Read on until such a record comes."""
        deadline = time.monotonic() + WITHIN_SECONDS
        while True:
            record = json.loads(self._lines.get(timeout=max(0, deadline - time.monotonic())))
            self.records.append(record)
            if record["kind"] == kind and fields.items() <= record.items():
                return record

    def send(self, do, **arguments):
        id = next(self._ids)
        self.process.stdin.write(json.dumps({"id": id, "do": do, "with": arguments}).encode())
        self.process.stdin.write(b"\n")
        self.process.stdin.flush()
        return id

    def ask(self, do, **arguments):
        reply = self.next("reply", id=self.send(do, **arguments))
        assert "error" not in reply, reply
        return reply["result"]

    def seen(self, kind, **fields):
        """Such a record, whether it has been read already or is yet to come."""
        for record in self.records:
            if record["kind"] == kind and fields.items() <= record.items():
                return record
        return self.next(kind, **fields)

    def start_agent(self, code):
        self.ask("start_agent", command=[sys.executable, "-c", code], files={})

    def launch(self, alloc="a1", **script):
        code = f"from simoom_node.stand_in import main; raise SystemExit(main({str(self.home)!r}))"
        names = {"ALLOC_ID": alloc, "ALLOC_NAME": "web.app[0]", "JOB_ID": "web"}
        names |= {"GROUP_NAME": "app", "TASK_NAME": "server"}
        environment = {**os.environ, **{f"NOMAD_{key}": value for key, value in names.items()}}
        command = [sys.executable, "-c", code, json.dumps(script), "origin"]
        self._stand_ins.append(subprocess.Popen(command, env=environment))
        return self._stand_ins[-1]

    def close(self):
        for stand_in in self._stand_ins:
            stand_in.kill()
            stand_in.wait()
        self.process.send_signal(signal.SIGCONT)
        self.process.terminate()
        self.process.wait(WITHIN_SECONDS)
        self._reader.join(WITHIN_SECONDS)
        with suppress(BrokenPipeError):
            self.process.stdin.close()
