"""An editor that has the schema agrees with Simoom's own reader."""

import json
from pathlib import Path

import pytest
import yaml
from jsonschema import Draft7Validator

from compatibility.scenario_schema import PATH, schema_text
from simoom.errors import BadInput
from simoom.scenario.document import read_document
from simoom.scenario.reader import read_scenario
from simoom.scenario.writer import write_scenario
from support.scenarios import scenario_text

ROOT = Path(__file__).parents[2]
FOLDERS = ("harness/simoom/catalog", "conformance", "tests")
EDITOR = Draft7Validator(json.loads(PATH.read_text()))


def complaints(document):
    return [error.message for error in EDITOR.iter_errors(document)]


def test_the_shipped_schema_is_current():
    Draft7Validator.check_schema(EDITOR.schema)
    assert PATH.read_text() == schema_text(), "Run: python tests/regenerate.py"


def test_it_takes_every_scenario_of_the_project():
    paths = [path for folder in FOLDERS for path in (ROOT / folder).rglob("*.chaos.yaml")]

    assert len(paths) > 50
    assert [path for path in paths if complaints(read_document(path).plain())] == []


def test_it_takes_a_scenario_that_simoom_saved():
    stored = read_scenario(ROOT / "tests/compatibility/0.1/stored.chaos.yaml")

    assert complaints(yaml.safe_load(write_scenario(stored))) == []


@pytest.mark.parametrize(
    "cluster", ["prod.yaml", "{servers: 3, clients: {db: , web: {count: 2, meta: {rack: 1}}}}"]
)
def test_both_take_a_described_cluster(tmp_path, cluster):
    steps = """\
        - partition: {node: leader, from: [db]}
        - shift_clock: {node: db, by: -1h}
        - add_client: {name: extra, pool: gpu}
        - start_agent: {node: db, set: {host_volumes: [data]}}
    """
    (tmp_path / "prod.yaml").write_text("clients: {db: }")
    path = tmp_path / "described.chaos.yaml"
    path.write_text(scenario_text(steps, cluster=cluster))

    assert len(read_scenario(path).steps) == 4
    assert complaints(read_document(path).plain()) == []


@pytest.mark.parametrize(
    ("steps", "parts"),
    [
        ("- submitt: web", {}),
        ("- submit", {}),
        ("- {submit: web, count: 2}", {}),
        ("- sleep: soon", {}),
        ("- partition: {node: client-1, mode: cut}", {}),
        ("- latency: client-1", {}),
        ("- expect: {runs: {jbo: web}}", {}),
        ("- expect: {runs: {}, allocs: {}}", {}),
        ("- never: {runs: {}, within: 1s}", {}),
        ("- together: [[{repeat: {times: 2, steps: [setle]}}]]", {}),
        ("- settle", {"cluster": "{clients: 0}"}),
        ("- settle", {"cluster": "{servers: 2}"}),
        ("- settle", {"cluster": "{clients: {db: {rack: r1}}}"}),
        ("- settle", {"cluster": "{clients: {db: {count: 0}}}"}),
        ("- partition: {node: client-1, from_: leader}", {}),
        ("- add_client: {name: db, keys: {}}", {}),
        ("- start_agent: {node: client-1, set: {count: 2}}", {}),
        ("- shift_clock: {node: leader, by: 2d}", {}),
        ("- settle", {"task": "{exit_code: 256}"}),
        ("- settle", {"rest": "known: [{violates: no-leaks}]"}),
        ("- settle", {"rest": "titel: a slip"}),
    ],
)
def test_both_refuse_a_slip(tmp_path, steps, parts):
    path = tmp_path / "slip.chaos.yaml"
    path.write_text(scenario_text(steps, **parts))

    with pytest.raises(BadInput):
        read_scenario(path)
    assert complaints(read_document(path).plain())
