"""The `api` step gets nothing run, and reaches only the cluster. Nothing here is ever sent."""

import json

import pytest

from simoom.scenario.api_calls import safe_call
from support.scenario_files import read, read_back, refusal, scenario_text

JOB = {"ID": "x", "TaskGroups": [{"Tasks": [{"Driver": "raw_exec", "Config": {"command": "id"}}]}]}
BIND = ("submit: web", "wait: {runs: {}, as: it}")


def refused(folder, **options):
    said = refusal(folder, scenario_text(*BIND, f"api: {json.dumps(options, ensure_ascii=False)}"))
    assert said.startswith("12: ")
    return said


@pytest.mark.parametrize(
    ("method", "path", "cause"),
    [
        ("GET", "http://elsewhere.invalid/v1/jobs", "must start with /v1/"),
        ("GET", "//elsewhere.invalid/v1/jobs", "must start with /v1/"),
        ("GET", "@elsewhere.invalid/v1/jobs", "must start with /v1/"),
        ("GET", "/V1/jobs", "must start with /v1/"),
        ("GET", "/v1//jobs", "another path"),
        ("PUT", "/v1/jobs/../agent/join", "another path"),
        ("PUT", "/v1/jobs%2f%2E%2e/agent/join", "another path"),
        ("PUT", "/v1/agent/%256aoin", "stray %"),
        ("GET", "/v1/jobs%0d%0aHost:x", "control character"),
        ("GET", "/v1/jobs\\x", "backslash"),
        ("GET", "/v1/jobs#x", "#"),
        ("GET", "/v1/client/allocation/${it}/exec?command=id", "would run a command"),
        ("PUT", "/v1/client/allocation/${it}%2F%45xec/", "would run a command"),
        ("GET", "/v1/job/web/action?action=x", "would run a command"),
        ("PUT", "/v1/agent/join?address=elsewhere.invalid", "outside the cluster"),
        ("POST", "/v1/Agent/Servers?address=elsewhere.invalid", "outside the cluster"),
        ("PUT", "/v1/acl/auth-method", "outside the cluster"),
        ("PUT", "/v1/operator/snapshot", "Use `restore_snapshot`"),
        ("GET", "/v1/agent/monitor/export", "never ends"),
        ("GET", "/v1/event/stream", "never ends"),
        ("GET", "/v1/allocation/${its}", "no label is called 'its'. Did you mean 'it'?"),
        ("GET", "/v1/node/${web.node_id}", "is a job"),
        ("GET", "/v1/node/${server-1.node_id}", "is a server"),
        ("GET", "/v1/job/${client-1.job_id}", "is a machine"),
        ("GET", "/v1/job/${web.spec}", "only be the whole value of `Job`"),
    ],
)
def test_a_path_is_refused(tmp_path, method, path, cause):
    assert cause in refused(tmp_path, method=method, path=path)


@pytest.mark.parametrize(
    ("path", "body", "cause"),
    [
        ("/v1/jobs", {"Job": JOB}, "holds a job"),
        ("/v1/job/web", {"jOB": {"ID": "x"}}, "holds a job"),
        ("/v1/job/web/plan", json.dumps({"Job": JOB}), "holds a job"),
        ("/v1/jobs", '{"\\u004aob": {}}', "holds a job"),
        ("/v1/jobs", {"Job": "${web.spec}", "job": {"TaskGroups": []}}, "holds a job"),
        ("/v1/jobs", {"Tas\N{KELVIN SIGN}Groups": []}, "holds a job"),
        ("/v1/jobs/parse", {"JobHCL": "job {}"}, "holds a job"),
        ("/v1/yet/unknown", [{"Wrapped": JOB}], "holds a job"),
        ("/v1/jobs", {"Job": "${wbe.spec}"}, "no job is called 'wbe'"),
        ("/v1/volume/host/create", {"Volume": {"pluginID": "../sh"}}, "names a volume plugin"),
        ("/v1/client/metadata", {"Meta": {"connect.sidecar_image": "x"}}, "how to run an image"),
        ("/v1/jobs", 'job "x" {}', "is not JSON"),
        ("/v1/jobs", 5, "must be a mapping"),
    ],
)
def test_a_body_is_refused(tmp_path, path, body, cause):
    assert cause in refused(tmp_path, method="PUT", path=path, body=body)


def test_other_calls_are_read_and_read_back(tmp_path):
    scenario = read(
        tmp_path,
        *BIND,
        "api: /v1/agent/servers",
        'api: {path: "/v1/node/${it.node_id}/purge", method: PUT, node: leader, status: 200}',
        'api: {path: /v1/jobs, method: PUT, body: {Job: "${web.spec}", PreserveCounts: true}}',
        """api: {path: /v1/var/a, method: PUT, body: '{"Items": {"k": "$${x}", "n": 1.5}}'}""",
    )

    assert scenario.steps[-1].body == {"Items": {"k": "$${x}", "n": 1.5}}
    assert read_back(scenario, tmp_path) == scenario


def test_the_request_is_built_anew():
    call = safe_call("GET", "/v1/job/a%2fb c?all=true&filter=x+y&stale")

    assert call.path == "/v1/job/a%2Fb%20c"
    assert call.query == {"all": ["true"], "filter": ["x y"], "stale": [""]}


@pytest.mark.parametrize(
    ("method", "path", "writes"),
    [
        ("GET", "/v1/jobs", False),
        ("GET", "/v1/client/gc", True),
        ("GET", "/v1/client/allocation/a/restart", True),
        ("PUT", "/v1/job/web/plan", False),
        ("DELETE", "/v1/job/web/plan", True),
        ("PUT", "/v1/system/gc", True),
    ],
)
def test_a_write_is_known_by_more_than_its_method(method, path, writes):
    assert safe_call(method, path).writes is writes
