"""Init's numbered records, one JSON object a line. Nothing else can write where these go."""

import json
import threading
import time
from typing import BinaryIO


class Journal:
    def __init__(self, output: BinaryIO) -> None:
        self._output = output
        self._lock = threading.Lock()
        self._count = 0
        # When init last began a look at everything: what it finds now happened after that.
        self.looked_at = time.monotonic()

    def write(self, kind: str, *, since: float | None = None, **fields: object) -> None:
        with self._lock:
            self._count += 1
            at = time.monotonic()
            slack = at - (self.looked_at if since is None else since)
            record = {"number": self._count, "kind": kind, "at": at, "slack": slack, **fields}
            self._output.write(json.dumps(record).encode() + b"\n")
            self._output.flush()
