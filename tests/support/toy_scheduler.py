"""Runs in a container in a scheduler's place, and does at once what a test asks over HTTP."""

import json
import os
import socket
import socketserver
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

state = {"received": 0, "requests": 0, "connection": None, "datagrams": 0}


class Echo(socketserver.BaseRequestHandler):
    def handle(self):
        while data := self.request.recv(65536):
            state["received"] += len(data)
            self.request.sendall(data)


class Count(socketserver.BaseRequestHandler):
    def handle(self):
        state["datagrams"] += 1


def gossip(host):
    with socket.socket(type=socket.SOCK_DGRAM) as sender:
        sender.sendto(b"news", (host, 4648))


def datagrams():
    return state["datagrams"]


def say(line):
    print(line, flush=True)


def dial(host="127.0.0.1", port="4647"):
    try:
        state["connection"] = socket.create_connection((host, int(port)), timeout=5)
    except ConnectionRefusedError:
        return "refused"
    return "connected"


def send(size="1"):
    state["connection"].sendall(bytes(int(size)))


def flood():
    """Sends until the link takes no more, and says how much that was."""
    state["connection"].settimeout(0.3)
    sent = 0
    try:
        while True:
            sent += state["connection"].send(bytes(65536))
    except TimeoutError:
        return sent


def hear(size="1", seconds="10"):
    state["connection"].settimeout(float(seconds))
    missing = int(size)
    try:
        while missing:
            if not (data := state["connection"].recv(missing)):
                return "closed"
            missing -= len(data)
    except TimeoutError:
        return "silence"
    except ConnectionResetError:
        return "closed"
    return "echo"


def round_trip(size="1"):
    started_at = time.monotonic()
    send(size)
    assert hear(size) == "echo"
    return time.monotonic() - started_at


def received():
    return state["received"]


def requests():
    return state["requests"]


def launch(alloc):
    environment = {"NOMAD_ALLOC_ID": alloc, "NOMAD_TASK_NAME": "server", "PYTHONHOME": "/nowhere"}
    task = f"subprocess.run(['/opt/simoom/bin/stand-in', '{{}}', 'origin'], env={environment})"
    subprocess.Popen([sys.executable, "-c", f"import subprocess; {task}"], start_new_session=True)


def environment(name):
    return os.environ.get(name)


class Api(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        if url.path == "/quiet":
            time.sleep(60)
        if url.path == "/lines":
            body = b"x" * 300_000 + b"\nshort\n"
        else:
            body = json.dumps(globals()[url.path[1:]](**dict(parse_qsl(url.query)))).encode()
        self.send_response(200)
        self.send_header("X-Nomad-Index", "7")
        self.end_headers()
        self.wfile.write(body)

    def do_PUT(self):
        """Takes effect, and hangs up without a reply."""
        state["requests"] += 1


if __name__ == "__main__":
    print("the toy is starting", flush=True)
    if ports := [("0.0.0.0", int(port)) for port in sys.argv[1:]]:
        socketserver.ThreadingTCPServer.allow_reuse_address = True
        servers = [socketserver.ThreadingTCPServer(port, Echo) for port in ports]
        for server in (*servers, socketserver.UDPServer(ports[1], Count)):
            threading.Thread(target=server.serve_forever, daemon=True).start()
    ThreadingHTTPServer(("0.0.0.0", 4646), Api).serve_forever()
