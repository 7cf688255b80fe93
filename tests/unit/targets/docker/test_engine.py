"""Our use of docker-py, against an engine that is scripted."""

import hashlib
import json
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from simoom.errors import HarnessError, MissingTool
from simoom.targets.docker import engine as engine_module
from simoom.targets.docker import image
from simoom.targets.docker.archives import read_file
from simoom.targets.docker.engine import asking_docker, connect
from simoom.targets.docker.leftovers import Found, remove_clusters
from simoom.targets.docker.scratch import scratch_container
from support.loopback import free_addresses

GIVES_UP_AFTER_SECONDS = 20


class ScriptedEngine(BaseHTTPRequestHandler):
    """It knows only the API of Docker 29. An answer that is not scripted begins, and never ends."""

    protocol_version = "HTTP/1.1"

    def do_GET(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        path = self.path.partition("?")[0].removeprefix("/v1.52")
        reply = self.server.replies.get(path)
        if not path.endswith("/attach"):
            self.send_response(404 if path.endswith("/json") else 200)
            self.send_header("Transfer-Encoding", "chunked")
            self.end_headers()
        if reply is None:
            self.server.timed_out = not self.server.test_is_over.wait(GIVES_UP_AFTER_SECONDS)
            self.close_connection = True
        else:
            body = json.dumps(reply).encode()
            self.wfile.write(b"%x\r\n%s\r\n0\r\n\r\n" % (len(body), body))

    do_POST = do_GET

    def do_DELETE(self):
        refusal = self.server.refusals.pop(0) if self.server.refusals else None
        body = json.dumps({"message": refusal[1]}).encode() if refusal else b""
        self.server.removed += [] if refusal else [self.path.partition("?")[0]]
        self.send_response(refusal[0] if refusal else 204)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def scripted(monkeypatch, tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), ScriptedEngine) as server:
        server.replies = {"/version": {"ApiVersion": "1.52", "Os": "linux"}}
        server.replies["/images/base:1/json"] = {"message": "No such image"}
        server.refusals, server.removed = [], []
        server.test_is_over, server.timed_out = threading.Event(), False
        server.address = f"tcp://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("DOCKER_HOST", server.address)
        monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
        monkeypatch.setenv("SIMOOM_BASE_IMAGE", "base:1")
        monkeypatch.setenv("SIMOOM_OFFLINE", "0")
        (tmp_path / "config.json").write_text("{}")
        yield server
        server.test_is_over.set()
        server.shutdown()


@pytest.mark.parametrize(
    "call",
    [
        pytest.param(lambda api: api.attach_socket("node"), id="attach"),
        pytest.param(lambda api: read_file(api, "node", "agent.log"), id="archive"),
        pytest.param(image.inspect_base, id="pull"),
        pytest.param(lambda api: image._build(api, "node:1", {}), id="build"),
    ],
)
def test_no_call_waits_for_ever(scripted, monkeypatch, call):
    monkeypatch.setattr(engine_module, "LONG_WORK_SILENCE_SECONDS", 0.5, raising=False)
    with closing(connect()) as api:
        api.timeout = 0.5
        with pytest.raises(HarnessError, match="engine did not answer"), asking_docker("work"):
            call(api)
    assert not scripted.timed_out


def test_a_build_that_fails_says_why_and_asks_no_credential_helper(scripted, tmp_path):
    (tmp_path / "config.json").write_text('{"credsStore": "simoom-test-absent"}')
    scripted.replies["/build"] = {"errorDetail": {"message": "no space left on device"}}
    with closing(connect()) as api, pytest.raises(HarnessError, match="no space left on device"):
        image._build(api, "node:1", {})


def remove_a_cluster(api):
    remove_clusters(api, [Found("1", {}, containers=[{"Id": "node"}])])


def use_a_scratch_container(api):
    with scratch_container(api, "base:1"):
        pass


@pytest.mark.parametrize("remove", [remove_a_cluster, use_a_scratch_container])
@pytest.mark.parametrize(
    "refusal",
    [
        (500, "Could not kill running container node, cannot remove - node is not running"),
        (409, "removal of container node is already in progress"),
    ],
)
def test_a_container_that_is_ending_as_it_is_removed_is_still_removed(scripted, remove, refusal):
    scripted.replies["/containers/create"] = {"Id": "node"}
    scripted.refusals = [refusal]
    with closing(connect()) as api:
        remove(api)
    assert scripted.removed == ["/v1.52/containers/node"]


def test_any_other_refusal_to_remove_is_an_error(scripted):
    scripted.refusals = [(500, "read-only file system")]
    with closing(connect()) as api, pytest.raises(HarnessError, match="cluster: read-only file"):
        remove_a_cluster(api)


def test_an_http_proxy_is_not_in_the_way(scripted, monkeypatch):
    [(host, port)] = free_addresses(1)
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("http_proxy", f"http://{host}:{port}")
    connect().close()


def test_the_current_context_is_followed_and_a_damaged_one_is_named(
    scripted, monkeypatch, tmp_path
):
    monkeypatch.delenv("DOCKER_HOST")
    monkeypatch.delenv("DOCKER_CONTEXT", raising=False)
    (tmp_path / "config.json").write_text('{"currentContext": "mine"}')
    meta = tmp_path / "contexts" / "meta" / hashlib.sha256(b"mine").hexdigest() / "meta.json"
    meta.parent.mkdir(parents=True)
    endpoints = {"docker": {"Host": scripted.address}}
    meta.write_text(json.dumps({"Name": "mine", "Metadata": {}, "Endpoints": endpoints}))
    with closing(connect()) as api:
        assert api.api_version == "1.52"

    meta.write_text("{")
    with pytest.raises(MissingTool, match="context cannot be read"):
        connect()


@pytest.mark.parametrize("address", ["tcp://engine.invalid:2375", "ssh://me@engine.invalid"])
def test_a_remote_engine_is_refused_before_it_is_dialled(monkeypatch, address):
    monkeypatch.setenv("DOCKER_HOST", address)
    monkeypatch.setattr("docker.APIClient.__init__", lambda *_, **__: pytest.fail("it was dialled"))
    with pytest.raises(MissingTool, match=f"{address} is remote"):
        connect()
