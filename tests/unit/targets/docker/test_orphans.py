"""A killed worker's cluster is removed, and no other."""

import os

import pytest

from simoom.targets.docker import labels, leftovers
from simoom.targets.docker.orphans import remove_clusters_of
from support.command_line import simoom
from support.engine_mock import DIE_WITH_A_CLUSTER, engine_mock
from support.scenario_files import save, scenario_text


@pytest.fixture
def mock(monkeypatch):
    with engine_mock(monkeypatch) as engine:
        yield engine


def add_cluster(engine, part="gateway", **other_labels):
    own = labels.of_new_cluster() | other_labels
    name = labels.name_of(own[labels.CLUSTER], part)
    engine.add({"Id": name, "Names": [f"/{name}"], "Labels": own, "State": "running"})
    return name


def test_kept_clusters_and_those_of_others_stay(mock):
    orphan = add_cluster(mock)
    add_cluster(mock, leftovers.KEPT_GATEWAY)
    add_cluster(mock, **{labels.OWNER_PID: "1"})
    add_cluster(mock, **{labels.OWNER_HOST: "elsewhere"})
    remove_clusters_of(os.getpid())
    assert mock.removed == [orphan]


def test_under_workers(mock, tmp_path):
    check = "import simoom\n@simoom.check\ndef fatal(history): die_with_a_cluster()"
    checks = save(tmp_path, DIE_WITH_A_CLUSTER + check, "checks.py")
    options = ("--repeat", 2, "--workers", 2, "--checks", checks, "--out", tmp_path)
    assert simoom("run", save(tmp_path, scenario_text("sleep: 1s")), *options).exit_code == 125
    assert (len(mock.removed), mock.containers()) == (2, [])


def test_under_xdist(mock, pytester):
    pytester.makepyfile(f"{DIE_WITH_A_CLUSTER}\ndef test_it(): die_with_a_cluster()")
    result = pytester.runpytest_subprocess("-n", "1", "--max-worker-restart", "0")
    result.assert_outcomes(failed=1)
    assert (len(mock.removed), mock.containers()) == (1, [])
