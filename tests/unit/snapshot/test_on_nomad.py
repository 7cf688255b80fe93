"""A snapshot of real Nomad with ACLs and mutual TLS."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pytest
import requests
import trustme

from simoom.history.records import ClientShape, ClusterShape
from simoom.jobspec import TaskScript, adapt
from simoom.jobspec.masks import Masks
from simoom.targets.docker.profile import CONFIG_DIR
from simoom.targets.docker.target import ContainerTarget
from simoom.targets.interface import TargetSetup
from simoom.targets.nomad.profile import NomadProfile
from support.command_line import json_lines, simoom, wait_until

pytestmark = pytest.mark.nomad

CLIENT = ClientShape(name="db", datacenter="east", host_volumes=("pgdata",))
SECURITY = f"""
acl {{ enabled = true }}
tls {{
  http = true
  verify_https_client = true
  ca_file = "{CONFIG_DIR}/ca.pem"
  cert_file = "{CONFIG_DIR}/agent.pem"
  key_file = "{CONFIG_DIR}/agent-key.pem"
}}
"""
NOT_JOBS = 'node { policy = "read" }\noperator { policy = "read" }\n'


class SecuredNomad(NomadProfile):
    def __init__(self):
        super().__init__("1.11.3")
        self._authority = trustme.CA()
        self._agent = self._authority.issue_cert("127.0.0.1")
        self._authority.cert_pem.write_to_path("ca.pem")
        self._authority.issue_cert("cli").private_key_and_cert_chain_pem.write_to_path("cli.pem")
        self.address, self.token = None, ""

    def launch(self, setup, node):
        launch = super().launch(setup, node)
        files = {
            "4-security.hcl": SECURITY,
            "ca.pem": self._authority.cert_pem.bytes().decode(),
            "agent.pem": self._agent.cert_chain_pems[0].bytes().decode(),
            "agent-key.pem": self._agent.private_key_pem.bytes().decode(),
        }
        return replace(launch, files={**launch.files, **files})

    async def server_is_ready(self, api):
        self.address = api.address.replace("http", "https")
        with suppress(requests.RequestException):
            self.token = self.token or self.call("acl/bootstrap", {})["SecretID"]
            return bool(self.call("operator/keyring/keys"))
        return False

    def call(self, path, body=None):
        reply = requests.request(
            "GET" if body is None else "PUT",
            f"{self.address}/v1/{path}",
            json=body,
            headers={"X-Nomad-Token": self.token},
            verify="ca.pem",
            cert="cli.pem",
            timeout=30,
        )
        reply.raise_for_status()
        return reply.json() if reply.content else None

    def token_with(self, name, rules):
        self.call(f"acl/policy/{name}", {"Name": name, "Rules": rules})
        self.call("acl/role", {"Name": name, "Policies": [{"Name": name}]})
        return self.call("acl/token", {"Type": "client", "Roles": [{"Name": name}]})["SecretID"]


@pytest.fixture
def secured():
    shape = ClusterShape(clients=1, described=(CLIENT,), heartbeat=10.0, heartbeat_grace=10.0)
    nomad = SecuredNomad()
    target = ContainerTarget(TargetSetup(shape=shape, seed=0, defects=(), record=id), nomad)
    try:
        target.run(target.start())
        yield nomad
    finally:
        target.close()


def test_only_a_token_that_sees_all_gets_a_snapshot(secured, refusal, monkeypatch):
    volumes = {"data": {"Type": "host", "Source": "pgdata"}}
    group = {"Name": "app", "Volumes": volumes, "Tasks": [{"Name": "main"}]}
    job = adapt({"ID": "a/b", "TaskGroups": [group]}, TaskScript(), Masks(), described=[CLIENT]).job
    job["TaskGroups"][0]["Tasks"][0]["Env"] = {"PASSWORD": "s3cret"}
    secured.call("namespace/prod", {"Name": "prod"})
    for namespace in ("default", "prod"):
        secured.call("jobs", {"Job": job | {"Namespace": namespace}})
    wait_until(lambda: len(secured.call("allocations?namespace=*")) == 2)
    address = secured.address

    assert "NOMAD_CACERT" in refusal(address)
    assert "use https://" in refusal(address.replace("https", "http"))
    monkeypatch.setenv("NOMAD_CACERT", "ca.pem")
    assert "NOMAD_CLIENT_CERT" in refusal(address)
    monkeypatch.setenv("NOMAD_CLIENT_CERT", "cli.pem")
    monkeypatch.setenv("NOMAD_CLIENT_KEY", "cli.pem")
    assert "NOMAD_TOKEN" in refusal(address)
    every = 'namespace "*" { policy = "read" }\n'
    for token, lacking in (
        ("00000000-0000-0000-0000-000000000001", "valid"),
        (secured.token_with("part", NOT_JOBS + every.replace("*", "default")), 'namespace "*"'),
        (secured.token_with("jobs", every), 'node { policy = "read" }'),
    ):
        monkeypatch.setenv("NOMAD_TOKEN", token)
        assert lacking in refusal(address)

    monkeypatch.setenv("NOMAD_TOKEN", secured.token_with("all", NOT_JOBS + every))
    monkeypatch.setattr("simoom.snapshot.reader.PER_PAGE", 1)
    taken = simoom("snapshot", "--address", address, "--out", "snap")
    assert (taken.exit_code, taken.stderr) == (0, "")
    assert not [path for path in Path("snap").rglob("*.*") if "s3cret" in path.read_text()]
    drilled = simoom("drill", "snap/jobs", "--cluster", "snap/cluster.yaml", "--lose", "node")
    [loss] = json_lines(drilled.stdout)
    stranded = [(each.get("namespace"), each["job"]) for each in loss["stranded"]]
    assert (drilled.exit_code, stranded) == (1, [(None, "a/b"), ("prod", "a/b")])
