"""A socket that answers as a container engine would, from what a test has put in it."""

import json
import re
import socketserver
import tempfile
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler
from pathlib import Path

DOCKER = {
    "ApiVersion": "1.41",
    "Version": "20.10.24",
    "Os": "linux",
    "Arch": "amd64",
    "KernelVersion": "6.1.0",
    "Components": [{"Name": "Engine", "Version": "20.10.24"}],
}

# For a worker process: it "starts" a cluster on the mock engine, and is then killed.
DIE_WITH_A_CLUSTER = """
def die_with_a_cluster():
    import json, os, pathlib, signal
    from simoom.targets.docker import labels

    own = labels.of_new_cluster()
    name = labels.name_of(own[labels.CLUSTER], "gateway")
    container = {"Id": name, "Names": [f"/{name}"], "Labels": own, "State": "running"}
    folder = pathlib.Path(os.environ["DOCKER_HOST"].removeprefix("unix://")).parent
    (folder / f"{name}.json").write_text(json.dumps(container))
    os.kill(os.getpid(), signal.SIGKILL)
"""


class EngineMock(socketserver.ThreadingUnixStreamServer):
    """Each container is a JSON file beside the socket, so other processes can add one."""

    daemon_threads = True

    def __init__(self, folder):
        super().__init__(f"{folder}/docker.sock", _Handler)
        self.address = f"unix://{folder}/docker.sock"
        self.version = DOCKER
        self.removed = []
        self._folder = Path(folder)

    def add(self, container):
        (self._folder / f"{container['Id']}.json").write_text(json.dumps(container))

    def containers(self):
        return [json.loads(file.read_text()) for file in self._folder.glob("*.json")]

    def answer(self, method, path):
        match method, path.split("/")[1:]:
            case "GET", ["version"]:
                return self.version
            case "GET", ["networks"]:
                return []
            case "GET", ["containers", "json"]:
                return [each for each in self.containers() if "Labels" in each]
            case "GET", ["containers", name, "json"]:
                return json.loads((self._folder / f"{name}.json").read_text())
            case "GET", ["images", *_]:
                return {"Architecture": "amd64"}
            case "DELETE", ["containers", name]:
                (self._folder / f"{name}.json").unlink()
                self.removed.append(name)
                return {}
        raise FileNotFoundError(path)


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path = re.sub(r"^/v[\d.]+", "", self.path.partition("?")[0])
        status, answer = 404, {"message": "no such thing"}
        with suppress(FileNotFoundError):
            status, answer = 200, self.server.answer(self.command, path)
        self.send_response_only(status)
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    do_DELETE = do_GET


@contextmanager
def engine_mock(monkeypatch):
    """It is the engine of this process and of those that it starts."""
    # pytest's own folders can be too deep for a socket's path.
    with tempfile.TemporaryDirectory() as folder, EngineMock(folder) as engine:
        threading.Thread(target=engine.serve_forever, args=(0.02,), daemon=True).start()
        monkeypatch.setenv("DOCKER_HOST", engine.address)
        monkeypatch.setenv("SIMOOM_OFFLINE", "0")  # It lacks Toxiproxy, which nothing will fetch.
        try:
            yield engine
        finally:
            engine.shutdown()
