"""A socket in front of the Docker engine, so that a test can see its requests or withhold them."""

import re
import select
import socket
import socketserver
import tempfile
import threading
from contextlib import closing, contextmanager, suppress
from urllib.parse import urlsplit

from simoom.targets.docker import engine
from simoom.targets.docker.leftovers import find_clusters, remove_clusters


class EngineRelay(socketserver.ThreadingUnixStreamServer):
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, path):
        super().__init__(path, None)
        self.address = f"unix://{path}"
        self.clusters = set()  # The IDs of those that were made through it.
        self._engine = urlsplit(engine._address())
        self._hooks = {}
        self._is_silent = self._has_hung_up = False

    def before(self, request, action):
        """The first request that matches waits until the action is done."""
        self._hooks[re.compile(request.encode())] = action

    def fall_silent(self):
        self._is_silent = True

    def hang_up(self):
        self._has_hung_up = True

    def container(self, name):
        [cluster] = self.clusters
        return f"simoom-{cluster}-{name}"

    def finish_request(self, client, _):
        with self._dial() as server, suppress(ConnectionError):
            while not self._has_hung_up:
                ends = [] if self._is_silent else [client, server]
                for end in select.select(ends, [], [], 0.1)[0]:
                    if not (data := end.recv(1 << 16)):
                        return
                    if end is client:
                        self._notice(data)
                    (server if end is client else client).sendall(data)

    def _dial(self):
        if self._engine.scheme == "tcp":
            return socket.create_connection((self._engine.hostname, self._engine.port))
        server = socket.socket(socket.AF_UNIX)
        server.connect(self._engine.path)
        return server

    def _notice(self, data):
        self.clusters.update(id.decode() for id in re.findall(rb'"simoom-(\w+)-inside"', data))
        for request in list(self._hooks):
            if request.search(data) and (action := self._hooks.pop(request, None)):
                action()


@contextmanager
def engine_relay():
    """What a failing test leaves behind is removed at the end."""
    # pytest's own folders can be too deep for a socket's path.
    with (
        tempfile.TemporaryDirectory() as folder,
        EngineRelay(f"{folder}/docker.sock") as relay,
        closing(engine.connect()) as api,
    ):
        threading.Thread(target=relay.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield relay
        finally:
            relay.hang_up()
            relay.shutdown()
            for cluster in relay.clusters:
                remove_clusters(api, find_clusters(api, cluster))
