"""Runs in an agent's place, and tells over HTTP what its clocks read and whether it can write.

`telling_agent.py PORT FOLDER`. Port 0 picks a free one, and it prints which.
"""

import json
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

CHILD = """
import json, sys, time
def can_write():
    try:
        with open(sys.argv[1], "w") as file:
            file.write("?")
    except OSError:
        return False
    return True
while sys.stdin.readline():
    print(json.dumps({"wall": time.time(), "can_write": can_write()}), flush=True)
"""
children = []


def can_write():
    try:
        Path(sys.argv[2], "mark").write_text("?")
    except OSError:
        return False
    return True


def now():
    print("it was asked", flush=True)
    return {"wall": time.time(), "monotonic": time.monotonic(), "can_write": can_write()}


def at_start():
    return AT_START


def child():
    """What a process says that it launched when it was first asked this."""
    if not children:
        command = [sys.executable, "-I", "-S", "-c", CHILD, f"{sys.argv[2]}/child"]
        children.append(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE))
    children[0].stdin.write(b"\n")
    children[0].stdin.flush()
    return json.loads(children[0].stdout.readline())


def spin():
    """Keeps a thread inside the clock, where a shift could catch it halfway."""

    def read_the_clock():
        while True:
            time.time()

    threading.Thread(target=read_the_clock, daemon=True).start()


class Api(BaseHTTPRequestHandler):
    def do_GET(self):
        body = json.dumps(globals().get(self.path[1:], dict)()).encode()
        self.send_response(200)
        self.end_headers()
        self.wfile.write(body)


if __name__ == "__main__":
    AT_START = now()
    port = int(sys.argv[1])
    server = ThreadingHTTPServer(("0.0.0.0" if port else "127.0.0.1", port), Api)
    print(f"listening on {server.server_port}.", flush=True)
    server.serve_forever()
