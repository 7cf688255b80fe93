"""The routes that a snapshot reads, on loopback, as Nomad's API docs describe them."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import ThreadingUnixStreamServer
from urllib.parse import parse_qsl, unquote, urlsplit

PER_PAGE = 2


def live_node(name, **fields):
    return {
        "ID": f"id-of-{name}",
        "SecretID": "s3cret-of-the-node",
        "Name": name,
        "Datacenter": "dc1",
        "Status": "ready",
        "SchedulingEligibility": "eligible",
        "NodePool": "default",
        "NodeResources": {"Cpu": {"CpuShares": 4000}, "Memory": {"MemoryMB": 4096}},
        "Attributes": {"kernel.name": "linux", "driver.docker": "1"},
        "Drivers": {"docker": {"Detected": True, "Healthy": True}},
        "Meta": None,
        "HostVolumes": None,
    } | fields


def live_job(name, group=None, task=None, **fields):
    task = {"Name": "main", "Driver": "docker", "Resources": {"CPU": 100, "MemoryMB": 256}} | (
        task or {}
    )
    group = {"Name": "app", "Count": 1, "Tasks": [task], "Volumes": None} | (group or {})
    job = {"ID": name, "Namespace": "default", "Type": "service", "Status": "running"}
    return job | {"TaskGroups": [group]} | fields


class NomadMock:
    def __init__(self):
        self.nodes, self.jobs, self.allocs = [], [], []
        self.scheduler = {"SchedulerAlgorithm": "binpack"}
        self.version = "1.11.3"
        self.answers = {"/v1/acl/token/self": (400, "ACL support disabled")}  # These come first.
        self.requests = []
        self.address = None

    def run(self, job, *nodes, status="running"):
        self.jobs.append(job)
        for number, node in enumerate(nodes):
            self.allocs.append(
                {
                    "ID": f"alloc-{len(self.allocs)}",
                    "Name": f"{job['ID']}.app[{number}]",
                    "Namespace": job["Namespace"],
                    "JobID": job["ID"],
                    "TaskGroup": "app",
                    "NodeID": node["ID"],
                    "DesiredStatus": "run",
                    "ClientStatus": status,
                }
            )

    def answer(self, path, query):
        if path in self.answers:
            return self.answers[path]
        lists = {"/v1/nodes": self.nodes, "/v1/jobs": self.jobs, "/v1/allocations": self.allocs}
        namespace = query.get("namespace", "default")
        if path in lists:
            rows = [
                row for row in lists[path] if namespace in ("*", row.get("Namespace", namespace))
            ]
            start = int(query.get("next_token", 0))
            end = start + PER_PAGE
            return 200, rows[start:end], {"X-Nomad-NextToken": end} if end < len(rows) else {}
        member = {"Tags": {"region": "global", "build": self.version}}
        found = {
            "/v1/status/peers": ["a", "b", "c"],
            "/v1/operator/scheduler/configuration": {"SchedulerConfig": self.scheduler},
            "/v1/agent/members": {"ServerRegion": "global", "Members": [member]},
            **{f"/v1/node/{node['ID']}": node for node in self.nodes},
            **{f"/v1/job/{job['ID']}": job for job in self.jobs if job["Namespace"] == namespace},
        }
        return (200, found[path]) if path in found else (404, f"{path.split('/')[2]} not found")


@contextmanager
def serving(mock, tls=None, socket=None):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            url = urlsplit(self.path)
            query = dict(parse_qsl(url.query))
            mock.requests.append((unquote(url.path), query, self.headers))
            status, body, *headers = mock.answer(unquote(url.path), query)
            self.send_response(status)
            for name, value in dict(*headers).items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())

        def log_message(self, *_):
            pass

    if socket:
        server = ThreadingUnixStreamServer(str(socket), Handler)
        mock.address = f"unix://{socket}"
    else:
        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        mock.address = f"http{'s' if tls else ''}://127.0.0.1:{server.server_port}"
    with server:
        server.socket.listen(64)
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield mock
        finally:
            server.shutdown()
