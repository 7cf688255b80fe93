"""Reaching a cluster, and each way in which that can fail."""

import json
import socket
import ssl
from pathlib import Path

import pytest
import trustme

from support.command_line import simoom
from support.nomad_mock import NomadMock, live_job, live_node, serving

READ_ALL = 'namespace "*" { policy = "read" }\n'


def succeeds(address):
    result = simoom("snapshot", "--address", address, "--out", "snap")
    assert result.exit_code == 0, result.stderr
    return Path("snap/cluster.yaml").is_file()


def test_the_variables_reach_every_request(nomad, monkeypatch):
    given = {"ADDR": nomad.address, "TOKEN": "t0ken", "REGION": "eu", "HTTP_AUTH": "me:pw"}
    for name, value in given.items():
        monkeypatch.setenv(f"NOMAD_{name}", value)
    assert simoom("snapshot").exit_code == 0
    assert {
        (query["region"], headers["X-Nomad-Token"], headers["Authorization"])
        for _, query, headers in nomad.requests
    } == {("eu", "t0ken", "Basic bWU6cHc=")}


@pytest.mark.parametrize(
    ("path", "answer", "exit_code", "advice"),
    [
        ("/v1/nodes", (403, "Permission denied"), 2, 'needs node { policy = "read" }'),
        ("/v1/operator/scheduler/configuration", (403, ""), 2, 'operator { policy = "read" }'),
        ("/v1/allocations", (403, ""), 2, 'namespace "*" { policy = "read" }'),
        ("/v1/job/web", (403, ""), 2, 'read-job in the namespace "default"'),
        ("/v1/acl/token/self", (403, "ACL token not found"), 2, "secret ID of a valid token"),
        ("/v1/acl/token/self", (401, ""), 2, "NOMAD_HTTP_AUTH"),
        ("/v1/nodes", (500, "No path to region"), 2, "NOMAD_REGION"),
        ("/v1/nodes", (200, "<html>"), 2, "does not answer /v1/nodes as Nomad does"),
        ("/v1/job/web", (404, "no such page"), 2, "is the address of Nomad"),
        ("/v1/node/id-of-b", (500, "No cluster leader for t0ken"), 125, "leader for (hidden)"),
        ("/v1/jobs", (200, [], {"X-Nomad-NextToken": "again"}), 125, "go round in a circle"),
        ("/v1/jobs", (200, "[", {"Content-Length": 99}), 125, "broke off its answer"),
    ],
)
def test_a_failed_request_fails_it_all(
    nomad, refusal, monkeypatch, path, answer, exit_code, advice
):
    monkeypatch.setenv("NOMAD_TOKEN", "t0ken")
    nomad.run(live_job("web"), nomad.nodes[0])
    nomad.answers[path] = answer
    assert advice in refusal(nomad.address, exit_code)


def test_the_token_follows_no_redirect(nomad, refusal, monkeypatch):
    monkeypatch.setenv("NOMAD_TOKEN", "t0ken")
    with serving(NomadMock()) as elsewhere:
        nomad.answers["/v1/nodes"] = 307, "", {"Location": f"{elsewhere.address}/v1/nodes"}
        assert "no redirect is followed" in refusal(nomad.address)
    assert not elsewhere.requests


def test_a_dead_address_is_named_without_its_password(refusal):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        place = f"127.0.0.1:{unheard.getsockname()[1]}"
        said = refusal(f"http://me:s3cret@{place}")
    assert f"cannot connect to http://{place}" in said
    assert "s3cret" not in said


@pytest.mark.parametrize("address", ["", "nomad:4646", "ftp://nomad", "http://", "http://[::1"])
def test_what_is_no_address_is_refused(refusal, address):
    assert "--address must be an address such as" in refusal(address)


def give_policies(nomad, own, of_a_role):
    nomad.answers |= {
        "/v1/acl/token/self": (
            200,
            {"Type": "client", "Policies": ["own", "deleted"], "Roles": [{"ID": "r"}]},
        ),
        "/v1/acl/role/r": (200, {"Policies": [{"Name": "of-a-role"}]}),
        "/v1/acl/policy/own": (200, {"Rules": own}),
        "/v1/acl/policy/of-a-role": (200, {"Rules": of_a_role}),
    }


@pytest.mark.parametrize(
    ("own", "of_a_role"),
    [
        (READ_ALL, ""),
        ("", 'namespace "*" { capabilities = ["list-jobs", "read-job"] }'),
        (READ_ALL + 'namespace "a" { policy = "scale" }', 'namespace "a" { policy = "write" }'),
        (json.dumps({"namespace": {"*": {"policy": "read"}}}), ""),
    ],
)
def test_a_token_that_sees_all_is_enough(nomad, monkeypatch, own, of_a_role):
    monkeypatch.setenv("NOMAD_TOKEN", "t0ken")
    give_policies(nomad, own, of_a_role)
    assert succeeds(nomad.address)


@pytest.mark.parametrize(
    ("own", "of_a_role", "hidden"),
    [
        ('namespace "default" { policy = "write" }', "", "*"),
        ('namespace "*" { capabilities = ["list-jobs"] }', "", "*"),
        (READ_ALL, 'namespace "prod" { policy = "deny" }', "prod"),
        (READ_ALL, 'namespace { policy = "deny" }', "default"),
        (READ_ALL, 'namespace "p-*" { variables { path "*" { capabilities = ["read"] } } }', "p-*"),
        (READ_ALL, json.dumps({"namespace": [{"prod": [{"capabilities": ["deny"]}]}]}), "prod"),
    ],
)
def test_a_token_that_sees_a_part_is_refused(nomad, refusal, monkeypatch, own, of_a_role, hidden):
    monkeypatch.setenv("NOMAD_TOKEN", "t0ken")
    give_policies(nomad, own, of_a_role)
    assert f'It needs namespace "{hidden}" {{ policy = "read" }} (' in refusal(nomad.address)


def test_without_a_token_the_anonymous_policy_counts(nomad, refusal):
    nomad.answers["/v1/acl/token/self"] = 403, "Permission denied"
    nomad.answers["/v1/acl/policy/anonymous"] = 200, {"Rules": 'namespace "a" { policy = "read" }'}
    assert "with no NOMAD_TOKEN, it may not see every job" in refusal(nomad.address)
    nomad.answers["/v1/acl/policy/anonymous"] = 200, {"Rules": READ_ALL}
    assert succeeds(nomad.address)


@pytest.fixture
def secure(monkeypatch):
    """It has Nomad's usual name and asks for a certificate. The variables are all that it takes."""
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("server.global.nomad").configure_cert(context)
    authority.configure_trust(context)
    context.verify_mode = ssl.CERT_REQUIRED
    own = authority.issue_cert("cli.global.nomad")
    Path("authorities").mkdir()
    for name, path, pem in (
        ("CACERT", "authorities/ca.pem", authority.cert_pem),
        ("CLIENT_CERT", "cli.pem", own.cert_chain_pems[0]),
        ("CLIENT_KEY", "key.pem", own.private_key_pem),
    ):
        pem.write_to_path(path)
        monkeypatch.setenv(f"NOMAD_{name}", path)
    monkeypatch.setenv("NOMAD_TLS_SERVER_NAME", "server.global.nomad")
    with serving(NomadMock(), context) as mock:
        mock.nodes.append(live_node("a"))
        yield mock


@pytest.mark.parametrize(
    "changes",
    [{}, {"CACERT": "", "CAPATH": "authorities"}, {"CACERT": "", "SKIP_VERIFY": "true"}],
)
def test_tls(secure, monkeypatch, changes):
    for name, value in changes.items():
        monkeypatch.setenv(f"NOMAD_{name}", value)
    assert succeeds(secure.address)


@pytest.mark.parametrize(
    ("changes", "advice"),
    [
        ({"CACERT": ""}, "NOMAD_CACERT or NOMAD_CAPATH must hold the CA"),
        ({"CACERT": "", "SKIP_VERIFY": "false"}, "must hold the CA"),
        ({"CACERT": "key.pem"}, "NOMAD_CACERT: key.pem holds no PEM certificate"),
        ({"CACERT": "gone.pem"}, "NOMAD_CACERT: gone.pem cannot be read"),
        ({"TLS_SERVER_NAME": ""}, "Set NOMAD_TLS_SERVER_NAME"),
        ({"CLIENT_CERT": "", "CLIENT_KEY": ""}, "set NOMAD_CLIENT_CERT and NOMAD_CLIENT_KEY"),
        ({"CLIENT_KEY": ""}, "go together"),
        ({"CLIENT_KEY": "cli.pem"}, "not a PEM certificate and its unencrypted key"),
        ({"SKIP_VERIFY": "maybe"}, "NOMAD_SKIP_VERIFY must be true or false"),
    ],
)
def test_a_tls_failure_names_its_setting(secure, refusal, monkeypatch, changes, advice):
    for name, value in changes.items():
        monkeypatch.setenv(f"NOMAD_{name}", value)
    assert advice in refusal(secure.address)


def test_the_wrong_scheme_is_pointed_out(nomad, secure, refusal):
    assert "use http:// in --address" in refusal(nomad.address.replace("http", "https"))
    assert "use https:// in --address" in refusal(secure.address.replace("https", "http"))
